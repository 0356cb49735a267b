/* What is done to a profile once its processes have ended. Each is a job, given the folder. */
#pragma once

#include "base/arena.h"

/* Waits for a limited time, until spawned ranks have ended. They have no `takt run` of their own.
 */
void finish_await_spawned(struct arena *arena, void *folder);

/* Fetches the data of this node's staged processes that died. */
void finish_recover(struct arena *arena, void *folder);

/* Stores the names of the sampled addresses, in place of any that are there. */
void finish_symbols(struct arena *arena, void *folder);

void finish_compress(struct arena *arena, void *folder);

/* Packs the processes of a job that have ended. Any other profile is left as it is. */
void finish_pack(struct arena *arena, void *folder);
