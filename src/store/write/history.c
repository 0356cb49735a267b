#include "store/write/history.h"

#include "base/random.h"

int64_t history_bin_ns(const struct history *history) {
    return INT64_C(1) << (FIRST_BIN_SHIFT + history->doublings);
}

static struct history_bin *bin_at(const struct history *history, size_t index) {
    struct history_record *record = history->records[index / BINS_PER_RECORD];
    return record ? &record->bins[index % BINS_PER_RECORD] : NULL;
}

/* Returns NULL if there is no room. */
static struct history_bin *open_bin(struct history *history, size_t index) {
    struct history_record **record = &history->records[index / BINS_PER_RECORD];
    if (!*record && (*record = store_reserve(history->store, history->chunks,
                                             (enum record_type)RECORD_HISTORY, sizeof **record)))
        chunks_publish(history->chunks);
    struct history_bin *bin = bin_at(history, index);
    uint32_t generation = LOAD(history->store->header->generation);
    if (bin && (!bin->shift || bin->generation != generation))
        *bin = (struct history_bin){history->origin_ns + (int64_t)index * history_bin_ns(history),
                                    FIRST_BIN_SHIFT + history->doublings, .generation = generation};
    return bin;
}

/* A stack joins a slot with its key, or else the lightest. It takes that over with the chance that
 * its weight gives it, so each stack's expected time is its true time. */
static void add_to_slot(struct history *history, struct history_bin *bin, uint32_t entry,
                        uint64_t weight) {
    size_t chosen = 0;
    for (size_t i = 0; i < HISTORY_SLOTS; i++) {
        bool is_alike = (bin->weights[i] ^ weight) >> SLOT_KEY_SHIFT == 0;
        if (is_alike || slot_us(bin->weights[i]) < slot_us(bin->weights[chosen]))
            chosen = i;
        if (is_alike || !bin->entries[i])
            break;
    }
    uint64_t old = bin->weights[chosen];
    uint64_t sum = slot_us(slot_us(old) + slot_us(weight));
    bool takes = sum && random_next(&history->random) % sum < slot_us(weight);
    if (takes)
        STORE(bin->entries[chosen], entry);
    STORE(bin->weights[chosen], (takes ? weight - slot_us(weight) : old - slot_us(old)) + sum);
}

static void add_gauge(struct history_bin *bin, size_t gauge, uint64_t amount) {
    uint64_t old = bin->gauges[gauge];
    STORE(bin->gauges[gauge], gauge == GAUGE_RESIDENT ? MAX(old, amount) : old + amount);
}

static void merge_neighbours(struct history *history) {
    history->doublings++;
    for (size_t index = 0; index < HISTORY_BINS; index++) {
        struct history_bin *from = bin_at(history, index);
        if (!from || !from->shift)
            continue;
        struct history_bin old = *from;
        STORE(from->shift, 0);
        struct history_bin *to = open_bin(history, index / 2);
        if (!to || to->generation != old.generation)
            continue;
        for (size_t i = 0; i < GAUGES; i++)
            add_gauge(to, i, old.gauges[i]);
        for (size_t i = 0; i < HISTORY_SLOTS && old.entries[i]; i++)
            add_to_slot(history, to, old.entries[i], old.weights[i]);
    }
}

/* A stretch of time, from the origin, as it is handed out to the bins. */
struct stretch {
    int64_t from_ns;
    int64_t to_ns;
    uint64_t parts; /* Of what is left, those that the latest bin has, out of 2^16. */
};

static struct stretch stretch_of(struct history *history, int64_t from_ns, int64_t to_ns) {
    to_ns = MAX(to_ns - history->origin_ns, 1);
    while ((to_ns - 1) / history_bin_ns(history) >= HISTORY_BINS)
        merge_neighbours(history);
    return (struct stretch){MIN(MAX(from_ns - history->origin_ns, 0), to_ns - 1), .to_ns = to_ns};
}

static struct history_bin *next_bin(struct history *history, struct stretch *stretch) {
    if (stretch->from_ns >= stretch->to_ns)
        return NULL;
    int64_t index = stretch->from_ns / history_bin_ns(history);
    int64_t end_ns = MIN((index + 1) * history_bin_ns(history), stretch->to_ns);
    stretch->parts = (uint64_t)((((end_ns - stretch->from_ns) >> 10) + 1) * 65536 /
                                (((stretch->to_ns - stretch->from_ns) >> 10) + 1));
    stretch->from_ns = end_ns;
    return open_bin(history, (size_t)index);
}

static uint64_t take_part(uint64_t *left, const struct stretch *stretch) {
    uint64_t part = *left / 65536 * stretch->parts + *left % 65536 * stretch->parts / 65536;
    *left -= part;
    return part;
}

void history_add_stack(struct history *history, int64_t from_ns, int64_t to_ns, uint32_t entry,
                       uint16_t key, uint64_t us) {
    struct stretch stretch = stretch_of(history, from_ns, to_ns);
    for (struct history_bin *bin; us && (bin = next_bin(history, &stretch));) {
        uint64_t part = take_part(&us, &stretch);
        if (part)
            add_to_slot(history, bin, entry, (uint64_t)key << SLOT_KEY_SHIFT | slot_us(part));
    }
}

void history_add_gauges(struct history *history, int64_t from_ns, int64_t to_ns,
                        const uint64_t gauges[GAUGES]) {
    struct stretch stretch = stretch_of(history, from_ns, to_ns);
    uint64_t left[GAUGES];
    for (size_t i = 0; i < GAUGES; i++)
        left[i] = gauges[i];
    for (struct history_bin *bin; (bin = next_bin(history, &stretch));)
        for (size_t i = 0; i < GAUGES; i++)
            add_gauge(bin, i, i == GAUGE_RESIDENT ? left[i] : take_part(&left[i], &stretch));
}
