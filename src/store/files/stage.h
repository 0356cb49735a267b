/* Staging: where the profile is on a network file system, a process maps a file on its own node,
 * and the profile has a copy. None of these calls allocates. */
#pragma once

#include "store/format.h"
#include "store/span.h"

#include <sys/types.h>

/* A new copy has this after its name until it is whole. */
#define DRAFT_SUFFIX ".new"

bool stage_is_remote(const char *folder);

/* Picks a temporary folder on the node, and writes the pattern of a file's name in it. Writes an
 * empty text if there is none. */
void stage_choose(char pattern[STAGED_SIZE]);

/* Replaces the file at `path` with a copy of the data, in one step. A process that copies its own
 * gives the file's `inode`, which is checked and then renewed under `lock`. Returns 0 or -errno. */
int stage_copy(const char *path, const struct span *spans, size_t count, ino_t *inode,
               uint32_t *lock);

/* Opens the file that this header's copy was taken from, if that is on this node and is the calling
 * user's. Returns -1 if not. */
int stage_open(const struct process_header *header);

/* If the file at `path` is a copy whose writer has died on this node, brings it up to date and
 * deletes the node's file. Returns 0 or -errno. */
int stage_recover(const char *path);
