/* What a thread is doing for OpenMP, whichever runtime tells of it.
 *
 * Each thread has a stack of frames: its own, its part in each team, and the tasks that it runs.
 * The rows for parallel regions and waits stay out of the paths of the program's own regions, since
 * the program goes back to the context that holds the construct. */
#pragma once

#include "openmp/longest.h"
#include "openmp/site.h"

#include <takt/context.h>

#define BARRIER_NAME "omp barrier"
#define TASKWAIT_NAME "omp taskwait"
#define TASKGROUP_NAME "omp taskgroup"

struct team {
    const struct site *site; /* NULL for a team that only hands its context on. */
    const struct provider *provider;
    takt_context holder;
    struct adapter_chain fence; /* That of the frame that met the construct. */
    /* A thread that has passed a barrier adds to one while another is still reading the other. */
    struct longest between_barriers[2];
};

struct taskgroup {
    struct taskgroup *outer;
    const void *address;
    struct longest members;
};

struct frame {
    struct frame *outer;
    struct team *team; /* NULL outside any. */
    unsigned barriers; /* How many the team had passed. */
    struct taskgroup *taskgroup;
    unsigned lost_taskgroups; /* Those that there was no memory for. */
    unsigned lost_members;    /* OMPT's implicit tasks that have no frame, as the initial one. */
    struct task *awaited;     /* Its wait for dependencies, under OMPT. */
    struct family *family;    /* Of its children, once they need one. */
    const void *hint; /* A better address for the construct that OMPT is about to tell of. */

    bool is_task;
    takt_task *task;
    takt_context context; /* Where its regions go. */
    takt_context row;     /* Where its waits go. */
    uint32_t node;        /* The cursor, while no region of the program's is open in it. */
    bool is_inside;       /* Its rows and contexts are open. */
    unsigned pauses;

    struct wait {
        const char *name; /* NULL unless it is waiting. */
        bool is_in_row;
        bool is_late;
        uint64_t since;
    } wait;

    struct adapter_chain *fence; /* What its next child comes after. NULL in a task. */
};

/* A thread's part in a team, or its life outside all teams. */
struct member {
    struct frame frame;
    struct adapter_chain fence;
};

struct frame *frame_top(void);

/* Makes a frame the top one, and stops the clocks of the one below until it is popped. */
void frame_push(struct frame *frame);
void frame_pop(void);

/* Puts the rest of a frame after a chain of tasks. */
void frame_follow(struct frame *frame, const struct adapter_chain *chain);

/* The same for a set of tasks. Returns false if none of them has ended. */
bool frame_follow_longest(struct frame *frame, struct longest *longest);

/* The thread that meets a parallel construct calls these. */
void team_begin(struct team *team, const struct site *site);
void team_end(struct team *team);

/* Each member calls these. */
void member_begin(struct member *member, struct team *team);
void member_end(void);

/* The top frame waits. Tasks that the thread runs meanwhile are left out of that time. */
void wait_begin(const char *name);
void wait_end(void);
void barrier_end(void);

/* A member's wait at the end of its region. If it `is_late`, the runtime tells of its end only when
 * it next needs the thread, so nothing is left open, and closing_end_at has to give the moment. */
void closing_begin(bool is_late);
void closing_end_at(uint64_t ticks);

void taskgroup_begin(const void *address);
void taskgroup_end(void);
