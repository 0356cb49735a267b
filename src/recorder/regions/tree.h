/* A thread's tree: finding and making nodes and cells. Only that thread calls these. */
#pragma once

#include "recorder/process/thread.h"

/* What an empty slot of the table points at, so that a hit needs no test for emptiness. */
extern const struct entry no_entry;

ALWAYS_INLINE const struct entry *entry_at(uintptr_t cursor) {
    return (const struct entry *)(cursor - CURSOR_READY);
}

ALWAYS_INLINE struct counter_cell *cell_at(uintptr_t cursor) {
    return (struct counter_cell *)(cursor - CURSOR_READY - offsetof(struct counter_cell, entry));
}

ALWAYS_INLINE uint64_t table_start(uintptr_t parent, uint64_t key) {
    return (parent * 0x61c88647 >> 24) + key;
}

/* Where a call site's latest node under this parent is kept, unless another has replaced it. Sites
 * that run one after another tend to be neighbours in memory, and so their slots are too. That
 * spares a cache miss, which the table's scattered slots cannot. */
ALWAYS_INLINE uintptr_t *site_slot(const struct thread *thread, uintptr_t parent,
                                   const void *site) {
    return (uintptr_t *)(thread->site_cache +
                         (table_start(parent, (uintptr_t)site) & thread->table_mask));
}

/* The cursor of the node or cell with this parent and key, or 0. */
ALWAYS_INLINE uintptr_t table_find(const struct thread *thread, uintptr_t parent, uint64_t key) {
    for (uint64_t at = table_start(parent, key);; at += sizeof(uintptr_t)) {
        at &= thread->table_mask;
        uintptr_t found = *(const uintptr_t *)(thread->table + at);
        if (LIKELY(entry_at(found)->key == key && entry_at(found)->parent == parent)) {
            if (!found)
                __builtin_unreachable();
            return found;
        }
        if (!entry_at(found)->parent)
            return 0;
    }
}

/* What is being begun or ended. */
struct label {
    uint64_t key;
    const char *text;
    const struct name_record *name; /* If it is stored already. */
    uint32_t origin;                /* Of a context: the node, and its depth. */
    uint16_t origin_depth;
    bool needs_time; /* No budget may leave the call untimed. */
};

size_t tree_node_size(void);

/* Makes the root and the table. Needs the lock, and room for a node in the chunk. */
bool tree_plant(struct thread *thread);

/* The child for `label`, made if need be. Past the limit on paths it is the parent's NODE_OTHER.
 * NULL if there is no room. */
struct node *tree_child(struct thread *thread, struct node *parent, const struct label *label);

/* The cell of a counter, made if need be, or NULL if there is no room. */
struct counter_cell *tree_cell(struct thread *thread, struct node *node, uint64_t key,
                               const char *name);

/* Asks the observer again which nodes it watches. */
void tree_rewatch(struct thread *thread);

/* Zeroes every figure, and keeps the shape. */
void tree_clear(struct thread *thread);

/* Stops finding finished functions by their addresses, which other code may now have. */
void tree_forget_functions(struct thread *thread);
