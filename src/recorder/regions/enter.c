#include "recorder/regions/enter.h"

#include "recorder/budget/heartbeat.h"
#include "recorder/process/control.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/regions/nest.h"
#include "recorder/regions/tree.h"
#include "recorder/trace/trace.h"

#include <errno.h>
#include <sys/syscall.h>
#include <takt/common.h>
#include <unistd.h>

static void forget_counters(struct thread *thread) {
    memset(thread->counters, 0, sizeof thread->counters);
    if (thread->totals)
        memset(thread->totals, 0, thread->totals_size);
}

static void catch_up(struct thread *thread) {
    thread->epoch = __atomic_load_n(&process->epoch, __ATOMIC_SEQ_CST);
    uint32_t generation = LOAD(process->store.header->generation);
    uint32_t shutoffs = LOAD(process->shutoffs);
    bool was_reset = thread->record->generation != generation;
    if (thread_is_outdated(thread, generation, shutoffs))
        nest_discard(thread);
    thread->shutoffs = shutoffs;
    if (was_reset) {
        tree_clear(thread);
        STORE(thread->budget.thinned, 0);
        forget_counters(thread);
        thread->record->lives = 1;
        PUBLISH(thread->record->generation, generation);
    }
    if (thread->trace.on)
        trace_catch_up(thread, was_reset);
    uint32_t unloads = LOAD(process->unloads);
    if (thread->unloads != unloads)
        tree_forget_functions(thread);
    thread->unloads = unloads;
    uint32_t watch_changes = LOAD(recorder.watch_changes);
    if (thread->watch_changes != watch_changes)
        tree_rewatch(thread);
    thread->watch_changes = watch_changes;
    if (thread->catches_up)
        thread->catches_up(thread);
}

static void retire(struct thread *thread) {
    /* The thread may have been cancelled in the middle of a call, and be held already. */
    thread_move(thread, thread_node(thread));
    SIGNAL_FENCE();
    if (LOAD(thread->budget.heartbeat))
        heartbeat_answer(thread);
    catch_up(thread);
    nest_abandon(thread);
    trace_retire(thread);
    forget_counters(thread);
    thread_note_name();
    thread->record->ended = true;
    struct signal_guard guard;
    process_lock(&guard);
    thread->next_spare = process->spare_threads;
    STORE(process->spare_threads, thread);
    thread_forget();
    process_unlock(&guard);
    control_settle();
}

static struct thread *create(void) {
    struct chunk_list chunks = {.thread = process->thread_count + 1};
    if (!store_extend(&process->store, &chunks, sizeof(struct thread_record) + tree_node_size()))
        return NULL;
    struct thread *thread = pages_get_unforked(sizeof *thread);
    if (!thread)
        return NULL;
    process->thread_count++;
    thread->chunks = chunks;
    thread->retire = retire;
    thread->trace.on = recorder.settings.trace && *process->store.path;
    thread->trace.saves = LOAD(process->trace_saves);
    thread->record = chunks_reserve(&thread->chunks, RECORD_THREAD, sizeof *thread->record);
    thread->record->id = chunks.thread;
    thread->record->generation = process->store.header->generation;
    chunks_publish(&thread->chunks);
    if (!tree_plant(thread)) {
        pages_put(thread, sizeof *thread);
        return NULL;
    }
    thread->next = process->threads;
    PUBLISH(process->threads, thread);
    return thread;
}

/* Gives the calling thread the tree of one that has ended, or a new one. */
static struct thread *attach(void) {
    if (LOAD(process->failed))
        return NULL;
    struct process_header *header = process_header();
    if (header && LOAD(header->full_errno) && !LOAD(process->spare_threads))
        return NULL;
    struct signal_guard guard;
    process_lock(&guard);
    struct thread *thread = process->spare_threads;
    if (thread)
        STORE(process->spare_threads, thread->next_spare);
    else if (process_open())
        thread = create();
    if (thread) {
        thread_move(thread, thread->root);
        thread->epoch = process->epoch - 1;
        thread->saved_errno = guard.saved_errno;
        thread->record->tid = (int32_t)syscall(SYS_gettid);
        thread->record->ended = false;
        thread->record->lives++;
        this_thread = thread;
        thread_note_name();
    }
    process_unlock(&guard);
    if (thread)
        thread_watch_exit();
    return thread;
}

static struct thread *hold(struct thread *thread) {
    thread_hold(thread, thread->cursor);
    thread->saved_errno = errno;
    return thread;
}

ALWAYS_INLINE struct thread *enter(bool counted, bool while_off) {
    if (!while_off && !LOAD(takt_bound_))
        return NULL;
    struct thread *thread = this_thread;
    if (!recorder_start() || (thread->record && !(thread->cursor & CURSOR_READY))) {
        if (counted)
            incident(INCIDENT_REENTRY);
        return NULL;
    }
    if (!while_off && !LOAD(takt_bound_)) /* Starting the recorder has just settled it. */
        return NULL;
    thread = thread->record ? hold(thread) : attach();
    if (!thread && counted)
        incident(INCIDENT_NO_SPACE);
    if (thread && LOAD(thread->budget.heartbeat))
        heartbeat_answer(thread);
    if (thread && thread->epoch != ACQUIRE(process->epoch))
        catch_up(thread);
    return thread;
}

struct thread *thread_enter(bool counted) {
    return enter(counted, false);
}

struct thread *thread_enter_while_off(void) {
    return enter(false, true);
}

static const uintptr_t *region_gate(const struct thread *thread) {
    if (thread->frame_count || thread->untracked || recorder.clock != CLOCK_KIND_COUNTER ||
        recorder.settings.echo || recorder.settings.events)
        return NULL;
    if (recorder.settings.budget)
        return &thread->budget_gate;
    if (thread->trace.on)
        return thread->trace.page ? &thread->traced_gate : NULL;
    return &thread->plain_gate;
}

static void set_gates(struct thread *thread, bool enabled) {
    const uintptr_t *open = enabled ? region_gate(thread) : NULL;
    bool counter = enabled && !thread->trace.on;
    bool regions_set =
        open ? LOAD(*open)
             : !(LOAD(thread->plain_gate) | LOAD(thread->traced_gate) | LOAD(thread->budget_gate));
    if (regions_set && LOAD(thread->counter_gate) == counter)
        return;
    thread_store_gates(thread, open, counter);
    /* An interruption or a heartbeat is noted first and then shuts gates, so one of us sees the
     * other.
     */
    if (thread->epoch != __atomic_load_n(&process->epoch, __ATOMIC_SEQ_CST) ||
        __atomic_load_n(&thread->budget.heartbeat, __ATOMIC_SEQ_CST))
        thread_shut_gates(thread);
}

void thread_leave(struct thread *thread) {
    bool enabled = LOAD(recorder.enabled);
    set_gates(thread, enabled);
    errno = thread->saved_errno;
    thread_release(thread, thread->cursor | CURSOR_READY);
    if (!enabled && !thread->frame_count && thread_node(thread) == thread->root)
        control_settle();
}
