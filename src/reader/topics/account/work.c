#include "reader/topics/account/work.h"

#include "base/hash.h"

#define LEAST_KEPT 0.005 /* Of a rank's work. */

void work_add(struct arena *arena, struct work *work, uint64_t callers, struct row_time time) {
    uint64_t key = hash_word(callers) ^ time.row;
    uint32_t place = map_get(&work->places_by_key, key);
    if (place == NONE) {
        map_put(arena, &work->places_by_key, key, place = (uint32_t)work->places.count);
        *ARRAY_PUSH(arena, work->places) = (struct row_time){.row = time.row};
    }
    work->places.items[place].ns += time.ns;
    uint32_t item = map_get(&work->open_by_place, place);
    if (item == NONE) {
        map_put(arena, &work->open_by_place, place, item = (uint32_t)work->items.count);
        *ARRAY_PUSH(arena, work->items) = (struct rank_work){.place = place};
    }
    work->items.items[item].ns += (float)time.ns;
}

void work_end_rank(struct arena *arena, struct work *work, uint32_t rank) {
    struct rank_work *items = work->items.items;
    double all_ns = 0;
    for (size_t i = work->open; i < work->items.count; i++)
        all_ns += (double)items[i].ns;
    for (size_t i = work->open; i < work->items.count; i++)
        if ((double)items[i].ns >= LEAST_KEPT * all_ns)
            items[work->open++] = items[i];
    work->items.count = work->open;
    map_free(&work->open_by_place);
    *ARRAY_PUSH(arena, work->ranks) = (struct work_range){rank, (uint32_t)work->open};
}

row_times work_blame(const struct work *work, const struct table *tree, uint32_t rank,
                     double late_ns, double caused_ns) {
    const struct work_range *ranks = work->ranks.items;
    size_t low = 0;
    for (size_t high = work->ranks.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (ranks[middle].rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    ARRAY(struct work_done) done = {0};
    bool is_known = low < work->ranks.count && ranks[low].rank == rank;
    for (uint32_t i = low ? ranks[low - 1].end : 0; is_known && i < ranks[low].end; i++) {
        const struct row_time *all = &work->places.items[work->items.items[i].place];
        double ns = (double)work->items.items[i].ns;
        *ARRAY_PUSH(tree->schema->arena, done) = (struct work_done){
            all->row, ns, (all->ns - ns) / (double)MAX(work->ranks.count - 1, 1)};
    }
    row_times found = blame_paths(tree, done.items, done.count, late_ns, caused_ns);
    arena_free(done.items);
    return found;
}
