/* Functions built with -finstrument-functions. */
#pragma once

/* Drops what is known of code that has just been unloaded. */
void functions_after_unload(void);
