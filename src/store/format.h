/* The bytes of a profile. docs/format.md describes them.
 *
 * Fields marked "writer's" hold addresses that mean something only inside the recording process.
 * They share a cache line with the figures for speed, and readers ignore them. */
#pragma once

#include "base/os/clock.h"
#include "base/os/identity.h"
#include "store/buckets.h"

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "profiles are little-endian");

#define RUN_FILE "takt.run"
#define RUN_MAGIC "TAKTRUN\n"
#define PROCESS_SUFFIX ".proc"
#define WATCH_SUFFIX ".watch" /* The watcher's files have the same form. */
#define PROCESS_MAGIC "TAKTPRC\n"

enum {
    FORMAT_VERSION = 1,
    RECORD_UNIT = 64, /* Every record's size and offset is a multiple of this. */
    MEMBER_SIZE = 128,
    STAGED_SIZE = 192,
    DEEPEST = 16384,
};

struct file_start {
    char magic[8];
    uint32_t version;
    uint32_t header_size;
};

/* The run file is this header, then the file name of each process in MEMBER_SIZE bytes. Notes of
 * the same size stand among the names. */
struct run_header {
    struct file_start start;
    struct identity owner; /* If the ranks of a job made the run, `boot` names it and `pid` is 0. */
    uint32_t supervised;   /* Made by `takt run`, which fills in the fields below. */
    uint32_t clock;
    int32_t child_pid;
    int32_t wait_status;
    struct anchor began;
    struct anchor ended; /* Zero until the command ends. */
    char command[920];
};

struct cpu_time {
    int64_t user_ns;
    int64_t system_ns;
};

enum note_kind {
    NOTE_LOST = 1, /* A process could not make its file. */
    NOTE_AWAITED,  /* What the kernel told `takt run` of the command and its children. */
    NOTE_LAUNCHER, /* One has run, so there should be ranks. */
    NOTE_DAEMON,   /* A rank has joined a job whose `owner` a later job may have too. */
    NOTE_WATCHER,  /* One has ended, and had used this much. */
};

struct run_note {
    uint32_t zero; /* Where a name would begin. */
    uint32_t kind;
    int32_t pid;
    int32_t error;
    int32_t rank; /* Of `takt run` itself, or -1. */
    uint32_t spare;
    struct cpu_time used;
    uint64_t daemon; /* Stands for the launcher's process on that rank's node. */
    char more_spare[80];
};

/* Of the descendants of one process that have no file. They write here themselves. */
struct shared_totals {
    uint64_t processes; /* Those that have exited. */
    struct cpu_time used;
    int64_t lived_ns;
    uint32_t lost; /* Those that needed a file, and could not make one. */
    int32_t first_lost_pid;
    int32_t first_lost_errno;
    uint32_t spare;
};

enum process_state {
    PROCESS_RUNNING, /* Or killed: only the reader can tell. */
    PROCESS_EXITED,
    PROCESS_REPLACED,
};

/* What can go wrong while recording. Each is counted, and the first of a kind leaves a warning. */
enum incident {
    INCIDENT_MISSING_END,
    INCIDENT_STRAY_END,
    INCIDENT_BAD_ARGUMENT,
    INCIDENT_CLOCK,
    INCIDENT_REENTRY,
    INCIDENT_TOO_DEEP,
    INCIDENT_TOO_MANY_PATHS,
    INCIDENT_LONG_NAME,
    INCIDENT_NO_SPACE,
    INCIDENT_NO_HISTOGRAM,
    INCIDENT_UNTRACKED,
    INCIDENT_TRACE_DROPPED,
    INCIDENT_TOO_MANY_STACKS,
    INCIDENT_SAMPLE_DROPPED,
    INCIDENT_PHASE_OVERLAP,
    INCIDENT_TOO_MANY_PHASES,
    INCIDENT_GPU_DROPPED,
    INCIDENT_TASK_ORDER,
    INCIDENT_TASK_UNKNOWN,
    INCIDENT_GPU_UNSAMPLED,
    INCIDENT_KINDS,
    INCIDENT_ROOM = 32,
};

/* The times count from the sampler's first start. */
struct sampling_account {
    int64_t period_ns; /* The CPU time that one sample stands for. */
    int64_t user_ns;
    int64_t system_ns;
    int64_t lived_ns; /* The threads' lifetimes, added up. */
    uint32_t whole_run;
    uint32_t timer_only; /* Some thread could not use perf_event. */
    uint32_t listens;    /* For `takt ctl`. */
    uint32_t request_done;
};

enum coverage_kind {
    COVERAGE_UNKNOWN,
    COVERAGE_INSIDE,
    COVERAGE_OUTSIDE, /* The file is the watcher's, and has what it saw of the process. */
};

/* How much of a process's CPU time the sampler has seen. */
struct coverage {
    int64_t seen_ns;  /* With the time while recording was off, and that of takt's own threads. */
    uint64_t signals; /* One may stand for several samples, or for none. */
    uint32_t kind;
    uint32_t ended_threads;
};

/* In a file of the watcher's. */
struct watched_image {
    int64_t image_ns; /* The first monotonic time of the recorder's file that it goes with, or 0. */
    int32_t refused_errno; /* Why blocked threads could not be read, or 0. */
    uint32_t has_children; /* Some descendant is recorded. */
    struct identity watcher;
};

struct process_header {
    struct file_start start;
    uint64_t size; /* The offset at which the published chunks end. */
    struct identity identity;
    int32_t rank; /* -1 if none. */
    uint32_t state;
    uint32_t clock;
    uint32_t generation; /* Each reset adds one. */
    uint32_t latest;     /* Which of `recent` is whole. */
    int32_t full_errno;  /* Why the file could not grow, or 0. */
    struct anchor first;
    struct anchor recent[2];
    uint64_t began_ticks;   /* The first switching on, or the latest reset. */
    uint64_t stopped_ticks; /* When recording was switched off, or 0 while it is on. */
    uint64_t pair_cost;     /* Two clock readings, in 1/256 ticks. */
    char host[64];
    char program[64];
    uint64_t incidents[INCIDENT_ROOM];
    uint64_t trace_size; /* The bytes of whole blocks in the trace file. */
    uint64_t traced;     /* 1 if the process records a trace, plus TRACED_ARROWS. */
    struct sampling_account sampling;
    uint64_t peak_resident;   /* The most memory that the process has held, in bytes, or 0. */
    uint32_t ranks;           /* How many the job has, or 0 if that is not known. */
    uint32_t copied;          /* 1 if it was copied from a running process. */
    char staged[STAGED_SIZE]; /* The file on the node that the process maps, if it has one. */
    uint64_t budget;          /* The share of time that timing may cost, in millionths, or 0. */
    struct shared_totals totals;
    struct cpu_time used;      /* By the whole process, with the programs that it ran before. */
    struct cpu_time children;  /* By those that a rank has waited for. */
    int32_t group;             /* The process group when the file was made. */
    uint8_t counted_elsewhere; /* A later file, or some totals, stand for the process. */
    uint8_t is_rank;           /* The launcher started this very process. */
    uint8_t last_copy;         /* It was copied because a signal was ending it. */
    uint8_t interrupted;       /* Some reentrant calls were the program's, and not takt's doing. */
    uint64_t world; /* 0 unless the rank was spawned. Worlds of one size may have the same value. */
    uint64_t spawn; /* Then the same in all of this rank's processes, and in no others. */
    int64_t sampler_ns; /* The CPU time that the sampler's signal handler has taken. */
    uint32_t unloads;   /* For the watcher: how often the program has closed a library. */
    uint32_t is_alone;  /* The file is the watcher's, and the process has no recorder. */
    struct watched_image watch;
    char spare[8];
    struct coverage coverage;
};

/* The process that writes a file. */
static inline const struct identity *writer_of(const struct process_header *header) {
    return header->coverage.kind == COVERAGE_OUTSIDE ? &header->watch.watcher : &header->identity;
}

enum record_type {
    RECORD_CHUNK = 0x4b4e4843, /* "CHNK" */
    RECORD_NAME = 1,
    RECORD_THREAD,
    RECORD_NODE,
    RECORD_CELL,
    RECORD_HISTOGRAM,
    RECORD_OVERFLOW,
    RECORD_WARNING,
    FIRST_OPTIONAL_RECORD = 0x100, /* A reader passes over those of these that it does not know. */
    LAST_OPTIONAL_RECORD = 0x1ff,
};

struct record {
    uint32_t type;
    uint32_t size;
};

/* A run of records that one writer appends to. */
struct chunk {
    struct record record;
    uint32_t used;          /* Whole records end here. Counted from the start of the chunk. */
    uint32_t thread;        /* The tree that the records belong to, or 0 for the process's own. */
    struct chunk *previous; /* Writer's. */
    char spare[40];
};

/* A static function that has a namesake has this after its symbol, and then its source file. */
#define NAMESAKE_MARK '\x1f'

enum name_flags {
    NAME_SYMBOL = 1, /* From a symbol table, and perhaps mangled. */
};

struct name_record {
    struct record record;
    uint32_t id;
    uint32_t flags;
    uint64_t key;  /* Writer's. */
    uint64_t hash; /* Writer's. */
    uint64_t length;
    char text[];
};

/* One tree, and the thread or succession of threads that has used it. */
struct thread_record {
    struct record record;
    uint32_t id;
    uint32_t generation; /* The tree's figures count only if this equals the header's. */
    int32_t tid;         /* Of the latest thread. */
    uint32_t ended;
    uint64_t lives; /* How many threads have used the tree. */
    char name[32];
};

enum node_kind {
    NODE_ROOT,
    NODE_REGION,
    NODE_LINK,  /* A context: its children belong under the node that `name` gives the id of. */
    NODE_OTHER, /* Stands for the paths past the limit. */
};

/* Writer's: what a thread's hash table finds a node or a cell by. */
struct entry {
    uint64_t key;
    uintptr_t parent;
};

/* One path of one tree. The second cache line is all that a begin and an end touch. */
struct node {
    struct record record;
    uint32_t id;
    uint32_t parent; /* A smaller id, or 0 in a root. */
    uint32_t name;
    uint8_t kind;
    uint8_t
        watched; /* Writer's: its calls are told to the observer, and never take the short path. */
    uint16_t depth;
    uint64_t min;
    uint64_t max;
    uint64_t unfinished; /* Calls whose thread ended inside them. Their time is in `total`. */
    int64_t slow_ns;     /* Writer's: a longer call makes the flight recorder save. 0 for none. */
    const struct name_record *label; /* Writer's. */

    struct entry entry;
    int64_t stamp; /* While open, the complement of the start. Otherwise the latest end. */
    uint64_t total;
    uint64_t calls;
    uint32_t pending;   /* The latest duration plus BUCKET_BIAS, not yet in the histogram, or 0. */
    uint32_t usual_min; /* Writer's: durations from here to usual_max take the short path. */
    uint64_t usual_max;
    struct histogram_record *histogram; /* Writer's. */
};

/* The stamp of an open call that is not being timed. */
#define STAMP_UNTIMED INT64_C(-1)

enum {
    FINE_TICKS = 256 /* To a tick, in the figures that need fractions of one. */
};

/* Under a budget, every node's record goes on with this. Once `weight` is not 0 the node is
 * thinned: `calls` still counts every call, but `total` holds only what was measured, and the
 * estimate adds (extra + (calls - settled) * guess) / FINE_TICKS to that. */
struct estimate {
    uint64_t due;    /* Writer's: calls are not timed until `calls` has reached this. */
    uint64_t weight; /* One call in this many is being timed. */
    uint64_t timed;  /* The calls that min, max and the histogram describe. */
    uint64_t settled;
    int64_t extra;
    int64_t guess;
    uint64_t variance[2]; /* Of the estimate, in fine ticks squared. The low half is first. */

    /* The rest is the writer's. This is the open call, or else the next one to be timed. */
    struct drawn_call {
        uint64_t weight; /* The calls that it stands for, or 0 if only a heartbeat has timed it. */
        uint64_t found;  /* When a heartbeat first found it open, or 0. */
    } call;
    uint64_t reviewed;       /* When the weight was last chosen, */
    uint64_t reviewed_calls; /* and `calls` and `timed` then. */
    uint64_t reviewed_timed;
    char spare[24];
};

struct budgeted_node {
    struct node node;
    struct estimate estimate;
};

/* What one node has added to one counter. */
struct counter_cell {
    struct record record;
    uint32_t node;
    uint32_t name;
    int64_t value;
    struct entry entry;
    uint64_t measured;    /* Writer's: of an event that takes turns, what was really counted, */
    uint64_t measured_ns; /* and in how long. */
    char spare[8];
};

/* A bucket's number in the top 16 bits, and a count below. Zero is an unused slot. For a dense
 * bucket the count is of the times that its 16 bits have wrapped. */
typedef uint64_t sparse_count;
enum {
    SPARSE_SHIFT = 48
};

struct overflow_record {
    struct record record;
    uint32_t node;
    uint32_t spare;
    struct overflow_record *next; /* Writer's. */
    sparse_count sparse[13];
};

/* The durations of a node that has more than one call. */
struct histogram_record {
    struct overflow_record head;
    uint16_t dense[DENSE_BUCKETS];
    char spare[32];
};

struct warning_record {
    struct record record;
    uint32_t incident; /* INCIDENT_ROOM if it has no count. */
    uint32_t generation;
    char text[];
};

static_assert(sizeof(struct run_header) == 1024, "format");
static_assert(sizeof(struct run_note) == MEMBER_SIZE, "format");
static_assert(sizeof(struct process_header) == 1024, "format");
static_assert(sizeof(struct chunk) == RECORD_UNIT, "format");
static_assert(sizeof(struct thread_record) == RECORD_UNIT, "format");
static_assert(sizeof(struct node) == 128 && offsetof(struct node, entry) == 64, "format");
static_assert(sizeof(struct budgeted_node) == 256, "format");
static_assert(sizeof(struct counter_cell) == RECORD_UNIT, "format");
static_assert(sizeof(struct overflow_record) == 128, "format");
static_assert(sizeof(struct histogram_record) == 1024, "format");
