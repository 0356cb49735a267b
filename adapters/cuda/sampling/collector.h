/* PC sampling of one context, in the order that CUPTI wants. The caller has the control lock, and
 * decides when. */
#pragma once

#include "cuda/sampling/samples.h"

struct collector;

/* Enables and configures sampling. On failure it returns NULL, with nothing left enabled. */
struct collector *collector_open(CUcontext context, CUptiResult *result);

/* Charges the samples from now on to a phase. */
CUptiResult collector_begin(struct collector *collector, uint32_t generation, uint32_t phase);

/* Ends that, and drains. */
void collector_end(struct collector *collector);

/* Drains, and charges later samples to nothing, but does not stop. */
void collector_disown(struct collector *collector);

/* Takes in what CUPTI has decoded so far. */
void collector_drain(struct collector *collector);

/* Why it takes no more samples, or CUPTI_SUCCESS. After an overflow a new collector will. */
CUptiResult collector_fault(const struct collector *collector);

/* Ends, drains, disables and frees. Returns false if CUPTI keeps the context enabled. */
bool collector_close(struct collector *collector);
