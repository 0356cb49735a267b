/* Parallel launchers: their own programs, and what they tell the processes that they start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The path of takt's command, if the ranks that this one spawns are to start as
 * `takt run SPAWN_FLAG TAKT_NAME=VALUE... COMMAND...`. */
#define SPAWN_VARIABLE "TAKT_JOIN_SPAWN"
#define SPAWN_FLAG "--start-spawned"

struct ranking {
    int32_t rank;   /* -1 if none. */
    uint32_t ranks; /* 0 if that is not known. */
    /* 0 unless MPI_Comm_spawn started these ranks. Worlds of one size may have the same value. */
    uint64_t world;
};

/* Reads only variables. */
struct ranking launcher_ranking(void);

enum {
    JOB_NAME_SIZE = 48
};

struct launch {
    /* The same for a job's ranks, or 0 if this is not one of several, or the job has no name. */
    uint64_t key;
    /* 0 unless a later job may have that key too. Then it stands for the launcher's process on this
     * node, which no other job has. */
    uint64_t daemon;
    bool is_rank;             /* Of a job that may have others. */
    bool is_known;            /* All of those have the same key. */
    char name[JOB_NAME_SIZE]; /* The key, as a word for a file's name. */
};

struct launch launcher_job(void);

/* Whether some variable looks like a rank from a launcher that takt does not know. */
bool launcher_is_suspected(void);

/* Processes with the same value have had no launcher between them. */
uint64_t launcher_stamp(void);

enum launcher_kind {
    LAUNCHER_NONE,
    LAUNCHER_KNOWN, /* Its ranks can be told from its helpers, such as ssh. */
    LAUNCHER_OTHER,
};

/* What the calling program is, by the name of its file. */
enum launcher_kind launcher_kind(void);

/* Whether the calling program is a launcher, and has been asked to start ranks. */
bool launcher_is_launching(void);

/* Whether this file is the script in front of Intel MPI's launcher. */
bool launcher_is_intel_script(const char *path);
