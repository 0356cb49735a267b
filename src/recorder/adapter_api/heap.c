/* The heap counters, and the peak. A thread tells the process of its own growth only in steps, as
 * an exact total would be one cache line that all threads fight over. */
#include "recorder/adapter_api/heap.h"

#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/holders.h"
#include "recorder/process/process.h"
#include "recorder/regions/counter.h"
#include "recorder/regions/enter.h"
#include "store/heap.h"

enum {
    STEP = 48 << 10,
    MOST_STRAYS = 64
};

static takt_counter *counters[HEAP_COUNTERS];

/* Where their slots lie in a thread. The last slot is never filled, so it leads the long way. */
#define NO_SLOT (COUNTER_SLOTS * sizeof(struct counter_slot))
static uint32_t slots[HEAP_COUNTERS] = {NO_SLOT, NO_SLOT, NO_SLOT, NO_SLOT};

static bool has_counters(void) {
    static const char *const names[] = {"alloc_count", "alloc_bytes", "free_count", "free_bytes"};
    for (size_t i = 0; i < HEAP_COUNTERS; i++) {
        takt_counter *counter = ACQUIRE(counters[i]);
        if (!counter && !(counter = takt_counter_get(names[i])))
            return false;
        if (LOAD(slots[i]) != counter->slot)
            STORE(slots[i], counter->slot);
        if (!LOAD(counters[i]))
            PUBLISH(counters[i], counter);
    }
    return true;
}

static struct heap_record *own_record(void) {
    static struct heap_record *record;
    static const struct process_header *owner; /* A forked child has another. */
    const struct process_header *header = takt_adapter_header();
    if (header && ACQUIRE(owner) != header) {
        struct signal_guard guard;
        process_lock(&guard);
        if (owner != header) {
            if ((record = process_reserve((enum record_type)RECORD_HEAP, sizeof *record)))
                chunks_publish(&process->chunks);
            PUBLISH(owner, header);
        }
        process_unlock(&guard);
    }
    return header ? record : NULL;
}

static void note_level(struct heap_record *record, int64_t level) {
    uint32_t generation = LOAD(process->store.header->generation);
    if (LOAD(record->generation) != generation) {
        STORE(record->peak, 0);
        STORE(record->generation, generation);
    }
    for (int64_t peak = LOAD(record->peak); level > peak;)
        if (__atomic_compare_exchange_n(&record->peak, &peak, level, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            STORE(record->node, takt_adapter_node());
            return;
        }
}

static NOINLINE void tell_process(struct thread *thread) {
    struct heap_record *record = own_record();
    int64_t drift = thread->heap_drift;
    if (!record)
        return;
    if (drift > STEP || drift < -STEP) {
        thread->heap_drift = thread->heap_limit = 0;
        note_level(record, FETCH_ADD(record->live, drift) + drift);
    } else {
        thread->heap_limit = MIN(drift + drift / 4, STEP);
        note_level(record, LOAD(record->live) + drift);
    }
}

ALWAYS_INLINE void note_drift(struct thread *thread, bool allocates, size_t size) {
    if (allocates ? UNLIKELY((thread->heap_drift += (int64_t)size) > thread->heap_limit)
                  : UNLIKELY((thread->heap_drift -= (int64_t)size) < -STEP))
        tell_process(thread);
}

static void adopt_strays(struct heap_record *record, struct thread *thread) {
    for (size_t i = 0; i < HEAP_COUNTERS; i++)
        if (LOAD(record->strays[i]))
            counter_add_at(thread, thread->root, counters[i],
                           __atomic_exchange_n(&record->strays[i], 0, __ATOMIC_RELAXED));
}

/* libc frees a few blocks after a thread's destructors have run. A tree that the thread took then
 * would never be given back, so its first counts are left for another thread to take. */
static bool may_be_ending(bool allocates) {
    static THREAD_LOCAL bool has_had_tree;
    static THREAD_LOCAL unsigned strays;
    if (!this_thread->record)
        return (has_had_tree || !allocates) && strays++ < MOST_STRAYS;
    has_had_tree = true;
    strays = 0;
    return false;
}

static NOINLINE void count_the_long_way(bool allocates, size_t size) {
    int saved_errno = errno;
    struct heap_record *record = takt_is_enabled() && has_counters() ? own_record() : NULL;
    struct thread *thread = record && !may_be_ending(allocates) ? thread_enter(false) : NULL;
    enum heap_counter first = allocates ? HEAP_ALLOC_COUNT : HEAP_FREE_COUNT;
    if (thread) {
        may_be_ending(true);
        adopt_strays(record, thread);
        counter_add_at(thread, thread_node(thread), counters[first], 1);
        counter_add_at(thread, thread_node(thread), counters[first + 1], (int64_t)size);
        thread_leave(thread);
        note_drift(thread, allocates, size);
    } else if (record) {
        FETCH_ADD(record->strays[first], 1);
        FETCH_ADD(record->strays[first + 1], (int64_t)size);
        FETCH_ADD(record->live, allocates ? (int64_t)size : -(int64_t)size);
    }
    errno = saved_errno;
}

/* The region has changed since the thread last allocated, or freed. */
static NOINLINE void count_elsewhere(bool allocates, size_t size) {
    enum heap_counter first = allocates ? HEAP_ALLOC_COUNT : HEAP_FREE_COUNT;
    takt_counter_add(counters[first], 1);
    takt_counter_add(counters[first + 1], (int64_t)size);
    note_drift(this_thread, allocates, size);
}

ALWAYS_INLINE void count(bool allocates, size_t size) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (!GATE_OPEN(thread->counter_gate, cursor)) {
        if (takt_wants_(0))
            count_the_long_way(allocates, size);
        return;
    }
    enum heap_counter first = allocates ? HEAP_ALLOC_COUNT : HEAP_FREE_COUNT;
    struct counter_slot *blocks = counter_slot_at(thread, LOAD(slots[first]));
    struct counter_slot *bytes = counter_slot_at(thread, LOAD(slots[first + 1]));
    if (counter_add_pair(blocks, bytes, cursor, size))
        note_drift(thread, allocates, size);
    else
        (blocks->cursor ? count_elsewhere : count_the_long_way)(allocates, size);
}

static NOINLINE void count_with_holder(size_t size, const void *block, bool allocates) {
    allocates ? holders_sample(block, size) : holders_forget(block);
    allocates ? count(true, size) : count(false, size);
}

void takt_adapter_allocated(size_t size, const void *block) {
    if (UNLIKELY(own_work_depth))
        return;
    if (UNLIKELY((bytes_until_sample -= (int64_t)size) < 0))
        count_with_holder(size, block, true);
    else
        count(true, size);
}

void takt_adapter_freed(size_t size, const void *block) {
    if (UNLIKELY(own_work_depth))
        return;
    if (UNLIKELY(LOAD(followed_blocks[bucket_of_block(block)])))
        count_with_holder(size, block, false);
    else
        count(false, size);
}

static bool count_mapping(const void *start, size_t size, bool is_new) {
    int saved_errno = errno;
    int64_t change = 0;
    if (!own_work_depth && (!is_new || takt_is_enabled()))
        change = (is_new ? holders_map : holders_unmap)((uintptr_t)start, size);
    struct heap_record *record = change ? own_record() : NULL;
    if (record)
        note_level(record, FETCH_ADD(record->live, change) + change);
    errno = saved_errno;
    return change;
}

void takt_adapter_mapped(const void *start, size_t size) {
    count_mapping(start, size, true);
}

bool takt_adapter_unmapped(const void *start, size_t size) {
    return count_mapping(start, size, false);
}

void takt_adapter_heap_settle(void) {
    struct heap_record *record = process_header() && has_counters() ? own_record() : NULL;
    struct thread *thread = record ? thread_enter(false) : NULL;
    if (thread) {
        adopt_strays(record, thread);
        thread_leave(thread);
    }
}
