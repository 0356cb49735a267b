/* Processes that have no recorder, and that the watcher therefore profiles alone: static programs,
 * and those that it has attached to. */
#pragma once

#include "base/os/launcher.h"
#include "store/format.h"

/* Whether a process runs a program that nothing can be preloaded into. */
bool alone_is_static(int32_t pid);

/* What its launcher has told it. */
struct ranking alone_ranking(int32_t pid);

/* Makes a new file of the watcher's stand for the whole process. */
void alone_describe(struct process_header *header, bool has_ranks);
