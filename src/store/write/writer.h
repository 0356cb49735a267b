/* One process's data as it is written: a mapped file, or the same bytes in private memory. */
#pragma once

#include "store/format.h"
#include "store/span.h"

#include <limits.h>
#include <sys/types.h>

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
    uint32_t images;   /* If set before store_open, so many numbers for the file are taken. */
    ino_t staged_inode;
    ino_t inode;
    char path[PATH_MAX]; /* Empty in memory. No descriptor is kept: programs close them. */
    struct span spans[MOST_SPANS];
};

/* The name of a process's file. Each exec takes the next `image`, from 1. Returns `name`. */
char *store_file_name(char name[MEMBER_SIZE], const char *host, int32_t pid, uint32_t image);

/* Starts the data with a copy of `header`, in a new file of `folder`, or in memory if that is
 * NULL. Returns 0 or -errno. */
int store_open(struct store *store, const char *folder, const struct process_header *header);

/* Opens a file that the store made, if it is still the one at that path. Returns -errno if not. */
int store_reopen(const char *path, ino_t inode);

/* Where one writer appends records. */
struct chunk_list {
    struct chunk *chunk;
    uint32_t thread;
};

/* Gives the list a new chunk with room for a record of `size`. False if the store is full. */
bool store_extend(struct store *store, struct chunk_list *chunks, size_t size);

/* Zeroed room for a record in the latest chunk, or NULL. Readers see it after chunks_publish. */
void *chunks_reserve(struct chunk_list *chunks, enum record_type type, size_t size);
void chunks_publish(struct chunk_list *chunks);

/* chunks_reserve, with a new chunk if need be. */
void *store_reserve(struct store *store, struct chunk_list *chunks, enum record_type type,
                    size_t size);

/* Visits a list's records, starting from an all-zero position. Returns NULL after the last. */
struct chunks_position {
    struct chunk *chunk;
    uint32_t offset;
};

struct record *chunks_next(const struct chunk_list *chunks, struct chunks_position *position);
