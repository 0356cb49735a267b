/* A thread gives no samples if the recorder never saw it start, if it has blocked the signal behind
 * libc's back, or if a sandbox forbids sampling. It is then sampled from outside, until it gives
 * one again. A thread may also sleep through every tick, and so never leave its timer. One signal
 * from here gets that going. */
#include "watcher/unsampled.h"

#include "base/digits.h"
#include "base/os/proc.h"
#include "base/perf/clock_event.h"
#include "base/system.h"
#include "base/text.h"
#include "watcher/outside.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LEAST_UNSEEN_NS = 4000000,
    LATE_TICKS = 5,
    TIMEOUT_NS = 100000000,      /* Of a thread's CPU time, for the signal from here to work. */
    MOST_EARLIER_NS = 200000000, /* What a thread can use before the watcher notices. */
    SIGNAL_PERIOD_NS = 1000000,
};

struct timer_list {
    struct watched *process;
    bool is_takts; /* The timer whose lines are being read. */
    int32_t tid;
    bool any;
};

/* glibc's own timers have that signal too, but not a thread's CPU clock. */
static bool read_timer_line(char *line, void *data) {
    struct timer_list *list = data;
    if (strncmp(line, "signal: ", 8) == 0)
        list->is_takts = digits_read(line + 8) == RESERVED_SIGNAL;
    if (strncmp(line, "notify: signal/tid.", 19) == 0)
        list->tid = (int32_t)digits_read(line + 19);
    if (strncmp(line, "ClockID: ", 9) != 0 || !list->is_takts ||
        strtol(line + 9, NULL, 10) != cpu_clock_of(list->tid, CPU_CLOCK_ALL))
        return false;
    struct watched_thread *thread = process_thread(list->process, list->tid);
    if (thread)
        thread->has_timer = true;
    list->any = true;
    return false;
}

bool unsampled_find_timers(struct watched *process) {
    for (size_t i = 0; i < process->thread_count; i++)
        process->threads[i]->has_timer = false;
    char path[PROC_PATH_SIZE];
    struct timer_list list = {.process = process};
    scan_file(proc_path(path, process->identity.pid, "/timers"), '\n', read_timer_line, &list);
    process->timers_are_known = true;
    return list.any;
}

static void leave_alone(struct watched_thread *thread) {
    if (thread->signal_fd >= 0)
        close(thread->signal_fd);
    if (thread->outside)
        outside_close(thread->outside);
    thread->signal_fd = -1;
    thread->signalled_ns = 0;
    thread->outside = NULL;
}

static bool is_takts(const struct watched *process, struct task *task) {
    task_read_status(task);
    return task->tid != process->identity.pid && is_takts_thread_name(task->name);
}

/* The signal comes only in user mode, and the kernel takes the event away at an exec. */
static int send_signal(int32_t tid) {
    struct perf_event_attr attributes = clock_event_attributes(SIGNAL_PERIOD_NS);
    return clock_event_end_at_exec(&attributes) && clock_event_can_signal(tid, RESERVED_SIGNAL)
               ? clock_event_signalling(&attributes, tid, RESERVED_SIGNAL, 1)
               : -1;
}

static void help_if_needed(struct watched *process, struct watched_thread *thread) {
    int64_t cpu_ns = thread->clocks.run_ns;
    int64_t unseen_ns = cpu_ns - MAX(thread->sampled_ns, thread->first.run_ns);
    /* Its first sample comes at a tick, and the later ones at whatever rate it has by then. */
    int64_t period_ns = settings_sample_period(
        process->run->settings, (struct run_size){INT64_MAX, .sampled_ns = INT64_MAX});
    int64_t usual_ns = LATE_TICKS * clock_tick_ns() + (thread->sampled_ns ? period_ns * 3 / 2 : 0);
    bool is_followed = thread->sampled_ns || process_life(process, thread);
    if (unseen_ns < (is_followed ? usual_ns : LEAST_UNSEEN_NS))
        return;
    if (!process->timers_are_known && !process->is_alone)
        unsampled_find_timers(process);
    if (thread->has_timer && unseen_ns < usual_ns)
        return;
    if (thread->has_timer && !thread->signalled_ns) {
        thread->signal_fd = send_signal(thread->task.tid);
        thread->signalled_ns = cpu_ns;
    }
    if (thread->signal_fd >= 0 && cpu_ns - thread->signalled_ns < TIMEOUT_NS)
        return;
    /* The first samples also stand for the time just before, and for the wait for that signal. */
    int64_t earlier_ns =
        MIN(unseen_ns, MOST_EARLIER_NS + (thread->signal_fd >= 0 ? TIMEOUT_NS : 0));
    if (!is_takts(process, &thread->task))
        thread->outside = outside_open(process->run, thread->task.tid, earlier_ns);
    thread->passed_over = !thread->outside;
}

/* Samples from outside are kept only for stretches in which the recorder has taken none. Returns
 * false while recording is off. */
static bool collect(struct watched *process, struct watched_thread *thread) {
    const struct process_header *header = recording_header(&process->recording);
    const struct life_record *life = process_life(process, thread);
    int64_t sampled_ns = life ? LOAD(life->sampled_ns) : thread->sampled_ns;
    bool off = header && LOAD(header->stopped_ticks);
    if (off || sampled_ns != thread->sampled_ns)
        leave_alone(thread);
    thread->sampled_ns = sampled_ns;
    unsampled_drain(process, thread);
    if (process->is_alone && thread->outside && thread->record)
        outside_add_kernel(thread->outside, process->file, thread->record);
    return !off;
}

static bool find_interpreter(const struct mapping *mapping, void *target) {
    if (patterns_match("python*,libpython*", basename(mapping->path)))
        code_at(target, mapping->low, true);
    return false;
}

/* Python's frames can be read with no registers, and so without perf_event. */
static void sample_python(struct watched *process, struct watched_thread *thread) {
    int64_t unseen_ns = thread->clocks.run_ns - MAX(thread->sampled_ns, thread->first.run_ns);
    if (unseen_ns < LEAST_UNSEEN_NS || thread->is_waiting || !process_store(process, thread))
        return;
    struct watch_file *file = process->file;
    if (!thread->sampled_ns && !file->target.interpreter)
        mappings_scan_of(process->identity.pid, find_interpreter, &file->target);
    int64_t unit_ns = file->store.header->sampling.period_ns;
    thread->sampled_ns = thread->clocks.run_ns - unseen_ns % unit_ns;
    watch_file_aim(file, thread->task.tid, true);
    unwind(&file->unwinder, &file->target, (struct machine){0});
    if (file->unwinder.depth)
        watch_file_add_sample(file, thread->record, &file->unwinder,
                              (struct sample){.weight = (uint64_t)(unseen_ns / unit_ns)});
}

void unsampled_drain(struct watched *process, struct watched_thread *thread) {
    if (thread->outside && outside_has_samples(thread->outside) && process_store(process, thread))
        outside_drain(thread->outside, process->file, thread->record);
}

void unsampled_check(struct watched *process, struct watched_thread *thread) {
    if (!process->run->has_events && process->run->is_attached)
        sample_python(process, thread);
    if (process->run->has_events && collect(process, thread) && !thread->outside &&
        !thread->passed_over)
        help_if_needed(process, thread);
}

void unsampled_end(struct watched *process, struct watched_thread *thread) {
    if (thread->outside)
        collect(process, thread);
    leave_alone(thread);
}
