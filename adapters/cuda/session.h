/* The adapter's life in one process, from its loading to the exit. */
#pragma once

#include "cuda/library.h"

/* Before CUPTI is subscribed to, and after. The first fails if memory has run out. */
bool session_prepare(void);
void session_begin(void);

/* Takes in all that CUPTI has, for the last time. Returns false if that has been done. */
bool session_stop(bool disables);

/* False in a forked child, which must make no CUPTI call. */
bool session_is_on(void);

/* The program is giving the GPU work, so the driver has finished starting. */
void session_note_work(CUcontext handle);
