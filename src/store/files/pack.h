/* A pack: the files of a node's finished processes, as one tar archive.
 *
 * A batch of files is appended with its first header left zero, which readers take for the end.
 * That header is written last, and only then may the loose files go. So each process is in at
 * least one place at every moment. Calls return 0 or -errno, and none allocates. */
#pragma once

#include "store/format.h"

#include <limits.h>

#define PACK_SUFFIX PROCESS_SUFFIX ".tar"

enum {
    PACK_BLOCK = 512,
    PACK_NAME_SIZE = 100
};

struct pack_member {
    char name[PACK_NAME_SIZE + 1];
    uint64_t offset;
    uint64_t size;
};

/* Makes the header of a member that was last changed at `seconds` since 1970. */
void pack_describe(char block[PACK_BLOCK], const char *name, uint64_t size, uint64_t seconds);

/* Reads the member whose header is at `*at`, and moves on to the next. Returns 1, or 0 at the end,
 * or -EILSEQ if no header stands there. A process's trace comes just before its data. */
int pack_next(int fd, uint64_t *at, struct pack_member *member);

/* The length of HOST in HOST-PID-N and what follows, or -1 if the name has another form. */
int pack_host_length(const char *name);

struct packer {
    const char *folder;
    int fd;
    uint64_t start;
    uint64_t end;
    char first[PACK_BLOCK];
    char path[PATH_MAX];
};

/* Starts a batch in the pack for the host of the process file `name`, and keeps other packers out.
 * `alone` says that there are none, in case the file system has no locks. */
int pack_begin(struct packer *packer, const char *folder, const char *name, bool alone);

/* Adds a process's file and its trace. If that fails, the batch goes on without them. */
int pack_add(struct packer *packer, const char *name, bool changing);

/* Shows the batch to readers. */
int pack_commit(struct packer *packer);

/* Deletes the loose files of a process that a committed batch holds. */
void pack_remove_loose(struct packer *packer, const char *name);
