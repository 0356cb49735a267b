/* Which watcher looks after a process. One does if it watches an ancestor, and sees the same node,
 * host name and process ids. */
#pragma once

#include "base/os/identity.h"

#include <limits.h>

/* Holds a struct family. */
#define FAMILY_VARIABLE "TAKT_JOIN_WATCHER"

/* `takt run WATCH_FLAG PID FOLDER` is a watcher for that process and its descendants. */
#define WATCH_FLAG "--watch-rank"

enum {
    FAMILY_SIZE = PATH_MAX + 64
};

struct family {
    int32_t root;        /* The process whose descendants are watched. */
    int32_t tracer;      /* The watcher, if it is not that process. Otherwise 0. */
    uint64_t key;        /* Tells that process from others with its id. */
    const char *command; /* The path of takt's command. */
};

/* The same for processes that share their host name and their process ids, or 0 if that cannot be
 * seen. */
uint64_t family_namespaces(int32_t pid);

/* One with the calling process as its root. */
struct family family_of_self(const char *command);

/* Returns `text`. */
char *family_write(const struct family *family, char text[FAMILY_SIZE]);

/* Returns false unless `text`, which may be NULL, is such a text. */
bool family_read(const char *text, struct family *family);

bool family_has_self(const struct family *family);
