/* Keeps a process's history, in bins of a bounded number. Safe in a signal handler. */
#pragma once

#include "store/history.h"
#include "store/write/writer.h"

struct history {
    struct store *store;
    struct chunk_list *chunks;
    int64_t origin_ns;

    /* The rest is zero at first. */
    uint32_t doublings;
    uint64_t random;
    struct history_record *records[HISTORY_BINS / BINS_PER_RECORD];
};

/* These need the lock of the store. Each amount is spread over the time from `from_ns` to `to_ns`.
 */

/* `key` is equal for stacks that may stand for each other. */
void history_add_stack(struct history *history, int64_t from_ns, int64_t to_ns, uint32_t entry,
                       uint16_t key, uint64_t us);
void history_add_gauges(struct history *history, int64_t from_ns, int64_t to_ns,
                        const uint64_t gauges[GAUGES]);

int64_t history_bin_ns(const struct history *history);
