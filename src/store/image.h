/* One process's data, as store/reader.h reads it. */
#pragma once

#include "base/map.h"
#include "store/samples.h"
#include "store/span.h"

/* In an image, records refer to each other by index, and NONE means nothing. */
struct image_name {
    const char *text;
    bool is_symbol;
};

struct image_thread {
    uint32_t id;
    int32_t tid;
    uint64_t lives;
    char name[32];
    bool ended;
    bool stale;         /* Its figures are from before the latest reset. */
    uint32_t last_node; /* The start of a list that has each node before its parent. */
    uint32_t last_cell;
};

struct image_node {
    uint32_t id;
    uint32_t thread;
    uint32_t parent; /* The node that was open on the same thread. */
    uint32_t above;  /* The node whose path this one extends. It differs from `parent` in a link. */
    uint32_t name;
    uint32_t previous; /* In its thread's list. */
    uint32_t parts;    /* Of its histogram. */
    uint32_t pending;
    uint32_t depth;
    enum node_kind kind;
    uint64_t offset;
    uint64_t calls;
    uint64_t total;
    uint64_t min;
    uint64_t max;
    uint64_t unfinished;
    uint64_t samples; /* Its own. */
    int64_t stamp;
    uint64_t untimed;  /* Calls that a budget left untimed. They make `total` an estimate, */
    double variance;   /* with this variance, in ticks squared. */
    bool open_untimed; /* It is open, and its start was not recorded. */
};

struct image_cell {
    uint32_t node;
    uint32_t name;
    uint32_t previous;
    int64_t value;
    uint64_t offset;
};

struct image_part {
    const struct overflow_record *record;
    uint32_t node;
    uint32_t next;
    bool has_dense;
    uint64_t offset;
};

struct image_module {
    const char *path;
    struct build build;
    enum module_kind kind;
    const char *function; /* NULL unless it stands for one. */
};

/* A stack entry. One with no parent is a context, and the others inherit its fields from `life` on.
 */
struct image_frame {
    uint32_t parent;
    uint32_t module; /* Or a mark, such as STACK_PARTIAL. */
    uint32_t depth;
    uint64_t address;
    uint64_t count;        /* Of samples, */
    uint32_t kernel_count; /* and of those in the kernel. */
    uint64_t blocked_us;
    uint32_t life;
    uint32_t node;
    uint32_t node_id; /* In the watcher's file, that of a node of the recorder's. */
    uint32_t phase;
    int32_t tid; /* Of the latest thread to use its tree, or 0 if that is not known. */
    bool stale;
};

struct image_warning {
    uint32_t incident;
    const char *text;
};

/* A record of an optional type. store/optional.h reads these. */
struct optional_record {
    uint32_t type;
    uint32_t thread; /* The id of the tree whose chunk holds it, or 0. */
    struct span span;
};

/* It borrows the bytes that it was read from. */
struct image {
    struct arena *arena;
    const char *file;
    bool forgiving; /* The data is growing or cut, so a record may refer to a missing one. */
    struct process_header header;
    bool cut; /* The data ends early, and this is what came before. */
    ARRAY(struct image_name) names;
    ARRAY(struct image_thread) threads;
    ARRAY(struct image_node) nodes; /* By id, so each comes after its parent. */
    ARRAY(struct image_cell) cells;
    ARRAY(struct image_part) parts;
    ARRAY(struct image_warning) warnings;
    ARRAY(struct span) pages; /* Of the trace. */
    ARRAY(struct image_module) modules;
    ARRAY(struct image_frame) frames;
    ARRAY(struct phase_record) phases;       /* With each name as an index. */
    ARRAY(struct optional_record) optionals; /* In the order of the file. */
    uint64_t samples;
    bool has_blocked_time;
    struct map name_ids;
    struct map module_ids;
    struct map frame_ids;
};
