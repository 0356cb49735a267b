/* What a thread is doing. docs/account.md defines the states. */
#pragma once

#include "reader/table/table.h"

enum thread_state {
    IN_USER,
    IN_KERNEL,
    IN_MPI,
    IN_OPENMP,
    IN_GPU,
    IN_READY,
    IN_IO,
    IN_LOCK,
    IN_SLEEP,
    IN_OTHER,
    THREAD_STATES
};

/* Each record of the account's tables begins with this. */
struct states {
    int64_t total_ns;
    int64_t ns[THREAD_STATES];
};

struct state_name {
    const char *key;
    const char *phrase;
    const char *help;
};

extern const struct state_name state_names[THREAD_STATES];

void states_add(struct states *sum, const struct states *more);
void states_add_one(struct states *sum, enum thread_state state, int64_t ns);

struct states states_scaled(const struct states *states, double factor);

/* Gives a schema a column for each state. */
void states_add_columns(struct schema *schema);

/* The state that has most of the time, or the two largest with their shares. `details` has a text
 * or NULL for each state, and may be NULL itself. */
const char *states_mostly(struct arena *arena, const struct states *states,
                          const char *const *details);
