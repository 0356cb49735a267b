/* For the I/O adapter. The rules of adapter.h apply, and a signal handler may call these too. */
#pragma once

#include "store/io.h"

/* The moment at which a call begins, or 0 if it is not to be counted. The next three take that. */
EXPORT uint64_t takt_adapter_io_begin(void);

/* A call on a descriptor has returned. For IO_OPEN, that call has made the descriptor. */
EXPORT void takt_adapter_io(int fd, enum io_call call, int64_t result, uint64_t began);

/* The same for a call on a path. If it found no file, it counts for the folder. */
EXPORT void takt_adapter_io_path(int folder_fd, const char *path, bool failed, uint64_t began);

/* Call the first before descriptors are closed or replaced. It returns the first one's file or
 * NULL, which is given to the second afterwards. */
EXPORT struct file_record *takt_adapter_io_forget(unsigned first, unsigned last);
EXPORT void takt_adapter_io_closed(struct file_record *file, uint64_t began);
