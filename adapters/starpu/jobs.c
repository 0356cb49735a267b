#include "starpu/jobs.h"

#include "base/compiler.h"
#include "starpu/library.h"
#include "tasking/graph.h"
#include "tasking/support.h"
#include "tasking/table.h"

#include <pthread.h>
#include <takt/context.h>

/* Of a job or a tag. A job may be submitted many times, and its declared edges stay. */
struct job_state {
    uint64_t key;
    struct gate *finish;
    struct vertex declared;
    struct vertex accesses;
    takt_task *task;
    takt_context context;
    struct adapter_chain fence;
    bool is_submitted;
    bool has_tag;
    uint64_t tag;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *jobs;
static void *tags;
static void *handles;
static struct adapter_chain longest;

static THREAD_LOCAL struct job_state *running;
static THREAD_LOCAL struct adapter_chain fence;

static void discard(void *block) {
    struct job_state *state = block;
    vertex_finish(&state->declared, NULL, NULL);
    vertex_finish(&state->accesses, NULL, NULL);
    gate_release(state->finish);
    own_free(state);
}

static struct job_state *find_or_add(void **table, uint64_t key) {
    struct job_state *state = table_get(table, key, sizeof *state);
    if (state && !state->finish)
        state->finish = gate_new();
    return state;
}

static void forget(void **table, uint64_t key) {
    pthread_mutex_lock(&lock);
    table_remove(table, key, discard);
    pthread_mutex_unlock(&lock);
}

static void depend(void **table, uint64_t key, uint64_t earlier_key) {
    pthread_mutex_lock(&lock);
    struct job_state *state = find_or_add(table, key);
    struct job_state *earlier = find_or_add(table, earlier_key);
    if (state && earlier)
        vertex_await(&state->declared, earlier->finish);
    pthread_mutex_unlock(&lock);
}

void job_depend(const struct job_head *job, const struct job_head *earlier) {
    depend(&jobs, (uintptr_t)job, (uintptr_t)earlier);
}

void tag_depend(uint64_t tag, uint64_t earlier) {
    depend(&tags, tag, earlier);
}

void job_destroy(const struct job_head *job) {
    forget(&jobs, (uintptr_t)job);
}

void tag_forget(uint64_t tag) {
    forget(&tags, tag);
}

void tags_forget(void) {
    pthread_mutex_lock(&lock);
    table_clear(&tags, discard);
    pthread_mutex_unlock(&lock);
}

void handle_forget(const void *handle) {
    pthread_mutex_lock(&lock);
    data_forget(&handles, handle);
    pthread_mutex_unlock(&lock);
}

static bool has_body(const struct starpu_task *task) {
    return task->cl && task->where != (int32_t)STARPU_NOWHERE;
}

static takt_kind *kind_of(const struct starpu_codelet *codelet) {
    const char *name = codelet->name || !codelet->model ? codelet->name : codelet->model->symbol;
    return name ? takt_kind_get(name) : takt_kind_at(codelet);
}

static enum access access_of(unsigned mode) {
    if (mode & STARPU_REDUX)
        return ACCESS_REDUCE;
    if (mode & STARPU_W)
        return mode & STARPU_COMMUTE ? ACCESS_COMMUTE : ACCESS_WRITE;
    return ACCESS_READ;
}

static void add_accesses(struct job_state *state, const struct starpu_task *task) {
    unsigned count = task->cl && task->sequential_consistency ? STARPU_TASK_GET_NBUFFERS(task) : 0;
    for (unsigned i = 0; i < count; i++) {
        starpu_data_handle_t handle = STARPU_TASK_GET_HANDLE(task, i);
        unsigned mode = STARPU_TASK_GET_MODE(task, i);
        if (!(mode & STARPU_SCRATCH) &&
            (!task->handles_sequential_consistency || task->handles_sequential_consistency[i]) &&
            library()->starpu_data_get_sequential_consistency_flag(handle))
            vertex_access(&state->accesses, &handles, handle, access_of(mode));
    }
}

void job_submit(const struct job_head *job, bool is_internal) {
    const struct starpu_task *task = job->task;
    unsigned flags = (is_internal ? TAKT_TASK_INTERNAL : 0U) | (running ? TAKT_TASK_CHILD : 0U);
    takt_task *made = has_body(task) ? takt_task_create_of(kind_of(task->cl), flags) : NULL;
    takt_context context = running ? running->context : takt_context_get();
    pthread_mutex_lock(&lock);
    struct job_state *state = find_or_add(&jobs, (uintptr_t)job);
    if (state) {
        state->task = made;
        state->context = task->regenerate && state->is_submitted ? state->context : context;
        chain_clear(&state->fence);
        gate_chain(state->finish, &state->fence);
        if (!is_internal)
            chain_keep(&state->fence, &fence);
        state->has_tag = task->use_tag;
        state->tag = task->tag_id;
        if (!task->regenerate || !state->is_submitted)
            add_accesses(state, task);
        state->is_submitted = true;
    }
    pthread_mutex_unlock(&lock);
}

static void finish(struct job_state *state, const struct adapter_chain *chain) {
    vertex_finish(&state->accesses, chain, NULL);
    gate_pass(state->finish, chain);
    const struct job_state *tag = state->has_tag ? find_or_add(&tags, state->tag) : NULL;
    if (tag)
        gate_pass(tag->finish, chain);
    chain_keep(&longest, chain);
    state->task = NULL;
}

/* A job with no body is over as soon as it is ready, and only passes its chain on. */
static void release(struct job_state *state, bool is_empty) {
    const struct job_state *tag = state->has_tag ? table_find(&tags, state->tag) : NULL;
    const struct vertex *vertices[] = {&state->declared, &state->accesses,
                                       tag ? &tag->declared : NULL};
    chain_follow(state->task, &state->fence);
    for (size_t i = 0; i < COUNT_OF(vertices) && vertices[i]; i++) {
        if (is_empty)
            vertex_chain(vertices[i], &state->fence);
        else
            vertex_follow(vertices[i], state->task);
    }
    if (is_empty)
        finish(state, &state->fence);
    else
        takt_task_ready(state->task);
}

void job_ready(const struct job_head *job) {
    pthread_mutex_lock(&lock);
    struct job_state *state = table_find(&jobs, (uintptr_t)job);
    if (state)
        release(state, !has_body(job->task));
    pthread_mutex_unlock(&lock);
}

static void end_running(void) {
    struct job_state *state = running;
    takt_task *task = state->task;
    running = NULL;
    struct adapter_chain chain;
    takt_task_end(task);
    takt_adapter_task_chain(task, &chain);
    takt_context_leave();
    pthread_mutex_lock(&lock);
    finish(state, &chain);
    pthread_mutex_unlock(&lock);
    takt_task_complete(task);
}

void job_start(const struct job_head *job) {
    if (running) {
        takt_tasks_note("StarPU: a device's tasks overlapped, and each ends here where the next "
                        "one starts");
        end_running();
    }
    worker_announce();
    pthread_mutex_lock(&lock);
    running = table_find(&jobs, (uintptr_t)job);
    pthread_mutex_unlock(&lock);
    if (!running)
        return;
    takt_context_enter(running->context);
    takt_task_start(running->task);
}

void job_end(const struct job_head *job) {
    if (running && running->key == (uintptr_t)job)
        end_running();
}

void jobs_awaited(const struct job_head *job) {
    pthread_mutex_lock(&lock);
    const struct job_state *state = job ? table_find(&jobs, (uintptr_t)job) : NULL;
    if (state)
        gate_chain(state->finish, &fence);
    else if (!job)
        chain_keep(&fence, &longest);
    pthread_mutex_unlock(&lock);
}

void worker_announce(void) {
    int id = library()->starpu_worker_get_id();
    if (id < 0 || id == takt_worker_id())
        return;
    char name[64];
    library()->starpu_worker_get_name(id, name, sizeof name);
    takt_worker_set(id, name);
}
