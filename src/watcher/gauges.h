/* Adds a process's resident size, and its bytes of I/O and of MPI, to its history. */
#pragma once

#include "watcher/process.h"

/* It reads them about once for each bin. */
void gauges_look(struct watched *process, int64_t now_ns);
