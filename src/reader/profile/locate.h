/* Where a process's bytes are: in a file of its own, in a pack, or still on its node. A packer may
 * move them at any moment, and these calls follow. */
#pragma once

#include "reader/profile/profile.h"
#include "store/mapped.h"

/* Adds the names of the folder's files that have this suffix. */
void locate_list(struct arena *arena, const char *folder, const char *suffix, struct texts *names);

/* Calls `visit` for each process in each pack, with the bytes of its header, or as many as there
 * are. Returns the name of a pack that is damaged, or NULL. */
typedef void packed_visitor(void *data, const char *name, const struct packed *place,
                            const struct span *header);
const char *locate_packed(struct profile *profile, packed_visitor *visit, void *data);

/* The process's data, or NULL if it has gone. */
struct span *locate_data(struct profile *profile, const struct source *source);

/* Returns NULL if the process has no trace file. The trace is the part that `trace` gives. */
struct opened *locate_trace(struct profile *profile, const struct source *source,
                            struct extent *trace);

/* The loose trace file that goes with a process's file, without COMPRESSED_SUFFIX. */
char *locate_trace_path(struct arena *arena, const char *process_file);
