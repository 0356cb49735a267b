/* The records that a stack's frames name. */
#pragma once

#include "store/samples.h"
#include "unwind/target.h"

/* Returns its id, or 0 if there is no room. `function` may be NULL. It needs the target's lock. */
uint32_t module_store(struct target *target, enum module_kind kind, const char *path,
                      const char *function, const struct build *build);

/* The id of the record of one function, which is made if need be, or 0. It may take that lock. */
uint32_t module_of_function(struct target *target, enum module_kind kind, const char *path,
                            const char *function, uint32_t first_line);
