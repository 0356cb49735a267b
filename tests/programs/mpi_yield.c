/* Linked into the tests' MPICH programs. MPICH waits by spinning on UCX's progress call, which
 * takes whole time slices from the rank that it waits for when there are more ranks than cores. */
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker);

static unsigned (*progress)(void *);

__attribute__((constructor)) static void find_progress(void) {
    progress = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
}

unsigned ucp_worker_progress(void *worker) {
    unsigned events = progress(worker);
    if (!events)
        sched_yield();
    return events;
}
