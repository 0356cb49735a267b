/* Starts a watcher for a rank that `takt run` cannot see, as on another node. */
#pragma once

/* Also lets such a watcher read this process, where Yama admits only ancestors. */
void own_watcher_start(void);
