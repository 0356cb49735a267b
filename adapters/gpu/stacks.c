#include "stacks.h"

#include "base/hash.h"
#include "rate_limit.h"
#include "recorder/adapter_api/gpu.h"

enum {
    WALK_INTERVAL_NS = 500000,
    SLOTS = 1 << 12
};

/* Each has half of a key, and an entry. */
static uint64_t latest[SLOTS];

void stacks_find(struct origin *origin, uint64_t kind) {
    static _Thread_local int64_t due_ns = INT64_MIN;
    uint64_t key = hash_word(hash_word(kind + (uintptr_t)__builtin_frame_address(0)) +
                             ((uint64_t)origin->generation << 32 | origin->node));
    uint64_t known = LOAD(latest[key % SLOTS]);
    origin->is_inferred =
        !rate_allows(&due_ns, origin->launched_ns, WALK_INTERVAL_NS) && known >> 32 == key >> 32;
    origin->entry = origin->is_inferred ? (uint32_t)known : takt_adapter_stack();
    STORE(latest[key % SLOTS], key >> 32 << 32 | origin->entry);
}
