#include "api/call.h"

#include "base/libm.h"
#include "base/system.h"
#include "recorder/process/process.h"
#include "recorder/process/usage.h"
#include "recorder/task/state/state.h"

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

int api_call(void (*work)(struct arena *arena, void *data), void *data) {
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
    char message[ARENA_MESSAGE_SIZE];
    int result = arena_run(work, data, message);
    if (result)
        keep_message(message);
    maths->fesetenv(&environment);
    errno = saved_errno;
    return result;
}

void api_require(struct arena *arena, const void *argument, const char *name) {
    if (!argument)
        arena_fail(arena, EINVAL, "the argument '%s' is NULL", name);
}

struct profile *api_profile(struct arena *arena) {
    struct process_header *header = recorder_start() ? process_header() : NULL;
    if (header)
        usage_note(header, true);
    return profile_of_self(arena, header ? &process->store : NULL);
}

struct cursor api_find_region(const struct report *report, const char *const *path, size_t depth) {
    const struct profile *profile = report->profile;
    const struct table *table = regions_of(report)->shown;
    if (!depth)
        arena_fail(profile->arena, EINVAL, "a path needs at least one name");
    uint32_t row = 0;
    for (size_t i = 0; i < depth; i++) {
        api_require(profile->arena, path[i], "name");
        row = table_find(table, row, texts_find(&profile->names, path[i]));
        if (row == NONE)
            arena_fail(profile->arena, ENOENT, "no region named '%s' was recorded%s",
                       arena_quote(profile->arena, path[i]), report->query.flat ? "" : " there");
    }
    return table_at(table, row);
}
