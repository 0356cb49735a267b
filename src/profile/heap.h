/* The largest heap that any process of a run had. */
#pragma once

#include "profile/profile.h"

struct heap_peak {
    bool known; /* The run had --heap. */
    int64_t bytes;
    int32_t pid;
    uint32_t rank;
    ARRAY(const char *) path; /* Of the region in which it was reached. */
};

struct heap_peak heap_peak_of(struct profile *profile);
