#include "cuda/sampling/helper_thread.h"

#include "base/system.h"

#include <pthread.h>
#include <sys/prctl.h>

#define SECOND_NS INT64_C(1000000000)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static int64_t timeout_ns = 10 * SECOND_NS; /* Halved whenever it runs out. */

static struct {
    bool running;
    bool taken;
    bool overdue;            /* Whoever took it has left. */
    CUresult (*job)(void *); /* NULL once it is done. */
    void *data;
    CUresult result;
} helper;

static void set_up(void) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* Returns false once the deadline has passed. */
static bool await_change(int64_t deadline_ns) {
    struct timespec deadline = {deadline_ns / SECOND_NS, deadline_ns % SECOND_NS};
    return pthread_cond_timedwait(&changed, &lock, &deadline) == 0;
}

static void do_job(void) {
    CUresult (*job)(void *) = helper.job;
    void *data = helper.data;
    pthread_mutex_unlock(&lock);
    CUresult result = job(data);
    pthread_mutex_lock(&lock);
    helper.result = result;
    helper.job = NULL;
    helper.taken = !helper.overdue;
    helper.overdue = false;
    pthread_cond_broadcast(&changed);
}

static void *serve(void *unused) {
    own_begin();
    prctl(PR_SET_NAME, GPU_THREAD_NAME);
    pthread_mutex_lock(&lock);
    while (helper.job || await_change(clock_ns(CLOCK_MONOTONIC) + SECOND_NS) || helper.job)
        if (helper.job)
            do_job();
    helper.running = false;
    pthread_mutex_unlock(&lock);
    own_end();
    return unused;
}

/* The thread inherits the signal guard, so none of the program's signals is delivered to it. */
static bool staff(void) {
    struct signal_guard guard;
    pthread_t thread;
    signal_guard_begin(&guard);
    helper.running = pthread_create(&thread, NULL, serve, NULL) == 0;
    if (helper.running)
        pthread_detach(thread);
    signal_guard_end(&guard);
    return helper.running;
}

static CUresult hand_over(CUresult (*job)(void *), void *data) {
    if (!helper.running && !staff())
        return CUDA_ERROR_OPERATING_SYSTEM;
    helper.taken = true;
    helper.job = job;
    helper.data = data;
    pthread_cond_broadcast(&changed);
    for (int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + timeout_ns;
         helper.job && await_change(deadline_ns);)
        ;
    helper.taken = helper.overdue = helper.job;
    timeout_ns /= helper.overdue ? 2 : 1;
    pthread_cond_broadcast(&changed);
    return helper.overdue ? CUDA_ERROR_TIMEOUT : helper.result;
}

CUresult helper_thread_run(CUresult (*job)(void *data), void *data) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&lock);
    while (helper.taken && !helper.overdue)
        pthread_cond_wait(&changed, &lock);
    CUresult result = helper.taken ? CUDA_ERROR_TIMEOUT : hand_over(job, data);
    pthread_mutex_unlock(&lock);
    return result;
}
