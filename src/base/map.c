#include "base/map.h"

#include "base/hash.h"

struct map_slot {
    uint64_t key;
    uint32_t value;
    bool used;
};

static struct map_slot *slot_of(const struct map *map, uint64_t key) {
    for (size_t at = hash_word(key);; at++) {
        struct map_slot *slot = &map->slots[at & map->mask];
        if (!slot->used || slot->key == key)
            return slot;
    }
}

uint32_t map_get(const struct map *map, uint64_t key) {
    const struct map_slot *slot = map->slots ? slot_of(map, key) : NULL;
    return slot && slot->used ? slot->value : NONE;
}

void map_put(struct arena *arena, struct map *map, uint64_t key, uint32_t value) {
    if (map->count >= map->mask / 2) {
        size_t slots = map->slots ? 2 * (map->mask + 1) : 16;
        struct map larger = {arena_alloc(arena, slots, sizeof *map->slots), slots - 1, map->count};
        for (size_t i = 0; map->slots && i <= map->mask; i++)
            if (map->slots[i].used)
                *slot_of(&larger, map->slots[i].key) = map->slots[i];
        arena_free(map->slots);
        *map = larger;
    }
    struct map_slot *slot = slot_of(map, key);
    map->count += !slot->used;
    *slot = (struct map_slot){key, value, true};
}

void map_free(struct map *map) {
    arena_free(map->slots);
    *map = (struct map){0};
}

/* Leaves in `key` the key of the text, or the free key that it should get. */
static uint32_t probe(const struct texts *texts, const char *text, uint64_t *key) {
    for (*key = hash_text(text, strlen(text));; ++*key) {
        uint32_t index = map_get(&texts->by_hash, *key);
        if (index == NONE || strcmp(texts->items[index], text) == 0)
            return index;
    }
}

uint32_t texts_find(const struct texts *texts, const char *text) {
    uint64_t key;
    return probe(texts, text, &key);
}

uint32_t texts_add(struct arena *arena, struct texts *texts, const char *text) {
    uint64_t key;
    uint32_t index = probe(texts, text, &key);
    if (index == NONE) {
        index = (uint32_t)texts->count;
        *ARRAY_PUSH(arena, *texts) = arena_copy(arena, text, strlen(text));
        map_put(arena, &texts->by_hash, key, index);
    }
    return index;
}
