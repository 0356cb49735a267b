/* The steps of tasks in a script for replay.c. Tasks go by numbers of the script's.
 *
 * A step that fails prints its verb, its task and its error. */
#pragma once

#include "scenario.h"

#include <takt/takt.h>

enum {
    SCRIPT_TASKS = 1 << 14
};

static takt_task *script_tasks[SCRIPT_TASKS];

static int step_task(const char *verb, takt_task *task, int64_t number, int64_t second) {
    static const struct {
        const char *verb;
        int (*step)(takt_task *task);
    } plain[] = {{"ready", takt_task_ready},    {"start", takt_task_start},
                 {"end", takt_task_end},        {"complete", takt_task_complete},
                 {"resume", takt_task_resume},  {"join", takt_task_join},
                 {"work", takt_task_work_begin}};
    for (size_t i = 0; i < sizeof plain / sizeof *plain; i++)
        if (strcmp(verb, plain[i].verb) == 0)
            return plain[i].step(task);
    if (strcmp(verb, "after") == 0)
        return takt_task_after(task, takt_task_id(script_tasks[number]));
    if (strcmp(verb, "after-id") == 0)
        return takt_task_after(task, (uint64_t)number);
    if (strcmp(verb, "wait") == 0)
        return takt_task_wait(task, 0);
    if (strcmp(verb, "suspend") == 0)
        return takt_task_suspend(task, 0);
    if (strcmp(verb, "cancel") == 0)
        return takt_task_cancel(task, 1, NULL, 0);
    if (strcmp(verb, "fail") == 0)
        return takt_task_fail(task, 1, NULL, 0);
    if (strcmp(verb, "worked") == 0)
        return takt_task_work_end(task, number);
    CHECK(strcmp(verb, "backdate") == 0);
    return takt_task_backdate(task, number, second);
}

static void perform_task(const char *verb, const char *name, int64_t first, int64_t second) {
    int error = 0;
    if (strcmp(verb, "create") == 0)
        script_tasks[first] = second ? takt_task_create_of(takt_kind_get(name), (unsigned)second)
                                     : takt_task_create(name);
    else if (strcmp(verb, "worker") == 0)
        error = takt_worker_set((int)first, name);
    else if (strcmp(verb, "note") == 0)
        takt_tasks_note(name);
    else
        error = step_task(verb, script_tasks[strtol(name, NULL, 10)], first, second);
    if (error)
        printf("%s %s %s\n", verb, name, strerrorname_np(-error));
}
