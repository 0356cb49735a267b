#include "recorder/sample/automatic.h"

#include "base/text.h"
#include "recorder/process/process.h"
#include "recorder/process/thread.h"
#include "recorder/sample/phase.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct targets {
    const struct targets *older;
    uint32_t count; /* Of this list and the older ones. */
    char patterns[];
};

static const struct targets *regions;
static const struct targets *kernels;

static struct metric_trigger metrics;
static uint32_t metrics_lock;
static bool program_gives_readings;

static int add_targets(const struct targets **newest, const char *patterns) {
    size_t size = strlen(patterns) + 1;
    own_work_depth++;
    struct targets *targets = malloc(sizeof *targets + size);
    own_work_depth--;
    if (!targets)
        return -ENOMEM;
    memcpy(targets->patterns, patterns, size);
    struct signal_guard guard;
    process_lock(&guard);
    targets->older = *newest;
    targets->count = *newest ? (*newest)->count + 1 : 1;
    PUBLISH(*newest, targets);
    if (newest == &regions) {
        STORE(recorder.watch_changes, recorder.watch_changes + 1);
        threads_interrupt();
    }
    process_unlock(&guard);
    return 0;
}

static bool is_target(const struct targets *targets, const char *name) {
    while (targets && !patterns_match(targets->patterns, name))
        targets = targets->older;
    return targets;
}

int automatic_add_regions(const char *patterns) {
    return add_targets(&regions, patterns);
}

int automatic_add_kernels(const char *patterns) {
    return add_targets(&kernels, patterns);
}

bool automatic_watches(const char *name) {
    return is_target(ACQUIRE(regions), name);
}

uint32_t automatic_kernel_lists(void) {
    const struct targets *newest = ACQUIRE(kernels);
    return newest ? newest->count : 0;
}

bool automatic_wants_kernel(const char *name) {
    return is_target(ACQUIRE(kernels), name);
}

uint64_t automatic_region_begins(const char *name) {
    char title[1024];
    snprintf(title, sizeof title, "Region: %s", name);
    return phase_open(title, OPENER_TRIGGER);
}

void automatic_set_metrics(bool on, double utilisation, double bandwidth) {
    struct signal_guard guard;
    signal_guard_lock(&guard, &metrics_lock);
    metrics.on = on;
    metrics.utilisation = utilisation;
    metrics.bandwidth = bandwidth;
    if (!on)
        phase_close(metrics.ticket);
    signal_guard_unlock(&guard, &metrics_lock);
}

void automatic_reading(takt_reading reading, bool from_program) {
    struct signal_guard guard;
    signal_guard_lock(&guard, &metrics_lock);
    program_gives_readings |= from_program;
    if (from_program || !program_gives_readings)
        metric_update(&metrics, reading);
    signal_guard_unlock(&guard, &metrics_lock);
}

bool automatic_wants_readings(void) {
    struct signal_guard guard;
    signal_guard_lock(&guard, &metrics_lock);
    bool wanted = metrics.on && !program_gives_readings;
    signal_guard_unlock(&guard, &metrics_lock);
    return wanted;
}

size_t automatic_history(takt_reading *readings, size_t room) {
    struct signal_guard guard;
    signal_guard_lock(&guard, &metrics_lock);
    size_t count = metric_history(&metrics, readings, room);
    signal_guard_unlock(&guard, &metrics_lock);
    return count;
}

void automatic_forget(void) {
    if (metrics_lock || metrics.on) { /* A write would cost the child a copy of the page. */
        metrics_lock = 0;
        metrics.ticket = 0;
    }
}
