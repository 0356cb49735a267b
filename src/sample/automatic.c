#include "sample/automatic.h"

#include "base/text.h"
#include "record/process.h"
#include "record/thread.h"
#include "sample/phase.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct targets {
    const struct targets *older;
    char patterns[];
} * newest;

static struct metric_trigger metrics;
static uint32_t metrics_lock;

int automatic_add_regions(const char *patterns) {
    size_t size = strlen(patterns) + 1;
    struct targets *targets = malloc(sizeof *targets + size);
    if (!targets)
        return -ENOMEM;
    memcpy(targets->patterns, patterns, size);
    struct shield shield;
    process_lock(&shield);
    targets->older = newest;
    PUBLISH(newest, targets);
    STORE(recorder.watch_changes, recorder.watch_changes + 1);
    threads_interrupt();
    process_unlock(&shield);
    return 0;
}

bool automatic_watches(const char *name) {
    const struct targets *targets = ACQUIRE(newest);
    while (targets && !patterns_match(targets->patterns, name))
        targets = targets->older;
    return targets;
}

uint64_t automatic_region_begins(const char *name) {
    char title[1024];
    snprintf(title, sizeof title, "Region: %s", name);
    return phase_open(title, OPENER_TRIGGER);
}

static void take(struct shield *shield) {
    shield_raise(shield);
    lock_take(&metrics_lock);
}

static void release(const struct shield *shield) {
    lock_release(&metrics_lock);
    shield_lower(shield);
}

void automatic_set_metrics(bool on, double utilisation, double bandwidth) {
    struct shield shield;
    take(&shield);
    metrics.on = on;
    metrics.utilisation = utilisation;
    metrics.bandwidth = bandwidth;
    if (!on)
        phase_close(metrics.ticket);
    release(&shield);
}

void automatic_reading(takt_reading reading) {
    struct shield shield;
    take(&shield);
    metric_update(&metrics, reading);
    release(&shield);
}

size_t automatic_history(takt_reading *readings, size_t room) {
    struct shield shield;
    take(&shield);
    size_t count = metric_history(&metrics, readings, room);
    release(&shield);
    return count;
}

void automatic_forget(void) {
    metrics_lock = 0;
    metrics.ticket = 0;
}
