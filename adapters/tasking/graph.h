/* Works out dependencies from the data that tasks read and write.
 *
 * Runtimes tell of an edge only if its earlier task is still unfinished, which would make the
 * critical path depend on the schedule. Here the tasks that may use a datum at the same time share
 * a gate, and the next ones wait at it, so memory follows the data and the tasks in flight.
 *
 * The caller holds one lock over a table and over all the gates and vertices that it touches. When
 * memory runs out a dependency is lost, and a note in the report says so. */
#pragma once

#include "recorder/adapter_api/task.h"

/* A chain is a path of tasks that have ended. Keeps the longer of two in `kept`. */
void chain_keep(struct adapter_chain *kept, const struct adapter_chain *other);

/* Puts a task, which may be NULL, after a chain, which may be empty. */
void chain_follow(takt_task *task, const struct adapter_chain *chain);

/* Makes a chain empty, without the cost of zeroing it. */
static inline void chain_clear(struct adapter_chain *chain) {
    chain->ticks = chain->ended = chain->last = chain->count = 0;
}

/* Successive accesses of one kind do not wait for each other, unless they are writes. */
enum access {
    ACCESS_WRITE,
    ACCESS_READ,
    ACCESS_COMMUTE,
    ACCESS_REDUCE,
};

/* A task's place in the graph. All zero is one with no edges. */
struct vertex {
    struct link *awaits;
    struct link *holds;
    unsigned pending; /* Of the gates that it awaits, those that unfinished tasks hold. */
};

/* A gate that the caller tells of finished tasks, and at last releases. NULL is safe to pass. */
struct gate *gate_new(void);
void gate_pass(struct gate *gate, const struct adapter_chain *chain);
void gate_chain(const struct gate *gate, struct adapter_chain *kept);
void gate_release(struct gate *gate);

/* Adds an edge from all that pass the gate. */
void vertex_await(struct vertex *vertex, struct gate *gate);

/* Adds the edges of one access, in the order of submission. A table starts as NULL. */
void vertex_access(struct vertex *vertex, void **table, const void *address, enum access access);

/* Puts a task after the predecessors that have ended. */
void vertex_follow(const struct vertex *vertex, takt_task *task);

/* Keeps the longest of their chains, for a vertex that has no task. */
void vertex_chain(const struct vertex *vertex, struct adapter_chain *kept);

/* Removes all edges, and wakes the vertices with nothing left pending. `chain` and `wake` may be
 * NULL. */
void vertex_finish(struct vertex *vertex, const struct adapter_chain *chain,
                   void (*wake)(struct vertex *));

/* Take one datum, or all, out of a table. */
void data_forget(void **table, const void *address);
void data_clear(void **table);
