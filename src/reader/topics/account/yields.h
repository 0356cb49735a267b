/* A thread that waits in MPI or OpenMP by yielding uses almost no CPU time while others want the
 * CPU, so the samples cannot say where it was. Those waits are timed exactly, and so the part of
 * each that was neither on a CPU nor blocked is its wait for one. */
#pragma once

#include "reader/topics/account/lives.h"

struct timed_wait {
    struct thread_life *life; /* NULL if the node is no such wait. */
    double ready_ns;
    double sampled_ns; /* What its stacks stand for. If it has none, that is 0. */
};

/* One for each of the recorder's nodes, or NULL. It also changes the lives to match. */
struct timed_wait *yields_find(struct arena *arena, struct lives *lives);

/* Corrects the wait for a CPU in the time of a stack. `node` may be NONE. */
void yields_apply(const struct timed_wait *waits, const struct thread_life *life, uint32_t node,
                  struct states *time);
