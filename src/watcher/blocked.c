/* The kernel counts a thread's time on a CPU and in the queue for one, so the rest of each gap
 * between two looks is time for which it was blocked. The looks only have to say where. A wait
 * that is over gets up to half of the gap in which it ended, and the next one gets what is left. */
#include "watcher/blocked.h"

#include "base/os/clock.h"
#include "watcher/waits.h"

#include <errno.h>
#include <sys/syscall.h>

enum {
    DORMANT_NS = 200000000,
    HOLDER_GAP_NS = 500000000,
    MANY_THREADS = 128,
    MOST_GAPS_OWED = 4, /* Time from longer ago is no more likely to be this stack's. */
    LEAST_OWED_NS = 40000000,
    FIRST_OWED_NS = 1000000000,
    /* Less time than this is not worth a file. */
    WORTH_A_FILE_NS = 5000000,
    WORTH_AN_ONLY_FILE_NS = 30000000,
    READY_WORTH_A_FILE_NS = 50000000,
    NOTABLE_REFUSAL_NS = 50000000,
    NOTABLE_MISS_NS = 8000000, /* A running thread's clock lags by up to a tick. */
    WORKING_SHARE = 100, /* A thread that runs for less than one part in so many is a helper. */
};

static void charge(struct watched *process, struct watched_thread *thread, int64_t most_ns,
                   int64_t end_ns) {
    int64_t us = MAX(MIN(thread->unexplained_ns, most_ns), 0) / 1000;
    thread->unexplained_ns -= us * 1000;
    if (!thread->wait)
        return;
    STORE(thread->wait->count, thread->wait->count + (uint64_t)us);
    stacks_add_history(&process->file->target, thread->wait, thread->wait_key, us * 1000, end_ns);
}

/* The id of the region that the thread is in, or 0. */
static uint32_t node_of(struct watched *process, struct watched_thread *thread) {
    const struct life_record *life = process_life(process, thread);
    uint64_t address = life ? LOAD(life->cursor_at) : 0;
    uint32_t id = 0;
    for (int step = 0; step < 2 && address; step++)
        if (!memory_read(&process->memory, address, &address, sizeof address))
            return 0;
    uint64_t node = (address & ~UINT64_C(1)) - offsetof(struct node, entry);
    return address &&
                   memory_read(&process->memory, node + offsetof(struct node, id), &id, sizeof id)
               ? id
               : 0;
}

static void note_refusal(struct watched *process, struct watched_thread *thread, int error,
                         int64_t gap_ns) {
    if (error != EACCES && error != EPERM && error != ENOENT)
        return;
    task_read_status(&thread->task);
    if (thread->task.state == 'S' || thread->task.state == 'D')
        process->refused_ns += gap_ns;
    if (process->refused_ns >= NOTABLE_REFUSAL_NS && process_store(process, thread))
        process->file->store.header->watch.refused_errno = error;
}

static bool has_run(struct watched_thread *thread) {
    struct task_clocks clocks;
    return !task_read_clocks(&thread->task, &clocks) || clocks.turns != thread->clocks.turns;
}

/* No other lock that a thread sleeps on for long lies in the interpreter's own variables. */
static bool is_gil(const struct target *target, uint64_t address) {
    const struct code *code = target->interpreter;
    return code && address - code->python.runtime < code->python.runtime_size;
}

/* Returns false if the stack could not be had, as the thread has moved on. */
static bool add_wait(struct watched *process, struct watched_thread *thread,
                     const struct task_call *call) {
    struct watch_file *file = process->file;
    struct wait wait;
    wait_find(process, &thread->task, call, &wait);
    uint32_t node = node_of(process, thread);
    watch_file_aim(file, thread->task.tid, true);
    memory_unwind(call, &file->unwinder, &file->target);
    if (call->number == SYS_futex && is_gil(&file->target, call->arguments[0]))
        wait = (struct wait){.kind = WAIT_GIL};
    bool runs_python = file->target.interpreter && wait.kind != WAIT_GIL;
    if (has_run(thread) &&
        (!file->unwinder.whole || runs_python || node != node_of(process, thread)))
        return false;
    uint32_t detail = *wait.name ? watch_file_name(file, wait.name) : wait.lock;
    struct sample sample = {thread->record->id, node, .mark = STACK_BLOCKED,
                            wait_address(wait.kind, detail)};
    if (stacks_add(&file->stacks, &file->target, &file->unwinder, &sample) == STACK_DROPPED)
        return false;
    thread->wait = file->stacks.added;
    thread->wait_key =
        stacks_key(&file->unwinder, sample.address + blocked_is_helper(process, thread));
    thread->lock = wait.other;
    thread->holder_read_ns = 0;
    struct life_record *record = thread->record;
    STORE(record->holder, 0);
    STORE(record->longest_ms, thread->longest_ms);
    STORE(record->waiting_since_ns, thread->looked_ns);
    STORE(record->stack_ns, thread->looked_ns);
    STORE(record->stack, thread->wait->id);
    return true;
}

/* A mutex can change hands while the thread sleeps on. */
static void note_still_waiting(struct watched *process, struct watched_thread *thread) {
    struct life_record *record = thread->record;
    if (!record || !thread->wait)
        return;
    STORE(record->stack, thread->wait->id);
    STORE(record->stack_ns, thread->looked_ns);
    if (thread->looked_ns - MAX(thread->holder_read_ns, record->waiting_since_ns) < HOLDER_GAP_NS)
        return;
    thread->holder_read_ns = thread->looked_ns;
    STORE(record->holder, wait_holder(process, thread->lock));
}

/* A process that is being killed wakes all its threads, so their waits stay on record. */
static void note_wait_over(struct watched_thread *thread) {
    struct life_record *record = thread->record;
    if (record && thread->wait && (thread->lock.mutex || thread->lock.joined))
        thread->longest_ms =
            MAX(thread->longest_ms,
                (uint32_t)((record->stack_ns - record->waiting_since_ns) / 1000000));
}

static bool is_worth_a_file(const struct watched *process, int64_t blocked_ns) {
    return process->file ||
           blocked_ns >=
               (recording_header(&process->recording) ? WORTH_A_FILE_NS : WORTH_AN_ONLY_FILE_NS);
}

bool blocked_is_helper(const struct watched *process, const struct watched_thread *thread) {
    int64_t life_ns = thread->looked_ns - thread->born_ns;
    return (thread->task.tid != process->identity.pid || process->has_children) &&
           thread->clocks.run_ns - thread->first.run_ns <= life_ns / WORKING_SHARE;
}

static void find_wait(struct watched *process, struct watched_thread *thread, int64_t gap_ns) {
    struct task_call call;
    int result = task_read_call(&thread->task, &call);
    if (result > 0 && process->memory.fd < 0 && process->memory.error != ESRCH)
        result = -process->memory.error;
    if (result < 0)
        note_refusal(process, thread, -result, gap_ns);
    if (result <= 0)
        return;
    if (!call.pc) { /* It has given up its memory. */
        task_read_status(&thread->task);
        thread->ended = thread->task.state != 'D' && thread->task.state != 'S';
        return;
    }
    if (!blocked_is_helper(process, thread))
        process->run->blocking_ns = thread->looked_ns;
    int64_t owed_ns = process->file ? MAX(thread->recent_ns, LEAST_OWED_NS) : FIRST_OWED_NS;
    owed_ns = MIN(owed_ns, thread->switching_ns + gap_ns);
    if (!is_worth_a_file(process, MIN(thread->unexplained_ns, owed_ns)))
        return;
    task_read_status(&thread->task);
    thread->is_waiting = process->has_no_room;
    if (!process_store(process, thread) || !add_wait(process, thread, &call))
        return;
    thread->is_waiting = true;
    charge(process, thread, owed_ns, thread->looked_ns);
    thread->unexplained_ns = MIN(thread->unexplained_ns, 0);
    thread->switching_ns = 0;
}

bool blocked_look(struct watched *process, struct watched_thread *thread) {
    struct task_clocks before = thread->clocks;
    if (!task_read_clocks(&thread->task, &thread->clocks)) {
        thread->ended = true;
        return false;
    }
    const struct task_clocks *clocks = &thread->clocks;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t gap_ns = now_ns - thread->looked_ns;
    bool ran = clocks->turns != before.turns || clocks->run_ns != before.run_ns;
    thread->looked_ns = now_ns;
    /* The looks quicken once waits are noticed, and the long gap before them still counts. */
    thread->recent_ns =
        MAX(MOST_GAPS_OWED * gap_ns, thread->recent_ns - thread->recent_ns / MOST_GAPS_OWED);
    int64_t blocked_ns =
        gap_ns - (clocks->run_ns - before.run_ns) - (clocks->ready_ns - before.ready_ns);
    thread->unexplained_ns += blocked_ns;
    const struct process_header *header = recording_header(&process->recording);
    if (header && LOAD(header->stopped_ticks)) {
        thread->is_waiting = false;
        thread->unexplained_ns = 0;
        return ran;
    }
    if (thread->is_waiting && !ran) {
        charge(process, thread, INT64_MAX, now_ns);
        note_still_waiting(process, thread);
        return false;
    }
    if (thread->is_waiting)
        charge(process, thread, gap_ns / 2, now_ns - gap_ns / 2);
    else if (clocks->turns != before.turns && blocked_ns > MAX(gap_ns / 4, NOTABLE_MISS_NS) &&
             !blocked_is_helper(process, thread))
        process->run->blocking_ns = now_ns; /* Waits came and went between two looks. */
    note_wait_over(thread);
    thread->is_waiting = false;
    thread->wait = NULL;
    thread->ran_ns = ran ? now_ns : thread->ran_ns;
    if (clocks->turns != before.turns || !ran)
        thread->switching_ns += gap_ns;
    find_wait(process, thread, gap_ns);
    if (!thread->is_waiting &&
        (process->file || clocks->ready_ns - thread->stored.ready_ns >= READY_WORTH_A_FILE_NS))
        process_store(process, thread);
    return ran;
}

bool blocked_is_dormant(const struct watched *process, const struct watched_thread *thread,
                        int64_t now_ns) {
    return thread->is_waiting &&
           (now_ns - thread->ran_ns > DORMANT_NS || process->thread_count > MANY_THREADS);
}

void blocked_end(struct watched *process, struct watched_thread *thread, int64_t now_ns) {
    int64_t rest_ns = now_ns - thread->looked_ns;
    rest_ns = blocked_is_dormant(process, thread, now_ns) ? rest_ns : rest_ns / 2;
    thread->unexplained_ns += rest_ns;
    if (thread->is_waiting)
        charge(process, thread, INT64_MAX, thread->looked_ns + rest_ns);
    if (thread->record)
        watch_file_end_life(process->file, thread->record, thread->looked_ns + rest_ns);
    thread->record = NULL;
    thread->wait = NULL;
    thread->is_waiting = false;
    thread->ended = true;
}
