#include "recorder/task/live_stats/values.h"

#include "recorder/task/activation.h"
#include "recorder/task/requests/callbacks.h"
#include "recorder/task/state/kind.h"
#include "recorder/task/state/ticks.h"

static uint64_t thread_total(const struct thread *thread, uint32_t index) {
    if (index < COUNTER_SLOTS)
        return thread->counters[index].total;
    return index < thread->totals_size / sizeof *thread->totals ? thread->totals[index] : 0;
}

void values_read_counters(struct worker *worker) {
    const struct thread *thread = this_thread;
    uint32_t count = ACQUIRE(watched_count);
    if (!count || !thread->record || !(thread->cursor & CURSOR_READY))
        return;
    /* A thread's totals start again after a reset. */
    struct counters_read *counters_read = &worker->counters_read;
    if (counters_read->thread != thread || counters_read->generation != thread->record->generation)
        *counters_read = (struct counters_read){thread, thread->record->generation, {0}};
    const struct task *task = activations_current(worker);
    const struct kind_stats *stats = task ? worker->kind_stats[task->kind] : NULL;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t added = thread_total(thread, watched[i]->index) - counters_read->seen[i];
        counters_read->seen[i] += added;
        if (!added || !LOAD(tasks->collecting))
            continue;
        BUMP(worker->meter.watched[i], added);
        if (stats)
            FETCH_ADD(stats->aggregate->meter.watched[i], added);
    }
}

void values_changed(struct worker *worker, takt_scope scope, takt_kind *kind) {
    values_read_counters(worker);
    if (!LOAD(tasks->collecting))
        return;
    if (LOAD(tasks->listeners[scope]))
        calls_add_listeners(worker, scope, NULL);
    if (kind && LOAD(worker->kind_stats[kind->index]->aggregate->listeners))
        calls_add_listeners(worker, TAKT_PER_KIND, kind);
}

static void add_worker(const struct worker *worker, uint64_t totals[TOTALS]) {
    for (const struct kind_stats *stats = worker->own_stats; stats; stats = stats->next_of_worker)
        kind_stats_add_totals(stats, totals);
}

static void add_aggregate(const struct aggregate *aggregate, uint64_t totals[TOTALS]) {
    for (const struct kind_stats *stats = aggregate->kind_stats; stats; stats = stats->next_of_kind)
        kind_stats_add_totals(stats, totals);
    for (const struct worker *worker = tasks->workers; aggregate == &tasks->all && worker;
         worker = worker->next)
        totals[TOTAL_SUBMITTED] += LOAD(worker->submitted);
}

/* While collection runs a value is its offset plus its total, and otherwise just the offset. */
static void switch_meter(struct meter *meter, const uint64_t totals[TOTALS]) {
    for (size_t i = 0; i < TOTALS; i++)
        meter->offsets[i] += tasks->collecting ? -totals[i] : totals[i];
}

static void switch_aggregate(struct aggregate *aggregate) {
    uint64_t totals[TOTALS] = {0};
    add_aggregate(aggregate, totals);
    switch_meter(&aggregate->meter, totals);
    for (size_t i = 0; tasks->collecting && i < TASK_GAUGES; i++) {
        uint64_t gauge = gauge_recall(&aggregate->gauges[i]);
        aggregate->gauges[i].live_peak = MAX(aggregate->gauges[i].live_peak, gauge);
    }
}

void values_restart(struct aggregate *aggregate) {
    memset(aggregate->meter.offsets, 0, sizeof aggregate->meter.offsets);
    aggregate->meter.shown_ns = 0;
    aggregate->meter.shown_ticks = 0;
    for (size_t i = 0; i < MOST_WATCHED; i++)
        STORE(aggregate->meter.watched[i], 0);
    for (size_t i = 0; i < TASK_GAUGES; i++)
        aggregate->gauges[i].live_peak = 0;
    if (tasks->collecting)
        switch_aggregate(aggregate);
}

static void switch_all(void) {
    switch_aggregate(&tasks->all);
    for (size_t i = 0; i < MOST_KINDS && kinds[i]; i++)
        if (tasks->aggregates[i] && tasks->aggregates[i]->listeners)
            switch_aggregate(tasks->aggregates[i]);
    for (struct worker *worker = tasks->workers; worker; worker = worker->next) {
        uint64_t totals[TOTALS] = {0};
        add_worker(worker, totals);
        switch_meter(&worker->meter, totals);
    }
}

static void add_pauses(int64_t count) {
    struct worker *worker = worker_enter();
    if (!worker)
        return;
    values_read_counters(worker);
    tasks_lock();
    bool was = tasks->collecting;
    stats_add_pauses(count);
    if (tasks->collecting != was)
        switch_all();
    tasks_unlock();
    worker_leave(worker);
}

void takt_stats_pause(void) {
    add_pauses(1);
}

void takt_stats_resume(void) {
    add_pauses(-1);
}

void takt_stats_notify(void) {
    struct worker *worker = ACQUIRE(tasks) && LOAD(tasks->observed) ? worker_enter() : NULL;
    if (!worker)
        return;
    values_changed(worker, TAKT_PER_PROCESS, NULL);
    worker_finish(worker, 0);
}

static void add_watched(const struct meter *meter, int64_t *values) {
    for (size_t i = 0; i < watched_count; i++)
        values[BUILT_IN_STATS + i] =
            (int64_t)((uint64_t)values[BUILT_IN_STATS + i] + LOAD(meter->watched[i]));
}

static void add_meter(struct worker *reader, struct meter *meter, uint64_t totals[TOTALS],
                      int64_t *values) {
    for (size_t i = 0; i < TOTALS; i++)
        totals[i] = meter->offsets[i] + (tasks->collecting ? totals[i] : 0);
    if (totals[TOTAL_TICKS] != meter->shown_ticks) {
        ticks_renew(reader, recorder_ticks());
        int64_t ns = ticks_duration_ns(reader, (int64_t)totals[TOTAL_TICKS]);
        meter->shown_ns = MAX(meter->shown_ns, ns);
        meter->shown_ticks = totals[TOTAL_TICKS];
    }
    values[STAT_SUBMITTED] += (int64_t)totals[TOTAL_SUBMITTED];
    values[STAT_EXECUTED] += (int64_t)totals[TOTAL_EXECUTED];
    values[STAT_TIME] += meter->shown_ns;
    add_watched(meter, values);
}

int values_read(struct worker *worker, const takt_target *target, takt_snapshot *stats) {
    memset(stats->values, 0, sizeof stats->values);
    takt_scope scope = stats->set.scope;
    bool found = scope != TAKT_PER_WORKER || target->worker == TAKT_ALL_WORKERS;
    for (struct worker *other = tasks->workers; other && scope != TAKT_PER_KIND;
         other = other->next) {
        uint64_t totals[TOTALS] = {0};
        if (scope == TAKT_PER_PROCESS) {
            add_watched(&other->meter, stats->values);
        } else if (target->worker == TAKT_ALL_WORKERS || target->worker == other->id) {
            add_worker(other, totals);
            add_meter(worker, &other->meter, totals, stats->values);
            found = true;
        }
    }
    if (scope == TAKT_PER_WORKER)
        return found ? 0 : task_fail(ENOENT, "no worker has that id");
    struct aggregate *aggregate =
        scope == TAKT_PER_KIND ? tasks->aggregates[target->kind->index] : &tasks->all;
    if (scope == TAKT_PER_KIND && (!aggregate || !aggregate->listeners))
        return task_fail(ENODATA, "a kind has values only while a listener is attached to it");
    uint64_t totals[TOTALS] = {0};
    add_aggregate(aggregate, totals);
    add_meter(worker, &aggregate->meter, totals, stats->values);
    stats->values[STAT_PEAK_WAITING] = (int64_t)aggregate->gauges[STATE_WAITING].live_peak;
    stats->values[STAT_PEAK_QUEUED] = (int64_t)aggregate->gauges[STATE_QUEUED].live_peak;
    return 0;
}

int target_check(takt_scope scope, const takt_target *target) {
    bool fits = scope == TAKT_PER_PROCESS ? !target || !target->kind
                : scope == TAKT_PER_KIND
                    ? target && target->kind
                    : target && !target->kind && target->worker >= TAKT_ALL_WORKERS;
    return fits ? 0 : task_fail(EINVAL, "the target is not one of that scope");
}

static int read_now(struct worker *worker, int id, const takt_target *target, int type,
                    void *value) {
    if (takt_stat_scope(id) < 0)
        return task_fail(ENOENT, "no statistic has that id");
    takt_snapshot stats = {.set = {(takt_scope)takt_stat_scope(id), UINT32_MAX}};
    int error = target_check(stats.set.scope, target);
    if (error)
        return error;
    values_read_counters(worker);
    tasks_lock();
    error = values_read(worker, target, &stats);
    tasks_unlock();
    return error ? error : stats_get(&stats, id, type, value);
}

int takt_stat_read(int id, const takt_target *target, int type, void *value) {
    WORKER_CALL(value, read_now(worker, id, target, type, value));
}
