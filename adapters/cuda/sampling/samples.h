/* Adds CUPTI's batches of PC samples to the profile. The caller has the control lock. */
#pragma once

#include "cuda/library.h"

enum {
    MOST_REASONS = 128
};

/* A context's stall reasons, which differ from one GPU to another. */
struct reasons {
    size_t count;
    uint32_t indices[MOST_REASONS];
    char names[MOST_REASONS][CUPTI_STALL_REASON_STRING_SIZE];
};

/* What some samples are charged to. */
struct charge {
    uint32_t generation;
    uint32_t phase; /* The id of a name, or 0 outside phases. */
    uint64_t period;
};

/* Samples with no address. */
struct unplaced {
    uint64_t dropped;
    uint64_t non_user;
    uint64_t overflows;
};

/* How many samples a batch has addresses for. They are added unless `charge` is NULL. */
uint64_t samples_add(const CUpti_PCSamplingData *batch, const struct reasons *reasons,
                     const struct charge *charge);

void samples_add_unplaced(struct unplaced unplaced, const struct charge *charge);
