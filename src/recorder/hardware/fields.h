/* The hardware counts that a task can be asked for. */
#pragma once

#include <stdint.h>

/* In the order of the measurements, and of the fields within each. */
enum hardware_field {
    HARDWARE_L1I_ACCESSES,
    HARDWARE_L1I_MISSES,
    HARDWARE_L1D_ACCESSES,
    HARDWARE_L1D_MISSES,
    HARDWARE_L2_ACCESSES,
    HARDWARE_L2_MISSES,
    HARDWARE_L3_ACCESSES,
    HARDWARE_L3_MISSES,
    HARDWARE_INSTRUCTIONS,
    HARDWARE_CYCLES,
    HARDWARE_FP_INSTRUCTIONS,
    HARDWARE_LOAD_INSTRUCTIONS,
    HARDWARE_STORE_INSTRUCTIONS,
    HARDWARE_BRANCH_INSTRUCTIONS,
    HARDWARE_ITLB_MISSES,
    HARDWARE_DTLB_MISSES,
    HARDWARE_CONDITIONAL_BRANCHES,
    HARDWARE_TAKEN_BRANCHES,
    HARDWARE_MISPREDICTED_BRANCHES,
    HARDWARE_FIELDS,
};

/* The set of `count` fields from `first` on. */
#define HARDWARE_SET(first, count) (((UINT32_C(1) << (count)) - 1) << (first))
