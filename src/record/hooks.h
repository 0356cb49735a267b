/* The calls of libc that takt must hear of, and passes on unchanged.
 *
 * _exit and exec run no destructor, and would look like a kill. After dlclose, another library's
 * functions may come to have the same addresses. */
#pragma once

/* Finds the real functions ahead of time, as the child of a vfork may not call the loader. */
void hooks_set_up(void);
