/* Which runtime a call of gcc's interface must go on to. A process may hold several: Python's
 * packages each bring a copy of libgomp, and a thread of one is no thread of another's team. */
#pragma once

#include "openmp/site.h"
#include "tasking/support.h"

#define GOMP_ENTRIES(X)                                                                            \
    X(GOMP_parallel)                                                                               \
    X(GOMP_parallel_reductions)                                                                    \
    X(GOMP_parallel_sections)                                                                      \
    X(GOMP_parallel_loop_static)                                                                   \
    X(GOMP_parallel_loop_dynamic)                                                                  \
    X(GOMP_parallel_loop_guided)                                                                   \
    X(GOMP_parallel_loop_runtime)                                                                  \
    X(GOMP_parallel_loop_nonmonotonic_dynamic)                                                     \
    X(GOMP_parallel_loop_nonmonotonic_guided)                                                      \
    X(GOMP_parallel_loop_nonmonotonic_runtime)                                                     \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)                                               \
    X(GOMP_barrier)                                                                                \
    X(GOMP_barrier_cancel)                                                                         \
    X(GOMP_loop_end)                                                                               \
    X(GOMP_loop_end_cancel)                                                                        \
    X(GOMP_sections_end)                                                                           \
    X(GOMP_sections_end_cancel)                                                                    \
    X(GOMP_task)                                                                                   \
    X(GOMP_taskloop)                                                                               \
    X(GOMP_taskloop_ull)                                                                           \
    X(GOMP_taskwait)                                                                               \
    X(GOMP_taskwait_depend)                                                                        \
    X(GOMP_taskgroup_start)                                                                        \
    X(GOMP_taskgroup_end)                                                                          \
    X(omp_get_num_threads)                                                                         \
    X(omp_get_cancellation)

struct provider {
    struct provider *next;
    struct object object;
    bool is_watched; /* By these wrappers. LLVM's runtime is watched through OMPT instead. */
#define ENTRY_FIELD(name) void *(name);
    GOMP_ENTRIES(ENTRY_FIELD)
#undef ENTRY_FIELD
};

/* The runtime that the code at `address` would have reached. `*site` may become NULL. */
const struct provider *provider_for(const void *address, enum site_role role, struct site **site);

/* A provider's own function, with the type of the wrapper that has its name. */
#define ENTRY(provider, name)                                                                      \
    ((__typeof__(name) *)((provider)->name ? (provider)->name : (symbol_missing(#name), NULL)))

/* The same for a call that returns to `address`. */
const struct provider *provider_at(const void *address);

/* Defines the wrapper of a function that takes and returns nothing. */
#define WAIT_ENTRY(name, before, after)                                                            \
    EXPORT void name(void);                                                                        \
    void name(void) {                                                                              \
        const struct provider *provider = provider_at(__builtin_return_address(0));                \
        if (!provider->is_watched) {                                                               \
            ENTRY(provider, name)();                                                               \
            return;                                                                                \
        }                                                                                          \
        (before);                                                                                  \
        ENTRY(provider, name)();                                                                   \
        (after);                                                                                   \
    }
