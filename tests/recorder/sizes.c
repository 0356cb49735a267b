/* Runs that are large in one way each. The argument is the size. */
#include "scenario.h"

#include <sys/wait.h>
#include <takt/takt.h>
#include <unistd.h>

static const char *numbered(const char *stem, long number) {
    static _Thread_local char name[32];
    snprintf(name, sizeof name, "%s%ld", stem, number);
    return name;
}

static void call(const char *name, const char *counter) {
    takt_begin(name);
    takt_counter_add(takt_counter_get(counter), 1);
    takt_end(name);
}

static void calls(void) {
    for (long i = 0, n = number_argument(0); i < n; i++) {
        TAKT_SCOPE("work");
    }
}

static void paths(void) {
    for (long i = 0, n = number_argument(0); i < n; i++)
        call(numbered("p", i), "n");
}

static void depth(void) {
    for (long i = 0, n = number_argument(0); i < n; i++)
        takt_begin(numbered("d", i));
    call("work", "n");
    for (long i = 0, n = number_argument(0); i < n; i++)
        takt_end(NULL);
}

static void name_length(void) {
    size_t length = (size_t)number_argument(0);
    char *name = calloc(length + 1, 1);
    CHECK(name);
    memset(name, 'x', length);
    for (name[length - 1] = 'a'; name[length - 1] < 'd'; name[length - 1]++)
        call(name, "n");
    free(name);
}

static void counters(void) {
    for (long i = 0, n = number_argument(0); i < n; i++)
        call("work", numbered("c", i));
}

static void *count_down(void *unused) {
    for (long i = number_argument(0); i-- > 0;)
        call("work", numbered("c", i));
    return unused;
}

/* A second thread meets the same counters in the opposite order. */
static void crossed_counters(void) {
    counters();
    run_thread(count_down, NULL);
}

/* Each path has a counter of its own. */
static void counted_paths(void) {
    for (long i = 0, n = number_argument(0); i < n; i++)
        call(numbered("p", i), numbered("p", i));
}

static pthread_barrier_t together;

static void *work(void *barrier) {
    call("work", "n");
    if (barrier)
        pthread_barrier_wait(barrier);
    return NULL;
}

static void live_threads(void) {
    pthread_t *threads = calloc((size_t)number_argument(0), sizeof *threads);
    pthread_attr_t small;
    CHECK(threads && pthread_attr_init(&small) == 0);
    CHECK(pthread_attr_setstacksize(&small, 256 << 10) == 0);
    CHECK(pthread_barrier_init(&together, NULL, (unsigned)number_argument(0)) == 0);
    for (long i = 0, n = number_argument(0); i < n; i++)
        CHECK(pthread_create(&threads[i], &small, work, &together) == 0);
    for (long i = 0, n = number_argument(0); i < n; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    free(threads);
}

static void short_threads(void) {
    for (long i = 0, n = number_argument(0); i < n; i++)
        run_thread(work, NULL);
}

static void await(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void processes(void) {
    for (long i = 0, n = number_argument(0); i < n; i++) {
        pid_t child = fork();
        if (child == 0) {
            work(NULL);
            _exit(0);
        }
        await(child);
    }
}

static void rank(void) {
    work(NULL);
    call(numbered("r", number_argument(0)), "own");
}

/* Starts them one after the other, with the variables of a launcher. */
static void ranks(void) {
    CHECK(setenv("OMPI_COMM_WORLD_SIZE", arguments[0], 1) == 0);
    for (long i = 0, n = number_argument(0); i < n; i++) {
        CHECK(setenv("OMPI_COMM_WORLD_RANK", numbered("", i), 1) == 0);
        pid_t child = fork();
        if (child == 0) {
            execl(program_invocation_name, "sizes", "rank", numbered("", i), (char *)NULL);
            _exit(1);
        }
        await(child);
    }
}

static void phases(void) {
    for (long i = 0, n = number_argument(0); i < n; i++) {
        takt_sample_start(numbered("phase", i));
        work(NULL);
        takt_sample_stop();
    }
}

static void marks(void) {
    for (long i = 0, n = number_argument(0); i < n; i++) {
        takt_mark(numbered("m", i));
        work(NULL);
    }
}

/* One chain, of tasks of ever new kinds. */
static void tasks(void) {
    uint64_t previous = 0;
    for (long i = 0, n = number_argument(0); i < n; i++) {
        takt_task *task = takt_task_create(numbered("k", i));
        if (i)
            takt_task_after(task, previous);
        previous = takt_task_id(task);
        takt_task_ready(task);
        takt_task_start(task);
        work(NULL);
        takt_task_end(task);
        takt_task_complete(task);
    }
}

/* Begins that are never ended, each followed by an end that matches none of them. */
static void mismatches(void) {
    for (long i = 0, n = number_argument(0); i < n; i++) {
        takt_begin("opened");
        takt_end("misspelt");
    }
}

SCENARIOS(SCENARIO(calls), SCENARIO(paths), SCENARIO(depth), SCENARIO(name_length),
          SCENARIO(counters), SCENARIO(crossed_counters), SCENARIO(counted_paths),
          SCENARIO(live_threads), SCENARIO(short_threads), SCENARIO(processes), SCENARIO(rank),
          SCENARIO(ranks), SCENARIO(phases), SCENARIO(marks), SCENARIO(tasks), SCENARIO(mismatches))
