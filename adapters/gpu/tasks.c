#include "tasks.h"

#include "recorder/adapter_api/adapter.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    BUCKETS = 4096,
    MOST_EMPTY_FLUSHES =
        5 /* How many flushes with no buffer left show that a record will never come. */
};

struct launch {
    struct launch *next;
    uint64_t arrow;
    takt_task *task;
    int64_t start_ns;
    int64_t end_ns;
    int64_t code;
    bool single;
    bool heard;
    bool heard_lately; /* Since the latest flush. */
    unsigned empty_flushes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct launch *buckets[BUCKETS];
static size_t waiting;

bool tasks_launch(uint64_t arrow, bool single) {
    takt_task *task = takt_task_gpu_begin();
    struct launch *launch = task ? malloc(sizeof *launch) : NULL;
    if (task && !launch)
        takt_task_gpu_end(task, TAKT_TIME_UNSET, TAKT_TIME_UNSET, 0);
    if (!launch)
        return false;
    pthread_mutex_lock(&lock);
    *launch = (struct launch){buckets[arrow % BUCKETS], arrow,           task,
                              TAKT_TIME_UNSET,          TAKT_TIME_UNSET, .single = single};
    buckets[arrow % BUCKETS] = launch;
    STORE(waiting, waiting + 1);
    pthread_mutex_unlock(&lock);
    return true;
}

static void hear(uint64_t arrow, int64_t start_ns, int64_t end_ns, int64_t code) {
    if (!LOAD(waiting))
        return;
    pthread_mutex_lock(&lock);
    struct launch *launch = buckets[arrow % BUCKETS];
    while (launch && launch->arrow != arrow)
        launch = launch->next;
    if (launch && start_ns != TAKT_TIME_UNSET) {
        bool first = launch->start_ns == TAKT_TIME_UNSET;
        launch->start_ns = first ? start_ns : MIN(launch->start_ns, start_ns);
        launch->end_ns = first ? end_ns : MAX(launch->end_ns, end_ns);
    }
    if (launch) {
        launch->code = code ? code : launch->code;
        launch->heard = launch->heard_lately = true;
    }
    pthread_mutex_unlock(&lock);
}

void tasks_failed(uint64_t arrow, int64_t code) {
    hear(arrow, TAKT_TIME_UNSET, TAKT_TIME_UNSET, code);
}

void tasks_ran(uint64_t arrow, int64_t start_ns, int64_t end_ns) {
    hear(arrow, start_ns, end_ns, 0);
}

/* Nothing says how many records a graph or a copy has, and an empty one has none. So those are over
 * once a flush has brought no more. */
static bool is_over(struct launch *launch, enum flush_state flush) {
    bool lately = launch->heard_lately;
    launch->heard_lately = false;
    if (flush == FLUSH_OVER || launch->code)
        return true;
    if (launch->heard)
        return launch->single || !lately;
    bool suspect = flush == FLUSH_DROPPING || (flush == FLUSH_EMPTY && !launch->single);
    launch->empty_flushes = suspect ? launch->empty_flushes + 1 : 0;
    return launch->empty_flushes == MOST_EMPTY_FLUSHES;
}

void tasks_settle(enum flush_state flush) {
    if (!LOAD(waiting))
        return;
    struct launch *over = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct launch **link = &buckets[i], *launch; (launch = *link);) {
            if (!is_over(launch, flush)) {
                link = &launch->next;
                continue;
            }
            *link = launch->next;
            launch->next = over;
            over = launch;
            STORE(waiting, waiting - 1);
        }
    }
    pthread_mutex_unlock(&lock);
    for (struct launch *launch; (launch = over);) {
        over = launch->next;
        takt_task_gpu_end(launch->task, launch->start_ns, launch->end_ns, launch->code);
        takt_adapter_own_begin();
        free(launch);
        takt_adapter_own_end();
    }
}
