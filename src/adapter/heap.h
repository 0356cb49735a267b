/* For the heap adapter: a block of `size` bytes has come or gone on the calling thread. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>

EXPORT void takt_adapter_allocated(size_t size);
EXPORT void takt_adapter_freed(size_t size);

/* Brings the counters up to date, as the process ends. */
EXPORT void takt_adapter_heap_settle(void);
