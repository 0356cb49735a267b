/* The wrappers for threads. */
#include "recorder/hooks/start.h"
#include "recorder/libc/real.h"
#include "recorder/sample/handler.h"
#include "recorder/sample/sampler.h"
#include "recorder/sample/state.h"

#include <errno.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

struct launch {
    void *(*posix_function)(void *);
    thrd_start_t c11_function;
    void *data;
    struct launch *next_spare;
};

/* A thread that takt starts behind a signal guard is not the program's, and nor is the time for
 * which it idles. An adapter's signal guard is known only by the signal that it blocks. */
static bool starts_own_thread(void) {
    uint64_t blocked = 0;
    return own_work_depth &&
           syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked) == 0 &&
           blocked & SIGNAL_BIT(RESERVED_SIGNAL);
}

/* Not from malloc, as a thread that frees anything is given an arena of 64 MiB. */
static struct launch *take_spare(void) {
    struct signal_guard guard;
    sampling_lock(&guard);
    struct launch *launch = sampling->spare_launches;
    if (launch)
        sampling->spare_launches = launch->next_spare;
    sampling_unlock(&guard);
    return launch ? launch : pages_get(sizeof *launch);
}

/* NULL if the thread is to start directly. */
static struct launch *prepare(struct launch launch) {
#ifdef __SANITIZE_THREAD__
    /* The thread would run our instrumented code before ThreadSanitizer has set it up. */
    if (!wrappers_in_place())
        return NULL;
#endif
    if (starts_own_thread())
        return NULL;
    int saved_errno = errno;
    start_early(); /* The constructors of other libraries run before ours, and start threads. */
    struct launch *copy = sampler_follows_threads() ? take_spare() : NULL;
    if (copy)
        *copy = launch;
    errno = saved_errno;
    return copy;
}

static void discard(struct launch *launch) {
    struct signal_guard guard;
    sampling_lock(&guard);
    launch->next_spare = sampling->spare_launches;
    sampling->spare_launches = launch;
    sampling_unlock(&guard);
}

static NOINLINE void arrive(struct launch *launch) {
    struct signal_guard guard;
    signal_guard_begin(&guard);
    sampler_add_thread();
    discard(launch);
    signal_guard_end(&guard);
}

/* Both end in a tail call, and so stay out of the thread's stacks. */
static void *start_posix(void *data) {
    struct launch launch = *(struct launch *)data;
    arrive(data);
    return launch.posix_function(launch.data);
}

static int start_c11(void *data) {
    struct launch launch = *(struct launch *)data;
    arrive(data);
    return launch.c11_function(launch.data);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *data) {
    struct launch *launch = prepare((struct launch){function, .data = data});
    if (!launch)
        return real_pthread_create(thread, attributes, function, data);
    int error = real_pthread_create(thread, attributes, start_posix, launch);
    if (error)
        discard(launch);
    return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *data) {
    struct launch *launch = prepare((struct launch){.c11_function = function, .data = data});
    if (!launch)
        return real_thrd_create(thread, function, data);
    int result = real_thrd_create(thread, start_c11, launch);
    if (result != thrd_success)
        discard(launch);
    return result;
}

/* glibc may install its handler in place of ours in this call, and no sample must reach that. */
EXPORT int pthread_cancel(pthread_t thread) {
    if (!sampler_follows_threads() || handler_has_partner())
        return real_pthread_cancel(thread);
    /* A thread that cancels itself goes when the signal guard is lowered. */
    struct signal_guard guard;
    signal_guard_begin(&guard);
    sampler_pause(true);
    int error = real_pthread_cancel(thread);
    sampler_pause(false);
    signal_guard_end(&guard);
    return error;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
