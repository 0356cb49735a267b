/* The account over time: each bin's states, and the time of the tree's rows in it. */
#pragma once

#include "reader/profile/history.h"
#include "reader/topics/account/states.h"

struct row_in_bin {
    uint32_t row;
    uint32_t bin;
    double ns; /* Without its children's. */
};

struct bins {
    int64_t bin_ns;
    size_t count; /* 0 if the report has no history. */
    struct states states[HISTORY_BINS];
    ARRAY(struct row_in_bin) rows;
    struct map by_key;
};

void bins_plan(struct bins *bins, int64_t wall_ns);

/* Goes through the bins that a stretch touches. */
#define FOR_BINS(bin, bins, stretch)                                                               \
    for (size_t(bin) = (size_t)((stretch).from_ns / (bins)->bin_ns);                               \
         (bin) < (bins)->count && (int64_t)(bin) * (bins)->bin_ns < (stretch).to_ns; (bin)++)

struct stretch bins_stretch(const struct bins *bins, size_t bin);

/* Spreads a share of a row's time over a stretch. */
void bins_add(struct arena *arena, struct bins *bins, uint32_t row, const struct states *time,
              const struct history_piece *piece);
