#include "cuda/sampling/sampler.h"

#include "cuda/faults.h"
#include "cuda/sampling/collector.h"
#include "cuda/sampling/waits.h"
#include "gpu/tables.h"

#include <pthread.h>

/* A stretch is what launches belong to: a phase's ticket, or one of these. */
#define OUTSIDE_PHASES (UINT64_C(1) << 63) /* Plus the generation. */
#define SPOILT UINT64_MAX                  /* Its samples are lost until it is stopped. */

enum {
    LAUNCH_TIMEOUT_NS = 2000000000,
    DRAIN_INTERVAL_NS = 1000000000,
    MOST_TRIES = 16
};

enum goal {
    GOAL_FOLLOW, /* Sample the stretch that is wanted now. */
    GOAL_STOP,   /* Stop, unless this stretch is still wanted. */
    GOAL_GLANCE, /* The same, if no work is under way. */
    GOAL_CLOSE,
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_OVERTAKEN, /* By another thread's launch. It is worth trying again. */
    OUTCOME_PUT_OFF,
    OUTCOME_GIVEN_UP,
};

static bool finished;

/* Each serialised kernel must be drained before the next is launched, by any thread. */
static pthread_mutex_t serial_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_serial;

/* `phase` is as for takt_adapter_phase. */
static uint64_t wanted_stretch(const struct context *context, uint32_t *phase) {
    const struct settings *settings = takt_adapter_settings();
    if (!settings || settings->gpu_sample == SAMPLE_OFF || LOAD(context->refused) ||
        LOAD(finished) || !takt_is_enabled())
        return 0;
    uint64_t ticket = takt_adapter_phase(phase);
    return ticket || settings->gpu_sample != SAMPLE_ALWAYS ? ticket
                                                           : OUTSIDE_PHASES | current_generation();
}

/* Another process that has the GPU may let go of it before the next phase. */
static void refuse(struct context *context, CUptiResult result) {
    if (result != CUPTI_ERROR_UNKNOWN)
        STORE(context->refused, true);
    if (!library_abandoned())
        fault_report_sampling(result);
}

static void close_collector(struct context *context) {
    struct collector *collector = context->collector;
    CUptiResult fault = collector_fault(collector);
    STORE(context->collector, NULL);
    if (!collector_close(collector)) {
        STORE(context->refused, true);
        if (!library_abandoned())
            takt_adapter_warn("GPU: CUPTI would not disable sampling, so later phases have none");
    }
    if (fault != CUPTI_SUCCESS && fault != CUPTI_ERROR_OUT_OF_MEMORY)
        refuse(context, fault);
}

/* CUPTI samples one context of a device at a time. */
static struct context *sampled_on_same_device(const struct context *context) {
    struct context *other = contexts_newest();
    while (other && (other == context || !LOAD(other->collector) ||
                     LOAD(other->device) != LOAD(context->device)))
        other = other->older;
    return other;
}

static void begin(struct context *context, uint32_t phase) {
    static bool warned;
    CUptiResult result = CUPTI_SUCCESS;
    if (!context->collector && sampled_on_same_device(context)) {
        if (first_time(&warned))
            takt_adapter_warn(
                "GPU: two contexts use GPU %u in one phase, and CUPTI samples only the "
                "first; give each a phase of its own",
                LOAD(context->device));
        return;
    }
    if (!context->collector) {
        STORE(context->collector, collector_open(context->handle, &result));
        /* With some drivers, enabling the one switches the other off. */
        if (cupti.can_sample && !library_abandoned())
            cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    }
    if (context->collector)
        result = collector_begin(context->collector, current_generation(), phase);
    STORE(context->drain_due_ns, clock_ns(CLOCK_MONOTONIC) + DRAIN_INTERVAL_NS);
    if (result != CUPTI_SUCCESS && context->collector)
        close_collector(context);
    if (result != CUPTI_SUCCESS)
        refuse(context, result);
}

/* Needs the control lock, and no launch under way. */
static void apply(struct context *context, enum goal goal, uint64_t wanted, uint32_t phase) {
    if (context->collector)
        collector_end(context->collector);
    /* Other processes can sample only while this one is disabled. Targets come too often for that.
     */
    bool lets_go = !wanted && !takt_adapter_kernel_lists();
    if (context->collector &&
        (goal == GOAL_CLOSE || lets_go || collector_fault(context->collector) != CUPTI_SUCCESS))
        close_collector(context);
    bool begins = goal == GOAL_FOLLOW && wanted && !LOAD(context->refused) && !library_abandoned();
    if (begins)
        begin(context, phase);
    PUBLISH(context->stretch, begins && !LOAD(context->refused) ? wanted : 0);
}

/* `launches` is the context's count from before the wait for its kernels. */
static enum outcome apply_between_launches(struct context *context, enum goal goal,
                                           uint32_t launches) {
    if (!control_take())
        return OUTCOME_PUT_OFF;
    uint32_t phase = 0;
    uint64_t wanted = wanted_stretch(context, &phase);
    bool clear = true;
    if (ACQUIRE(context->handle) && (goal == GOAL_CLOSE || wanted != context->stretch)) {
        ORDERED_STORE(context->switching, true);
        clear = !ORDERED(context->launching) && ORDERED(context->launches) == launches;
        if (clear)
            apply(context, goal, wanted, phase);
        ORDERED_STORE(context->switching, false);
    }
    control_release();
    return clear ? OUTCOME_DONE : OUTCOME_OVERTAKEN;
}

static bool is_stale(const struct context *context) {
    return ACQUIRE(context->stretch) != wanted_stretch(context, NULL);
}

static void close_between_launches(struct context *context) {
    for (int tries = 0; tries < MOST_TRIES && LOAD(context->collector); tries++)
        if (!await_zero(&context->launching, LAUNCH_TIMEOUT_NS) ||
            apply_between_launches(context, GOAL_CLOSE, ORDERED(context->launches)) !=
                OUTCOME_OVERTAKEN)
            return;
}

/* Sampling is not stopped beside a kernel that may never end, in case that waits for it. */
static void spoil(struct context *context) {
    uint64_t stretch = ACQUIRE(context->stretch);
    if (!stretch || stretch == SPOILT || !control_take())
        return;
    if (context->collector && ACQUIRE(context->handle) && is_stale(context)) {
        collector_disown(context->collector);
        PUBLISH(context->stretch, SPOILT);
    }
    control_release();
}

/* Returns false if the rival's work may never end. */
static bool evict_rival(const struct context *context) {
    struct context *rival = wanted_stretch(context, NULL) ? sampled_on_same_device(context) : NULL;
    if (!rival || !is_stale(rival))
        return true;
    if (waits_for(rival) == WAIT_GIVEN_UP)
        return false;
    close_between_launches(rival);
    return true;
}

static enum outcome change(struct context *context, enum goal goal) {
    if (!await_zero(&context->launching, LAUNCH_TIMEOUT_NS))
        return OUTCOME_PUT_OFF;
    uint32_t launches = ORDERED(context->launches);
    enum wait_result waited = goal == GOAL_GLANCE ? waits_briefly_for(context) : waits_for(context);
    if (waited != WAIT_DONE)
        return waited == WAIT_GIVEN_UP ? OUTCOME_GIVEN_UP : OUTCOME_PUT_OFF;
    if (goal == GOAL_FOLLOW && !evict_rival(context))
        return OUTCOME_GIVEN_UP;
    return apply_between_launches(context, goal, launches);
}

/* Returns false if a wait was given up. */
static bool follow(struct context *context) {
    for (int tries = 0; tries < MOST_TRIES && is_stale(context); tries++) {
        enum outcome outcome = change(context, GOAL_FOLLOW);
        if (outcome == OUTCOME_GIVEN_UP)
            spoil(context);
        if (outcome == OUTCOME_GIVEN_UP || outcome == OUTCOME_PUT_OFF)
            return outcome == OUTCOME_PUT_OFF;
    }
    return true;
}

/* A launch shows itself before it looks at `switching`, and a switch does the reverse, so that the
 * two never overlap. */
static bool enter_launch(struct context *context) {
    sampler_drain(context, false);
    for (bool may_wait = true;;) {
        bool missed = !follow(context) && wanted_stretch(context, NULL);
        ORDERED_STEP(context->launching, 1);
        if (!ORDERED(context->switching) || !may_wait)
            return !missed;
        ORDERED_STEP(context->launching, -1);
        if ((may_wait = control_take()))
            control_release();
    }
}

bool sampler_launch_begins(struct context *context, bool is_kernel) {
    const struct settings *settings = takt_adapter_settings();
    is_serial = settings && settings->gpu_sample_serial;
    if (is_serial)
        pthread_mutex_lock(&serial_lock);
    return enter_launch(context) && (is_kernel || !is_serial || !ACQUIRE(context->stretch));
}

void sampler_launch_ends(struct context *context) {
    if (is_serial && ACQUIRE(context->stretch) && LOAD(context->collector) &&
        !library_abandoned()) {
        waits_for(context);
        sampler_drain(context, true);
    }
    if (is_serial)
        pthread_mutex_unlock(&serial_lock);
    ORDERED_STEP(context->launches, 1);
    ORDERED_STEP(context->launching, -1);
}

void sampler_settle(struct context *context, bool waits) {
    if (ACQUIRE(context->stretch) && is_stale(context))
        change(context, waits ? GOAL_STOP : GOAL_GLANCE);
}

void sampler_drain(struct context *context, bool now) {
    if (!LOAD(context->collector) ||
        (!now && clock_ns(CLOCK_MONOTONIC) < LOAD(context->drain_due_ns)) || !control_take())
        return;
    STORE(context->drain_due_ns, clock_ns(CLOCK_MONOTONIC) + DRAIN_INTERVAL_NS);
    if (context->collector && ACQUIRE(context->handle)) {
        collector_drain(context->collector);
        if (collector_fault(context->collector) != CUPTI_SUCCESS)
            PUBLISH(context->stretch, SPOILT);
    }
    control_release();
}

void sampler_forget(struct context *context) {
    if (!control_take()) {
        STORE(context->refused, true);
        STORE(context->collector, NULL);
        PUBLISH(context->stretch, 0);
        contexts_remove(context);
        return;
    }
    apply(context, GOAL_CLOSE, 0, 0);
    contexts_remove(context);
    control_release();
}

void sampler_finish(void) {
    STORE(finished, true);
    for (struct context *context = contexts_newest(); context; context = context->older)
        close_between_launches(context);
}
