/* The CUDA calls that the adapter hears of. They are chosen by name, so that the calls of a newer
 * CUPTI than the headers' are known too. */
#pragma once

#include "cuda/library.h"

enum call_trait {
    CALL_SUBMITS = 1, /* It gives the GPU work. */
    CALL_BLOCKS = 2,  /* It is a region. */
    CALL_LAUNCHES = 4,
    CALL_IS_KERNEL = 8,
    CALL_SYNCHRONISES = 16,
    CALL_BEGINS_CAPTURE = 32,
    CALL_ENDS_CAPTURE = 64,
    CALL_TEARS_DOWN = 128,
    CALL_INSTANTIATES_BY_FLAGS = 256,
    CALL_INSTANTIATES_BY_PARAMETERS = 512,
};

struct call {
    unsigned traits;
    char name[60]; /* Without its version. */
};

/* Asks for the callbacks of all those calls. */
CUptiResult calls_enable(void);

/* NULL for a call of no interest. */
const struct call *calls_find(CUpti_CallbackDomain domain, CUpti_CallbackId id);
