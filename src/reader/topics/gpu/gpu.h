/* GPU work, by the region that launched it, and GPU samples, by phase. */
#pragma once

#include "reader/report/report.h"

struct gpu {
    struct table *work;
    struct table *devices;
    struct table *targets;
    struct table *phases;
};

/* The record that is being read. */
struct gpu_reading {
    struct report *report;
    struct gpu *gpu;
    struct loaded *loaded;
    const struct optional_record *optional;
};

/* Turns the id of a name into the profile's index, and 0 into NONE if it `may_be_absent`. Returns
 * false if the record is to be left out. */
bool gpu_resolve(const struct gpu_reading *reading, uint32_t *name, bool may_be_absent);

/* The samples' part in each of the topic's steps. */
void gpu_samples_plan(struct report *report, struct gpu *gpu);
void gpu_samples_add(const struct gpu_reading *reading);
void gpu_samples_finish(struct report *report, void *state);
void gpu_samples_describe(struct report *report, struct gpu *gpu);
