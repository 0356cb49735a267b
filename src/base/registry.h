/* A map from keys to pointers that any thread may read without a lock, and that never calls
 * malloc. Writers take turns under a lock of their own. All zero is an empty registry. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct registry {
    struct registry_table *table;
};

/* The value of `key`, which is not 0, or NULL. */
void *registry_get(const struct registry *registry, uint64_t key);

/* Sets or replaces a value. Returns false if memory has run out. */
bool registry_put(struct registry *registry, uint64_t key, void *value);

/* Sets the value of every key from `low` up to `high` to NULL. */
void registry_forget(struct registry *registry, uint64_t low, uint64_t high);

/* For a registry that no other thread can be reading. */
void registry_free(struct registry *registry);
