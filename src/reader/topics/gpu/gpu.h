/* GPU work, by the region that launched it, and GPU samples, by phase. */
#pragma once

#include "reader/report/report.h"

/* Summed over the processes that use it. Its row is named by its UUID, or else by its number. */
struct device {
    int64_t id;
    const char *host;
    const char *uuid;
    const char *model;
    int64_t processes;
    int64_t busy_ns;
    int64_t idle_ns;  /* Between a process's first and last work. */
    int64_t first_ns; /* Those moments, from the start of the run. */
    int64_t last_ns;
    int64_t cut_short; /* The processes that were killed, or are running. */
    const char *ranks;
};

struct gpu {
    struct table *work;
    struct table *devices;
    struct table *users;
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

/* The devices' part. */
void gpu_devices_plan(struct report *report, struct gpu *gpu);
void gpu_devices_add(const struct gpu_reading *reading);
void gpu_devices_finish(struct report *report, struct gpu *gpu);
void gpu_devices_describe(struct report *report, struct gpu *gpu, note_list *notes);

/* For a sentence: "GPU 0", with its host and the start of its UUID if the run has several. */
const char *gpu_named(const struct table *devices, const struct device *device);

void gpu_find(struct report *report, void *state);
