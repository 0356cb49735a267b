/* The file in which the watcher stores what it sees of one program that a process runs. */
#pragma once

#include "store/places.h"
#include "unwind/stacks.h"
#include "watcher/run.h"

struct watch_file {
    const struct run *run;
    uint32_t lock;
    struct store store;
    struct chunk_list chunks;
    struct target target;
    struct code_ranges ranges;
    struct stacks stacks;
    struct unwinder unwinder;
    struct registry names;
    uint32_t name_count;
    uint32_t life_count;
    struct life_record **ended; /* The records that no thread is using. */
    size_t ended_count;
    struct registry places; /* By the id of their totals. */
    struct machine_record *machine;
    struct machine_record first_machine;
    uint64_t gauges[GAUGES]; /* As they were last read, */
    int64_t gauged_ns;       /* and when, or 0. */
    uint32_t unloads;
    int64_t began_ns;
    int64_t checked_ns; /* When unmapped code was last forgotten. */
    int64_t copy_due_ns;
};

/* It takes its rank from `ranked`, which may be NULL. Returns NULL if it cannot be made. */
struct watch_file *watch_file_open(struct run *run, const struct identity *identity,
                                   const struct process_header *ranked, int memory_fd);
void watch_file_close(struct watch_file *file);

/* Keeps up with the process's own file, which may be NULL. Returns true if that has been reset. */
bool watch_file_follow(struct watch_file *file, const struct process_header *own);

/* Says whose stack is walked next, and whether its registers are those of this very moment. */
void watch_file_aim(struct watch_file *file, int32_t tid, bool is_fresh);

/* Stores a sample of a thread. `unwinder` may be NULL. */
void watch_file_add_sample(struct watch_file *file, struct life_record *life,
                           const struct unwinder *unwinder, struct sample sample);

/* Notes that the process has lived until now. */
void watch_file_touch(struct watch_file *file);

/* Returns NULL if there is no room. */
struct life_record *watch_file_begin_life(struct watch_file *file, int32_t tid, uint32_t same_as,
                                          int64_t born_ns);
void watch_file_end_life(struct watch_file *file, struct life_record *record, int64_t ended_ns);

/* The id of a file's name, or 0 if there are too many. */
uint32_t watch_file_name(struct watch_file *file, const char *text);
