/* The state of PC sampling on one device. Everything here is used under the lock. */
#pragma once

#include "library.h"

enum {
    MOST_REASONS = 64,
    PLAIN_REASONS = 19
};

/* The samples of one instruction in one range. */
struct sample {
    struct sample *next;
    CUfunction function;
    uint64_t range, offset;
    uint32_t correlation;
    uint32_t counts[MOST_REASONS];
    bool late; /* Not yet decoded, so nobody can have it. */
};

struct sampler {
    CUcontext context; /* The one that is enabled, if any. */
    uint32_t period, sleep_span;
    size_t scratch_size, hardware_size;
    CUpti_PCSamplingCollectionMode mode;
    bool has_control;
    uint64_t unselected;
    CUpti_PCSamplingData *configured;

    bool started, stop_failed, stuck;
    const char *owes_drain; /* What happened that calls for one. */
    uint64_t range;
    struct sample *samples;
    size_t parked; /* How many of the first samples are also in the configured buffer. */
    uint64_t dropped, foreign, all_dropped, all_foreign;
};

/* Checks a call's parameters, and returns the sampler of their context. */
#define SAMPLER(type, parameters)                                                                  \
    find_sampler(__func__, (parameters)->size, type##Size, (parameters)->pPriv, (parameters)->ctx)
struct sampler *find_sampler(const char *call, size_t size, size_t wanted, const void *private,
                             CUcontext context);

void check_buffer(const char *call, const CUpti_PCSamplingData *data);

/* Stall reasons have indices below this. */
uint32_t reason_count(void);

/* The index of a plain reason, and of its `_not_issued` twin. */
uint32_t reason_index(const char *name);
uint32_t reason_twin(uint32_t index);
bool reason_is_twin(uint32_t index);

void samples_take(struct sampler *sampler, const struct fake_work *work, uint32_t correlation);
size_t samples_ready(const struct sampler *sampler);

/* Writes the first samples that are ready, all of one range, and returns how many. */
size_t samples_write(const struct sampler *sampler, CUpti_PCSamplingData *data, size_t most);
void samples_forget(struct sampler *sampler, size_t count);

/* Moves to a batch the samples that have no instruction. */
void samples_add_unplaced(struct sampler *sampler, CUpti_PCSamplingData *data);
