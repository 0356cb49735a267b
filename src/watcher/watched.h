/* Follows one process of the run through the programs that it runs, and looks at its threads. */
#pragma once

#include "watcher/process.h"

/* How many threads a look has met. */
struct census {
    size_t active;
    size_t waiting; /* Those of the active ones that are blocked, and no helpers. */
    size_t dormant; /* They were passed over. */
    size_t sampled; /* From outside, or soon, if they do not answer a signal. */
};

/* Returns NULL if memory is short. */
struct watched *watched_open(struct run *run, const struct identity *identity, clockid_t clock);

/* Returns false once it has ended. */
bool watched_look(struct watched *process, struct census *census);

void watched_look_at_dormant(struct watched *process);

void watched_close(struct watched *process);
