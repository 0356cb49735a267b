/* The tool for runtimes that have OMPT, such as LLVM's. Each thread goes by its own stack of
 * frames, since the runtime's data for a region is at times another region's. */
#include "openmp/task.h"
#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/runtime.h"
#include "tasking/support.h"

#include OMPT_HEADER
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Workers hear of a region's end long after it, so they share in keeping it. */
struct shared_team {
    struct team team;
    struct shared_team *outer;
    const void *address;
    unsigned references;
    uint64_t ended;
};

struct implicit_task {
    struct member member;
    bool is_primary;
    bool is_closing;
};

static THREAD_LOCAL struct shared_team *newest_team;
static THREAD_LOCAL unsigned lost_teams; /* Those that there was no memory for. */

static const void *runtime_object;

/* Only an explicit task's data is ever set. LLVM's runtime has one word for a wait for dependencies
 * and for an implicit task in its last barrier, and aborts if such a wait finds it in use. */
static struct task *task_of(const ompt_data_t *data) {
    return data ? data->ptr : NULL;
}

/* NULL for a task, and for a member of a team of libgomp's, which a process may have as well. */
static struct shared_team *team_of(const struct frame *frame) {
    return frame->is_task || !frame->team || frame->team->provider ? NULL : (void *)frame->team;
}

/* The last part of an untied task can end with no event, and then shows only in the next one. */
static struct frame *settle(const ompt_data_t *current) {
    const struct task *task = task_of(current);
    struct frame *frame = frame_top();
    while (frame->is_task && (struct task *)frame != task && ((struct task *)frame)->is_untied)
        frame = frame->outer;
    while ((task ? &task->frame == frame : !frame->is_task) && frame_top() != frame)
        task_leave();
    return frame_top();
}

static const void *take_hint(const void *address) {
    const void *hint = frame_top()->hint;
    frame_top()->hint = NULL;
    return hint ? hint : address;
}

/* After a tail call from a construct's body, the address is that of the runtime's own call. */
static const struct site *outside_runtime(const struct site *site, const struct frame *frame) {
    return site && site->object == runtime_object && frame->team && frame->team->site &&
                   frame->team->site->object != runtime_object
               ? site_inside(frame->team->site, site->role)
               : site;
}

static void release(struct shared_team *team) {
    if (__atomic_sub_fetch(&team->references, 1, __ATOMIC_ACQ_REL) == 0)
        own_free(team);
}

static void on_parallel_begin(ompt_data_t *current, const ompt_frame_t *stack, ompt_data_t *data,
                              unsigned threads, int flags, const void *address) {
    (void)stack;
    (void)threads;
    settle(current);
    struct shared_team *team = data->ptr = lost_teams ? NULL : own_alloc(sizeof *team);
    lost_teams += !team;
    if (!team)
        return;
    *team = (struct shared_team){.outer = newest_team, .address = address, .references = 1};
    address = take_hint(address);
    bool has_row = address && !(flags & ompt_parallel_league);
    team_begin(&team->team,
               has_row ? outside_runtime(site_at(address, SITE_PARALLEL), frame_top()) : NULL);
    newest_team = team;
}

static void on_parallel_end(ompt_data_t *data, ompt_data_t *current, int flags,
                            const void *address) {
    (void)data;
    (void)current;
    (void)flags;
    (void)address;
    struct shared_team *team = newest_team;
    if (lost_teams) {
        lost_teams--;
    } else if (team) {
        newest_team = team->outer;
        team_end(&team->team);
        release(team);
    }
}

static void end_implicit_task(void) {
    struct frame *frame = settle(NULL);
    struct shared_team *team = team_of(frame);
    if (frame->lost_members) {
        frame->lost_members--;
    } else if (team) {
        closing_end_at(LOAD(team->ended));
        member_end();
        own_free(frame);
        release(team);
    }
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                             ompt_data_t *data, unsigned threads, unsigned index, int flags) {
    (void)data;
    (void)threads;
    (void)flags;
    if (endpoint == ompt_scope_end) {
        end_implicit_task();
        return;
    }
    struct shared_team *team = parallel ? parallel->ptr : NULL;
    if (team && !index)
        team = lost_teams ? NULL : newest_team;
    struct implicit_task *member = team ? own_alloc(sizeof *member) : NULL;
    frame_top()->lost_members += !member;
    if (!member)
        return;
    FETCH_ADD(team->references, 1);
    member->is_primary = !index;
    member_begin(&member->member, &team->team);
}

/* Before OpenMP 5.1 the barrier that closes a region has no kind of its own. A worker's has no
 * address, and the primary thread's has the region's. */
static bool is_closing(ompt_sync_region_t kind, const struct shared_team *team,
                       const void *address) {
    enum {
        OLD_IMPLICIT_BARRIER = 2,
        CLOSING_BARRIER = 9,
        LEAGUE_BARRIER = 10
    };
    return (int)kind == CLOSING_BARRIER || (int)kind == LEAGUE_BARRIER ||
           ((int)kind == OLD_IMPLICIT_BARRIER && (!address || address == team->address));
}

static void on_barrier(struct frame *frame, ompt_sync_region_t kind, bool begins,
                       const void *address) {
    struct shared_team *team = team_of(frame);
    struct implicit_task *member = (struct implicit_task *)frame;
    if (team && begins)
        member->is_closing = is_closing(kind, team, address);
    if (!team || !member->is_closing) {
        begins ? wait_begin(BARRIER_NAME) : barrier_end();
    } else if (begins) {
        closing_begin(!member->is_primary);
    } else if (member->is_primary) {
        STORE(team->ended, takt_adapter_ticks());
        wait_end();
    } else {
        closing_end_at(LOAD(team->ended));
    }
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                    ompt_data_t *current, const void *address) {
    (void)parallel;
    struct frame *frame = settle(current);
    bool begins = endpoint == ompt_scope_begin;
    if (kind == ompt_sync_region_taskwait)
        begins ? wait_begin(TASKWAIT_NAME) : taskwait_end();
    else if (kind == ompt_sync_region_taskgroup)
        begins ? wait_begin(TASKGROUP_NAME) : wait_end();
    else if (kind != ompt_sync_region_reduction)
        on_barrier(frame, kind, begins, address);
}

static void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint,
                           ompt_data_t *parallel, ompt_data_t *current, const void *address) {
    (void)parallel;
    if (kind != ompt_sync_region_taskgroup)
        return;
    settle(current);
    endpoint == ompt_scope_begin ? taskgroup_begin(address) : taskgroup_end();
}

/* A taskloop's tasks come from inside the runtime, but their taskgroup has the program's address.
 */
static const struct site *site_of_task(const struct frame *parent, const void *address) {
    const struct site *site = site_at(take_hint(address), SITE_TASK);
    if (site && site->object == runtime_object && parent->taskgroup && parent->taskgroup->address)
        site = site_at(parent->taskgroup->address, SITE_TASK);
    return outside_runtime(site, parent);
}

static void on_task_create(ompt_data_t *current, const ompt_frame_t *stack, ompt_data_t *data,
                           int flags, int has_clauses, const void *address) {
    (void)stack;
    struct frame *parent = settle(current);
    if (flags & ompt_task_taskwait) {
        if ((parent->awaited = task_create(NULL)))
            wait_begin(TASKWAIT_NAME);
        return;
    }
    const struct site *site = flags & ompt_task_explicit ? site_of_task(parent, address) : NULL;
    struct task *task = data->ptr = site ? task_create(site) : NULL;
    if (!task)
        return;
    task->is_untied = flags & ompt_task_untied;
    if (!has_clauses)
        task_declared(task);
}

static void on_dependences(ompt_data_t *data, const ompt_dependence_t *list, int count) {
    struct task *task = frame_top()->awaited ? frame_top()->awaited : task_of(data);
    if (!task || task->has_started) /* The iterations of an ordered loop come this way too. */
        return;
    for (int i = 0; i < count; i++) {
        ompt_dependence_type_t type = list[i].dependence_type;
        task_depend(task, list[i].variable.ptr,
                    type == ompt_dependence_type_in              ? ACCESS_READ
                    : type == ompt_dependence_type_mutexinoutset ? ACCESS_COMMUTE
                    : type == ompt_dependence_type_inoutset      ? ACCESS_REDUCE
                                                                 : ACCESS_WRITE);
    }
    task_declared(task);
}

static void switch_tasks(struct task *prior, struct task *next) {
    if (prior && prior->is_untied && frame_top() == &prior->frame && (!next || next->is_on_thread))
        task_leave();
    else if (next && !next->is_on_thread)
        task_enter(next);
}

static void end_wait_for_dependencies(void) {
    struct frame *frame = frame_top();
    while (!frame->awaited && frame->is_task && ((struct task *)frame)->is_untied)
        frame = frame->outer;
    struct task *wait = frame->awaited;
    if (!wait)
        return;
    while (frame_top() != frame)
        task_leave();
    frame->awaited = NULL;
    task_await_end(wait);
}

static void on_task_schedule(ompt_data_t *prior_data, ompt_task_status_t status,
                             ompt_data_t *next_data) {
    if (status == ompt_task_early_fulfill || status == ompt_task_late_fulfill) {
        task_note_detached();
        return;
    }
    if (status == ompt_taskwait_complete) {
        end_wait_for_dependencies();
        return;
    }
    struct task *prior = task_of(prior_data);
    settle(prior_data);
    if (status == ompt_task_switch || status == ompt_task_yield) {
        switch_tasks(prior, task_of(next_data));
    } else if (prior) {
        prior_data->ptr = NULL;
        task_finish(prior);
    }
}

static bool is_accepted;
static bool has_given_way;

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *data) {
    (void)device;
    (void)data;
    static const struct {
        ompt_callbacks_t event;
        ompt_callback_t callback;
        const char *what;
    } table[] = {
#define ROW(event, callback, what) {ompt_callback_##event, (ompt_callback_t)(callback), what}
        ROW(parallel_begin, on_parallel_begin, "parallel regions"),
        ROW(parallel_end, on_parallel_end, "parallel regions"),
        ROW(implicit_task, on_implicit_task, "parallel regions"),
        ROW(sync_region_wait, on_wait, "waits"),
        ROW(sync_region, on_sync_region, "task groups"),
        ROW(task_create, on_task_create, "tasks"),
        ROW(task_schedule, on_task_schedule, "tasks"),
        ROW(dependences, on_dependences, "dependencies"),
    };
    runtime_object = object_at((const void *)look_up).dynamic;
    ompt_set_callback_t set = (ompt_set_callback_t)look_up("ompt_set_callback");
    for (size_t i = 0; set && i < COUNT_OF(table); i++)
        if (set(table[i].event, table[i].callback) != ompt_set_always)
            takt_adapter_warn("this OpenMP runtime does not tell of all its %s", table[i].what);
    return set != NULL;
}

static void finalize(ompt_data_t *data) {
    (void)data;
}

/* The runtime asks this preloaded object first, and then goes through OMP_TOOL_LIBRARIES. */
static bool list_has_another(void) {
    const char *list = getenv("OMP_TOOL_LIBRARIES");
    const char *own = list ? strstr(list, "libtakt-openmp") : NULL;
    return list && *list && (!own || memchr(list, ':', (size_t)(own - list)));
}

EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);
ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};
    __typeof__(ompt_start_tool) *next = (__typeof__(next))dlsym(RTLD_NEXT, "ompt_start_tool");
    /* ThreadSanitizer needs the runtime to fall back on a tool of its own. */
    bool is_sanitized = dlsym(RTLD_DEFAULT, "__tsan_init");
    dlerror();
    bool is_first = !has_given_way;
    ompt_start_tool_result_t *other = next && is_first ? next(version, runtime) : NULL;
    const struct settings *settings = takt_adapter_settings();
    if (!settings || !settings->openmp)
        return other;
    has_given_way = true;
    is_accepted = !other && !is_sanitized && !(is_first && list_has_another());
    return is_accepted ? &tool : other;
}

__attribute__((destructor)) static void explain_absence(void) {
    if (has_given_way && !is_accepted)
        takt_adapter_warn("OpenMP's regions and tasks were left to another OMPT tool");
}
