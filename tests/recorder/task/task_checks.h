/* What the programs that test tasks share. */
#pragma once

#include "scenario.h"

#include <takt/takt.h>

#define OK(call) CHECK((call) == 0)

UNSEEN static takt_task *started(takt_task *task) {
    OK(takt_task_ready(task));
    OK(takt_task_start(task));
    return task;
}

UNSEEN static void finish(takt_task *task) {
    OK(takt_task_end(task));
    OK(takt_task_complete(task));
}

UNSEEN static void run_task(const char *kind) {
    finish(started(takt_task_create(kind)));
}

/* A listener to every statistic of a scope. */
UNSEEN static takt_listener *listener_of(int scope, takt_listener_callback callback, void *data,
                                         void (*release)(void *data)) {
    takt_stat_set *set = takt_stat_set_create(scope);
    for (int i = 0; i < takt_stat_count(scope); i++)
        OK(takt_stat_set_enable(set, takt_stat_nth(scope, i)));
    takt_listener *listener = takt_listener_create(set, callback, data, release);
    CHECK(listener);
    takt_stat_set_destroy(set);
    return listener;
}

UNSEEN static int64_t value_in(const takt_snapshot *snapshot, int scope, const char *name) {
    int64_t value;
    OK(takt_snapshot_int64(snapshot, takt_stat_find(scope, name), &value));
    return value;
}

UNSEEN static int64_t read_value(int scope, const char *name, const takt_target *target) {
    int64_t value;
    OK(takt_stat_read(takt_stat_find(scope, name), target, TAKT_TYPE_INT64, &value));
    return value;
}

#define KIND(name) (&(takt_target){.kind = takt_kind_get(name)})
#define WORKER(id) (&(takt_target){.worker = (id)})
#define GLOBAL_VALUE(name) read_value(TAKT_PER_PROCESS, name, NULL)

/* A request to inbox 1 for these ids, and a set with just such a request. */
#define REQUEST(...)                                                                               \
    ((takt_request){.size = sizeof(takt_request),                                                  \
                    .inbox = 1,                                                                    \
                    .ids = (uint32_t[]){__VA_ARGS__},                                              \
                    .id_count = sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)})
#define ASKING(...) set_with(REQUEST(__VA_ARGS__))

UNSEEN static takt_requests *set_with(takt_request request) {
    takt_requests *set = takt_requests_create();
    OK(takt_requests_add(set, &request));
    return set;
}

UNSEEN static takt_task *asked(const takt_requests *set) {
    takt_task *task = takt_task_create("asked");
    OK(takt_task_request(task, set));
    return task;
}
