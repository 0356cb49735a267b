/* libc's search trees, for items that begin with a uint64_t key. A table starts as NULL. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The item with this key, or NULL. */
void *table_find(void **table, uint64_t key);

/* The same, but adds a zeroed item of `size` bytes if there is none and memory allows. */
void *table_get(void **table, uint64_t key, size_t size);

/* These give what they remove to `discard`, which frees it with own_free. */
void table_remove(void **table, uint64_t key, void (*discard)(void *item));
void table_clear(void **table, void (*discard)(void *item));
