/* A StarPU that takt was not built for: another VERSION, or the same with other structs. Its job is
 * no pointer at all, so a hook that looked at it would crash. */
#include <stdint.h>
#include <string.h>

#ifndef MINOR
#define MINOR 4
#define RELEASE 2
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void starpu_get_version(int *major, int *minor, int *release) {
    *major = 1;
    *minor = MINOR;
    *release = RELEASE;
}

void starpu_task_init(void *task) {
    memset(task, 0, 24);
}

intptr_t _starpu_submit_job(intptr_t job, intptr_t new_argument) {
    return job + new_argument;
}

int starpu_init(void) {
    return (int)_starpu_submit_job(3, 4);
}

int plugin(void) {
    return starpu_init();
}
/* NOLINTEND(bugprone-reserved-identifier) */
