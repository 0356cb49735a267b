/* Times the whole life of an empty task: tasks MODE THREADS COUNT.
 *
 * own       each thread runs its own tasks
 * timeline  the same, each with a timeline request whose response goes to a callback
 * chain     the same, each waiting for the one before
 * handed    one thread makes tasks and readies them, while another runs the previous lot
 * memory    the peak size of a process that runs chains with requests, early and late */
#include "floor.h"
#include "gauge.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <takt/takt.h>

enum {
    BATCHES = 40,
    LOT = 64,
    INBOX = 1
};

static const char *mode;
static long threads;
static long count;
static takt_requests *requests;
static bool chained;
static _Thread_local long responses;
static long spent[2][BATCHES];
static long answered[2];

static void on_response(const takt_response *response, void *data) {
    (void)data;
    takt_timeline_value timeline;
    responses += takt_response_get(response, TAKT_MEASURE_TIMELINE, &timeline, sizeof timeline);
}

/* Spins, because threads that slept would seldom run at the same time. */
static void meet(void) {
    static _Alignas(128) long arrivals;
    long goal = (__atomic_fetch_add(&arrivals, 1, __ATOMIC_ACQ_REL) / threads + 1) * threads;
    for (int tries = 0; __atomic_load_n(&arrivals, __ATOMIC_ACQUIRE) < goal; tries++)
        if (tries > 100000)
            sched_yield();
}

static inline void run(takt_task *task) {
    takt_task_start(task);
    takt_task_end(task);
    takt_task_complete(task);
}

static __attribute__((noinline)) long counted_batch(long tasks) {
    long began = now_ns();
    uint64_t previous = 0;
    for (long i = 0; i < tasks; i++) {
        takt_task *task = takt_task_create("work");
        if (requests)
            takt_task_request(task, requests);
        if (chained) {
            takt_task_after(task, previous);
            previous = takt_task_id(task);
        }
        takt_task_ready(task);
        run(task);
    }
    return now_ns() - began;
}

/* Returns the time of this thread's own steps, without its waits for the other. */
static long handed_batch(bool makes) {
    static takt_task *lots[2][LOT];
    long total = 0;
    for (long lot = 0; lot <= count / LOT; lot++) {
        long began = now_ns();
        for (int i = 0; makes && lot < count / LOT && i < LOT; i++)
            takt_task_ready(lots[lot % 2][i] = takt_task_create("work"));
        for (int i = 0; !makes && lot && i < LOT; i++)
            run(lots[(lot - 1) % 2][i]);
        total += now_ns() - began;
        meet();
    }
    return total;
}

static void *work(void *second) {
    for (int batch = 0; batch < BATCHES; batch++) {
        meet();
        spent[second != NULL][batch] =
            strcmp(mode, "handed") == 0 ? handed_batch(!second) : counted_batch(count);
    }
    answered[second != NULL] = responses;
    return NULL;
}

/* Of the best batch. With own tasks it is the slower thread's time, and otherwise the sum. */
static double task_ns(void) {
    pthread_t other;
    const bool two = threads == 2;
    if (two && pthread_create(&other, NULL, work, &other) != 0)
        fail("cannot start", "a thread");
    work(NULL);
    if (two)
        pthread_join(other, NULL);
    long best = LONG_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        long a = spent[0][batch];
        long b = spent[1][batch];
        long ns = strcmp(mode, "handed") == 0 ? a + b : a > b ? a : b;
        best = ns < best ? ns : best;
    }
    return (double)best / (double)count;
}

static double floor_ns(void) {
    long best = LONG_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        long began = now_ns();
        floor_loop(count);
        long ns = now_ns() - began;
        best = ns < best ? ns : best;
    }
    return (double)best / (double)count;
}

int main(int argc, char **argv) {
    if (argc != 4 || positive(argv[2]) > 2)
        fail("usage", "tasks own|timeline|chain|handed|memory 1|2 COUNT");
    mode = argv[1];
    threads = positive(argv[2]);
    count = positive(argv[3]);
    bool memory = strcmp(mode, "memory") == 0;
    chained = memory || strcmp(mode, "chain") == 0;
    if (memory || strcmp(mode, "timeline") == 0) {
        takt_inbox_open(INBOX, on_response, NULL);
        requests = takt_requests_create();
        takt_requests_add(requests, &(takt_request){.size = sizeof(takt_request),
                                                    .inbox = INBOX,
                                                    .ids = &(uint32_t){TAKT_MEASURE_TIMELINE},
                                                    .id_count = 1});
    }
    if (memory) {
        counted_batch(count / 10);
        long early = peak_resident_bytes();
        counted_batch(count - count / 10);
        printf("{\"early_bytes\": %ld, \"late_bytes\": %ld, \"tasks\": %ld, \"responses\": %ld}\n",
               early, peak_resident_bytes(), count, responses);
        return 0;
    }
    bool handed = strcmp(mode, "handed") == 0;
    count = handed ? (count + LOT - 1) / LOT * LOT : count;
    double ns = task_ns();
    printf("{\"task_ns\": %f, \"floor_ns\": %f, \"tasks\": %ld, \"responses\": %ld}\n", ns,
           floor_ns(), BATCHES * count * (handed ? 1 : threads), answered[0] + answered[1]);
    return 0;
}
