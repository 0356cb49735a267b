/* Hash maps in an arena: numbers to indices, and texts to indices. All zero is an empty one. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

#define NONE UINT32_MAX

struct map {
    struct map_slot *slots;
    size_t mask;
    size_t count;
};

/* The value of `key`, or NONE. */
uint32_t map_get(const struct map *map, uint64_t key);

/* Sets or replaces the value of `key`. */
void map_put(struct arena *arena, struct map *map, uint64_t key, uint32_t value);

void map_free(struct map *map);

typedef ARRAY(const char *) text_list;

/* Numbers distinct texts from 0 up, and keeps a copy of each. */
struct texts {
    const char **items;
    size_t count;
    struct map by_hash;
};

uint32_t texts_find(const struct texts *texts, const char *text);
uint32_t texts_add(struct arena *arena, struct texts *texts, const char *text);
