#include "recorder/regions/hot.h"

#include "recorder/regions/durations.h"
#include "recorder/regions/nest.h"

#include <errno.h>

ALWAYS_INLINE uintptr_t find_and_cache(struct thread *thread, uintptr_t cursor, const void *site,
                                       uint64_t key) {
    uintptr_t child = table_find(thread, cursor, key);
    if (child)
        *site_slot(thread, cursor, site) = child;
    return child;
}

void hot_begin_further(void *argument, uint64_t key, hot_fallback fallback) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor | CURSOR_READY;
    uintptr_t child = find_and_cache(thread, cursor, argument, key);
    if (child && hot_start(thread, child, thread->trace.on ? WAY_TRACED : WAY_PLAIN))
        return;
    thread_release(thread, cursor);
    fallback(argument);
}

void hot_begin_budgeted(void *argument, uint64_t key, hot_fallback fallback) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor | CURSOR_READY;
    uintptr_t child = find_and_cache(thread, cursor, argument, key);
    if (child && hot_start_budgeted(thread, child))
        return;
    thread_release(thread, cursor);
    fallback(argument);
}

static NOINLINE void end_accounted(uint64_t now) {
    int saved_errno = errno;
    struct node *node = thread_node(this_thread);
    nest_finish(this_thread, node, now);
    errno = saved_errno;
    thread_release(this_thread, node->entry.parent);
}

void hot_end_budgeted(uint64_t now) {
    struct thread *thread = this_thread;
    if (thread->trace.on || budget_needs_end(thread_node(thread)))
        end_accounted(now);
    else
        hot_stop_at(thread, thread->cursor | CURSOR_READY, now);
}

void hot_end_unusual(uint64_t now) {
    int saved_errno = errno;
    struct node *node = thread_node(this_thread);
    durations_finish(this_thread, node, now);
    errno = saved_errno;
    thread_release(this_thread, node->entry.parent);
}

void hot_end_carry(uint64_t biased_bucket) {
    int saved_errno = errno;
    struct node *node = thread_node(this_thread);
    durations_carry(this_thread, node, (unsigned)(biased_bucket - BUCKET_OFFSET));
    errno = saved_errno;
    thread_release(this_thread, node->entry.parent);
}
