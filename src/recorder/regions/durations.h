/* A node's figures: the general way to record a finished call, for what the short path leaves. */
#pragma once

#include "recorder/process/thread.h"

/* Zeroes a node's figures and its histogram. */
void durations_clear(struct node *node);

/* Sends the node's next end the long way. */
void durations_close_range(struct node *node);

/* Tells the observer of the end of a call that it gave a token for. */
void durations_tell_observer(struct thread *thread, const struct node *node);

/* How long an open node has been open. A clock that has stepped back gives 0, and an incident. */
uint64_t durations_elapsed(const struct node *node, uint64_t now);

/* Ends the node's open call. */
void durations_finish(struct thread *thread, struct node *node, uint64_t now);

/* Records a call that is over. If the node has an open call too, that stays open. */
void durations_add(struct thread *thread, struct node *node, uint64_t began, uint64_t ended);

/* Adds one to a bucket's sparse count: a wrap of its dense count, or a very long call. */
void durations_carry(struct thread *thread, struct node *node, unsigned bucket);
