#include "recorder/task/live_stats/stats.h"

#include "recorder/task/state/pool.h"

enum {
    GLOBAL = 1 << TAKT_PER_PROCESS,
    WORKER = 1 << TAKT_PER_WORKER,
    KIND = 1 << TAKT_PER_KIND
};

static const struct {
    const char *name;
    unsigned scopes;
    takt_type type;
    const char *help;
} built_in[BUILT_IN_STATS] = {
    {"total_submitted", GLOBAL | KIND, TAKT_TYPE_INT64,
     "tasks submitted, without the runtime's own"},
    {"peak_submitted", GLOBAL | KIND, TAKT_TYPE_INT64,
     "the most tasks that were submitted and not yet ready at one moment"},
    {"peak_ready", GLOBAL | KIND, TAKT_TYPE_INT64,
     "the most tasks that were ready and not yet started at one moment"},
    {"total_executed", WORKER | KIND, TAKT_TYPE_INT64, "task bodies that have ended"},
    {"cumul_execution_time", WORKER | KIND, TAKT_TYPE_DOUBLE,
     "the time that those bodies ran, in nanoseconds"},
};

static const char *const scope_names[] = {"global", "per_worker", "per_kind", NULL};
static const char *const type_names[] = {"int32", "int64", "float", "double", NULL};

const struct takt_counter *watched[MOST_WATCHED];
uint32_t watched_count;

/* Pauses less resumptions. A forked child inherits it. */
static int64_t pauses;

void stats_refresh(void) {
    bool collecting = pauses + !recorder.settings.task_stats <= 0;
    STORE(tasks->collecting, collecting);
    bool observed = watched_count || (collecting && tasks->attachments);
    if (observed == tasks->observed)
        return;
    STORE(tasks->observed, observed);
    workers_interrupt();
}

void stats_add_pauses(int64_t count) {
    pauses += count;
    stats_refresh();
}

static int index_in(const char *const *names, const char *name) {
    for (int i = 0; name && names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

const char *takt_scope_name(int scope) {
    return (unsigned)scope < COUNT_OF(scope_names) ? scope_names[scope] : NULL;
}

int takt_scope_find(const char *name) {
    return index_in(scope_names, name);
}

const char *takt_type_name(int type) {
    return (unsigned)type < COUNT_OF(type_names) ? type_names[type] : NULL;
}

int takt_type_find(const char *name) {
    return index_in(type_names, name);
}

/* An id's index, or -1 if it is unknown. */
static int index_of(int id) {
    int index = id & ((1 << SCOPE_SHIFT) - 1);
    if (id < 0 || !takt_scope_name(id >> SCOPE_SHIFT))
        return -1;
    bool known = index < BUILT_IN_STATS ? built_in[index].scopes >> (id >> SCOPE_SHIFT) & 1
                                        : index < BUILT_IN_STATS + (int)ACQUIRE(watched_count);
    return known ? index : -1;
}

int takt_stat_nth(int scope, int index) {
    for (int i = 0; takt_scope_name(scope) && index >= 0 && i < MOST_STATS; i++)
        if (index_of(scope << SCOPE_SHIFT | i) >= 0 && index-- == 0)
            return scope << SCOPE_SHIFT | i;
    return -1;
}

int takt_stat_count(int scope) {
    int count = 0;
    while (takt_stat_nth(scope, count) >= 0)
        count++;
    return count;
}

const char *takt_stat_name(int id) {
    int index = index_of(id);
    if (index < 0)
        return NULL;
    return index < BUILT_IN_STATS ? built_in[index].name : watched[index - BUILT_IN_STATS]->name;
}

const char *takt_stat_help(int id) {
    int index = index_of(id);
    if (index < 0)
        return NULL;
    return index < BUILT_IN_STATS ? built_in[index].help
                                  : "what has been added to the program's counter";
}

int takt_stat_scope(int id) {
    return index_of(id) < 0 ? -1 : id >> SCOPE_SHIFT;
}

int takt_stat_type(int id) {
    int index = index_of(id);
    if (index < 0)
        return -1;
    return index < BUILT_IN_STATS ? (int)built_in[index].type : TAKT_TYPE_INT64;
}

static int listed(int scope, const char *name) {
    for (int i = 0, id; (id = takt_stat_nth(scope, i)) >= 0; i++)
        if (strcmp(takt_stat_name(id), name) == 0)
            return id;
    return -1;
}

int takt_stat_find(int scope, const char *name) {
    int id = name ? listed(scope, name) : -1;
    if (id >= 0)
        return id;
    task_fail(ENOENT, "the scope has no statistic of that name");
    const struct takt_counter *counter = name && takt_scope_name(scope) ? counter_newest() : NULL;
    while (counter && strcmp(counter->name, name) != 0)
        counter = counter->older;
    struct worker *worker = counter ? worker_enter() : NULL;
    if (worker) {
        tasks_lock();
        if (watched_count == MOST_WATCHED) {
            task_fail(ENOSPC, "only 16 of the program's counters can be listened to");
        } else if (listed(scope, name) < 0) {
            watched[watched_count] = counter;
            PUBLISH(watched_count, watched_count + 1);
            stats_refresh();
        }
        tasks_unlock();
        worker_leave(worker);
    }
    return counter ? listed(scope, name) : -1;
}

takt_stat_set *takt_stat_set_create(int scope) {
    takt_stat_set *set = takt_scope_name(scope) ? block_create(sizeof *set) : NULL;
    if (set)
        set->scope = (takt_scope)scope;
    else if (!takt_scope_name(scope))
        task_fail(EINVAL, "there is no such scope");
    return set;
}

void takt_stat_set_destroy(takt_stat_set *set) {
    block_destroy(set);
}

/* The index of an id that suits the set, or -errno. */
static int member(const takt_stat_set *set, int id) {
    if (!set)
        return task_fail(EINVAL, "an argument is NULL");
    if (index_of(id) < 0)
        return task_fail(ENOENT, "no statistic has that id");
    if (takt_stat_scope(id) != (int)set->scope)
        return task_fail(EINVAL, "the statistic is of another scope");
    return index_of(id);
}

static int set_member(takt_stat_set *set, int id, bool on) {
    int index = member(set, id);
    if (index >= 0)
        set->members = (set->members & ~(1U << index)) | (uint32_t)on << index;
    return MIN(index, 0);
}

int takt_stat_set_enable(takt_stat_set *set, int id) {
    return set_member(set, id, true);
}

int takt_stat_set_disable(takt_stat_set *set, int id) {
    return set_member(set, id, false);
}

int stats_get(const takt_snapshot *stats, int id, int type, void *value) {
    int index = member(stats && value ? &stats->set : NULL, id);
    if (index < 0)
        return index;
    if (takt_stat_type(id) != type)
        return task_fail(EINVAL, "the statistic is of another type");
    if (!(stats->set.members >> index & 1))
        return task_fail(ENODATA, "the statistic is not in the listener's set");
    if (type == TAKT_TYPE_DOUBLE)
        *(double *)value = (double)stats->values[index];
    else
        *(int64_t *)value = stats->values[index];
    return 0;
}

int takt_snapshot_int32(const takt_snapshot *stats, int id, int32_t *value) {
    return stats_get(stats, id, TAKT_TYPE_INT32, value);
}

int takt_snapshot_int64(const takt_snapshot *stats, int id, int64_t *value) {
    return stats_get(stats, id, TAKT_TYPE_INT64, value);
}

int takt_snapshot_float(const takt_snapshot *stats, int id, float *value) {
    return stats_get(stats, id, TAKT_TYPE_FLOAT, value);
}

int takt_snapshot_double(const takt_snapshot *stats, int id, double *value) {
    return stats_get(stats, id, TAKT_TYPE_DOUBLE, value);
}
