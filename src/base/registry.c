#include "base/registry.h"

#include "base/hash.h"
#include "base/system.h"

struct registry_slot {
    uint64_t key;
    void *value;
};

struct registry_table {
    struct registry_table *smaller;
    size_t mask;
    size_t count;
    struct registry_slot slots[];
};

static struct registry_slot *slot_of(struct registry_table *table, uint64_t key) {
    for (size_t at = hash_word(key);; at++) {
        struct registry_slot *slot = &table->slots[at & table->mask];
        uint64_t found = ACQUIRE(slot->key);
        if (found == key || !found)
            return slot;
    }
}

void *registry_get(const struct registry *registry, uint64_t key) {
    struct registry_table *table = ACQUIRE(registry->table);
    struct registry_slot *slot = table ? slot_of(table, key) : NULL;
    return slot && ACQUIRE(slot->key) == key ? ACQUIRE(slot->value) : NULL;
}

static void insert(struct registry_table *table, uint64_t key, void *value) {
    struct registry_slot *slot = slot_of(table, key);
    table->count += !slot->key;
    PUBLISH(slot->value, value);
    PUBLISH(slot->key, key);
}

bool registry_put(struct registry *registry, uint64_t key, void *value) {
    struct registry_table *table = registry->table;
    if (!table || table->count > table->mask / 2) {
        size_t slots = table ? 2 * (table->mask + 1) : 128;
        struct registry_table *larger = pages_get(sizeof *larger + slots * sizeof *larger->slots);
        if (!larger)
            return false;
        larger->smaller = table;
        larger->mask = slots - 1;
        for (size_t i = 0; table && i <= table->mask; i++)
            if (table->slots[i].value)
                insert(larger, table->slots[i].key, table->slots[i].value);
        /* The old table stays mapped, since a reader may be in it. */
        PUBLISH(registry->table, larger);
        table = larger;
    }
    insert(table, key, value);
    return true;
}

void registry_forget(struct registry *registry, uint64_t low, uint64_t high) {
    struct registry_table *table = registry->table;
    for (size_t i = 0; table && i <= table->mask; i++)
        if (table->slots[i].key >= low && table->slots[i].key < high)
            PUBLISH(table->slots[i].value, NULL);
}

void registry_free(struct registry *registry) {
    for (struct registry_table *table; (table = registry->table);) {
        registry->table = table->smaller;
        pages_put(table, sizeof *table + (table->mask + 1) * sizeof *table->slots);
    }
}
