#include "openmp/task.h"

#include "openmp/family.h"
#include "recorder/adapter_api/adapter.h"
#include "tasking/support.h"

#include <pthread.h>
#include <takt/listener.h>

static void join_family(struct task *task) {
    struct frame *parent = frame_top();
    if (!parent->family && (parent->family = own_alloc(sizeof *parent->family)))
        *parent->family = (struct family){1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if ((task->siblings = parent->family))
        FETCH_ADD(task->siblings->references, 1);
}

/* Tasks that tasks make stay beside them, or recursion would make a path for each of its turns. */
struct origin origin_here(const struct site *site) {
    const struct frame *parent = frame_top();
    return (struct origin){site ? site->kind : NULL,
                           parent->is_task ? parent->context : takt_context_get(),
                           parent->fence,
                           parent->team,
                           parent->barriers,
                           parent->taskgroup};
}

static struct task *create(const struct origin *origin, unsigned flags) {
    struct task *task = own_alloc(sizeof *task);
    if (!task)
        return NULL;
    task->references = 1;
    task->frame = (struct frame){.team = origin->team,
                                 .barriers = origin->barriers,
                                 .taskgroup = origin->taskgroup,
                                 .is_task = true,
                                 .context = origin->context};
    if (origin->kind)
        task->frame.task = takt_task_create_of(origin->kind, flags);
    if (origin->fence)
        chain_follow(task->frame.task, origin->fence);
    return task;
}

struct task *task_create(const struct site *site) {
    struct origin origin = origin_here(site);
    bool is_nested = frame_top()->is_task;
    struct task *task = create(&origin, is_nested ? TAKT_TASK_CHILD : 0);
    if (task && !is_nested)
        join_family(task);
    return task;
}

struct task *task_appear(const struct origin *origin) {
    struct task *task = create(origin, TAKT_TASK_CREATE_UNKNOWN | TAKT_TASK_READY_UNKNOWN);
    if (task)
        task->is_declared = task->is_ready = true;
    return task;
}

void task_depend(struct task *task, const void *datum, enum access access) {
    if (!datum && access == ACCESS_WRITE) /* As both runtimes give it. */
        takt_tasks_note("OpenMP: the path does not follow a dependence on omp_all_memory");
    if (!task->siblings)
        join_family(task);
    if (!task->siblings)
        return;
    task->has_clauses = true;
    pthread_mutex_lock(&task->siblings->lock);
    vertex_access(&task->vertex, &task->siblings->data, datum, access);
    pthread_mutex_unlock(&task->siblings->lock);
}

static void make_ready(struct task *task) {
    if (!task->is_ready)
        takt_task_ready(task->frame.task);
    task->is_ready = true;
}

static void wake(struct vertex *vertex) {
    struct task *task = (struct task *)((char *)vertex - offsetof(struct task, vertex));
    if (task->is_declared)
        make_ready(task);
}

static void lock_clauses(const struct task *task) {
    if (task->has_clauses)
        pthread_mutex_lock(&task->siblings->lock);
}

static void unlock_clauses(const struct task *task) {
    if (task->has_clauses)
        pthread_mutex_unlock(&task->siblings->lock);
}

void task_declared(struct task *task) {
    lock_clauses(task);
    task->is_declared = true;
    if (!task->vertex.pending)
        make_ready(task);
    unlock_clauses(task);
}

void task_enter(struct task *task) {
    struct frame *frame = &task->frame;
    if (!task->has_started) {
        lock_clauses(task);
        vertex_follow(&task->vertex, frame->task);
        make_ready(task);
        unlock_clauses(task);
    }
    FETCH_ADD(task->references, 1);
    task->is_on_thread = frame->is_inside = true;
    frame_push(frame);
    takt_context_enter(frame->context);
    (task->has_started ? takt_task_resume : takt_task_start)(frame->task);
    task->has_started = true;
    frame->node = takt_adapter_node();
}

/* Tells all that wait for the task. The runtime lets them go on only after this. */
static void tell_others(struct task *task, const struct adapter_chain *chain) {
    lock_clauses(task);
    vertex_finish(&task->vertex, chain, wake);
    unlock_clauses(task);
    if (task->siblings)
        longest_add(&task->siblings->children, chain);
    if (task->frame.taskgroup)
        longest_add(&task->frame.taskgroup->members, chain);
    if (task->frame.team)
        longest_add(&task->frame.team->between_barriers[task->frame.barriers % 2], chain);
}

static void destroy(struct task *task) {
    takt_task_complete(task->frame.task);
    family_release(task->siblings);
    family_release(task->frame.family);
    own_free(task);
}

/* LLVM's runtime may tell of an untied task's end on a thread that ran an earlier part of it. */
static void release(struct task *task) {
    if (!is_last(&task->references))
        return;
    if (task->has_started) {
        task_enter(task);
        takt_task_end(task->frame.task);
        takt_context_leave();
        frame_pop();
    } else {
        takt_task_cancel(task->frame.task, ECANCELED, NULL, 0);
    }
    destroy(task);
}

void task_leave(void) {
    struct task *task = (struct task *)frame_top();
    takt_task_suspend(task->frame.task, 0);
    takt_context_leave();
    task->is_on_thread = false;
    frame_pop();
    release(task);
}

/* For one that has no chain of its own. */
static void pass_on(struct task *task, struct adapter_chain *chain) {
    chain_clear(chain);
    lock_clauses(task);
    vertex_chain(&task->vertex, chain);
    unlock_clauses(task);
    tell_others(task, chain);
}

void task_finish(struct task *task) {
    struct adapter_chain chain;
    if (frame_top() != &task->frame) {
        pass_on(task, &chain);
        release(task);
        return;
    }
    takt_task_end(task->frame.task);
    takt_adapter_task_chain(task->frame.task, &chain);
    tell_others(task, &chain);
    takt_context_leave();
    frame_pop();
    destroy(task);
}

void task_await_end(struct task *wait) {
    struct adapter_chain chain;
    pass_on(wait, &chain);
    destroy(wait);
    wait_end();
    frame_follow(frame_top(), &chain);
}

void taskwait_end(void) {
    wait_end();
    struct frame *frame = frame_top();
    if (frame->is_task)
        takt_task_join(frame->task);
    else if (frame->family)
        frame_follow_longest(frame, &frame->family->children);
    family_forget_data(frame->family);
    takt_stats_notify();
}

void task_note_detached(void) {
    takt_tasks_note("OpenMP: a detached task ends with its body here, not with its event");
}
