/* Makes a process's data compress well, with no change to what a reader makes of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroes the unused room and the writer's own fields in `bytes`, which hold a whole header at
 * least. Without `keep_trace`, the data becomes that of a process that was not traced. */
void scrub_process(char *bytes, size_t size, bool keep_trace);
