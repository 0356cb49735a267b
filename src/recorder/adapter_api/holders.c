#include "recorder/adapter_api/holders.h"

#include "base/random.h"
#include "recorder/adapter_api/adapter.h"
#include "recorder/process/process.h"
#include "recorder/sample/here.h"
#include "store/heap.h"

#include <errno.h>

enum {
    WAYS = 8,
    /* The mean bytes between two samples. They grow with the heap, and while samples come fast. */
    LEAST_GAP = 8 << 10,
    SAMPLES_PER_HEAP = 1024,
    MOST_DOUBLINGS = 8,
    SAMPLES_PER_REVIEW = 256,
    QUICK_REVIEW_NS = 100000000,
};

struct holding {
    struct holder_record *holder;
    int64_t bytes;
};

struct mapped {
    uintptr_t start;
    uintptr_t end;
    struct holder_record *holder; /* NULL if its stack is not known. */
};

/* A forked child finds this zeroed. It is changed under the process's lock. */
static struct state {
    struct holders_record *all;
    struct registry by_entry;
    uint32_t doublings;
    uint32_t samples;
    int64_t reviewed_ns;
    struct mapped *mappings; /* From the highest, as the kernel hands them out. */
    size_t mapping_count;
    size_t mappings_size;
    const void *blocks[1 << BUCKET_BITS][WAYS];
    struct holding holdings[1 << BUCKET_BITS][WAYS];
} * state;

THREAD_LOCAL int64_t bytes_until_sample;
uint8_t followed_blocks[1 << BUCKET_BITS];

/* Takes the lock, if it returns true. */
static bool enter(struct signal_guard *guard) {
    if (signal_guard_is_held() || !takt_adapter_header())
        return false;
    process_lock(guard);
    if (!state)
        PUBLISH(state, (struct state *)pages_get_unforked(sizeof *state));
    if (state && !state->all &&
        (state->all = process_reserve((enum record_type)RECORD_HOLDERS, sizeof *state->all))) {
        chunks_publish(&process->chunks);
        memset(followed_blocks, 0, sizeof followed_blocks);
    }
    if (!state || !state->all) {
        process_unlock(guard);
        return false;
    }
    uint32_t generation = LOAD(process->store.header->generation);
    if (state->all->generation != generation)
        *state->all = (struct holders_record){state->all->record, .generation = generation};
    return true;
}

static struct holder_record *holder_of(uint32_t entry) {
    struct holder_record *holder = entry ? registry_get(&state->by_entry, entry) : NULL;
    if (holder || !entry ||
        !(holder = process_reserve((enum record_type)RECORD_HOLDER, sizeof *holder)))
        return holder;
    holder->entry = entry;
    holder->generation = state->all->generation;
    chunks_publish(&process->chunks);
    registry_put(&state->by_entry, entry, holder);
    return holder;
}

/* A new peak changes no holder. Each saves what it had then when it next changes. */
static void change(struct holder_record *holder, int64_t bytes, int64_t blocks) {
    struct holders_record *all = state->all;
    if (!holder || holder->generation != all->generation)
        return;
    if (holder->peaks != all->peaks)
        STORE(holder->at_peak, holder->live);
    STORE(holder->peaks, all->peaks);
    STORE(holder->live, holder->live + bytes);
    STORE(holder->allocated, holder->allocated + MAX(bytes, 0));
    STORE(holder->blocks, holder->blocks + blocks);
    STORE(all->live, all->live + bytes);
    if (all->live > all->peak) {
        STORE(all->peak, all->live);
        STORE(all->peaks, all->peaks + 1);
    }
}

static void review_rate(void) {
    if (++state->samples % SAMPLES_PER_REVIEW)
        return;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    int64_t took_ns = now_ns - state->reviewed_ns;
    state->reviewed_ns = now_ns;
    if (took_ns < QUICK_REVIEW_NS && state->doublings < MOST_DOUBLINGS)
        STORE(state->doublings, state->doublings + 1);
    else if (took_ns > 4 * (int64_t)QUICK_REVIEW_NS && state->doublings)
        STORE(state->doublings, state->doublings - 1);
}

/* A block of twice the mean gap always ends a gap, and stands for itself. Returns the bytes that
 * the block stands for, or 0. */
static int64_t weigh(size_t size) {
    static THREAD_LOCAL uint64_t random;
    static THREAD_LOCAL int64_t mean; /* Of the gap that has just ended. */
    const struct state *known = ACQUIRE(state);
    const struct holders_record *all = known ? LOAD(known->all) : NULL;
    int64_t next =
        all ? MAX((int64_t)LEAST_GAP << LOAD(known->doublings), LOAD(all->live) / SAMPLES_PER_HEAP)
            : LEAST_GAP;
    random += random ? 0 : (uintptr_t)&random;
    int64_t bytes = 0;
    if ((int64_t)size >= 2 * MIN(next, MAX(mean, LEAST_GAP))) {
        bytes_until_sample += (int64_t)size;
        return (int64_t)size;
    }
    for (; bytes_until_sample < 0; mean = next) {
        bytes += mean;
        bytes_until_sample += next / 2 + (int64_t)(random_next(&random) % (uint64_t)next);
    }
    return bytes;
}

void holders_sample(const void *block, size_t size) {
    int saved_errno = errno;
    if (!takt_is_enabled() || !here_has_stacks()) {
        bytes_until_sample = LEAST_GAP;
        return;
    }
    int64_t bytes = weigh(size);
    uint32_t entry = bytes && takt_adapter_header() ? here_store_stack() : 0;
    struct signal_guard guard;
    if (entry && enter(&guard)) {
        size_t bucket = bucket_of_block(block);
        size_t way = 0;
        while (way < WAYS && state->blocks[bucket][way])
            way++;
        struct holding holding = {holder_of(entry), bytes};
        change(holding.holder, bytes, bytes / (int64_t)MAX(size, 1));
        if (way < WAYS) {
            state->holdings[bucket][way] = holding;
            STORE(state->blocks[bucket][way], block);
            STORE(followed_blocks[bucket], followed_blocks[bucket] + 1);
        } else {
            change(holding.holder, -bytes, 0);
        }
        review_rate();
        process_unlock(&guard);
    }
    errno = saved_errno;
}

void holders_forget(const void *block) {
    size_t bucket = bucket_of_block(block);
    struct state *known = ACQUIRE(state);
    struct signal_guard guard;
    for (size_t way = 0; known && way < WAYS; way++) {
        if (LOAD(known->blocks[bucket][way]) != block || !enter(&guard))
            continue;
        change(known->holdings[bucket][way].holder, -known->holdings[bucket][way].bytes, 0);
        STORE(known->blocks[bucket][way], NULL);
        STORE(followed_blocks[bucket], followed_blocks[bucket] - 1);
        process_unlock(&guard);
        return;
    }
}

/* The first mapping that starts below an address. */
static size_t first_below(uintptr_t address) {
    size_t low = 0;
    for (size_t high = state->mapping_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (state->mappings[middle].start >= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t insert(struct mapped mapping) {
    size_t at = first_below(mapping.start);
    if (mapping.start >= mapping.end ||
        !pages_grow((void **)&state->mappings, &state->mappings_size,
                    (state->mapping_count + 1) * sizeof mapping))
        return 0;
    memmove(state->mappings + at + 1, state->mappings + at,
            (state->mapping_count++ - at) * sizeof mapping);
    state->mappings[at] = mapping;
    return (int64_t)(mapping.end - mapping.start);
}

/* Returns how many bytes of the mappings lay in the range. */
static int64_t cut_out(uintptr_t start, uintptr_t end) {
    int64_t all = 0;
    for (size_t at;
         (at = first_below(end)) < state->mapping_count && state->mappings[at].end > start;) {
        struct mapped old = state->mappings[at];
        memmove(state->mappings + at, state->mappings + at + 1,
                (--state->mapping_count - at) * sizeof old);
        int64_t gone =
            (int64_t)(old.end - old.start) - insert((struct mapped){end, old.end, old.holder});
        gone -= insert((struct mapped){old.start, start, old.holder});
        change(old.holder, -gone, 0);
        all += gone;
    }
    return all;
}

int64_t holders_map(uintptr_t start, size_t size) {
    uint32_t entry = takt_adapter_header() ? here_store_stack() : 0;
    struct signal_guard guard;
    if (!enter(&guard))
        return 0;
    int64_t gone = cut_out(start, start + size);
    struct holder_record *holder = holder_of(entry);
    int64_t added = insert((struct mapped){start, start + size, holder});
    change(holder, added, 1);
    process_unlock(&guard);
    return added - gone;
}

int64_t holders_unmap(uintptr_t start, size_t size) {
    struct signal_guard guard;
    if (!ACQUIRE(state) || !LOAD(state->mapping_count) || !enter(&guard))
        return 0;
    int64_t gone = cut_out(start, start + size);
    process_unlock(&guard);
    return -gone;
}
