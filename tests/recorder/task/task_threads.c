/* Tasks on real threads and the real clock, and at awkward moments. */
#include "task_checks.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADD(count, amount) __atomic_add_fetch(&(count), amount, __ATOMIC_RELAXED)

enum {
    THREADS = 4,
    VECTORS = 5
};

static pthread_barrier_t all;

static void on_threads(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&all, NULL, THREADS);
    for (intptr_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(work, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* Each round, every thread holds more tasks than before, and then readies another's. */
static void *swell(void *number) {
    static takt_task *held[THREADS][64];
    intptr_t self = (intptr_t)number;
    for (int round = 0; round < 256; round++) {
        for (int i = 0; i <= round / 4; i++)
            held[self][i] = takt_task_create("swell");
        pthread_barrier_wait(&all);
        CHECK(GLOBAL_VALUE("peak_submitted") == THREADS * (round / 4 + 1));
        pthread_barrier_wait(&all);
        for (int i = 0; i <= round / 4; i++)
            finish(started(held[(self + round) % THREADS][i]));
        pthread_barrier_wait(&all);
    }
    return NULL;
}

static void exact_peaks(void) {
    on_threads(swell);
}

/* A plain count, so that callbacks which overlap are a race. */
static void count_call(takt_listener *listener, const takt_snapshot *snapshot,
                       const takt_target *context) {
    (void)snapshot;
    ((long *)takt_listener_data(listener))[context && !context->kind ? context->worker : 0]++;
}

static takt_task *chain[1000];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *serve_vectors(void *number) {
    static int queue[1000] = {0, 1, 2, 3, 4};
    static int head, tail = VECTORS;
    OK(takt_worker_set((int)(intptr_t)number, "server"));
    for (;;) {
        pthread_mutex_lock(&lock);
        int next = head < tail ? queue[head++] : -1;
        pthread_mutex_unlock(&lock);
        if (next < 0)
            return NULL;
        OK(takt_task_start(chain[next]));
        finish(chain[next]);
        if (next + VECTORS >= 1000)
            continue;
        OK(takt_task_ready(chain[next + VECTORS]));
        pthread_mutex_lock(&lock);
        queue[tail++] = next + VECTORS;
        pthread_mutex_unlock(&lock);
    }
}

static void s2_17_reference(void) {
    long kind_calls = 0;
    long worker_calls[THREADS] = {0};
    OK(takt_listener_attach(listener_of(TAKT_PER_KIND, count_call, &kind_calls, NULL),
                            KIND("scale")));
    OK(takt_listener_attach(listener_of(TAKT_PER_WORKER, count_call, worker_calls, NULL),
                            WORKER(TAKT_ALL_WORKERS)));
    for (int i = 0; i < 1000; i++) {
        chain[i] = takt_task_create("scale");
        OK(i < VECTORS ? takt_task_ready(chain[i])
                       : takt_task_after(chain[i], takt_task_id(chain[i - VECTORS])));
    }
    on_threads(serve_vectors);
    long executed = 0;
    for (int i = 0; i < THREADS; i++) {
        CHECK(read_value(TAKT_PER_WORKER, "total_executed", WORKER(i)) == worker_calls[i]);
        executed += worker_calls[i];
    }
    CHECK(executed == 1000 && kind_calls == 2000 && GLOBAL_VALUE("total_submitted") == 1000);
    CHECK(GLOBAL_VALUE("peak_ready") == VECTORS);
}

static long live_listeners;
static long responses;
static long own_tasks;

static void forget(void *data) {
    free(data);
    ADD(live_listeners, -1);
}

static void submit_and_vanish(takt_listener *listener, const takt_snapshot *snapshot,
                              const takt_target *context) {
    count_call(listener, snapshot, context);
    if (*(long *)takt_listener_data(listener) > 1)
        return;
    run_task("load");
    ADD(own_tasks, 1);
    takt_listener_destroy(listener);
}

static void count_response(const takt_response *response, void *count) {
    takt_timeline_value t;
    CHECK(takt_response_get(response, TAKT_MEASURE_TIMELINE, &t, sizeof t) &&
          t.complete_ns != TAKT_TIME_UNSET);
    ADD(*(long *)count, 1);
}

/* Listeners and inboxes come and go. A callback that came too late would touch freed memory. */
static void churn(int turn, uint32_t inbox) {
    int scope = turn % 3;
    const takt_target *targets[] = {NULL, WORKER(TAKT_ALL_WORKERS), KIND("load")};
    bool vanishes = turn % 2 && scope != TAKT_PER_WORKER;
    long *counts = calloc(THREADS, sizeof *counts);
    ADD(live_listeners, 1);
    takt_listener *listener =
        listener_of(scope, vanishes ? submit_and_vanish : count_call, counts, forget);
    OK(takt_listener_attach(listener, targets[scope]));
    long *count = calloc(1, sizeof *count);
    OK(takt_inbox_open(inbox, count_response, count));
    if (turn % 7 == 0) {
        takt_stats_pause();
        takt_stats_resume();
    }
    sched_yield();
    OK(takt_inbox_close(inbox));
    free(count);
    if (!vanishes) {
        OK(takt_listener_detach(listener, targets[scope]));
        memset(counts, 0, THREADS * sizeof *counts);
        takt_listener_destroy(listener);
    }
}

static void *load(void *number) {
    static takt_task *latest[THREADS];
    intptr_t self = (intptr_t)number;
    OK(takt_worker_set((int)self, "loaded"));
    takt_requests *set = ASKING(TAKT_MEASURE_TIMELINE, TAKT_MEASURE_STATUS);
    takt_request churned = REQUEST(TAKT_MEASURE_TIMELINE);
    churned.inbox = 2 + (uint32_t)(self + 1) % THREADS;
    takt_requests_add(set, &churned);
    pthread_barrier_wait(&all);
    for (int i = 0; i < number_argument(0); i++) {
        takt_task *other = __atomic_load_n(&latest[(self + 1) % THREADS], __ATOMIC_ACQUIRE);
        takt_task *task = takt_task_create("load");
        OK(takt_task_request(task, set));
        started(task);
        __atomic_store_n(&latest[self], task, __ATOMIC_RELEASE);
        takt_task_after(task, takt_task_id(other));
        if (i % 5 == 0)
            takt_task_cancel(other, 1, "why", 3);
        takt_task_get_status(other);
        takt_counter_add(takt_counter_get("flop"), 1);
        if (i % 16 == 0)
            churn(i / 16, 2 + (uint32_t)self);
        OK(takt_task_join(task));
        finish(task);
        takt_response *response = takt_inbox_take(1);
        if (response)
            count_response(response, &responses);
        takt_response_destroy(response);
    }
    return NULL;
}

static void listeners_under_load(void) {
    OK(takt_inbox_open(1, NULL, NULL));
    takt_counter_get("flop");
    takt_stat_find(TAKT_PER_KIND, "flop");
    on_threads(load);
    run_task("load");
    for (takt_response *response; (response = takt_inbox_take(1));)
        count_response(response, &responses);
    CHECK(responses == THREADS * number_argument(0) && live_listeners == 0);
    printf("%ld\n", responses + own_tasks + 1);
}

/* Each thread takes the next step of whichever task it finds, with no listener in the way. */
static void *relay(void *number) {
    static struct baton {
        takt_task *task;
        int steps;
    } batons[THREADS * 2];
    static pthread_mutex_t locks[THREADS * 2];
    int (*const steps[])(takt_task *) = {takt_task_ready, takt_task_start, takt_task_work_begin,
                                         takt_task_end, takt_task_complete};
    unsigned seed = (unsigned)(intptr_t)number;
    for (int i = 0; i < number_argument(0); i++) {
        int at = rand_r(&seed) % (THREADS * 2);
        struct baton *baton = &batons[at];
        pthread_mutex_lock(&locks[at]);
        int step = baton->steps++ % 7;
        if (step == 0)
            baton->task = takt_task_create("relay");
        else
            OK(step == 6 ? takt_task_work_end(baton->task, 0) : steps[step - 1](baton->task));
        ADD(own_tasks, step == 4);
        pthread_mutex_unlock(&locks[at]);
    }
    return NULL;
}

static void steps_on_any_thread(void) {
    on_threads(relay);
    printf("%ld\n", own_tasks);
}

static void *run_one(void *unused) {
    run_task("brief");
    return unused;
}

static void memory(void) {
    OK(takt_inbox_open(1, count_response, &responses));
    takt_requests *set = ASKING(TAKT_MEASURE_TIMELINE);
    long count = number_argument(0);
    long early = 0;
    uint64_t previous = 0;
    for (long i = 0; i < count; i++) {
        takt_task *task = asked(set);
        OK(takt_task_after(task, previous));
        previous = takt_task_id(task);
        finish(started(task));
        if (i % (count / 200) == 0)
            run_thread(run_one, NULL);
        if (i == count / 10)
            early = memory_figure("VmHWM:");
    }
    CHECK(responses == count);
    printf("%ld\n", memory_figure("VmHWM:") - early);
}

static void forking(void) {
    long calls = 0;
    takt_listener *listener = listener_of(TAKT_PER_PROCESS, count_call, &calls, NULL);
    OK(takt_listener_attach(listener, NULL));
    OK(takt_inbox_open(1, NULL, NULL));
    takt_requests *set = ASKING(TAKT_MEASURE_TIMELINE);
    takt_task *inherited = started(asked(set));
    pid_t child = fork();
    if (child == 0) {
        CHECK(!takt_task_current() && GLOBAL_VALUE("total_submitted") == 0);
        OK(takt_inbox_open(1, NULL, NULL));
        takt_task *own = takt_task_create("child");
        OK(takt_task_after(own, takt_task_id(inherited)));
        OK(takt_task_request(own, set));
        finish(inherited);
        CHECK(own != inherited && calls == 1 && !takt_inbox_take(1));
        finish(started(own));
        OK(takt_listener_attach(listener, NULL));
        run_task("child");
        CHECK(calls == 2 && takt_inbox_take(1));
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    finish(inherited);
}

static void on_alarm(int number) {
    takt_task *task = takt_task_create("handler");
    if (task)
        finish(started(task));
    if (ADD(responses, 1) == 200)
        signal(number, SIG_IGN);
    ADD(own_tasks, task != NULL);
}

static void signals(void) {
    on_alarm(0);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    while (ADD(responses, 0) < 200) {
        run_task("main");
        ADD(own_tasks, 1);
    }
    printf("%ld\n", own_tasks);
}

static void many_kinds(void) {
    char name[32];
    for (int i = 0; i < 5000; i++) {
        snprintf(name, sizeof name, "kind %d", i);
        takt_task *task = takt_task_create(name);
        CHECK(task);
        finish(started(task));
    }
    CHECK(strcmp(takt_kind_name(takt_kind_get("one more")), "(other)") == 0);
}

static void bad_handles(void) {
    CHECK(!takt_task_create_of(takt_kind_get("a"), 1U << 20) && !takt_kind_get(NULL));
    finish(started(takt_task_create(NULL)));
    for (uintptr_t made_up = 1; made_up; made_up <<= 1)
        CHECK(takt_task_start((takt_task *)made_up) == -ESTALE &&
              takt_task_complete((takt_task *)-made_up) == -ESTALE);
    takt_allocation *allocation = takt_allocation_create(0, 1, NULL);
    CHECK(takt_task_start((takt_task *)allocation) == -EPROTO &&
          takt_task_complete((takt_task *)allocation) == -EPROTO);
    CHECK(takt_allocation_destroy(allocation) == -EPROTO &&
          takt_allocation_ready(allocation) == -ESTALE);
}

static void switched_off(void) {
    takt_task *task = takt_task_create("a");
    CHECK(!task && !takt_task_id(task) && !takt_copy_create(0, 0, 1, NULL) && !takt_task_current());
    finish(started(task));
    CHECK(!takt_task_wants(task, 0) && takt_worker_id() == -1 && !*takt_error());
    OK(takt_worker_set(3, "named early"));
    takt_enable(true);
    run_task("b");
    takt_report_print(stdout, NULL);
}

SCENARIOS(SCENARIO(exact_peaks), SCENARIO(s2_17_reference), SCENARIO(listeners_under_load),
          SCENARIO(steps_on_any_thread), SCENARIO(memory), SCENARIO(forking), SCENARIO(signals),
          SCENARIO(many_kinds), SCENARIO(bad_handles), SCENARIO(switched_off))
