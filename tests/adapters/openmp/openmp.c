/* OpenMP's constructs, for either compiler and either runtime. */
#include "runtime_script.h"

#include <omp.h>
#include <sys/wait.h>
#include <takt/takt.h>

#define PRAGMA(text) _Pragma(#text)

static void item(void) {
    TAKT_SCOPE("item");
    takt_counter_add(takt_counter_get("inside"), 1);
}

#define LOOP(name, directive)                                                                      \
    TAKT_BEGIN(name);                                                                              \
    PRAGMA(omp directive num_threads(3))                                                           \
    for (int i = 0; i < 30; i++) {                                                                 \
        item();                                                                                    \
        takt_counter_add(takt_counter_get("bare"), 2);                                             \
    }                                                                                              \
    TAKT_END(name)

static void loops(void) {
    LOOP("static", parallel for schedule(static, 1));
    LOOP("dynamic", parallel for schedule(dynamic));
    LOOP("guided", parallel for schedule(guided));
    LOOP("runtime", parallel for schedule(runtime));
    LOOP("monotonic dynamic", parallel for schedule(monotonic : dynamic));
    LOOP("monotonic guided", parallel for schedule(monotonic : guided));
    LOOP("monotonic runtime", parallel for schedule(monotonic : runtime));
    LOOP("nonmonotonic runtime", parallel for schedule(nonmonotonic : runtime));
    LOOP("serial", parallel for if (0));
    TAKT_SCOPE("sections");
#pragma omp parallel sections num_threads(3)
    {
#pragma omp section
        item();
#pragma omp section
        item();
    }
}

__attribute__((noinline)) void barriers(void) {
    TAKT_SCOPE("holder");
    for (int round = 0; round < 4; round++) {
#pragma omp parallel num_threads(3)
        {
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 5; i++)
                item();
#pragma omp barrier
            TAKT_SCOPE("inner");
#pragma omp barrier
            spend(1000);
        }
    }
}

static void nested(void) {
    omp_set_max_active_levels(2);
    TAKT_SCOPE("top");
#pragma omp parallel num_threads(2)
    {
        TAKT_SCOPE("middle");
#pragma omp parallel num_threads(2)
        item();
    }
#pragma omp teams num_teams(2)
#pragma omp distribute parallel for
    for (int i = 0; i < 6; i++)
        item();
}

/* The workers idle for a while after the region, and the program reports on itself meanwhile. */
static void idles(void) {
    double began = omp_get_wtime();
#pragma omp parallel num_threads(3)
    item();
    printf("%.0f\n", 1e9 * (omp_get_wtime() - began));
    usleep(300000);
    CHECK(takt_report_print(stderr, &(takt_report_options){.size = sizeof(takt_report_options),
                                                           .format = TAKT_FORMAT_JSON}) == 0);
}

static char data[DATA];

static char *address(const int *datum) {
    return *datum < 0 ? (char *)datum : &data[*datum];
}

/* With an argument, the waits are barriers and not taskwaits. */
static void graph(void) {
    int count = read_steps();
    TAKT_SCOPE("graph");
#pragma omp parallel num_threads(3)
    for (const struct step *step = steps; step < steps + count; step++) {
        char *a = address(&step->reads[0]);
        char *b = address(&step->reads[1]);
        char *c = address(&step->writes);
        char *d = address(&step->commutes);
        (void)a, (void)b, (void)c, (void)d;
        if (!step->ns && *arguments) { /* NOLINT(bugprone-branch-clone): the pragmas differ */
#pragma omp barrier
        } else if (!step->ns) {
#pragma omp taskwait
        } else if (omp_get_thread_num() == 1) {
#pragma omp task depend(in : a[0], b[0]) depend(inout : c[0]) depend(mutexinoutset : d[0])
            {
                spend(step->ns);
                item();
            }
        }
    }
}

static int fibonacci(int n) {
    int parts[2] = {n, 0};
    spend(100);
    if (n >= 2) {
#pragma omp task shared(parts)
        parts[0] = fibonacci(n - 1);
#pragma omp task shared(parts)
        parts[1] = fibonacci(n - 2);
#pragma omp taskwait
        spend(10);
    }
    return parts[0] + parts[1];
}

static void recursion(void) {
    TAKT_SCOPE("holder");
#pragma omp parallel num_threads(3)
#pragma omp single
#pragma omp task
    CHECK(fibonacci(10) == 55);
}

/* Each step follows the last by another means, and the long tasks beside them are on no path. */
static void orders(void) {
    int x = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task
        spend(1100);
#pragma omp taskgroup
        {
#pragma omp task
            {
#pragma omp task
                spend(1000);
            }
        }
#pragma omp task depend(out : x)
        spend(200);
#pragma omp task depend(in : x) if (0)
        spend(30);
    }
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp taskloop num_tasks(4)
        for (int i = 0; i < 4; i++)
            spend(4);
#pragma omp task
        spend(50000 + x);
    }
}

/* What the runtime writes into a task's arguments must still reach the task. */
static void arguments_kept(void) {
    long sum = 0;
    long last = 0;
    struct {
        _Alignas(128) int values[40];
    } aligned = {{[39] = 7}};
    unsigned long long far = 1ULL << 63;
#pragma omp parallel num_threads(3) reduction(task, + : sum)
#pragma omp single
    {
        int size = (int)number_argument(0);
        int varying[size];
        varying[size - 1] = 5;
#pragma omp task firstprivate(aligned) in_reduction(+ : sum)
        sum += aligned.values[39];
        long part = 0;
#pragma omp taskloop num_tasks(5) reduction(+ : part) lastprivate(last)
        for (long i = 1; i <= 100; i++)
            part += last = i;
        CHECK(part == 5050 && last == 100);
#pragma omp taskloop num_tasks(3) firstprivate(aligned) shared(part)
        for (unsigned long long i = far; i < far + 9; i++) {
#pragma omp atomic
            part += aligned.values[39] + (long)(i - far);
        }
        CHECK(part == 5050 + 63 + 36 && varying[size - 1] == 5);
#ifndef __clang__
#pragma omp task firstprivate(varying) shared(part)
        part = varying[size - 1];
#else
#pragma omp task shared(part)
        part = 5;
#endif
#pragma omp taskwait
        CHECK(part == 5);
    }
    CHECK(sum == 7);
}

static void detached(void) {
    int order = 0;
    int copied[20] = {[19] = 1};
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(out : order) firstprivate(copied)
        {
            order = copied[19];
            omp_fulfill_event(event);
        }
#pragma omp task depend(in : order)
        CHECK(order == 1);
    }
}

static void untied(void) {
#pragma omp parallel num_threads((int)number_argument(0))
#pragma omp single
    for (int i = 0; i < 400; i++) {
#pragma omp task untied
        {
            item();
#pragma omp taskyield
#pragma omp task untied
            item();
#pragma omp taskwait
            item();
        }
    }
}

static void cancels(void) {
    int ran = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp single
#pragma omp taskgroup
        {
#pragma omp task if (0)
            {
#pragma omp cancel taskgroup
            }
#pragma omp task shared(ran)
            ran = 1;
        }
#pragma omp cancel parallel if (*arguments && omp_get_thread_num() == 1)
#pragma omp barrier
        item();
    }
    CHECK(!ran);
}

/* One write, and then more readers than a dependency can reach back over. */
static void many(void) {
    int x = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task depend(out : x)
        spend(5000);
        for (long i = number_argument(0); i > 0; i--) {
#pragma omp task depend(in : x)
            spend(i == 1 ? 300 + x : 1);
        }
    }
    printf("%ld\n", memory_figure("VmHWM:"));
}

static void forks(void) {
#pragma omp task
    item();
    pid_t child = fork();
    TAKT_SCOPE("after");
#pragma omp parallel num_threads(2)
#pragma omp task
    item();
    int status = 0;
    CHECK(!child || (waitpid(child, &status, 0) == child && status == 0));
}

SCENARIOS(SCENARIO(loops), SCENARIO(barriers), SCENARIO(nested), SCENARIO(idles), SCENARIO(graph),
          SCENARIO(recursion), SCENARIO(orders), SCENARIO(arguments_kept), SCENARIO(detached),
          SCENARIO(untied), SCENARIO(cancels), SCENARIO(many), SCENARIO(forks))
