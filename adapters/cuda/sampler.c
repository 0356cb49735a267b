#include "sampler.h"

#include "collector.h"
#include "faults.h"
#include "tables.h"

/* A stretch is what launches belong to: a phase's ticket, or one of these. */
#define OUTSIDE_PHASES (UINT64_C(1) << 63) /* Plus the generation. */
#define SPOILT UINT64_MAX                  /* The collector has failed, and must be replaced. */

enum {
    LAUNCH_PATIENCE_NS = 2000000000,
    DRAIN_INTERVAL_NS = 1000000000,
    MOST_TRIES = 8
};

enum goal {
    GOAL_FOLLOW, /* Sample the stretch that is wanted now. */
    GOAL_STOP,   /* Stop, unless this stretch is still wanted. */
    GOAL_CLOSE,
};

static bool finished;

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

static void refuse(struct context *context, CUptiResult result) {
    STORE(context->refused, true);
    if (!library_abandoned())
        fault_report(NOT_SAMPLED, result);
}

static void close_collector(struct context *context) {
    struct collector *collector = context->collector;
    CUptiResult fault = collector_fault(collector);
    STORE(context->collector, NULL);
    collector_close(collector);
    if (fault != CUPTI_SUCCESS && fault != CUPTI_ERROR_OUT_OF_MEMORY)
        refuse(context, fault);
}

/* CUPTI samples one context of a device at a time. */
static struct context *rival_of(const struct context *context) {
    struct context *other = contexts_newest();
    while (other && (other == context || !LOAD(other->collector) ||
                     LOAD(other->device) != LOAD(context->device)))
        other = other->older;
    return other;
}

static void begin(struct context *context, uint32_t phase) {
    static bool warned;
    CUptiResult result = CUPTI_SUCCESS;
    if (!context->collector && rival_of(context)) {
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
        if (context->collector)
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
static void apply(struct context *context, enum goal goal) {
    uint32_t phase = 0;
    uint64_t wanted = wanted_stretch(context, &phase);
    if (goal != GOAL_CLOSE && wanted == context->stretch)
        return;
    if (context->collector)
        collector_end(context->collector);
    if (context->collector &&
        (goal == GOAL_CLOSE || collector_fault(context->collector) != CUPTI_SUCCESS))
        close_collector(context);
    bool begins = goal == GOAL_FOLLOW && wanted && !LOAD(context->refused) && !library_abandoned();
    if (begins)
        begin(context, phase);
    PUBLISH(context->stretch, begins && !LOAD(context->refused) ? wanted : 0);
}

/* Returns false if a launch is in the way, or the lock cannot be had. */
static bool apply_between_launches(struct context *context, enum goal goal) {
    if (!control_take())
        return false;
    ORDERED_STORE(context->switching, true);
    bool clear = !ORDERED(context->launching);
    if (clear && ACQUIRE(context->handle))
        apply(context, goal);
    ORDERED_STORE(context->switching, false);
    control_release();
    return clear;
}

/* Returns false if it must be put off. */
static bool change(struct context *context, bool is_current, enum goal goal) {
    return await_zero(&context->launching, LAUNCH_PATIENCE_NS) &&
           contexts_wait(context, is_current) && apply_between_launches(context, goal);
}

static bool is_stale(const struct context *context) {
    return ACQUIRE(context->stretch) != wanted_stretch(context, NULL);
}

static void evict_rival(const struct context *context) {
    struct context *rival = wanted_stretch(context, NULL) ? rival_of(context) : NULL;
    if (!rival || !is_stale(rival))
        return;
    if (ACQUIRE(rival->stretch))
        contexts_wait(rival, false);
    if (await_zero(&rival->launching, LAUNCH_PATIENCE_NS))
        apply_between_launches(rival, GOAL_CLOSE);
}

void sampler_launch_begins(struct context *context) {
    sampler_drain(context, false);
    bool put_off = false;
    for (int tries = 0;; tries++) {
        ORDERED_STEP(context->launching, 1);
        bool switching = ORDERED(context->switching);
        if (tries == MOST_TRIES || (!switching && (put_off || !is_stale(context))))
            return;
        ORDERED_STEP(context->launching, -1);
        if (switching) {
            if (control_take())
                control_release();
        } else if (!await_zero(&context->launching, LAUNCH_PATIENCE_NS) ||
                   !contexts_wait(context, true)) {
            put_off = true;
        } else {
            evict_rival(context);
            apply_between_launches(context, GOAL_FOLLOW);
        }
    }
}

void sampler_launch_ends(struct context *context) {
    ORDERED_STEP(context->launching, -1);
}

void sampler_settle(struct context *context, bool is_current) {
    if (ACQUIRE(context->stretch) && is_stale(context))
        change(context, is_current, GOAL_STOP);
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
        PUBLISH(context->handle, NULL);
        return;
    }
    apply(context, GOAL_CLOSE);
    PUBLISH(context->handle, NULL);
    control_release();
}

void sampler_finish(void) {
    STORE(finished, true);
    for (struct context *context = contexts_newest(); context; context = context->older)
        for (int tries = 0; tries < MOST_TRIES && LOAD(context->collector); tries++)
            if (!await_zero(&context->launching, LAUNCH_PATIENCE_NS) ||
                apply_between_launches(context, GOAL_CLOSE))
                break;
}
