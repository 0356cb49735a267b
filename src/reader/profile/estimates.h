/* What an overhead budget left untimed: estimated totals, their errors, and what calls cost. */
#pragma once

#include "base/capped.h"
#include "reader/profile/profile.h"

/* Gives each untimed open call a start, and cuts each estimate to the total of the nearest exactly
 * timed region around it. */
void estimates_settle(struct arena *arena, struct loaded *loaded);

/* How far a time may be from the truth. All zero for an exact one. */
struct error_bar {
    int64_t estimates; /* How many went into the time. */
    double variance;   /* What chance accounts for, in nanoseconds squared. */
    double doubt_ns;   /* What no number of timed calls would take away. */
};

void error_bar_add(struct error_bar *to, const struct error_bar *from);

/* Half the width of the 95% interval: 0 for an exact time, and at least 1 for an estimate. */
int64_t error_bar_ns(const struct error_bar *error);

bool node_is_estimated(const struct image_node *node);

/* Of the node's total. */
struct error_bar node_error(const struct loaded *loaded, const struct image_node *node);

/* What recording a node's or a row's calls cost, where two clock readings take `pair_ns`. */
double recording_cost_ns(uint64_t calls, uint64_t untimed, double pair_ns);

/* Adds a thread's calls to the profile's account of them. The process recorded for `elapsed_ns`. */
void costs_add_thread(struct profile *profile, const struct loaded *loaded,
                      const struct image_thread *thread, int64_t elapsed_ns);

/* In percent, of the time of the threads that left calls untimed. */
double budget_counting_share(const struct budget_account *budget);

/* Whether counting alone cost more than the budget allows. */
bool budget_exceeded(const struct budget_account *budget);
