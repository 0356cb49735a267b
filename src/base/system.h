/* Small services of the kernel. None of them allocates, so the recorder can use them anywhere. */
#pragma once

#include "base/compiler.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* mmap, or NULL. It goes straight to the kernel, because MPI libraries hook libc's mmap with code
 * that takes locks, and the sampler may have interrupted that very code. */
void *pages_map(size_t size, int protection, int flags, int fd, uint64_t offset);

/* Zeroed private memory, or NULL. */
void *pages_get(size_t size);

/* The same, but a forked child finds it zeroed again, even where fork handlers are skipped. */
void *pages_get_unforked(size_t size);

void pages_put(void *pages, size_t size);

/* Makes `*pages`, which has `*size` bytes, hold at least `wanted`. New bytes are zero. */
bool pages_grow(void **pages, size_t *size, size_t wanted);

/* Reads the start of a file as a string, which is empty on failure. */
void read_text_file(const char *path, char *text, size_t size);

/* Calls `visit` for each piece of a file that ends in `separator`, until it returns true. Pieces
 * longer than a path and its description are passed over. */
bool scan_file(const char *path, char separator, bool (*visit)(char *piece, void *data),
               void *data);

/* Returns 0 or -errno. */
int write_all(int fd, const void *bytes, size_t size);

/* Whether a file may reach this size without the process getting SIGXFSZ. */
bool file_size_allowed(uint64_t size);

/* The text of an errno value, with no translation and no allocation. */
const char *error_text(int code);

/* Keeps signal handlers and cancellation away from a thread, and restores errno afterwards. */
struct shield {
    sigset_t signals;
    int cancel_state;
    int saved_errno;
};

void shield_raise(struct shield *shield);
void shield_lower(const struct shield *shield);

/* Whether this thread has a shield up. ThreadSanitizer delivers signals through one. */
bool shield_is_up(void);

/* Above 0 while this thread is doing takt's own work, which --heap does not count. It is
 * volatile because compilers take it that malloc reads no variable. */
extern THREAD_LOCAL volatile unsigned own_work_depth;

/* A lock that is free when zero, so that wiping it in a forked child releases it. */
void lock_take(uint32_t *lock);
void lock_release(uint32_t *lock);

/* A lock that is held behind a shield. */
void shield_lock(struct shield *shield, uint32_t *lock);
void shield_unlock(const struct shield *shield, uint32_t *lock);
