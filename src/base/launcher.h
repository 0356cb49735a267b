/* Parallel launchers: their own programs, and what they tell the processes that they start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ranking {
    int32_t rank;   /* -1 if none. */
    uint32_t ranks; /* 0 if that is not known. */
};

struct ranking launcher_ranking(void);

enum {
    JOB_NAME_SIZE = 48
};

/* A number that all the ranks of one launch agree on, or 0 if this is not one of several ranks.
 * `name` gets the same as a word for a file's name. */
uint64_t launcher_job(char name[JOB_NAME_SIZE]);

/* Processes with the same value have had no launcher between them. */
uint64_t launcher_stamp(void);

enum launcher_kind {
    LAUNCHER_NONE,
    LAUNCHER_KNOWN, /* Its ranks can be told from its helpers, such as ssh. */
    LAUNCHER_OTHER,
};

/* What the calling program is, by the name of its file. */
enum launcher_kind launcher_kind(void);
