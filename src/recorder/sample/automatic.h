/* The triggers that run on the program's own threads: regions, kernels, and metric readings. */
#pragma once

#include "recorder/sample/triggers.h"

/* These two return 0 or -errno. */
int automatic_add_regions(const char *patterns);
int automatic_add_kernels(const char *patterns);

/* For a GPU's adapter, which sees the launches. */
uint32_t automatic_kernel_lists(void);
bool automatic_wants_kernel(const char *name);

/* For the recorder's observer. */
bool automatic_watches(const char *name);
uint64_t automatic_region_begins(const char *name);

void automatic_set_metrics(bool on, double utilisation, double bandwidth);
size_t automatic_history(takt_reading *readings, size_t room);

/* Once the program has given a reading, those of adapters are not wanted. */
void automatic_reading(takt_reading reading, bool from_program);
bool automatic_wants_readings(void);

/* In a forked child. */
void automatic_forget(void);
