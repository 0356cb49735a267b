#include "record/hot.h"

#include "record/durations.h"

#include <errno.h>

void hot_end_unusual(struct thread *thread, uintptr_t cursor, uint64_t now) {
    int saved_errno = errno;
    durations_finish(thread, node_at(cursor), now);
    errno = saved_errno;
    thread_release(thread, entry_at(cursor)->parent);
}

void hot_end_carry(struct thread *thread, uintptr_t cursor, const uint16_t *count) {
    int saved_errno = errno;
    struct node *node = node_at(cursor);
    durations_carry(thread, node, (unsigned)(count - node->histogram->dense));
    errno = saved_errno;
    thread_release(thread, node->entry.parent);
}
