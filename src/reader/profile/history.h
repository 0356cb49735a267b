/* When the stacks of one of a process's files had their time. */
#pragma once

#include "reader/profile/profile.h"
#include "store/history.h"

/* Times count from the start of the run. */
struct stretch {
    int64_t from_ns;
    int64_t to_ns;
};

/* How much of `part` lies in `whole`, from 0 to 1. */
double stretch_share(struct stretch part, struct stretch whole);

struct timed_gauges {
    struct stretch stretch;
    uint64_t gauges[GAUGES];
};

struct history_piece {
    struct stretch stretch;
    double share;  /* Of the stack's whole time. */
    uint32_t next; /* The same stack's, or NONE. */
};

struct file_history {
    struct stretch life;
    uint32_t *first; /* For each frame of the image, its first piece, or NONE. */
    ARRAY(struct history_piece) pieces;
    ARRAY(struct timed_gauges) gauges; /* In order of time. */
};

/* A file that has no history had each stack's time evenly over its life. */
struct file_history history_read(const struct profile *profile, const struct loaded *loaded);
void history_free(struct file_history *history);

#define FOR_PIECES(piece, history, frame)                                                          \
    for (const struct history_piece *(piece) = history_piece_at(history, (history)->first[frame]); \
         (piece); (piece) = history_piece_at(history, (piece)->next))

const struct history_piece *history_piece_at(const struct file_history *history, uint32_t index);

/* How much of a stack's time lies in a stretch. */
double history_share(const struct file_history *history, uint32_t frame, struct stretch stretch);
