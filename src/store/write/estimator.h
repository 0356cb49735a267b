/* The arithmetic that keeps a thinned node's estimate unbiased. docs/budget.md has the method.
 *
 * A call has two parts. Its last stretch, up to a length called the reach, is estimated from the
 * calls that are drawn. What comes before that is estimated from the heartbeats that fall in it. */
#pragma once

#include "store/format.h"

/* A heartbeat may itself hold a thread up for some microseconds, which must be within reach. */
enum {
    MOST_REACHES_TO_A_HEARTBEAT = 32
};

struct estimator_scale {
    uint64_t reading;   /* What timing itself adds to a measured call, in fine ticks. */
    uint64_t heartbeat; /* The mean ticks between heartbeats, which come at random, or 0 for no
                           heartbeats. */
};

/* Starts to estimate a node whose calls have all been timed so far. It must have some. */
void estimator_start(struct budgeted_node *both, const struct estimator_scale *scale);

/* Takes in the call that has just ended, and is already in `calls`. If it was timed, its `duration`
 * is already in `total`. `since_heartbeat` is how long it went on after a heartbeat found it, or 0.
 */
void estimator_add(struct budgeted_node *both, const struct estimator_scale *scale,
                   uint64_t duration, uint64_t since_heartbeat);

/* Draws the next call to be timed, as one in `weight`. Any earlier draw is given up, which is fair
 * because the draws have no memory. */
void estimator_draw(struct budgeted_node *both, uint32_t weight, uint64_t *random);

/* The reach of a node with this weight, in ticks. */
uint64_t estimator_reach(const struct estimator_scale *scale, uint64_t weight);
