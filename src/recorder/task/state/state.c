#include "recorder/task/state/state.h"

#include "recorder/process/warn.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

struct tasks *tasks;
struct worker no_worker;
THREAD_LOCAL struct worker *this_worker = &no_worker;
THREAD_LOCAL const char *task_failure;

int task_refused(void) {
    return task_fail(EAGAIN, "the call came inside another of takt's, or memory has run out");
}

int task_no_memory(void) {
    incident(INCIDENT_NO_SPACE);
    return task_fail(ENOMEM, "out of memory");
}

void tasks_lock(void) {
    int saved_errno = errno;
    lock_take(&tasks->lock);
    tasks->saved_errno = saved_errno;
}

void tasks_unlock(void) {
    int saved_errno = tasks->saved_errno;
    lock_release(&tasks->lock);
    errno = saved_errno;
}

void tasks_pause(unsigned tries) {
    int saved_errno = errno;
    /* Yielding alone would never let a thread of lower priority run. */
    if (tries > 200)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000}, NULL);
    else if (tries > 100)
        sched_yield();
    errno = saved_errno;
}

void workers_interrupt(void) {
    struct signal_guard guard;
    process_lock(&guard);
    threads_interrupt();
    process_unlock(&guard);
}
