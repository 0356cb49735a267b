#include "recorder/sample/phase.h"

#include "base/text.h"
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/sample/sampler.h"
#include "recorder/sample/state.h"

#include <inttypes.h>

static void log_edge(const struct phase_record *phase, const struct name_record *name, bool opens) {
    if (!recorder.settings.sample_log)
        return;
    char shown[SHOWN_SIZE];
    text_escape(name->text, shown, sizeof shown);
    int64_t us = (clock_ns(CLOCK_MONOTONIC) - process->store.header->first.monotonic_ns) / 1000;
    if (opens)
        say("phase '%s' starts at %" PRId64 ".%03" PRId64 " ms", shown, us / 1000, us % 1000);
    else
        say("phase '%s' stops at %" PRId64 ".%03" PRId64 " ms, with %" PRIu64 " samples", shown,
            us / 1000, us % 1000, LOAD(phase->samples) - sampling->samples_before);
}

static struct phase_record *record_for(const struct name_record *name) {
    uint32_t generation = LOAD(process->store.header->generation);
    bool is_sum = sampling->phase_count >= (uint64_t)recorder.settings.max_phases;
    struct phase_record *phase = is_sum ? registry_get(&sampling->phase_sums, name->id) : NULL;
    if (is_sum)
        incident(INCIDENT_TOO_MANY_PHASES);
    if (phase && phase->generation == generation)
        return phase;
    phase =
        process_reserve_in(&sampling->phase_chunks, (enum record_type)RECORD_PHASE, sizeof *phase);
    if (!phase)
        return NULL;
    phase->name = name->id;
    phase->generation = generation;
    phase->is_sum = is_sum;
    chunks_publish(&sampling->phase_chunks);
    sampling->phase_count++;
    if (is_sum)
        registry_put(&sampling->phase_sums, name->id, phase);
    return phase;
}

static void end_record(void) {
    struct phase_record *phase = sampling->phase;
    PUBLISH(sampling->phase, NULL);
    STORE(sampling->ticket, 0);
    STORE(phase->open, false);
    STORE(phase->total,
          phase->total + (uint64_t)MAX((int64_t)(recorder_ticks() - phase->began), 0));
    log_edge(phase, sampling->phase_name, false);
}

uint64_t phase_open(const char *text, enum opener opener) {
    if (!sampling_start() || !LOAD(recorder.enabled) ||
        (opener == OPENER_TRIGGER && phase_ticket()) || !process_has_data())
        return 0;
    const struct name_record *name = name_intern_bounded(text, 0);
    struct signal_guard guard;
    sampling_lock(&guard);
    const struct name_record *displaced =
        sampling->phase && sampling->manual ? sampling->phase_name : NULL;
    bool allowed = opener == OPENER_MANUAL || !(sampling->phase || LOAD(sampling->exiting));
    struct phase_record *phase = allowed && name ? record_for(name) : NULL;
    if (phase) {
        if (sampling->phase)
            end_record();
        if (!sampling->wanted && recorder.settings.sample != SAMPLE_OFF && !sampling_is_outside())
            sampler_switch(true);
        STORE(phase->began, recorder_ticks());
        STORE(phase->count, phase->count + 1);
        PUBLISH(phase->open, true);
        sampling->phase_name = name;
        sampling->samples_before = LOAD(phase->samples);
        sampling->manual = opener == OPENER_MANUAL;
        STORE(sampling->ticket, ++sampling->tickets);
        PUBLISH(sampling->phase, phase);
        log_edge(phase, name, true);
    } else if (allowed) {
        incident(INCIDENT_NO_SPACE);
    }
    uint64_t ticket = phase ? sampling->ticket : 0;
    sampling_unlock(&guard);
    char shown[2][SHOWN_SIZE];
    if (phase && displaced && incident(INCIDENT_PHASE_OVERLAP))
        warn(INCIDENT_PHASE_OVERLAP, "'%s' was started while '%s' was open",
             text_escape(text, shown[0], SHOWN_SIZE),
             text_escape(displaced->text, shown[1], SHOWN_SIZE));
    return ticket;
}

static void close_if(uint64_t ticket) {
    struct signal_guard guard;
    sampling_lock(&guard);
    if (sampling->phase && (!ticket || sampling->ticket == ticket)) {
        end_record();
        if (sampling->wanted && recorder.settings.sample != SAMPLE_ALWAYS)
            sampler_switch(false);
    }
    sampling_unlock(&guard);
}

void phase_close(uint64_t ticket) {
    if (ticket && ticket == phase_ticket())
        close_if(ticket);
}

void phase_close_any(void) {
    if (phase_ticket())
        close_if(0);
}

void phase_close_at_exit(void) {
    if (!ACQUIRE(sampling))
        return;
    STORE(sampling->exiting, true);
    close_if(0);
}

uint64_t phase_ticket(void) {
    return ACQUIRE(sampling) ? LOAD(sampling->ticket) : 0;
}

uint64_t phase_describe(uint32_t *name) {
    *name = 0;
    if (!phase_ticket())
        return 0;
    struct signal_guard guard;
    sampling_lock(&guard);
    uint64_t ticket = sampling->ticket;
    *name = sampling->phase ? sampling->phase->name : 0;
    sampling_unlock(&guard);
    return ticket;
}
