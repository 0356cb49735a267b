/* The list of reductions. Equal ones are kept once, since each is evaluated for every row of every
 * rank. */
#include "reader/table/metric.h"

#include "base/hash.h"

/* It leaves out addresses, which differ between processes. */
static uint64_t hash_of(const struct reduction *reduction) {
    uint64_t hash = reduction->across + 1;
    FOR_EACH (step, reduction->operand.steps) {
        hash = hash_word(hash ^ ((uint64_t)step->operation << 32 | step->index));
        hash = hash_word(hash + 1 + load_word((const char *)&step->number));
    }
    return hash;
}

static bool is_same(const struct reduction *a, const struct reduction *b) {
    if (a->across != b->across || a->operand.steps.count != b->operand.steps.count)
        return false;
    const struct step *y = b->operand.steps.items;
    FOR_EACH (x, a->operand.steps) {
        if (x->operation != y->operation || x->index != y->index || x->number != y->number ||
            x->unary != y->unary || x->binary != y->binary || x->data != y->data)
            return false;
        y++;
    }
    return true;
}

uint32_t metric_add_reduction(struct metrics *metrics, struct reduction reduction) {
    uint64_t key = hash_of(&reduction);
    for (uint32_t index; (index = map_get(&metrics->reductions_by_hash, key)) != NONE; key++) {
        if (is_same(&metrics->reductions.items[index], &reduction)) {
            arena_free(reduction.operand.steps.items);
            return index;
        }
    }
    uint32_t index = (uint32_t)metrics->reductions.count;
    *ARRAY_PUSH(metrics->arena, metrics->reductions) = reduction;
    map_put(metrics->arena, &metrics->reductions_by_hash, key, index);
    return index;
}

uint64_t metric_signature(const struct metrics *metrics) {
    uint64_t signature = metrics->reductions.count;
    FOR_EACH (reduction, metrics->reductions)
        signature = hash_word(signature ^ hash_of(reduction));
    return signature;
}
