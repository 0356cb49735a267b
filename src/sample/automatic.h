/* The triggers that run on the program's own threads: regions, and metric readings. */
#pragma once

#include "sample/triggers.h"

/* Returns 0 or -errno. */
int automatic_add_regions(const char *patterns);

/* For the recorder's observer. */
bool automatic_watches(const char *name);
uint64_t automatic_region_begins(const char *name);

void automatic_set_metrics(bool on, double utilisation, double bandwidth);
void automatic_reading(takt_reading reading);
size_t automatic_history(takt_reading *readings, size_t room);

/* In a forked child. */
void automatic_forget(void);
