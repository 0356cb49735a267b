#include "recorder/sample/here.h"

#include "recorder/process/state.h"
#include "recorder/process/thread.h"
#include "recorder/sample/sampler.h"
#include "recorder/sample/state.h"

enum {
    MOST_ORIGINS = 1024 /* For each thread. */
};

struct request {
    struct sampled_thread *thread;
    struct sample sample;
};

static void walk(const void *data) {
    const struct request *request = data;
    struct sampled_thread *thread = request->thread;
    sampler_check_code();
    unwind(&thread->space->unwinder, &sampling->target, machine_of(&thread->space->context));
    stacks_add(&thread->stacks, &sampling->target, &thread->space->unwinder, &request->sample);
}

static NOINLINE void walk_from_here(const struct request *request) {
    if (getcontext(&request->thread->space->context) == 0)
        sampler_on_own_stack(request->thread, walk, request);
    SIGNAL_FENCE(); /* This frame must stay, so that is no tail call. */
}

static uint32_t store(struct sampled_thread *thread, struct sample sample) {
    struct signal_guard guard;
    signal_guard_begin(&guard);
    sampler_store_life(thread);
    sample.life = thread->life.record && !sample.mark ? thread->life.record->id : 0;
    thread->stacks.added = NULL;
    if (sampler_has_space(thread))
        walk_from_here(&(struct request){thread, sample});
    uint32_t entry = thread->stacks.added ? thread->stacks.added->id : 0;
    signal_guard_end(&guard);
    return entry;
}

bool here_has_stacks(void) {
    return recorder.settings.sample == SAMPLE_ALWAYS && sampling && LOAD(sampling->running) &&
           !signal_guard_is_held();
}

void here_store_origin(uint32_t node) {
    struct sampled_thread *thread = here_has_stacks() ? sampler_self() : NULL;
    if (!thread || thread->origins == MOST_ORIGINS)
        return;
    thread->origins++;
    store(thread, (struct sample){.mark = STACK_ORIGIN, node});
}

uint32_t here_store_stack(void) {
    struct sampled_thread *thread = here_has_stacks() ? sampler_self() : NULL;
    return thread ? store(thread, (struct sample){.node = thread_place()}) : 0;
}
