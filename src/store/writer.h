/* One process's data as it is written: a mapped file, or the same bytes in private memory. */
#pragma once

#include "store/format.h"

#include <limits.h>
#include <sys/types.h>

/* A part of a process's data that is contiguous in memory. No chunk crosses two spans. */
struct span {
    char *bytes;
    uint64_t offset;
    uint64_t size;
};

/* Each new span adds a sixteenth, so this many reach past a terabyte. */
enum {
    MOST_SPANS = 288
};

/* The caller keeps other writers out during each store_* call. */
struct store {
    struct process_header *header;
    uint32_t span_count;
    const char *stage; /* If set before store_open, the file at `path` is only a copy. The data is
                          then in a file named after this pattern, or else in memory. */
    bool on_node;      /* The file that the header calls `staged` is still there. */
    ino_t staged_inode;
    ino_t inode;
    char path[PATH_MAX]; /* Empty in memory. No descriptor is kept: programs close them. */
    struct span spans[MOST_SPANS];
};

/* Starts the data with a copy of `header`, in a new file of `folder`, or in memory if that is
 * NULL. Returns 0 or -errno. */
int store_open(struct store *store, const char *folder, const struct process_header *header);

/* Opens a file that the store made, if it is still the one at that path. Returns -errno if not. */
int store_reopen(const char *path, ino_t inode);

/* Where one writer appends records. */
struct arena {
    struct chunk *chunk;
    uint32_t thread;
};

/* Gives the arena a new chunk with room for a record of `size`. False if the store is full. */
bool store_extend(struct store *store, struct arena *arena, size_t size);

/* Zeroed room for a record in the arena's chunk, or NULL. Readers see it after arena_publish. */
void *arena_reserve(struct arena *arena, enum record_type type, size_t size);
void arena_publish(struct arena *arena);

/* Visits an arena's records, starting from an all-zero position. Returns NULL after the last. */
struct arena_position {
    struct chunk *chunk;
    uint32_t offset;
};

struct record *arena_next(const struct arena *arena, struct arena_position *position);
