/* For the heap adapter: a block of `size` bytes has come or gone on the calling thread. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

EXPORT void takt_adapter_allocated(size_t size, const void *block);
EXPORT void takt_adapter_freed(size_t size, const void *block);

/* Whole pages have come or gone. The second says whether any of them had been counted. */
EXPORT void takt_adapter_mapped(const void *start, size_t size);
EXPORT bool takt_adapter_unmapped(const void *start, size_t size);

/* Brings the counters up to date, as the process ends. */
EXPORT void takt_adapter_heap_settle(void);
