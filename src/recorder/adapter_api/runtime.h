/* What the adapters of threaded runtimes need of libtakt. The rules of adapter.h apply. */
#pragma once

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

/* Now, on the recorder's clock. */
EXPORT uint64_t takt_adapter_ticks(void);

/* Records a call of a region whose end became known only later. The calling thread must have
 * recorded nothing else since `began`. */
EXPORT void takt_adapter_past(const char *name, uint64_t began, uint64_t ended);

/* Writes the name of a place in the code: its function's, and an offset unless that is 0. */
EXPORT void takt_adapter_place(const void *address, char *name, size_t size);

/* Changes when code that has been named is unloaded, after which addresses mean other things. */
EXPORT uint32_t takt_adapter_unloads(void);
