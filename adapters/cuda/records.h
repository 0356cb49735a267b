/* The layouts of CUPTI's activity records. */
#pragma once

#include "cuda/library.h"
#include "gpu/work.h"

#define MIGRATION(direction) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_##direction

/* Returns false for a record that is of no work. */
bool record_decode(const CUpti_Activity *record, struct work *work);
