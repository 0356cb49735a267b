/* A run: its processes, and what can be said of it as a whole.
 *
 * Processes are opened one at a time, so that memory follows the tree and not their number. */
#pragma once

#include "base/capped.h"
#include "store/reader.h"

enum fate {
    FATE_ENDED,
    FATE_RUNNING,
    FATE_KILLED
};

/* A part of a file. */
struct extent {
    uint64_t offset;
    uint64_t size;
    bool compressed;
};

/* A process's place in a pack. */
struct packed {
    const char *file; /* NULL if it is in none. */
    struct extent data;
    struct extent trace; /* At offset 0 if there is none. */
};

struct source {
    const char *file;          /* The path that it has, or had before it was packed. */
    const struct store *store; /* Set if it is the calling process, and has no file to open. */
    struct identity identity;
    uint32_t rank;       /* 0 if the launcher gave none. */
    uint32_t first_rank; /* Of its world. A spawned world's ranks come after the earlier ones. */
    uint32_t ranks;      /* These three are as in its header. */
    uint64_t world;
    uint64_t spawn;
    int64_t real_began_ns;
    enum process_state state;
    bool has_rank;
    bool staged;
    bool loose; /* A killed packer can leave it both loose and packed. */
    bool is_watchers;
    bool is_gone;                 /* It was not running here when the profile was opened. */
    int64_t image_ns;             /* The same in the recorder's file and the watcher's, */
    const struct source *partner; /* of which this is the other one, or NULL. */
    int64_t seen_ns; /* In the watcher's: when it last saw the process, on the monotonic clock. */
    uint64_t key;
    struct packed packed;
};

struct rank_range {
    uint32_t first;
    uint32_t last;
};

typedef ARRAY(struct rank_range) rank_ranges;

/* A process that is open. */
struct loaded {
    const struct source *source;
    struct loaded *next;
    unsigned users;
    struct span *mapping;
    struct image *image;
    enum fate fate;
    double ns_per_tick;
    uint64_t end_ticks; /* The latest moment that is known. Open calls end here. */
    uint8_t *calls;     /* For each name of the image, an enum call_kind, once asked. */
    uint32_t *names;    /* For each name of the image, its index in the profile's, once asked. */
};

typedef ARRAY(uint32_t) index_list;

/* Where a thread was when the data ended. */
struct position {
    int32_t pid;
    int32_t tid;
    const char *thread;
    text_list path;
    uint32_t rank;
};

/* What an overhead budget did. */
struct budget_account {
    uint64_t share; /* Of the time, in millionths, or 0 if there was no budget. */
    uint64_t estimates;
    uint64_t untimed_calls;
    double counting_ns; /* On the threads with untimed calls: the cost of counting alone, */
    double threads_ns;  /* and how long their processes recorded, once for each. */
};

struct cpu_account {
    int64_t user_ns;
    int64_t system_ns;
    int64_t lived_ns; /* The threads' lifetimes, added up. */
};

/* The processes that could not make their files. */
struct losses {
    uint64_t count;
    int32_t first_pid;
    int32_t first_errno;
};

struct profile {
    struct arena *arena;
    const char *folder; /* NULL inside the program. */
    const char *bundle; /* If `folder` is really one file, a path to its plain bytes. */
    struct run_header run;
    struct run_note awaited; /* All zero if there is none, or if one rank was picked. */
    struct losses losses;
    ARRAY(struct source) sources; /* By rank, then by start. */
    struct texts names;           /* Of regions, demangled. */
    struct texts counters;
    struct texts warnings;
    ARRAY(struct position) positions;

    const char *command;
    int64_t complete;
    bool has_regions;
    bool has_own_regions; /* Not just MPI's, OpenMP's and CUDA's. */
    bool has_account;     /* The threads' totals were recorded. */
    bool has_stacks;      /* Of running or of blocked threads. */
    bool has_history;
    bool has_sites;            /* Of MPI calls. */
    uint32_t watchers;         /* Those that have ended, */
    int64_t watchers_ns;       /* and their CPU time. */
    int64_t sampler_ns;        /* That of the signal handlers, or 0 if it was not recorded. */
    uint32_t ranks;            /* Those that have data. */
    uint32_t job_ranks;        /* Those that the launcher started, or 0 if that is not known. */
    bool launched;             /* A launcher has run. */
    rank_ranges missing_ranks; /* Empty if one rank was picked. */
    rank_ranges killed_ranks;  /* With those on other nodes that may still be running. */
    uint64_t processes;        /* Also those that have no file. */
    uint64_t threads;
    enum clock_kind clock;
    bool traced;
    struct cpu_account cpu; /* Of all the processes, also those that have no file. */
    uint64_t samples;
    int64_t period_ns;      /* The CPU time that one stands for. */
    uint64_t interruptions; /* How often threads were stopped for those. */
    int64_t unsampled_ns;   /* CPU time that should have had samples, or -1 if that is not known. */
    uint64_t phases;
    int64_t began_ns; /* Since 1970. */
    int64_t wall_ns;
    uint64_t calls;
    double cost_ns;     /* An estimate of the time that recording those calls took. */
    double readings_ns; /* What two clock readings for each of them would take. */
    struct budget_account budget;
    uint64_t incidents[INCIDENT_KINDS];

    struct loaded *open; /* A list. */
};

/* A bundle is compressed, and only the command has zstd. This returns an unnamed file with the
 * plain bytes. */
struct opened;
typedef struct opened *bundle_decoder(struct arena *arena, struct opened *file);

/* Opens a profile's folder. `rank` picks one rank, or is -1 for all. `decode` may be NULL. */
struct profile *profile_open(struct arena *arena, const char *folder, int64_t rank,
                             bundle_decoder *decode);

/* The same for all ranks of a folder, with only the headers read, and nothing summed up. */
struct profile *profile_list(struct arena *arena, const char *folder);

/* The calling process. `store` is NULL if it has recorded nothing. */
struct profile *profile_of_self(struct arena *arena, const struct store *store);

/* Whether the tree of all time says more than the regions do. */
ALWAYS_INLINE bool profile_prefers_tree(const struct profile *profile) {
    return profile->has_account && profile->has_stacks && !profile->has_own_regions;
}

void profile_add_losses(struct profile *profile, uint32_t count, int32_t pid, int32_t error);

/* Returns NULL if the file ends before its header does. */
struct loaded *profile_load(struct profile *profile, const struct source *source);

/* It stays open until another is loaded, since several topics ask for it in turn. So the only
 * process of a profile is read just once, even while it runs. */
void profile_unload(struct loaded *loaded);

/* The index in `profile->names` of a region's name. */
uint32_t profile_name(struct profile *profile, struct loaded *loaded,
                      const struct image_node *node);

/* The same for any name of the image. */
uint32_t profile_text(struct profile *profile, struct loaded *loaded, uint32_t name);

/* The names of the regions from the top down to a node, which may be NONE. */
void profile_path(struct profile *profile, struct loaded *loaded, uint32_t node, index_list *path);
text_list profile_path_names(struct profile *profile, struct loaded *loaded, uint32_t node);

/* The regions in which takt's own collective calls wait. They count as time in MPI. */
#define SYNC_REGION "(sync)"
#define REPORT_REGION "(report)"

enum call_kind {
    CALL_PLAIN,
    CALL_MPI,
    CALL_MPI_LIFE, /* It lies outside the rank's runtime. */
};

/* Whether a region's name is one that the OpenMP adapter gives. */
bool name_is_openmp(const char *name);

/* The CUDA adapter's regions. All but those that allocate wait for the GPU. */
#define CUDA_WAITS "cu*Synchronize,cuMemcpy*,cudaMemcpy*,cuMemFree*,cudaFree*"
#define CUDA_ALLOCATIONS "cuMemAlloc*,cuMemHostAlloc,cudaMalloc*,cudaHostAlloc"
bool name_is_cudas(const char *name);

enum call_kind loaded_call_kind(struct loaded *loaded, const struct image_node *node);

/* A node's time with its children, an open call included. */
int64_t loaded_total_ns(const struct loaded *loaded, const struct image_node *node);

int64_t loaded_ns(const struct loaded *loaded, double ticks);

/* The moment of a clock reading, in nanoseconds since 1970. */
int64_t loaded_real_ns(const struct loaded *loaded, uint64_t ticks);

/* Adds a warning, unless there is one with the same text. */
#define PROFILE_WARN(profile, ...)                                                                 \
    texts_add((profile)->arena, &(profile)->warnings, arena_format((profile)->arena, __VA_ARGS__))

struct phase_instance {
    uint32_t name;
    int64_t start_ns;
    int64_t duration_ns;
};

struct phase_instance phase_instance_of(struct profile *profile, struct loaded *loaded,
                                        const struct phase_record *phase);
