/* An NVTX tool: ranges become regions, and marks become marks. It needs no GPU, driver or CUPTI. */
#pragma once

#include <stdint.h>
#include <wchar.h>

/* Until the end of the block, errno is kept and --heap looks away. */
#define OWN_WORK() __attribute__((cleanup(own_work_end), unused)) int kept_errno = own_work_begin()
int own_work_begin(void);
void own_work_end(const int *kept_errno);

/* Guards what threads share. A fork waits for it. */
void shared_lock(void);
void shared_unlock(void);

/* A text in either of NVTX's forms. Both may be NULL. */
struct message {
    const char *narrow;
    const wchar_t *wide;
};

/* The name for a message in a domain, or NULL if memory has run out. The caller frees it. */
char *name_make(const char *domain, struct message message);

/* One copy of each distinct text, which lasts for good, or NULL. It serves as the handle of a
 * domain or of a registered string. */
const char *name_keep(struct message message);

/* These give the range's level in its domain, or a negative number. */
int range_push(const char *domain, struct message message);
int range_pop(const char *domain);

uint64_t range_start(const char *domain, struct message message);
void range_end(uint64_t id);
