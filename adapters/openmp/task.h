/* OpenMP's explicit tasks. No runtime says when one is ready, but its depend clauses do. */
#pragma once

#include "openmp/frame.h"

/* What a task takes from the place that makes it. */
struct origin {
    takt_kind *kind;
    takt_context context;
    const struct adapter_chain *fence; /* May be NULL. */
    struct team *team;
    unsigned barriers;
    struct taskgroup *taskgroup;
};

struct task {
    struct frame frame;
    struct vertex vertex;
    struct family *siblings; /* NULL if the parent has no need to hear of this task. */
    bool has_clauses;
    bool is_declared; /* All of its clauses are known. */
    bool is_ready;
    bool has_started;
    bool is_untied;
    bool is_on_thread;
    unsigned references; /* The runtime's, and that of a thread that is running it. */
};

struct origin origin_here(const struct site *site);

/* A child of the top frame, or NULL if memory has run out. With no site it is no task at all, but
 * a wait for the dependencies that are then added. */
struct task *task_create(const struct site *site);
void task_depend(struct task *task, const void *datum, enum access access);
void task_declared(struct task *task);

/* A task that is seen only as it starts. */
struct task *task_appear(const struct origin *origin);

/* Starts or resumes a task on this thread. */
void task_enter(struct task *task);

/* The top frame, an untied task, leaves this thread unfinished. */
void task_leave(void);

/* Ends and frees a task: the top frame, or one that the runtime has dropped. */
void task_finish(struct task *task);

/* Ends a wait for dependencies, and frees it. */
void task_await_end(struct task *wait);

/* The top frame has waited for all of its children. */
void taskwait_end(void);

/* Says that the report cannot follow a task with a detach clause to its event. */
void task_note_detached(void);
