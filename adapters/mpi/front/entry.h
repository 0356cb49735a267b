/* The exported MPI names. Each is a jump through a pointer, which leaves the arguments alone and so
 * suits every MPI, and every stub that goes by the same name. */
#pragma once

#include <stdbool.h>

bool is_entry(const void *address);

/* What an entry point calls while its pointer is NULL. Returns where this call is to go, and may
 * set the pointer for later ones. */
void *entry_resolve(void *entry, void **pointer, const void *caller);
