#include "cuda/session.h"

#include "base/system.h"
#include "cuda/activity.h"
#include "cuda/identity.h"
#include "cuda/readings.h"
#include "cuda/sampling/sampler.h"
#include "gpu/work.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    FLUSH_INTERVAL_NS = 200000000,
    READING_INTERVAL_NS = 100000000,
    TRIES_AT_EXIT = 12
};

static bool *on; /* In memory that a forked child finds zeroed. */

bool session_is_on(void) {
    const bool *flag = ACQUIRE(on);
    return flag && ACQUIRE(*flag);
}

static void switch_off(void) {
    STORE(*on, false);
}

static bool may_work(void) {
    return session_is_on() && !library_abandoned() && own_begin();
}

/* CUPTI's own timer delivers only full buffers. */
static void flush_periodically(void) {
    if (may_work()) {
        identity_record();
        activity_flush_finished();
        own_end();
    }
    if (session_is_on())
        tasks_settle(activity_flush_state());
}

static void read_periodically(void) {
    if (takt_adapter_readings_wanted() && may_work()) {
        readings_take();
        own_end();
    }
}

static void before_report(void) {
    if (!may_work())
        return;
    identity_record();
    for (struct context *context = contexts_newest(); context; context = context->older) {
        sampler_settle(context, true);
        sampler_drain(context, true);
    }
    activity_flush_finished();
    own_end();
}

/* cuptiFinalize is never called: it can crash a program that goes on using CUDA. */
bool session_stop(bool disables) {
    if (!may_work())
        return false;
    identity_record();
    sampler_finish();
    /* Another thread may be in the middle of a long flush, and this is the last chance. */
    bool taken = false;
    for (int tries = 0; !taken && !library_abandoned() && tries < TRIES_AT_EXIT; tries++)
        taken = control_take();
    if (taken) {
        if (disables)
            activity_disable();
        activity_flush(true);
        library_abandon();
        control_release();
    } else if (!library_abandoned()) {
        takt_adapter_warn("GPU: CUPTI was still busy at exit, so the latest work is not recorded");
    }
    own_end();
    tasks_settle(FLUSH_OVER);
    return true;
}

static void at_exit(void) {
    session_stop(false);
}

static void first_work(void) {
    /* Handlers run last first, and ours must come before those that CUDA has added since. */
    atexit(at_exit);
    takt_adapter_every(FLUSH_INTERVAL_NS, flush_periodically);
    takt_adapter_every(READING_INTERVAL_NS, read_periodically);
}

void session_note_work(CUcontext handle) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (handle)
        pthread_once(&once, first_work);
    const struct context *context = contexts_find(handle) ? NULL : contexts_add(handle);
    if (context)
        work_expect(LOAD(context->device));
}

bool session_prepare(void) {
    PUBLISH(on, pages_get_unforked(sizeof *on));
    return on;
}

void session_begin(void) {
    PUBLISH(*on, true);
    pthread_atfork(NULL, NULL, switch_off);
    atexit(at_exit);
    takt_adapter_before_reports(before_report);
}
