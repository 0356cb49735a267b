/* A thread's trace: events go into pages of the process's file, where a kill cannot lose them.
 *
 * A full page is appended to the trace file and used again. The flight recorder has a ring of
 * pages instead, and appends them only when it is told to save. */
#pragma once

#include "recorder/process/thread.h"
#include "store/events.h"

/* Makes room for one event, so that a page is not written out inside the call that it begins. */
void trace_prepare(struct thread *thread);

void trace_end(struct thread *thread, uint64_t now);
void trace_event(struct thread *thread, uint64_t now, enum trace_tag tag, uint32_t id);
void trace_counter(struct thread *thread, uint32_t name, int64_t amount, int64_t total);

void trace_extension(struct thread *thread, enum extension kind, const void *body, size_t size);

/* Drops the thread's unwritten events after a reset, or saves them if that has been asked for. */
void trace_catch_up(struct thread *thread, bool was_reset);

/* Closes the page of a thread that is ending. */
void trace_retire(struct thread *thread);

/* Asks every thread's flight recorder to save, and saves this one's. */
void trace_save(struct thread *thread);

/* The short path's part. The page must have room, and be in the same span of the clock. */
ALWAYS_INLINE bool trace_ready(const struct thread *thread, uint64_t now) {
    return LIKELY(thread->trace.page->used <= thread->trace.limit) &&
           LIKELY(now >> TICK_BITS == thread->trace.era);
}

ALWAYS_INLINE void trace_put(struct thread *thread, const uint32_t *words, size_t count) {
    struct trace_block *page = thread->trace.page;
    uint32_t used = page->used;
    memcpy((char *)page + used, words, count * sizeof *words);
    PUBLISH(page->used, used + (uint32_t)(count * sizeof *words));
}
