#include "api/call.h"

#include "base/libm.h"
#include "base/system.h"
#include "record/peak.h"
#include "record/process.h"
#include "task/state.h"

#include <pthread.h>
#include <stdlib.h>
#include <takt/common.h>

#define TEXT_OF(x) #x
#define VERSION(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)

/* Messages are on the heap, because a library that is loaded late has little thread-local room. */
static pthread_key_t message_key;
static bool has_key;
static THREAD_LOCAL bool message_lost;

const char *takt_version(void) {
    return VERSION(TAKT_VERSION_MAJOR, TAKT_VERSION_MINOR, TAKT_VERSION_PATCH);
}

static void make_key(void) {
    PUBLISH(has_key, pthread_key_create(&message_key, free) == 0);
}

static void keep_message(const char *message) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    task_failure = NULL;
    own_work_depth++;
    pthread_once(&once, make_key);
    char *old = has_key ? pthread_getspecific(message_key) : NULL;
    char *copy = has_key ? strdup(message) : NULL;
    message_lost = !copy || pthread_setspecific(message_key, copy) != 0;
    free(message_lost ? copy : old);
    own_work_depth--;
}

const char *takt_error(void) {
    if (task_failure)
        return task_failure;
    if (message_lost)
        return "out of memory";
    const char *message = ACQUIRE(has_key) ? pthread_getspecific(message_key) : NULL;
    return message ? message : "";
}

int api_fail(int code, const char *message) {
    int saved_errno = errno;
    keep_message(message);
    errno = saved_errno;
    return -code;
}

int api_call(void (*work)(struct job *job, void *data), void *data) {
    int saved_errno = errno;
    /* Simulations often trap on invalid operations, and a missing value is a NaN. */
    own_work_depth++;
    const struct libm *maths = libm();
    own_work_depth--;
    if (!maths)
        return api_fail(ENOENT, "the C maths library cannot be loaded");
    fenv_t environment;
    maths->feholdexcept(&environment);
    maths->fesetround(FE_TONEAREST);
    char message[JOB_MESSAGE_SIZE];
    int result = job_run(work, data, message);
    if (result)
        keep_message(message);
    maths->fesetenv(&environment);
    errno = saved_errno;
    return result;
}

void api_require(struct job *job, const void *argument, const char *name) {
    if (!argument)
        job_fail(job, EINVAL, "the argument '%s' is NULL", name);
}

struct profile *api_profile(struct job *job) {
    struct process_header *header = recorder_start() ? process_header() : NULL;
    if (header)
        peak_note(header, true);
    return profile_of_self(job, header ? &process->store : NULL);
}

const struct row *api_find_row(const struct profile *profile, const struct table *table,
                               const char *const *path, size_t depth) {
    if (!depth)
        job_fail(profile->job, EINVAL, "a path needs at least one name");
    uint32_t row = 0;
    for (size_t i = 0; i < depth; i++) {
        api_require(profile->job, path[i], "name");
        row = table_child(table, row, texts_find(&profile->names, path[i]));
        if (row == NONE)
            job_fail(profile->job, ENOENT, "no region named '%s' was recorded%s",
                     job_quote(profile->job, path[i]), table->flat ? "" : " there");
    }
    return &table->rows.items[row];
}
