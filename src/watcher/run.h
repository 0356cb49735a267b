/* What the watcher knows of the run as a whole. */
#pragma once

#include "base/os/clock.h"
#include "base/settings.h"
#include "store/format.h"

#include <signal.h>

/* Says that a sample of Python has come, whose frames have to be read before they change. */
#define WATCHER_SIGNAL SIGIO

struct run {
    const char *folder;
    const struct settings *settings;
    bool has_events;  /* perf_event may be used. */
    bool is_attached; /* The processes were running before, and have no recorder. */
    bool is_one_rank; /* Their first is a rank, so the rest of its job is not expected. */
    bool staging;     /* The folder is on a network file system. */
    int64_t began_ns;
    uint64_t namespaces;
    char host[64];
    char stage[STAGED_SIZE]; /* The pattern of the names of files on the node. */
    struct identity watcher;
    uint32_t files;    /* How many the watcher has made, */
    uint32_t own_only; /* and how many of those for processes that had none. */
    int64_t spare_fds;
    int64_t blocking_ns; /* When a working thread was last found to have begun a wait. */
};

/* The mean gap between samples, for a process that has been busy since the run began. */
static inline int64_t run_period_ns(const struct run *run) {
    int64_t age_ns = clock_ns(CLOCK_MONOTONIC) - run->began_ns;
    return settings_sample_period(run->settings, (struct run_size){age_ns, .sampled_ns = age_ns});
}
