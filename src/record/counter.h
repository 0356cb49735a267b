/* What the rest of the library needs to know of counters. */
#pragma once

#include <stdint.h>

/* Handles live in memory that a forked child inherits. */
struct takt_counter {
    uint32_t slot; /* A byte offset into a thread's counter slots. */
    uint32_t index;
    struct takt_counter *older;
    char name[];
};

/* The latest counter to be made, from which all the others can be reached, or NULL. */
const struct takt_counter *counter_newest(void);
