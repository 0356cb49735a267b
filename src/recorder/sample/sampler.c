#include "recorder/sample/sampler.h"

#include "base/os/private_fds.h"
#include "base/os/proc.h"
#include "recorder/libc/real.h"
#include "recorder/process/process.h"
#include "recorder/process/thread.h"
#include "recorder/sample/handler.h"
#include "recorder/sample/signal_stack.h"
#include "recorder/sample/state.h"
#include "store/write/cpu_time.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum {
    TID_CHAINS = 512
};

static enum {
    STACKS_UNSETTLED,
    STACKS_PROGRAMS,
    STACKS_TAKTS
} stacks;

static bool given_up; /* A forked child inherits the reason too. */
static THREAD_LOCAL struct sampled_thread *self;
static THREAD_LOCAL bool leaving;
static THREAD_LOCAL bool has_destructor;
static pthread_key_t exit_key;
static bool has_exit_key;

static struct {
    uint32_t begun;
    uint32_t ended;
    uint32_t checked;
} unloads;

static int32_t own_tid(void) {
    return (int32_t)syscall(SYS_gettid);
}

/* Where the thread with this id is, or would be put. */
static struct sampled_thread **place_of(int32_t tid) {
    struct sampled_thread **place =
        sampling->by_tid ? &sampling->by_tid[(uint32_t)tid % TID_CHAINS] : &sampling->only_chain;
    while (*place && (*place)->source.tid != tid)
        place = &(*place)->next_by_tid;
    return place;
}

static struct sampled_thread *find(int32_t tid) {
    return *place_of(tid);
}

static struct sampled_thread *make_thread(void) {
    /* The first lies behind the state, so that it needs no page of its own. */
    struct sampled_thread *first = (struct sampled_thread *)(sampling + 1);
    static_assert(sizeof *sampling + sizeof *first <= sizeof process->for_sampler, "they fit");
    static_assert(sizeof *sampling % _Alignof(struct sampled_thread) == 0, "it is aligned");
    if (!first->link)
        return first;
    if (!sampling->by_tid && (sampling->by_tid = pages_get(TID_CHAINS * sizeof(void *))))
        *place_of(first->source.tid) = first;
    return sampling->by_tid ? pages_get_unforked(sizeof *first) : NULL;
}

static struct sampled_thread *add(int32_t tid) {
    struct sampled_thread *thread = sampling->spare_threads;
    if (thread)
        sampling->spare_threads = thread->next;
    else if (!(thread = make_thread()))
        return NULL;
    thread->source = (struct sample_source){.tid = tid};
    life_begin(&thread->life);
    life_store(&thread->life, tid);
    thread->seen = true;
    thread->owed = 0;
    thread->ready_ns = 0;
    thread->next_by_tid = NULL;
    *place_of(tid) = thread;
    thread->link = &sampling->threads;
    thread->next = sampling->threads;
    if (thread->next)
        thread->next->link = &thread->next;
    sampling->threads = thread;
    if (sampling->running)
        source_start(&thread->source, false);
    return thread;
}

static void drop(struct sampled_thread *thread, bool is_self) {
    *place_of(thread->source.tid) = thread->next_by_tid;
    source_close(&thread->source);
    sampling->lived_ns += clock_ns(CLOCK_MONOTONIC) - thread->life.born_ns;
    sampling->ended_threads++;
    life_end(&thread->life, thread->source.tid, is_self);
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    thread->next = sampling->spare_threads;
    sampling->spare_threads = thread;
}

static void note_listed(int32_t tid, void *unused) {
    (void)unused;
    struct sampled_thread *thread = find(tid);
    if (thread)
        thread->seen = true;
    else if (tid != LOAD(sampling->own_tid) && tid != own_tid()) /* That one makes the list. */
        add(tid);
}

/* Finds the threads that did not start through our wrappers, and drops those that have gone. */
static void list_threads(void) {
    if (!scan_threads("/proc/self/task", note_listed, NULL))
        return;
    for (struct sampled_thread **link = &sampling->threads; *link;) {
        struct sampled_thread *thread = *link;
        /* A listing can skip a live thread while others exit, so ask before dropping one. */
        if (!thread->seen && syscall(SYS_tgkill, getpid(), thread->source.tid, 0) != 0)
            drop(thread, false);
        else
            link = &thread->next;
        thread->seen = false;
    }
}

/* A listing can find takt's own thread before that has made itself known. */
static void drop_own_thread(void) {
    struct sampled_thread *thread = find(LOAD(sampling->own_tid));
    if (thread) {
        thread->life.born_ns = clock_ns(CLOCK_MONOTONIC);
        drop(thread, false);
    }
}

void sampler_drop_thread(void) {
    struct signal_guard guard;
    sampling_lock(&guard);
    struct sampled_thread *thread = find(own_tid());
    if (thread) {
        source_settle(&thread->source);
        drop(thread, true);
    }
    self = NULL;
    leaving = true;
    sampling_unlock(&guard);
    signal_stack_remove();
}

static void retire(void *unused) {
    (void)unused;
    sampler_drop_thread();
}

/* A new process's own time is about its first thread's, which spares it some system calls. */
static void restart_lives(bool is_new) {
    bool is_brief = is_new && cpu_time_total(sampling->before) < LIFE_START_NS;
    bool whole_run = recorder.settings.sample == SAMPLE_ALWAYS;
    for (struct sampled_thread *thread = sampling->threads; thread; thread = thread->next) {
        bool is_alone = thread == sampling->threads && !thread->next;
        life_restart(&thread->life,
                     !whole_run || (is_brief && is_alone) ? sampling->before
                                                          : life_read_clocks(thread->source.tid),
                     is_brief, is_new && is_alone ? thread->source.tid : 0);
    }
    for (struct sampled_thread *thread = sampling->spare_threads; thread; thread = thread->next)
        thread->life = (struct life){.record = thread->life.record};
}

static void restart_account(bool is_new) {
    sampling->before = cpu_time_of(RUSAGE_SELF);
    sampling->lived_ns = sampling->ended_threads = 0;
    restart_lives(is_new);
}

static void make_exit_key(void) {
    if (!has_exit_key)
        PUBLISH(has_exit_key, pthread_key_create(&exit_key, retire) == 0);
}

void sampler_set_up(bool with_stacks) {
    if (with_stacks)
        make_exit_key();
    PUBLISH(stacks, with_stacks && has_exit_key ? STACKS_TAKTS : STACKS_PROGRAMS);
}

UNSANITIZED bool sampler_has_stacks(void) {
    return ACQUIRE(stacks) == STACKS_TAKTS;
}

UNSANITIZED bool sampler_may_have_stacks(void) {
    return ACQUIRE(stacks) != STACKS_PROGRAMS;
}

bool sampler_follows_threads(void) {
    return !LOAD(given_up) &&
           (sampler_has_stacks() || (ACQUIRE(sampling) && ACQUIRE(sampling->started)));
}

static void set_up_target(void) {
    if (!sampling->target.store)
        sampling->target = (struct target){
            .store = &process->store,
            .chunks = &process->chunks,
            .lock = &process->lock,
            .most_entries = recorder.settings.max_stacks,
            .history = {&process->store, &process->chunks, .origin_ns = clock_ns(CLOCK_MONOTONIC)}};
}

void sampler_start_account(void) {
    if (sampling->started)
        return;
    make_exit_key();
    restart_account(true);
    set_up_target();
    PUBLISH(sampling->started, true);
}

/* Brings the sources in line with the state. */
static void apply(bool after_pause) {
    bool on = sampling->wanted && !sampling->pauses && !given_up;
    bool installed = (on || after_pause) && handler_install(after_pause || !wrappers_in_place());
    if (on == sampling->running || (on && !installed))
        return;
    sampling->running = on;
    /* Phases need their events from the first moment, unless they are too brief to pay for them. */
    bool at_once = recorder.settings.sample != SAMPLE_ALWAYS && !sampling->was_brief;
    for (struct sampled_thread *thread = sampling->threads; thread; thread = thread->next)
        on ? source_start(&thread->source, at_once) : source_stop(&thread->source);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    sampling->was_brief = now_ns - sampling->switched_ns < MAX(2 * source_period_ns(), 1000000);
    sampling->switched_ns = now_ns;
}

void sampler_switch(bool on) {
    bool first = !sampling->started;
    if (on) {
        sampler_start_account();
        int32_t tid = first ? own_tid() : 0;
        if (tid && tid != LOAD(sampling->own_tid) && !find(tid) &&
            (!sampler_has_stacks() || signal_stack_is_installed()))
            add(tid);
        if (!sampler_has_stacks() && (first || !wrappers_in_place()))
            list_threads();
        if (first && !sampler_has_stacks())
            restart_lives(true);
    }
    drop_own_thread();
    sampling->wanted = on;
    apply(false);
}

void sampler_pause(bool paused) {
    struct signal_guard guard;
    sampling_lock(&guard);
    paused ? sampling->pauses++ : sampling->pauses--;
    apply(!paused);
    sampling_unlock(&guard);
}

void sampler_give_up(void) {
    if (process && process_is_borrowed())
        return;
    STORE(given_up, true);
    if (!ACQUIRE(sampling) || !ACQUIRE(sampling->started))
        return;
    struct signal_guard guard;
    sampling_lock(&guard);
    sampling->running = false;
    for (struct sampled_thread *thread = sampling->threads; thread; thread = thread->next)
        source_close(&thread->source);
    handler_discard_pending();
    sampling_unlock(&guard);
    sampler_account();
}

void sampler_drop_event(void) {
    if (!self || !self->source.tid)
        return;
    struct signal_guard guard;
    signal_guard_begin(&guard);
    source_drop_event(&self->source);
    handler_discard_pending();
    signal_guard_end(&guard);
}

void sampler_note_unload(bool ended) {
    __atomic_fetch_add(ended ? &unloads.ended : &unloads.begun, 1, __ATOMIC_SEQ_CST);
    if (ended && process_header())
        FETCH_ADD(process->store.header->unloads, 1);
}

void sampler_check_code(void) {
    uint32_t ended = ACQUIRE(unloads.ended);
    if (ACQUIRE(unloads.begun) == ACQUIRE(unloads.checked))
        return;
    code_forget_unmapped(&sampling->target);
    PUBLISH(unloads.checked, ended);
}

const struct code *sampler_code_at(uintptr_t address) {
    struct signal_guard guard;
    sampling_lock(&guard);
    set_up_target();
    sampling_unlock(&guard);
    sampler_check_code();
    return code_at(&sampling->target, address, true);
}

void sampler_add_thread(void) {
    struct signal_guard guard;
    sampling_lock(&guard);
    int32_t tid = own_tid();
    if (!sampler_has_stacks() || signal_stack_install()) {
        self = find(tid);
        if (!self)
            self = add(tid);
    }
    if (self) {
        self->life.cursor_at = (uintptr_t)&this_thread;
        life_store(&self->life, tid);
    }
    sampling_unlock(&guard);
    if (ACQUIRE(has_exit_key) && !has_destructor)
        has_destructor = pthread_setspecific(exit_key, sampling) == 0;
}

struct sampled_thread *sampler_self(void) {
    if (leaving || !ACQUIRE(sampling->started))
        return NULL;
    if (self && self->source.tid) /* A fork zeroes what `self` points at. */
        return self;
    struct signal_guard guard;
    sampling_lock(&guard);
    self = find(own_tid());
    sampling_unlock(&guard);
    return self;
}

bool sampler_has_space(struct sampled_thread *thread) {
    if (thread->space)
        return true;
    thread->space = pages_not_inherited(pages_get(sizeof *thread->space), sizeof *thread->space);
#ifdef __SANITIZE_ADDRESS__ /* A fork leaves the marks of the frames that other threads had here.  \
                             */
    if (thread->space)
        __asan_unpoison_memory_region(thread->space, sizeof *thread->space);
#endif
    return thread->space;
}

void sampler_on_own_stack(struct sampled_thread *thread, void (*function)(const void *data),
                          const void *data) {
    char *top = thread->space->stack + HANDLER_STACK;
#if defined(__x86_64__)
    __asm__ volatile("xchg %[top], %%rsp\n\tcall *%[function]\n\tmov %[top], %%rsp"
                     : [top] "+b"(top), "+D"(data), [function] "+a"(function)
                     :
                     : "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2",
                       "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                       "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
#else
    (void)top;
    function(data);
#endif
}

void sampler_store_life(struct sampled_thread *thread) {
    if (thread->life.record || recorder.settings.sample != SAMPLE_ALWAYS)
        return;
    struct signal_guard guard;
    sampling_lock(&guard);
    life_store(&thread->life, thread->source.tid);
    sampling_unlock(&guard);
}

void sampler_measure_lives(void) {
    if (recorder.settings.sample != SAMPLE_ALWAYS || !sampling)
        return;
    struct signal_guard guard;
    sampling_lock(&guard);
    for (struct sampled_thread *thread = sampling->spare_threads; thread; thread = thread->next)
        if (thread->life.threads)
            life_store(&thread->life, thread->source.tid);
    for (struct sampled_thread *thread = sampling->threads; thread; thread = thread->next)
        life_measure(&thread->life, thread->source.tid, thread == self);
    sampling_unlock(&guard);
}

void sampler_account(void) {
    struct process_header *header = process_header();
    if (!header || !sampling || !ACQUIRE(sampling->started))
        return;
    struct signal_guard guard;
    sampling_lock(&guard);
    drop_own_thread();
    uint32_t generation = LOAD(header->generation);
    if (generation != sampling->accounted_generation) {
        restart_account(false);
        STORE(header->coverage.seen_ns, 0);
    }
    FETCH_ADD(header->coverage.seen_ns, private_fds_take_time());
    STORE(header->coverage.kind, COVERAGE_INSIDE);
    STORE(header->coverage.ended_threads, sampling->ended_threads);
    sampling->accounted_generation = generation;
    struct sampling_account *account = &header->sampling;
    struct cpu_time used = cpu_time_since(sampling->before, cpu_time_of(RUSAGE_SELF));
    int64_t lived_ns = sampling->lived_ns;
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    for (struct sampled_thread *thread = sampling->threads; thread; thread = thread->next) {
        lived_ns += now - thread->life.born_ns;
        if (!thread->life.record)
            life_store(&thread->life, thread->source.tid);
        if (LOAD(thread->source.timer_only))
            STORE(account->timer_only, true);
    }
    STORE(account->user_ns, used.user_ns);
    STORE(account->system_ns, used.system_ns);
    STORE(account->lived_ns, lived_ns);
    sampling_unlock(&guard);
    process_anchor();
}

/* A write would cost the child a copy of the page, so only what has to change is written. */
void sampler_forget(void) {
    self = NULL;
    private_fds_take_time();
    if (unloads.checked != unloads.begun)
        unloads.ended = unloads.checked = unloads.begun;
}
