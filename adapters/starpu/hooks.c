/* Stands in for functions of StarPU. With a StarPU that does not fit, each only passes the call on,
 * and looks at none of its arguments. */
#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/deep.h"
#include "starpu/jobs.h"
#include "starpu/library.h"
#include "tasking/support.h"

#include <string.h>
#include <takt/listener.h>

#define JOB(word) ((const struct job_head *)(word))
#define NOTHING (void)0

/* StarPU's headers declare some of these names with their own types. */
#define HOOK(name, before, after)                                                                  \
    EXPORT hook_function hook_##name __asm__(#name);                                               \
    uintptr_t hook_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,         \
                          uintptr_t f) {                                                           \
        const struct library *starpu = library();                                                  \
        if (!starpu->name)                                                                         \
            symbol_missing(#name);                                                                 \
        if (starpu->is_watched) {                                                                  \
            before;                                                                                \
        }                                                                                          \
        uintptr_t result = starpu->name(a, b, c, d, e, f);                                         \
        if (starpu->is_watched) {                                                                  \
            after;                                                                                 \
        }                                                                                          \
        return result;                                                                             \
    }

static bool is_reachable;
static THREAD_LOCAL const void *internal_task;
static THREAD_LOCAL bool is_declaring;

static void check_reach(void) {
    if (!is_reachable)
        takt_adapter_warn("StarPU's tasks are not recorded: its library was linked with "
                          "-Bsymbolic, which hides the calls that takt watches");
}

/* The hooks go on to the first StarPU that was loaded. */
void *takt_adapter_deep_starpu(const struct deep_call *call) {
    if (!strstr(call->name, "starpu_"))
        return NULL;
    if (symbol_elsewhere(call->name) == call->target)
        return call->wrapper;
    if (strcmp(call->name, "starpu_init") == 0)
        takt_adapter_warn(
            "the StarPU tasks of '%s' are not recorded: it has a second copy of StarPU",
            call->path);
    return NULL;
}

static void submit(const struct job_head *job) {
    bool is_internal = job->task == internal_task;
    if (is_internal)
        internal_task = NULL;
    job_submit(job, is_internal);
}

static void waited(const struct job_head *job) {
    jobs_awaited(job);
    takt_stats_notify();
}

HOOK(starpu_init, NOTHING, check_reach())
HOOK(starpu_initialize, is_reachable = true, NOTHING)
HOOK(_starpu_cpu_driver_init, NOTHING, worker_announce())

HOOK(_starpu_task_submit_internally, internal_task = (const void *)a, internal_task = NULL)
HOOK(_starpu_submit_job, submit(JOB(a)), NOTHING)
HOOK(_starpu_push_task, job_ready(JOB(a)), NOTHING)
/* Of the workers that share a parallel task, StarPU counts it for the one of rank 0. */
HOOK(_starpu_driver_start_job, NOTHING, (int)d ? NOTHING : job_start(JOB(b)))
HOOK(_starpu_driver_end_job, (int)d ? NOTHING : job_end(JOB(b)), NOTHING)
HOOK(_starpu_job_destroy, job_destroy(JOB(a)), NOTHING)

/* StarPU tells of its implicit edges too, but only of those from unfinished tasks. */
HOOK(starpu_task_declare_deps_array, is_declaring = true, is_declaring = false)
HOOK(_starpu_bound_task_dep, is_declaring ? job_depend(JOB(a), JOB(b)) : NOTHING, NOTHING)
HOOK(_starpu_bound_tag_dep, tag_depend(a, b), NOTHING)
HOOK(starpu_tag_remove, tag_forget(a), NOTHING)
HOOK(_starpu_tag_clear, tags_forget(), NOTHING)
HOOK(_starpu_data_clear_implicit, handle_forget((const void *)a), NOTHING)

HOOK(_starpu_wait_job, NOTHING, waited(JOB(a)))
HOOK(starpu_task_wait_for_all, NOTHING, waited(NULL))
HOOK(starpu_task_wait_for_n_submitted, NOTHING, takt_stats_notify())
HOOK(starpu_task_wait_for_no_ready, NOTHING, takt_stats_notify())
