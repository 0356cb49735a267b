/* The public calls for marks and for the flight recorder. */
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/regions/enter.h"
#include "recorder/trace/trace.h"

#include <takt/trace.h>

void takt_trace_save(void) {
    if (!recorder_start() || !recorder.settings.flight_recorder)
        return;
    struct thread *thread = thread_enter(true);
    if (thread && thread->trace.on) {
        trace_save(thread);
    } else if (!LOAD(recorder.enabled)) {
        /* The events are safe until a thread records again, and it saves them first. */
        FETCH_ADD(process->trace_saves, 1);
    }
    if (thread)
        thread_leave(thread);
}

void takt_mark(const char *name) {
    if (process_header() && !recorder.settings.trace)
        return;
    struct thread *thread = thread_enter(true);
    if (!thread)
        return;
    if (thread->trace.on && LOAD(recorder.enabled)) {
        if (!name && incident(INCIDENT_BAD_ARGUMENT))
            warn(INCIDENT_BAD_ARGUMENT, "takt_mark was given NULL, and named the mark (null)");
        const struct name_record *stored = name_intern_bounded(name ? name : "(null)", 0);
        if (stored)
            trace_event(thread, recorder_ticks(), TAG_MARK, stored->id);
        else
            incident(INCIDENT_TRACE_DROPPED);
    }
    thread_leave(thread);
}
