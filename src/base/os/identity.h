/* Who a process is, in terms that stay unique when process ids are reused. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Part of the profile format. */
struct identity {
    uint64_t boot;    /* A hash of the kernel's boot id: equal values share their clocks. */
    uint64_t started; /* When the process began, in the kernel's clock ticks since boot. */
    int32_t pid;
    int32_t parent_pid;
};

uint64_t identity_boot(void);

/* Describes a process of this machine. Returns false, with only `boot` and `pid` set, if it has
 * ended or cannot be seen. */
bool identity_of(int32_t pid, struct identity *identity);

bool identity_same(const struct identity *a, const struct identity *b);
bool identity_alive(const struct identity *identity);

/* The outermost ancestor, or `self`, that was started with this variable at this value. */
struct identity identity_outermost_with(struct identity self, const char *variable,
                                        const char *value);
