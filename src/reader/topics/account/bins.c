#include "reader/topics/account/bins.h"

void bins_plan(struct bins *bins, int64_t wall_ns) {
    bins->bin_ns = INT64_C(1) << FIRST_BIN_SHIFT;
    while ((wall_ns - 1) / bins->bin_ns >= HISTORY_BINS)
        bins->bin_ns *= 2;
    bins->count = wall_ns > 0 ? (size_t)((wall_ns - 1) / bins->bin_ns + 1) : 0;
}

struct stretch bins_stretch(const struct bins *bins, size_t bin) {
    int64_t from_ns = (int64_t)bin * bins->bin_ns;
    return (struct stretch){from_ns, capped_sum(from_ns, bins->bin_ns)};
}

void bins_add(struct arena *arena, struct bins *bins, uint32_t row, const struct states *time,
              const struct history_piece *piece) {
    FOR_BINS (bin, bins, piece->stretch) {
        struct states part = states_scaled(
            time, piece->share * stretch_share(piece->stretch, bins_stretch(bins, bin)));
        uint64_t key = (uint64_t)row * HISTORY_BINS + bin;
        uint32_t index = map_get(&bins->by_key, key);
        if (index >= bins->rows.count) {
            map_put(arena, &bins->by_key, key, index = (uint32_t)bins->rows.count);
            *ARRAY_PUSH(arena, bins->rows) = (struct row_in_bin){row, .bin = (uint32_t)bin};
        }
        bins->rows.items[index].ns += (double)part.total_ns;
        states_add(&bins->states[bin], &part);
    }
}
