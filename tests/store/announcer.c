/* announcer FILE ROUNDS
 *
 * Threads that record, and after each call announce it in a mapped file, which outlives a kill.
 * The first thread makes the profile grow, by a path in each round, and the run ends with it. */
#include "scenario.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <takt/takt.h>
#include <unistd.h>

enum {
    BEFORE_THINNING = 5000
};

static struct { atomic_long grown, steady, brief, task; } * announced;

static atomic_bool stopping;

static void call(const char *name, atomic_long *count) {
    takt_begin(name);
    takt_counter_add(takt_counter_get("n"), 1);
    void *volatile block = malloc(100);
    free(block);
    takt_end(name);
    ++*count;
}

/* The pauses keep a run small however long the first thread is held up. */
static void *steady(void *unused) {
    for (long i = 1; !stopping; i++) {
        call("steady", &announced->steady);
        if (i % 100 == 0 && i > BEFORE_THINNING)
            usleep((useconds_t)MIN(i - BEFORE_THINNING, 100000));
    }
    return unused;
}

static void *brief(void *unused) {
    call("brief", &announced->brief);
    takt_task *task = takt_task_create("task");
    takt_task_ready(task);
    takt_task_start(task);
    takt_task_end(task);
    takt_task_complete(task);
    announced->task++;
    return unused;
}

static void *start_brief_ones(void *unused) {
    for (long i = 0; !stopping; i++) {
        run_thread(brief, NULL);
        usleep((useconds_t)MIN(10 * i, 100000));
    }
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    announced =
        mmap(NULL, sizeof *announced, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
    CHECK(announced != MAP_FAILED);
    pthread_t threads[] = {start_thread(steady, NULL), start_thread(steady, NULL),
                           start_thread(start_brief_ones, NULL)};
    for (long round = 0; round < atol(argv[2]); round++) {
        char name[200];
        snprintf(name, sizeof name, "grown %0150ld", round);
        call(name, &announced->grown);
    }
    stopping = true;
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}
