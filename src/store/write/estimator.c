#include "store/write/estimator.h"

#include "base/random.h"

enum {
    GUESS_MEMORY = 32, /* In timed calls. */
};

/* So one drawn call weighs about as much as one heartbeat, at most. */
uint64_t estimator_reach(const struct estimator_scale *scale, uint64_t weight) {
    if (!scale->heartbeat)
        return UINT64_C(1) << 46; /* Hours, and small enough to be multiplied. */
    return weight < MOST_REACHES_TO_A_HEARTBEAT ? scale->heartbeat / weight
                                                : scale->heartbeat / MOST_REACHES_TO_A_HEARTBEAT;
}

static void add_extra(struct estimate *estimate, uint64_t fine_ticks) {
    estimate->extra = (int64_t)((uint64_t)estimate->extra + fine_ticks);
}

static void add_variance(struct estimate *estimate, __uint128_t more) {
    __uint128_t sum = ((__uint128_t)estimate->variance[1] << 64 | estimate->variance[0]) + more;
    estimate->variance[0] = (uint64_t)sum;
    estimate->variance[1] = (uint64_t)(sum >> 64);
}

void estimator_start(struct budgeted_node *both, const struct estimator_scale *scale) {
    struct estimate *estimate = &both->estimate;
    uint64_t calls = both->node.calls;
    estimate->timed = estimate->settled = estimate->due = calls;
    estimate->extra = -(int64_t)(calls * scale->reading);
    estimate->guess = (int64_t)(both->node.total * FINE_TICKS / calls - scale->reading);
    estimate->call = (struct drawn_call){1, 0};
    PUBLISH(estimate->weight, 1);
}

/* The wait for a heartbeat has no memory, so on average the call had already run for a mean gap.
 * Most runs draw none of their rare long calls, so what a draw might have added counts here too. */
static void add_heartbeat(struct estimate *estimate, const struct estimator_scale *scale,
                          uint64_t since_heartbeat, uint64_t reach) {
    uint64_t gap = scale->heartbeat * FINE_TICKS;
    __uint128_t drawn = (__uint128_t)reach * FINE_TICKS;
    add_extra(estimate, gap + (since_heartbeat - reach) * FINE_TICKS);
    add_variance(estimate, (__uint128_t)gap * gap + drawn * drawn * (estimate->weight - 1));
}

void estimator_add(struct budgeted_node *both, const struct estimator_scale *scale,
                   uint64_t duration, uint64_t since_heartbeat) {
    struct estimate *estimate = &both->estimate;
    uint64_t weight = estimate->call.weight;
    uint64_t reach = estimator_reach(scale, estimate->weight);
    int64_t surprise =
        (int64_t)(MIN(duration, reach) * FINE_TICKS - scale->reading) - estimate->guess;

    /* Every call is put down at the guess, and each drawn one corrects that for its share. */
    uint64_t guessed = both->node.calls - estimate->settled - (weight == 1);
    add_extra(estimate, guessed * (uint64_t)estimate->guess);
    estimate->settled = both->node.calls;
    if (weight == 1) {
        add_extra(estimate, -scale->reading);
    } else if (weight) {
        add_extra(estimate, weight * (uint64_t)surprise - duration * FINE_TICKS);
        add_variance(estimate, (__uint128_t)((__int128_t)surprise * surprise) *
                                   (__uint128_t)(weight * (weight - 1)));
    }
    if (weight != 1 && since_heartbeat > reach)
        add_heartbeat(estimate, scale, since_heartbeat, reach);
    if (weight)
        estimate->guess += surprise / GUESS_MEMORY;
}

void estimator_draw(struct budgeted_node *both, uint32_t weight, uint64_t *random) {
    both->estimate.weight = weight;
    both->estimate.call = (struct drawn_call){weight, 0};
    both->estimate.due = both->node.calls + (weight > 1 ? random_failures(random, weight) : 0);
}
