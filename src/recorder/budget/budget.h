/* The overhead budget: which nodes are thinned, and how far. Only a node's own thread calls these.
 * Under a budget every node is a struct budgeted_node. */
#pragma once

#include "recorder/process/thread.h"

enum {
    NODE_REVIEW = 32 /* Timed calls between choices of a node's weight. */
};

ALWAYS_INLINE struct estimate *estimate_of(struct node *node) {
    return &((struct budgeted_node *)node)->estimate;
}

ALWAYS_INLINE bool has_estimate(const struct node *node) {
    return node->record.size >= sizeof(struct budgeted_node);
}

/* Whether the call that is beginning is only to be counted. */
ALWAYS_INLINE bool budget_skips(struct node *node) {
    return node->calls < estimate_of(node)->due;
}

/* Notes that the call that is beginning is timed whatever the draw, and stands for itself alone. */
ALWAYS_INLINE void budget_force(struct node *node) {
    estimate_of(node)->call.weight = 1;
}

/* Whether the budget has to hear of the open call's end. Others are charged along with that one. */
ALWAYS_INLINE bool budget_needs_end(struct node *node) {
    return estimate_of(node)->weight || node->calls - estimate_of(node)->timed >= NODE_REVIEW - 1;
}

/* Whether the open call's begin was not timed, though a heartbeat may have given it a stamp since.
 */
ALWAYS_INLINE bool budget_skipped(struct node *node) {
    return node->stamp == STAMP_UNTIMED ||
           (estimate_of(node)->weight && !estimate_of(node)->call.weight);
}

/* A reader takes an untimed open call to have begun at its thread's latest reading. */
ALWAYS_INLINE void budget_note_reading(struct thread *thread, uint64_t now) {
    thread->root->stamp = (int64_t)now;
    STORE(thread->budget.heard, now);
}

/* Ends a call that was skipped. */
void budget_finish_skipped(struct thread *thread, struct node *node, uint64_t now);

/* Follows the end of a timed call, which is already in the node's figures. */
void budget_finish_timed(struct thread *thread, struct node *node, uint64_t now, uint64_t duration);

/* Follows a call that was given up before its end. */
void budget_abandon(struct node *node);
