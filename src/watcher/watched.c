#include "watcher/watched.h"

#include "base/os/family.h"
#include "base/os/proc.h"
#include "watcher/alone.h"
#include "watcher/blocked.h"
#include "watcher/gauges.h"
#include "watcher/places.h"
#include "watcher/unsampled.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SHORTEST_ASKING_NS = 10000000,
    LONGEST_ASKING_NS = 1000000000,
    ASKINGS_PER_AGE = 4,
};

struct watched *watched_open(struct run *run, const struct identity *identity, clockid_t clock) {
    struct watched *process = calloc(1, sizeof *process);
    if (process)
        *process = (struct watched){.run = run,
                                    *identity,
                                    clock,
                                    .found_ns = clock_ns(CLOCK_MONOTONIC),
                                    .tasks_fd = -1,
                                    .memory.fd = -1};
    return process;
}

static bool may_ask(const struct watched *process, int64_t now_ns) {
    int64_t gap_ns = (now_ns - process->found_ns) / ASKINGS_PER_AGE;
    return now_ns - process->asked_ns >= MIN(MAX(gap_ns, SHORTEST_ASKING_NS), LONGEST_ASKING_NS);
}

static void ask_for_file(struct watched *process, int64_t now_ns) {
    recording_refresh(&process->recording, process->run, &process->identity);
    process->asked_ns = now_ns;
}

static void tell_ancestors(const struct watched *process) {
    for (struct watched *at = process->next; at; at = at->next)
        if (at->identity.pid == process->identity.parent_pid) {
            at->has_children = true;
            process = at;
        }
}

/* A launcher has neither a file nor a timer. A process with another host name, or other ids, would
 * not be known for the one that made its file. */
static void start_if_recorded(struct watched *process, int64_t now_ns) {
    ask_for_file(process, now_ns);
    const struct process_header *header = recording_header(&process->recording);
    /* A process that is ending has lost its memory before its threads. */
    if (header && header->first.monotonic_ns == process->ended_image_ns)
        return;
    int32_t pid = process->identity.pid;
    bool has_recorder = header ? header->sampling.whole_run
                               : !process->run->is_attached && unsampled_find_timers(process);
    process->is_alone =
        !header && !has_recorder && (process->run->is_attached || alone_is_static(pid));
    if (!has_recorder && !process->is_alone)
        return;
    uint64_t namespaces = header || process->is_alone ? 0 : family_namespaces(pid);
    if (namespaces && namespaces != process->run->namespaces)
        return;
    char path[PROC_PATH_SIZE];
    process->tasks_fd = open(proc_path(path, pid, "/task"), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (process->tasks_fd < 0)
        return;
    process->memory = memory_open(pid);
    if (process->is_alone && process->memory.error == ESRCH) { /* It has ended. */
        close(process->tasks_fd);
        return;
    }
    process->image_ns = header ? header->first.monotonic_ns : 0;
    process->is_recorded = true;
    process->run->spare_fds -= 2;
    tell_ancestors(process);
}

static void end_thread(struct watched *process, struct watched_thread *thread, int64_t now_ns) {
    unsampled_end(process, thread);
    blocked_end(process, thread, now_ns);
}

/* A process may make its file as it ends. The next program's file has a later first thread. */
static void follow_last_file(struct watched *process, struct watched_thread *first,
                             int64_t now_ns) {
    ask_for_file(process, now_ns);
    const struct life_record *life = process_life(process, first);
    if (life && LOAD(life->born_ns) < process->file->began_ns)
        process_follow(process);
}

/* The program has ended, or another has replaced it. */
static void stop(struct watched *process, int64_t now_ns) {
    if (!process->is_recorded)
        return;
    struct watched_thread *first = process_thread(process, process->identity.pid);
    if (first)
        process->before_exec = *first;
    if (first && process->file && !process->image_ns && !process->is_alone)
        follow_last_file(process, first, now_ns);
    for (size_t i = 0; i < process->thread_count; i++)
        end_thread(process, process->threads[i], now_ns);
    process_forget_threads(process, true);
    if (process->file)
        watch_file_close(process->file);
    memory_close(&process->memory);
    close(process->tasks_fd);
    process->run->spare_fds += 2;
    process->ended_image_ns = process->image_ns;
    process->file = NULL;
    process->is_recorded = process->has_no_room = false;
    process->listed_ns = process->asked_ns = process->refused_ns = 0;
    process->found_ns = now_ns;
}

static bool is_dormant(const struct watched *process, const struct watched_thread *thread,
                       int64_t now_ns) {
    return blocked_is_dormant(process, thread, now_ns) && thread->task.tid != process->identity.pid;
}

static void look_at(struct watched *process, struct watched_thread *thread, int64_t now_ns) {
    bool has_run = blocked_look(process, thread);
    if (has_run || thread->outside)
        unsampled_check(process, thread);
    if (has_run && !thread->ended)
        place_look(process, thread);
    if (thread->ended)
        end_thread(process, thread, now_ns);
}

/* Returns false if the program that was being watched has gone. */
static bool follow_file(struct watched *process, int64_t now_ns) {
    if (memory_is_gone(&process->memory))
        return false;
    bool has_file = recording_header(&process->recording);
    if (has_file ? recording_has_grown(&process->recording)
                 : !process->is_alone && now_ns - process->asked_ns >= SHORTEST_ASKING_NS)
        ask_for_file(process, now_ns);
    const struct process_header *header = recording_header(&process->recording);
    if (header && !process->image_ns)
        process->image_ns = header->first.monotonic_ns;
    return !header || header->first.monotonic_ns == process->image_ns;
}

/* The folder has a link for each thread. */
static bool follow_threads(struct watched *process, int64_t now_ns) {
    struct stat status;
    if (fstat(process->tasks_fd, &status) != 0 || status.st_nlink <= 2)
        return false;
    if (status.st_nlink - 2 != process->thread_count || !process->listed_ns || process->lost_thread)
        process_list_threads(process, now_ns);
    process->listed_ns = now_ns;
    process->lost_thread = false;
    return true;
}

bool watched_look(struct watched *process, struct census *census) {
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (process->is_recorded && !(follow_file(process, now_ns) && follow_threads(process, now_ns)))
        stop(process, now_ns);
    if (!process->is_recorded) {
        struct timespec used;
        if (!may_ask(process, now_ns))
            return true;
        if (clock_gettime(process->clock, &used) != 0)
            return false;
        start_if_recorded(process, now_ns);
        if (!process->is_recorded || !follow_threads(process, now_ns))
            return true;
    }
    process->timers_are_known = false;
    for (size_t i = 0; i < process->thread_count; i++) {
        struct watched_thread *thread = process->threads[i];
        if (thread->ended)
            continue;
        bool dormant = is_dormant(process, thread, now_ns) && thread->listed;
        census->dormant += dormant;
        census->active += !dormant;
        if (!dormant)
            look_at(process, thread, now_ns);
        census->waiting += !dormant && thread->is_waiting && !blocked_is_helper(process, thread);
        bool is_asked = thread->signal_fd >= 0 && !thread->is_waiting && !thread->passed_over;
        census->sampled += !dormant && (thread->outside || is_asked);
        process->lost_thread |= thread->ended;
    }
    process_forget_threads(process, false);
    if (process->file) {
        process_follow(process);
        gauges_look(process, now_ns);
        watch_file_touch(process->file);
    }
    return true;
}

void watched_look_at_dormant(struct watched *process) {
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < process->thread_count; i++) {
        struct watched_thread *thread = process->threads[i];
        if (is_dormant(process, thread, now_ns)) {
            look_at(process, thread, now_ns);
            process->lost_thread |= thread->ended;
        }
    }
}

void watched_close(struct watched *process) {
    stop(process, clock_ns(CLOCK_MONOTONIC));
    recording_close(&process->recording);
    free((void *)process->threads);
    free(process);
}
