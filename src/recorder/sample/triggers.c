#include "recorder/sample/triggers.h"

#include "base/compiler.h"
#include "recorder/sample/phase.h"

#define RELEASE_RATIO 0.7 /* Of the utilisation threshold. In between, nothing changes. */
#define LOW_EFFICIENCY 0.6

static bool holds(uint64_t ticket) {
    return ticket && ticket == phase_ticket();
}

void rule_poll(struct rule *rule) {
    if (holds(rule->ticket)) {
        /* A start such as "past step 1000" stays true, and must not fire again at once. */
        rule->spent = rule->stop(rule->data);
        if (rule->spent)
            phase_close(rule->ticket);
    } else if (!rule->start(rule->data)) {
        rule->spent = false;
    } else if (!rule->spent) {
        rule->ticket = phase_open(rule->name, OPENER_TRIGGER);
    }
}

void rule_release(struct rule *rule) {
    phase_close(rule->ticket);
    rule->spent = false;
}

static int64_t later(int64_t time_ns, int64_t by_ns) {
    return by_ns > INT64_MAX - time_ns ? INT64_MAX : time_ns + by_ns;
}

/* Starts stay on the grid of the first one, however late the call. */
static void open_if_due(struct window *window, int64_t now_ns) {
    if (now_ns < window->next_ns)
        return;
    int64_t interval_ns = window->interval_ns;
    int64_t start_ns =
        interval_ns ? now_ns - (now_ns - window->next_ns) % interval_ns : window->next_ns;
    window->next_ns = interval_ns ? later(start_ns, interval_ns) : INT64_MAX;
    window->closes_ns = later(start_ns, window->duration_ns);
    if (now_ns < window->closes_ns)
        window->ticket = phase_open(window->name, OPENER_TRIGGER);
}

int64_t windows_step(struct window *windows, int64_t now_ns) {
    /* All close before any opens, so that one window can follow straight on from another. */
    for (struct window *window = windows; window; window = window->next)
        if (now_ns >= window->closes_ns)
            phase_close(window->ticket);
    int64_t due_ns = INT64_MAX;
    for (struct window *window = windows; window; window = window->next) {
        open_if_due(window, now_ns);
        due_ns = MIN(due_ns, holds(window->ticket) ? window->closes_ns : window->next_ns);
    }
    return due_ns;
}

static void metric_open(struct metric_trigger *trigger, bool investigating) {
    uint64_t ticket = phase_open(
        investigating ? "Low Efficiency Investigation" : "High Performance Period", OPENER_TRIGGER);
    if (ticket) {
        trigger->ticket = ticket;
        trigger->investigating = investigating;
    }
}

void metric_update(struct metric_trigger *trigger, takt_reading reading) {
    trigger->history[trigger->count++ % HISTORY] = reading;
    if (!trigger->on)
        return;
    /* These comparisons raise no floating-point exception, even for a NaN. */
    bool inefficient = __builtin_isless(reading.efficiency, LOW_EFFICIENCY);
    if (__builtin_isgreater(reading.utilisation, trigger->utilisation) &&
        __builtin_isgreater(reading.bandwidth, trigger->bandwidth))
        metric_open(trigger, false);
    else if (__builtin_isless(reading.utilisation, RELEASE_RATIO * trigger->utilisation) &&
             !(trigger->investigating && inefficient)) /* It would only open again. */
        phase_close(trigger->ticket);
    if (inefficient)
        metric_open(trigger, true);
}

size_t metric_history(const struct metric_trigger *trigger, takt_reading *readings, size_t room) {
    size_t count = MIN(MIN(trigger->count, HISTORY), room);
    for (size_t i = 0; i < count; i++)
        readings[i] = trigger->history[(trigger->count - count + i) % HISTORY];
    return count;
}
