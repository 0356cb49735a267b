#include "watcher/process.h"

#include "base/os/proc.h"
#include "store/write/cpu_time.h"
#include "watcher/alone.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NOTABLE_RUN_NS = 1000000,
    MOST_OWN_ONLY = 1000, /* Files for processes that have made none themselves. */
};

static size_t place_of(const struct watched *process, int32_t tid) {
    size_t low = 0;
    for (size_t high = process->thread_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (process->threads[middle]->task.tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct watched_thread *process_thread(const struct watched *process, int32_t tid) {
    size_t at = place_of(process, tid);
    return at < process->thread_count && process->threads[at]->task.tid == tid
               ? process->threads[at]
               : NULL;
}

static bool has_room(struct watched *process) {
    if (process->thread_count < process->thread_room)
        return true;
    size_t room = 2 * process->thread_room + 4;
    struct watched_thread **threads =
        reallocarray((void *)process->threads, room, sizeof(struct watched_thread *));
    if (threads) {
        process->threads = threads;
        process->thread_room = room;
    }
    return threads;
}

/* The kernel gives it in hundredths of a second. */
static int64_t start_of(const struct watched *process) {
    int64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    return (int64_t)process->identity.started * tick_ns + tick_ns / 2 + clock_ns(CLOCK_MONOTONIC) -
           clock_ns(CLOCK_BOOTTIME);
}

struct listing {
    struct watched *process;
    int64_t now_ns;
};

static void set_birth(struct watched *process, struct watched_thread *thread, int64_t now_ns) {
    const struct life_record *life = process_life(process, thread);
    const struct watched_thread *before = &process->before_exec;
    thread->born_ns = process->listed_ns  ? (process->listed_ns + now_ns) / 2
                      : before->looked_ns ? before->looked_ns
                                          : start_of(process);
    if (thread->task.tid == process->identity.pid)
        thread->first = before->clocks;
    /* Or the loader's time would be taken off the first wait. */
    if (life) {
        thread->born_ns = LOAD(life->born_ns);
        thread->first.run_ns = MAX(thread->first.run_ns, LOAD(life->used_before_ns));
        thread->first.ready_ns = MAX(thread->first.ready_ns, LOAD(life->ready_before_ns));
    }
    thread->clocks = thread->stored = thread->first;
    if (process->run->is_attached && thread->born_ns < process->run->began_ns) {
        task_read_clocks(&thread->task, &thread->clocks);
        task_read_status(&thread->task);
        thread->first = thread->stored = thread->clocks;
        thread->first_ticked = thread->task.ticked;
        thread->born_ns = now_ns;
    }
    thread->looked_ns = thread->ran_ns = thread->born_ns = MIN(thread->born_ns, now_ns);
}

static void note_listed(int32_t tid, void *data) {
    struct watched *process = ((struct listing *)data)->process;
    struct watched_thread *thread = process_thread(process, tid);
    if (!thread && has_room(process) && (thread = calloc(1, sizeof *thread))) {
        size_t at = place_of(process, tid);
        for (size_t i = process->thread_count++; i > at; i--)
            process->threads[i] = process->threads[i - 1];
        process->threads[at] = thread;
        thread->task = task_of(process->tasks_fd, tid, &process->run->spare_fds);
        thread->signal_fd = -1;
        set_birth(process, thread, ((struct listing *)data)->now_ns);
    }
    if (thread)
        thread->listed = true;
}

void process_list_threads(struct watched *process, int64_t now_ns) {
    for (size_t i = 0; i < process->thread_count; i++)
        process->threads[i]->listed = false;
    char path[PROC_PATH_SIZE];
    scan_threads(proc_path(path, process->identity.pid, "/task"), note_listed,
                 &(struct listing){process, now_ns});
    process->listed_ns = now_ns;
}

void process_forget_threads(struct watched *process, bool all) {
    size_t kept = 0;
    for (size_t i = 0; i < process->thread_count; i++) {
        struct watched_thread *thread = process->threads[i];
        if (all || (thread->ended && !thread->listed)) {
            task_close(&thread->task);
            free(thread);
        } else {
            process->threads[kept++] = thread;
        }
    }
    process->thread_count = kept;
}

const struct life_record *process_life(struct watched *process, struct watched_thread *thread) {
    return recording_life(&process->recording, thread->task.tid, &thread->life_at);
}

/* A process that has no file has the rank of its nearest ancestor that does. */
static const struct process_header *nearest_header(const struct watched *process) {
    const struct process_header *header = recording_header(&process->recording);
    for (const struct watched *at = process->next; !header && at; at = at->next)
        if (at->identity.pid == process->identity.parent_pid)
            header = recording_header(&(process = at)->recording);
    return header;
}

static bool has_file(struct watched *process) {
    if (process->file || process->has_no_room)
        return process->file;
    struct run *run = process->run;
    recording_refresh(&process->recording, run, &process->identity);
    if (recording_header(&process->recording) || run->own_only++ < MOST_OWN_ONLY)
        process->file =
            watch_file_open(run, &process->identity, nearest_header(process), process->memory.fd);
    process->has_no_room = !process->file;
    if (process->file && process->is_alone) {
        alone_describe(process->file->store.header, !run->is_one_rank);
        process->file->store.header->counted_elsewhere = process->is_counted;
        process->is_counted = true;
    }
    return process->file;
}

void process_follow(struct watched *process) {
    process->file->store.header->watch.has_children = process->has_children;
    if (!watch_file_follow(process->file, recording_header(&process->recording)))
        return;
    for (size_t i = 0; i < process->thread_count; i++) {
        struct watched_thread *thread = process->threads[i];
        thread->stored = thread->clocks;
        thread->born_ns = clock_ns(CLOCK_MONOTONIC);
        thread->wait = NULL;
        thread->is_waiting = false;
        thread->unexplained_ns = 0;
        if (thread->record)
            watch_file_end_life(process->file, thread->record, 0);
        thread->record = NULL;
    }
}

bool process_store(struct watched *process, struct watched_thread *thread) {
    if (!has_file(process))
        return false;
    process_follow(process);
    const struct life_record *life = process_life(process, thread);
    uint32_t same_as = life ? LOAD(life->id) : 0;
    if (!thread->record)
        thread->record =
            watch_file_begin_life(process->file, thread->task.tid, same_as, thread->born_ns);
    struct life_record *record = thread->record;
    if (!record)
        return false;
    if (same_as && record->threads == 1)
        STORE(record->same_as, same_as);
    STORE(record->used_before_ns, thread->first.run_ns);
    STORE(record->ready_before_ns, thread->first.ready_ns);
    bool has_run = thread->clocks.run_ns - thread->stored.run_ns > NOTABLE_RUN_NS;
    if (!*thread->task.name || (has_run && !record->same_as))
        task_read_status(&thread->task);
    memcpy(record->name, thread->task.name, sizeof record->name);
    int64_t system_ns = cpu_time_split(thread->clocks.run_ns - thread->first.run_ns,
                                       cpu_time_since(thread->first_ticked, thread->task.ticked))
                            .system_ns;
    struct cpu_time used = {.system_ns = system_ns - thread->stored_system_ns};
    used.user_ns = thread->clocks.run_ns - thread->stored.run_ns - used.system_ns;
    thread->stored_system_ns = system_ns;
    STORE(record->used.user_ns, record->used.user_ns + used.user_ns);
    STORE(record->used.system_ns, record->used.system_ns + used.system_ns);
    STORE(record->ready_ns, record->ready_ns + thread->clocks.ready_ns - thread->stored.ready_ns);
    thread->stored = thread->clocks;
    if (process->is_alone) {
        process->file->store.header->sampling.user_ns += used.user_ns;
        process->file->store.header->sampling.system_ns += used.system_ns;
    }
    return true;
}
