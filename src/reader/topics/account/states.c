#include "reader/topics/account/states.h"

#include "base/capped.h"
#include "reader/table/units.h"

const struct state_name state_names[THREAD_STATES] = {
    [IN_USER] = {"user", "computing", "On a CPU, in user code"},
    [IN_KERNEL] = {"kernel", "kernel", "On a CPU, in the kernel"},
    [IN_MPI] = {"mpi", "MPI", "In an MPI call"},
    [IN_OPENMP] = {"openmp", "waiting in OpenMP", "At a barrier, or between parallel constructs"},
    [IN_GPU] = {"gpu", "waiting for the GPU", "In a call that waits for the GPU"},
    [IN_READY] = {"ready", "waiting for a CPU", "Able to run, and waiting for a CPU"},
    [IN_IO] = {"io", "I/O", "Blocked on a file, pipe, socket or terminal"},
    [IN_LOCK] = {"lock", "lock wait", "Blocked on a mutex, condition, semaphore or join"},
    [IN_SLEEP] = {"sleep", "sleeping", "In a timed sleep"},
    [IN_OTHER] = {"other", "other", "Waiting for a child or a signal, stopped, or not seen"},
};

void states_add_one(struct states *sum, enum thread_state state, int64_t ns) {
    sum->ns[state] = capped_sum(sum->ns[state], ns);
    sum->total_ns = capped_sum(sum->total_ns, ns);
}

void states_add(struct states *sum, const struct states *more) {
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        states_add_one(sum, state, more->ns[state]);
}

struct states states_scaled(const struct states *states, double factor) {
    struct states part = {0};
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        if (states->ns[state])
            states_add_one(&part, state, whole_number((double)states->ns[state] * factor));
    return part;
}

void states_add_columns(struct schema *schema) {
    for (size_t i = 0; i < THREAD_STATES; i++)
        schema_add(schema,
                   (struct column){state_names[i].key, NULL, UNIT_TIME, state_names[i].help,
                                   MERGE_SUM, offsetof(struct states, ns) + i * sizeof(int64_t),
                                   .group = "states"});
}

static enum thread_state largest(const struct states *states, enum thread_state except) {
    enum thread_state most = except == IN_USER ? IN_KERNEL : IN_USER;
    for (enum thread_state state = 0; state < THREAD_STATES; state++)
        most = state != except && states->ns[state] > states->ns[most] ? state : most;
    return most;
}

const char *states_mostly(struct arena *arena, const struct states *states,
                          const char *const *details) {
    if (states->total_ns <= 0)
        return NULL;
    enum thread_state first = largest(states, THREAD_STATES);
    enum thread_state second = largest(states, first);
    const char *detail = details ? details[first] : NULL;
    double shares[] = {percent_of((double)states->ns[first], (double)states->total_ns),
                       percent_of((double)states->ns[second], (double)states->total_ns)};
    if (shares[0] >= 70)
        return detail ? detail : state_names[first].phrase;
    /* Two must fit in one column. */
    static const char *const brief[THREAD_STATES] = {
        [IN_OPENMP] = "OpenMP wait", [IN_GPU] = "GPU wait", [IN_READY] = "CPU wait"};
    return arena_format(arena, "%s %.0f%%, %s %.0f%%",
                        brief[first] ? brief[first] : state_names[first].phrase, shares[0],
                        brief[second] ? brief[second] : state_names[second].phrase, shares[1]);
}
