/* What the machine and a process's cgroup allow it, and how busy they are. */
#pragma once

#include "store/places.h"

/* Fills in all but the record's head. Its times count from some moment in the past. */
void machine_read(int32_t pid, struct machine_record *machine);

/* Each returns -1 if the kernel does not say. */
int32_t machine_core_of(int32_t cpu);
int32_t machine_numa_node_of(int32_t cpu);
