/* The values of cells that are more than one number, and how two of them add up. */
#pragma once

#include "base/map.h"

#include <stdbool.h>

struct tally_item {
    uint32_t key;
    int64_t value;
};

/* A sparse vector, sorted by key. */
typedef ARRAY(struct tally_item) tally_list;

void tally_add(struct arena *arena, tally_list *list, uint32_t key, int64_t value);
int64_t tally_get(const tally_list *list, uint32_t key);

/* Adds `from` to `to`, and uses `from` up. */
void tally_absorb(struct arena *arena, tally_list *to, tally_list *from);

/* The lengths of some calls, in nanoseconds. All zero is none. */
struct histogram {
    int64_t count;
    int64_t min_ns;
    int64_t max_ns;
    tally_list buckets; /* 128 to a doubling. They can lack some of the calls. */
};

/* Adds to the buckets alone. */
void histogram_add(struct arena *arena, struct histogram *histogram, double ns, uint64_t count);
void histogram_absorb(struct arena *arena, struct histogram *to, struct histogram *from);

/* The length of the calls in the bucket with this key. */
int64_t histogram_length(const struct histogram *histogram, uint32_t key);

/* By nearest rank. There must be some calls. */
int64_t histogram_percentile(const struct histogram *histogram, double percent);

/* The values that one expression took on several threads or ranks. All zero is none. */
struct spread {
    double min;
    double max;
    double sum;
    uint64_t count;
    uint64_t max_rank; /* The lowest rank with the maximum, or NONE if that is not known. */
};

/* The spread of `count` equal values, which is empty if the value is missing. */
struct spread spread_of(double value, uint64_t count, uint32_t rank);
void spread_absorb(struct spread *to, struct spread from);
