/* The public calls for phases and triggers. */
#include "api/call.h"
#include "base/os/clock.h"
#include "recorder/background/poller.h"
#include "recorder/process/warn.h"
#include "recorder/sample/automatic.h"
#include "recorder/sample/phase.h"
#include "recorder/sample/state.h"

#include <takt/gpu.h>

void takt_sample_start(const char *name) {
    if (!takt_wants_(0))
        return;
    if (phase_open(name ? name : "(null)", OPENER_MANUAL) && !name &&
        incident(INCIDENT_BAD_ARGUMENT))
        warn(INCIDENT_BAD_ARGUMENT, "takt_sample_start was given NULL, and named the phase (null)");
}

void takt_sample_stop(void) {
    phase_close_any();
}

bool takt_sample_is_active(void) {
    return phase_ticket() != 0;
}

bool takt_sample_start_if(const char *name, takt_predicate condition, void *data) {
    bool holds = condition && condition(data);
    if (holds)
        takt_sample_start(name);
    return holds;
}

bool takt_sample_stop_if(takt_predicate condition, void *data) {
    bool holds = condition && condition(data);
    if (holds)
        takt_sample_stop();
    return holds;
}

static int outcome(int error) {
    return error ? api_fail(-error, error_text(-error)) : 0;
}

/* Makes a call that needs the sampler's state. */
#define STARTED(call) outcome(sampling_start() ? (call) : -EAGAIN)

int takt_sample_add_rule(const char *name, takt_predicate start, takt_predicate stop, void *data) {
    if (!name || !start || !stop)
        return api_fail(EINVAL, "a rule needs a name and both predicates");
    return STARTED(poller_add_rule(name, start, stop, data));
}

int takt_sample_monitor(bool on) {
    return STARTED(poller_monitor(on));
}

int takt_sample_add_window(int64_t duration_ns, int64_t interval_ns) {
    if (duration_ns <= 0 || duration_ns > interval_ns)
        return api_fail(EINVAL, "a window's duration must be above 0, and at most its interval");
    return STARTED(poller_add_window(duration_ns, interval_ns));
}

int takt_sample_windows(bool on) {
    return STARTED(poller_windows(on));
}

int takt_sample_region(const char *patterns) {
    if (!patterns)
        return api_fail(EINVAL, "the argument 'patterns' is NULL");
    return STARTED(automatic_add_regions(patterns));
}

int takt_sample_kernel(const char *patterns) {
    if (!patterns)
        return api_fail(EINVAL, "the argument 'patterns' is NULL");
    return STARTED(automatic_add_kernels(patterns));
}

static bool is_fraction(double value) {
    return __builtin_isgreaterequal(value, 0.0) && __builtin_islessequal(value, 1.0);
}

int takt_sample_metric_trigger(bool on, double utilisation, double bandwidth) {
    if (on && !(is_fraction(utilisation) && is_fraction(bandwidth)))
        return api_fail(EINVAL, "a threshold must be from 0 to 1");
    automatic_set_metrics(on, utilisation, bandwidth);
    return 0;
}

void takt_sample_reading(double utilisation, double bandwidth, double efficiency) {
    automatic_reading((takt_reading){clock_ns(CLOCK_MONOTONIC), utilisation, bandwidth, efficiency},
                      true);
}

size_t takt_sample_history(takt_reading *readings, size_t room) {
    return readings ? automatic_history(readings, room) : 0;
}
