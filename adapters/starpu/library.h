/* The StarPU of this process, and whether it is the one that the adapter was built for. */
#pragma once

#include <starpu.h>
#include <stdbool.h>

/* StarPU 1.3 has no interface for tools, but calls these functions through the loader. */
#define STARPU_HOOKS(X)                                                                            \
    X(starpu_init)                                                                                 \
    X(starpu_initialize)                                                                           \
    X(starpu_task_wait_for_all)                                                                    \
    X(starpu_task_wait_for_n_submitted)                                                            \
    X(starpu_task_wait_for_no_ready)                                                               \
    X(starpu_task_declare_deps_array)                                                              \
    X(starpu_tag_remove)                                                                           \
    X(_starpu_tag_clear)                                                                           \
    X(_starpu_cpu_driver_init)                                                                     \
    X(_starpu_driver_start_job)                                                                    \
    X(_starpu_driver_end_job)                                                                      \
    X(_starpu_task_submit_internally)                                                              \
    X(_starpu_submit_job)                                                                          \
    X(_starpu_push_task)                                                                           \
    X(_starpu_wait_job)                                                                            \
    X(_starpu_job_destroy)                                                                         \
    X(_starpu_bound_task_dep)                                                                      \
    X(_starpu_bound_tag_dep)                                                                       \
    X(_starpu_data_clear_implicit)

#define STARPU_QUERIES(X)                                                                          \
    X(starpu_get_version)                                                                          \
    X(starpu_task_init)                                                                            \
    X(starpu_codelet_init)                                                                         \
    X(starpu_worker_get_id)                                                                        \
    X(starpu_worker_get_name)                                                                      \
    X(starpu_data_get_sequential_consistency_flag)

/* A hook passes on six words, whatever its parameters are in the version at hand. */
typedef uintptr_t hook_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct library {
    bool is_watched;
#define HOOK_FIELD(name) hook_function *name;
#define QUERY_FIELD(name) __typeof__(name) *(name);
    STARPU_HOOKS(HOOK_FIELD)
    STARPU_QUERIES(QUERY_FIELD)
#undef HOOK_FIELD
#undef QUERY_FIELD
};

/* The first call looks for it, and warns if it does not fit. */
const struct library *library(void);
