/* StarPU's tasks. None of this tells takt of them: it only listens, and marks regions. */
#include "runtime_script.h"

#include <starpu.h>
#include <takt/listener.h>
#include <takt/takt.h>

static int values[DATA];
static starpu_data_handle_t handles[DATA];

static void body(void *buffers[], void *ns) {
    (void)buffers;
    TAKT_SCOPE("item");
    spend((intptr_t)ns);
}

static struct starpu_codelet codelet = {
    .cpu_funcs = {body}, .nbuffers = STARPU_VARIABLE_NBUFFERS, .name = "work"};

static void start(void) {
    CHECK(starpu_init(NULL) == 0);
    for (int i = 0; i < DATA; i++)
        starpu_vector_data_register(&handles[i], STARPU_MAIN_RAM, (uintptr_t)&values[i], 1,
                                    sizeof *values);
}

static void stop(void) {
    CHECK(starpu_task_wait_for_all() == 0);
    for (int i = 0; i < DATA; i++)
        starpu_data_unregister(handles[i]);
    starpu_shutdown();
}

static struct starpu_task *make(intptr_t ns) {
    struct starpu_task *task = starpu_task_create();
    task->cl = ns ? &codelet : NULL;
    task->cl_arg = (void *)ns;
    return task;
}

static struct starpu_task *use(struct starpu_task *task, int datum, int mode) {
    if (datum >= 0) {
        task->handles[task->nbuffers] = handles[datum];
        task->modes[task->nbuffers++] = (enum starpu_data_access_mode)mode;
    }
    return task;
}

static void submit(struct starpu_task *task) {
    CHECK(starpu_task_submit(task) == 0);
}

static void count_call(takt_listener *listener, const takt_snapshot *stats,
                       const takt_target *context) {
    (void)stats;
    int scope = *(int *)takt_listener_data(listener);
    CHECK(scope != TAKT_PER_WORKER || context->worker == starpu_worker_get_id());
    __atomic_fetch_add((int *)takt_listener_data(listener) + 1, 1, __ATOMIC_RELAXED);
}

static long read_stat(int scope, const char *name, const takt_target *target) {
    int64_t value;
    CHECK(takt_stat_read(takt_stat_find(scope, name), target, TAKT_TYPE_INT64, &value) == 0);
    return value;
}

static void reference(void) {
    static struct starpu_codelet unnamed = {
        .cpu_funcs = {body}, .nbuffers = 1, .modes = {STARPU_RW}};
    start();
    takt_stats_resume();
    const takt_target targets[] = {
        {0}, {.worker = TAKT_ALL_WORKERS}, {.kind = takt_kind_at(&unnamed)}};
    int calls[3][2] = {{TAKT_PER_PROCESS, 0}, {TAKT_PER_WORKER, 0}, {TAKT_PER_KIND, 0}};
    takt_listener *listeners[3];
    for (int i = 0; i < 3; i++) {
        takt_stat_set *set = takt_stat_set_create(calls[i][0]);
        listeners[i] = takt_listener_create(set, count_call, calls[i], NULL);
        CHECK(takt_listener_attach(listeners[i], &targets[i]) == 0);
        takt_stat_set_destroy(set);
    }
    for (int i = 0; i < 1000; i++)
        CHECK(starpu_task_insert(&unnamed, STARPU_RW, handles[i % 5], 0) == 0);
    starpu_task_wait_for_all();
    printf("%d %d %d %ld %ld %ld %ld\n", calls[0][1], calls[1][1], calls[2][1],
           read_stat(TAKT_PER_PROCESS, "total_submitted", NULL),
           read_stat(TAKT_PER_KIND, "total_executed", &targets[2]),
           read_stat(TAKT_PER_WORKER, "total_executed", &targets[1]),
           read_stat(TAKT_PER_PROCESS, "peak_ready", NULL));
    for (int i = 0; i < 3; i++)
        takt_listener_destroy(listeners[i]);
    stop();
}

/* With an argument, each task has ended before the next one is submitted. */
static void graph(void) {
    int count = read_steps();
    start();
    TAKT_BEGIN("graph");
    for (const struct step *step = steps; step < steps + count; step++) {
        if (!step->ns) {
            starpu_task_wait_for_all();
            continue;
        }
        struct starpu_task *task = make(step->ns);
        use(use(task, step->reads[0], STARPU_R), step->reads[1], STARPU_R);
        submit(use(use(task, step->writes, STARPU_RW), step->commutes, STARPU_RW | STARPU_COMMUTE));
        while (*arguments && starpu_task_nsubmitted())
            usleep(50);
    }
    TAKT_END("graph");
    stop();
}

static void run_thrice(void *runs) {
    starpu_task_get_current()->regenerate = ++*(int *)runs < 3;
}

/* Each step follows the last by another means, and the long tasks beside them are on no path. */
static void orders(void) {
    start();
    submit(make(100500));
    struct starpu_task *chain[] = {make(100000), make(0), make(20000), make(3000)};
    chain[2]->use_tag = chain[3]->use_tag = 1;
    chain[2]->tag_id = 0;
    chain[3]->tag_id = 1ULL << 40;
    starpu_task_declare_deps(chain[1], 1, chain[0]);
    starpu_task_declare_deps_array(chain[2], 1, &chain[1]);
    starpu_tag_declare_deps(chain[3]->tag_id, 1, chain[2]->tag_id);
    chain[3]->detach = 0;
    for (int i = 3; i >= 0; i--)
        submit(chain[i]);
    CHECK(starpu_task_wait(chain[3]) == 0);
    starpu_tag_remove(0);

    int runs = 0;
    struct starpu_task *again = make(100);
    again->regenerate = 1;
    again->destroy = 0;
    again->callback_func = run_thrice;
    again->callback_arg = &runs;
    submit(again);
    starpu_task_wait_for_all();
    starpu_task_destroy(again);

    starpu_data_set_sequential_consistency_flag(handles[0], 0);
    for (int i = 0; i < 5; i++)
        submit(use(make(7), 0, STARPU_RW));
    stop();
}

SCENARIOS(SCENARIO(reference), SCENARIO(graph), SCENARIO(orders))
