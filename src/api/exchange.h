/* Rounds of messages up and down a binomial tree of a group's ranks.
 *
 * Every rank makes the same sends and receives whatever goes wrong, so nothing can hang: a rank
 * that has failed sends its failure in place of its data, and needs no memory to do so. */
#pragma once

#include "reader/table/buffer.h"

#include <takt/group.h>

struct exchange {
    takt_group group;
    int rounds_left;
    int64_t distance; /* To the next child to hear from in this round. */
    int code;         /* An errno value, once this rank knows of a failure. */
    char message[ARENA_MESSAGE_SIZE];
    char
        small[ARENA_MESSAGE_SIZE]; /* Holds a message that fits, so that the last cannot be lost. */
    char *large;
};

/* Each may fail the arena. */
struct round {
    void (*absorb)(void *data, struct buffer *from_child);
    void (*put)(void *data, struct buffer *for_parent);
    void (*conclude)(void *data, struct buffer *for_all); /* On rank 0, in place of `put`. */
};

/* Returns 0, or -EINVAL through api_fail. */
int exchange_open(struct exchange *exchange, const takt_group *group, int rounds);

/* Returns what rank 0 concluded, which lasts until the next round, or fails the arena. */
struct buffer exchange_round(struct exchange *exchange, struct arena *arena,
                             const struct round *round, void *data);

/* Goes through the rounds that are left after the job's `result`, and returns the group's. */
int exchange_close(struct exchange *exchange, int result);
