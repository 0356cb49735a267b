#include "recorder/process/control.h"

#include "recorder/process/process.h"
#include "recorder/process/thread.h"

#include <takt/control.h>

void control_settle(void) {
    if (LOAD(recorder.enabled) || !LOAD(takt_bound_) || !threads_idle())
        return;
    struct signal_guard guard;
    process_lock(&guard);
    if (!recorder.enabled && threads_idle()) {
        recorder_set_bound();
        /* A thread that was beginning a call just now will not see its end, and must drop it. */
        STORE(process->shutoffs, process->shutoffs + 1);
        threads_interrupt();
    }
    process_unlock(&guard);
}

static void note_switch(bool on) {
    struct process_header *header = process->store.header;
    uint64_t now = recorder_ticks();
    if (on && header->stopped_ticks == header->began_ticks)
        STORE(header->began_ticks, now);
    STORE(header->stopped_ticks, on ? 0 : now);
    process_anchor();
}

bool takt_enable(bool on) {
    if (!recorder_start())
        return LOAD(recorder.enabled);
    struct signal_guard guard;
    process_lock(&guard);
    bool was = recorder.enabled;
    if (was != on) {
        if (process_open())
            note_switch(on);
        STORE(recorder.enabled, on);
        threads_interrupt();
        if (on)
            recorder_set_bound();
    }
    process_unlock(&guard);
    control_settle();
    return was;
}

bool takt_is_enabled(void) {
    recorder_start();
    return LOAD(recorder.enabled);
}

void takt_reset(void) {
    if (!recorder_start())
        return;
    OBSERVE(before_reset());
    struct signal_guard guard;
    process_lock(&guard);
    if ((recorder.enabled || process->store.header) && process_open()) {
        struct process_header *header = process->store.header;
        STORE(header->generation, header->generation + 1);
        STORE(header->began_ticks, recorder_ticks());
        STORE(header->stopped_ticks, recorder.enabled ? 0 : header->began_ticks);
        for (size_t i = 0; i < INCIDENT_ROOM; i++)
            STORE(header->incidents[i], 0);
        STORE(process->warned, 0);
        threads_interrupt();
    }
    process_unlock(&guard);
    OBSERVE(after_reset());
}

int takt_set_level(int level) {
    if (!recorder_start())
        return 0;
    struct signal_guard guard;
    process_lock(&guard);
    int was = recorder.level;
    recorder.level = MIN(MAX(level, 0), INT_MAX - 1);
    if (LOAD(takt_bound_))
        STORE(takt_bound_, recorder.level + 1);
    process_unlock(&guard);
    return was;
}
