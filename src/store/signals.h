/* The bytes of what one process knows about the signals that ended others. */
#pragma once

#include "store/format.h"

enum {
    RECORD_SIGNAL = 0x1a0
};

enum signal_event {
    SIGNAL_SENT,
    SIGNAL_SENT_TO_GROUP,
    SIGNAL_KILLED_CHILD, /* As a call of wait told it. */
};

struct signal_record {
    struct record record;
    uint32_t event;
    int32_t pid; /* Of the other process, or of the group. */
    int32_t signal;
    uint32_t spare;
    int64_t monotonic_ns;
    struct cpu_time used; /* By the other process when it was sent the signal, or 0. */
    char more_spare[16];
};

static_assert(sizeof(struct signal_record) == RECORD_UNIT, "format");
