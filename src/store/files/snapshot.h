/* Copies of files, and of a process's data while its threads go on. Calls return 0 or -errno, and
 * none allocates. */
#pragma once

#include "store/format.h"
#include "store/span.h"

/* Writes a process's data, up to the size that its header has now, at the file's position.
 * `changing` marks the copy as one in which a record may refer to another that was missed. */
int snapshot_write(int fd, const struct span *spans, size_t count, bool changing);

/* Writes all of the file `from`. */
int snapshot_file(int fd, int from);

/* Maps all of a process's file for reading. Release it with pages_put. */
int snapshot_map(int fd, struct span *span);
