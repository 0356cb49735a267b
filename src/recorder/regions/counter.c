#include "recorder/regions/counter.h"

#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/regions/enter.h"
#include "recorder/regions/tree.h"
#include "recorder/trace/trace.h"

#include <takt/counter.h>

#undef takt_counter_add

static struct registry by_hash;
static struct takt_counter *newest;

const struct takt_counter *counter_newest(void) {
    return ACQUIRE(newest);
}

static takt_counter *find(const char *name, uint64_t *key) {
    for (*key = key_of_text(name, strlen(name));; *key = (*key + 1) | KEY_TEXT) {
        takt_counter *counter = registry_get(&by_hash, *key);
        if (!counter || strcmp(counter->name, name) == 0)
            return counter;
    }
}

static takt_counter *add(const char *name, uint64_t key) {
    /* One pointer, to the room that is left, so that a fork at any moment sees a sound state. */
    static struct room { size_t size; } * room;
    size_t length = strlen(name);
    size_t size = ROUND_UP(sizeof(takt_counter) + length + 1, sizeof(void *));
    if (!room || room->size < size) {
        size_t fresh = ROUND_UP(size + sizeof *room, 16 << 10);
        struct room *pages = pages_get(fresh);
        if (!pages)
            return NULL;
        pages->size = fresh - sizeof *room;
        PUBLISH(room, pages);
    }
    PUBLISH(room->size, room->size - size);
    takt_counter *counter = (takt_counter *)((char *)(room + 1) + room->size);
    counter->index = newest ? newest->index + 1 : 0;
    counter->slot = MIN(counter->index, COUNTER_SLOTS) * (uint32_t)sizeof(struct counter_slot);
    counter->older = newest;
    memcpy(counter->name, name, length + 1);
    PUBLISH(newest, counter);
    return registry_put(&by_hash, key, counter) ? counter : NULL;
}

takt_counter *takt_counter_get(const char *name) {
    if (!name)
        return NULL;
    uint64_t key;
    takt_counter *counter = find(name, &key);
    if (counter || !recorder_start())
        return counter;
    struct signal_guard guard;
    process_lock(&guard);
    counter = find(name, &key);
    if (!counter)
        counter = add(name, key);
    process_unlock(&guard);
    return counter;
}

/* Sums wrap as unsigned numbers do, which keeps an overflow defined. */
ALWAYS_INLINE int64_t add_to(struct counter_cell *cell, uint64_t *total, int64_t amount) {
    uint64_t earlier = *total;
    SIGNAL_FENCE(); /* Adding in place is an instruction shorter than adding to the copy. */
    *total += (uint64_t)amount;
    cell->value = (int64_t)((uint64_t)cell->value + (uint64_t)amount);
    return (int64_t)earlier;
}

int64_t counter_add_at(struct thread *thread, struct node *node, const takt_counter *counter,
                       int64_t amount) {
    struct counter_cell *cell =
        tree_cell(thread, node, key_of_number(KEY_CELL, counter->index), counter->name);
    uint64_t *total;
    if (cell && counter->index < COUNTER_SLOTS) {
        struct counter_slot *slot = &thread->counters[counter->index];
        slot->cursor = cursor_at(&node->entry);
        slot->cell = cell;
        total = &slot->total;
    } else if (cell && pages_grow((void **)&thread->totals, &thread->totals_size,
                                  (counter->index + 1) * sizeof *thread->totals)) {
        total = &thread->totals[counter->index];
    } else {
        incident(INCIDENT_NO_SPACE);
        return 0;
    }
    int64_t earlier = add_to(cell, total, amount);
    if (thread->trace.on)
        trace_counter(thread, cell->name, amount, (int64_t)*total);
    return earlier;
}

static NOINLINE int64_t add_the_long_way(const takt_counter *counter, int64_t amount) {
    struct thread *thread = thread_enter(true);
    if (!thread)
        return 0;
    int64_t earlier = 0;
    if (!counter && incident(INCIDENT_BAD_ARGUMENT))
        warn(INCIDENT_BAD_ARGUMENT, "takt_counter_add was given a NULL counter");
    if (counter && LOAD(recorder.enabled))
        earlier = counter_add_at(thread, thread_node(thread), counter, amount);
    thread_leave(thread);
    return earlier;
}

/* The region has changed since this counter was last added to. */
static NOINLINE int64_t add_elsewhere(const takt_counter *counter, int64_t amount) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor | CURSOR_READY;
    uintptr_t found = table_find(thread, cursor, key_of_number(KEY_CELL, counter->index));
    if (!found || counter->index >= COUNTER_SLOTS) {
        thread_release(thread, cursor);
        return add_the_long_way(counter, amount);
    }
    struct counter_slot *slot = &thread->counters[counter->index];
    slot->cursor = cursor;
    slot->cell = cell_at(found);
    int64_t earlier = add_to(slot->cell, &slot->total, amount);
    thread_release(thread, cursor);
    return earlier;
}

int64_t takt_counter_add(takt_counter *counter, int64_t amount) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(!counter) || !GATE_OPEN(thread->counter_gate, cursor))
        return add_the_long_way(counter, amount);
    thread_hold(thread, cursor);
    struct counter_slot *slot = counter_slot_at(thread, counter->slot);
    if (UNLIKELY(slot->cursor != cursor))
        return add_elsewhere(counter, amount);
    int64_t earlier = add_to(slot->cell, &slot->total, amount);
    thread_release(thread, cursor);
    return earlier;
}
