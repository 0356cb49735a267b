#include "record/thread.h"

#include "record/beat.h"
#include "record/control.h"
#include "record/nest.h"
#include "record/process.h"
#include "record/trace.h"
#include "record/tree.h"
#include "record/warn.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <takt/common.h>
#include <unistd.h>

static struct thread nobody;
THREAD_LOCAL struct thread *this_thread = &nobody;

static pthread_key_t exit_key;
static bool has_exit_key;

void thread_forget(void) {
    this_thread = &nobody;
}

void thread_note_name(void) {
    if (this_thread->record)
        prctl(PR_GET_NAME, this_thread->record->name);
    if (this_thread->trace.page)
        prctl(PR_GET_NAME, this_thread->trace.page->name);
}

void *thread_reserve(struct thread *thread, enum record_type type, size_t size) {
    return process_reserve_in(&thread->arena, type, size);
}

static struct thread *create(void) {
    struct arena arena = {.thread = process->thread_count + 1};
    if (!store_extend(&process->store, &arena, sizeof(struct thread_record) + tree_node_size()))
        return NULL;
    struct thread *thread = pages_get_unforked(sizeof *thread);
    if (!thread)
        return NULL;
    process->thread_count++;
    thread->arena = arena;
    thread->trace.on = recorder.settings.trace && *process->store.path;
    thread->trace.saves = LOAD(process->trace_saves);
    thread->record = arena_reserve(&thread->arena, RECORD_THREAD, sizeof *thread->record);
    thread->record->id = arena.thread;
    thread->record->generation = process->store.header->generation;
    arena_publish(&thread->arena);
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
    struct shield shield;
    process_lock(&shield);
    struct thread *thread = process->spare_threads;
    if (thread)
        STORE(process->spare_threads, thread->next_spare);
    else if (process_open())
        thread = create();
    if (thread) {
        thread_move(thread, thread->root);
        thread->epoch = process->epoch - 1;
        thread->saved_errno = shield.saved_errno;
        thread->record->tid = (int32_t)syscall(SYS_gettid);
        thread->record->ended = false;
        thread->record->lives++;
        this_thread = thread;
        thread_note_name();
    }
    process_unlock(&shield);
    if (thread && has_exit_key)
        pthread_setspecific(exit_key, thread);
    return thread;
}

static void forget_counters(struct thread *thread) {
    memset(thread->counters, 0, sizeof thread->counters);
    if (thread->totals)
        memset(thread->totals, 0, thread->totals_size);
}

/* Whether the thread's open calls began before a reset, or a time when recording saw nothing. */
static bool is_outdated(const struct thread *thread, uint32_t generation, uint32_t blinds) {
    return thread->record->generation != generation || thread->blinds != blinds;
}

static void catch_up(struct thread *thread) {
    thread->epoch = __atomic_load_n(&process->epoch, __ATOMIC_SEQ_CST);
    uint32_t generation = LOAD(process->store.header->generation);
    uint32_t blinds = LOAD(process->blinds);
    bool was_reset = thread->record->generation != generation;
    if (is_outdated(thread, generation, blinds))
        nest_discard(thread);
    thread->blinds = blinds;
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

uint32_t thread_place(void) {
    const struct thread *thread = this_thread;
    if (!thread->record)
        return 0;
    /* The cursor itself moves only when the thread next catches up. */
    bool discarded =
        is_outdated(thread, LOAD(process->store.header->generation), LOAD(process->blinds));
    return (discarded ? thread->root : thread_node(thread))->id;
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
    if (thread && LOAD(thread->budget.beat))
        beat_answer(thread);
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

/* Regions have at most one gate open. */
static void store_gates(struct thread *thread, const uintptr_t *open, bool counter) {
    __atomic_store_n(&thread->plain_gate, open == &thread->plain_gate, __ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->traced_gate, open == &thread->traced_gate, __ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->budget_gate, open == &thread->budget_gate, __ATOMIC_SEQ_CST);
    __atomic_store_n(&thread->counter_gate, counter, __ATOMIC_SEQ_CST);
}

static void shut_gates(struct thread *thread) {
    store_gates(thread, NULL, false);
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
    store_gates(thread, open, counter);
    /* An interruption or a beat is noted first and then shuts gates, so one of us sees the other.
     */
    if (thread->epoch != __atomic_load_n(&process->epoch, __ATOMIC_SEQ_CST) ||
        __atomic_load_n(&thread->budget.beat, __ATOMIC_SEQ_CST))
        shut_gates(thread);
}

void thread_leave(struct thread *thread) {
    bool enabled = LOAD(recorder.enabled);
    set_gates(thread, enabled);
    errno = thread->saved_errno;
    thread_release(thread, thread->cursor | CURSOR_READY);
    if (!enabled && !thread->frame_count && thread_node(thread) == thread->root)
        control_settle();
}

void threads_interrupt(void) {
    __atomic_fetch_add(&process->epoch, 1, __ATOMIC_SEQ_CST);
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        shut_gates(thread);
}

bool threads_idle(void) {
    for (struct thread *thread = ACQUIRE(process->threads); thread; thread = thread->next)
        if (LOAD(thread->frame_count) ||
            node_at(LOAD(thread->cursor) | CURSOR_READY) != thread->root)
            return false;
    return true;
}

static void retire(void *unused) {
    (void)unused;
    struct thread *thread = this_thread;
    if (!thread->record)
        return;
    /* The thread may have been cancelled in the middle of a call, and be held already. */
    thread_move(thread, thread_node(thread));
    SIGNAL_FENCE();
    if (LOAD(thread->budget.beat))
        beat_answer(thread);
    catch_up(thread);
    nest_abandon(thread);
    trace_retire(thread);
    forget_counters(thread);
    thread_note_name();
    thread->record->ended = true;
    struct shield shield;
    process_lock(&shield);
    thread->next_spare = process->spare_threads;
    STORE(process->spare_threads, thread);
    thread_forget();
    process_unlock(&shield);
    control_settle();
}

void thread_set_up(void) {
    has_exit_key = pthread_key_create(&exit_key, retire) == 0;
}
