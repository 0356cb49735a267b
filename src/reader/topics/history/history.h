/* How a run changes over time: its states, its main paths, its memory and its bytes, in bins. */
#pragma once

#include "reader/topics/account/account.h"

/* The process whose resident size has kept growing most. All zero if none has. */
struct growth {
    int64_t from_bytes;
    int64_t to_bytes;
    int64_t ns;
    int64_t pid;
    uint32_t rank;
};

struct history_state {
    struct table *table;
    int64_t gauges[HISTORY_BINS][GAUGES];
    struct growth growth;
};

extern const struct topic history_topic;

/* Finds the path that has slowed the run down most, at one moment or little by little. */
void history_find_slowdown(struct report *report, const struct account *account);
