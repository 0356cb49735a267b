#include "reader/table/histogram.h"

#include "base/capped.h"

#include <math.h>
#include <string.h>

/* A duration's key is the top of its double: the exponent and seven bits of mantissa. That adds
 * at most 0.4% to the 3.2% of the recorded buckets. */
enum {
    DURATION_SHIFT = 45
};

struct spread spread_of(double value, uint64_t count, uint32_t rank) {
    return isnan(value) ? (struct spread){0}
                        : (struct spread){value, value, value * (double)count, count, rank};
}

void spread_absorb(struct spread *to, struct spread from) {
    if (!from.count)
        return;
    if (!to->count) {
        *to = from;
        return;
    }
    if (from.max > to->max || (from.max == to->max && from.max_rank < to->max_rank))
        to->max_rank = from.max_rank;
    to->min = MIN(to->min, from.min);
    to->max = MAX(to->max, from.max);
    to->sum += from.sum;
    to->count += from.count;
}

static size_t position_of(const tally_list *list, uint32_t key) {
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list->items[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void tally_add(struct arena *arena, tally_list *list, uint32_t key, int64_t value) {
    size_t at = position_of(list, key);
    if (at == list->count || list->items[at].key != key) {
        ARRAY_RESERVE(arena, *list, list->count + 1);
        memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof *list->items);
        list->items[at] = (struct tally_item){key, 0};
    }
    list->items[at].value = capped_sum(list->items[at].value, value);
}

int64_t tally_get(const tally_list *list, uint32_t key) {
    size_t at = position_of(list, key);
    return at < list->count && list->items[at].key == key ? list->items[at].value : 0;
}

void tally_absorb(struct arena *arena, tally_list *to, tally_list *from) {
    if (!to->items)
        *to = *from;
    if (!from->items || to->items == from->items)
        return;
    /* The new keys are merged in from the back, so that no item moves twice. */
    size_t fresh = 0;
    FOR_EACH (item, *from) {
        size_t at = position_of(to, item->key);
        if (at < to->count && to->items[at].key == item->key)
            to->items[at].value = capped_sum(to->items[at].value, item->value);
        else
            from->items[fresh++] = *item;
    }
    size_t old = to->count;
    ARRAY_RESERVE(arena, *to, old + fresh);
    to->count += fresh;
    for (size_t at = to->count; fresh;) {
        bool takes_old = old && to->items[old - 1].key > from->items[fresh - 1].key;
        to->items[--at] = takes_old ? to->items[--old] : from->items[--fresh];
    }
    arena_free(from->items);
}

void histogram_add(struct arena *arena, struct histogram *histogram, double ns, uint64_t count) {
    uint64_t bits;
    memcpy(&bits, &ns, sizeof bits);
    tally_add(arena, &histogram->buckets, (uint32_t)(bits >> DURATION_SHIFT), capped_count(count));
}

void histogram_absorb(struct arena *arena, struct histogram *to, struct histogram *from) {
    if (from->count)
        to->min_ns = to->count ? MIN(to->min_ns, from->min_ns) : from->min_ns;
    to->max_ns = MAX(to->max_ns, from->max_ns);
    to->count = capped_sum(to->count, from->count);
    tally_absorb(arena, &to->buckets, &from->buckets);
}

int64_t histogram_length(const struct histogram *histogram, uint32_t key) {
    uint64_t bits = (2 * (uint64_t)key + 1) << (DURATION_SHIFT - 1);
    double middle;
    memcpy(&middle, &bits, sizeof middle);
    return MAX(MIN(whole_number(middle), histogram->max_ns), histogram->min_ns);
}

int64_t histogram_percentile(const struct histogram *histogram, double percent) {
    double calls = 0;
    FOR_EACH (item, histogram->buckets)
        calls += (double)item->value;
    /* The slack keeps a product such as 100 * 0.07 from rounding up to the next rank. */
    double rank = calls * percent / 100 * (1 - 1e-12);
    if (rank <= 1)
        return histogram->min_ns;
    double seen = 0;
    FOR_EACH (item, histogram->buckets) {
        seen += (double)item->value;
        if (seen >= rank && rank <= calls - 1)
            return histogram_length(histogram, item->key);
    }
    return histogram->max_ns;
}
