#include "starpu/library.h"

#include "recorder/adapter_api/adapter.h"
#include "tasking/support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static struct library found;

enum {
    UNTOUCHED = 0xa5,
    MORE_THAN_ANY_STRUCT = 1 << 16
};

static size_t touched(const unsigned char *bytes) {
    size_t size = MORE_THAN_ANY_STRUCT;
    while (size && bytes[size - 1] == UNTOUCHED)
        size--;
    return size;
}

/* The structs also change with how StarPU was configured. Its initializers give their sizes. */
static bool has_our_structs(void) {
    void *room = own_alloc(MORE_THAN_ANY_STRUCT);
    if (!room)
        return false;
    found.starpu_task_init(memset(room, UNTOUCHED, MORE_THAN_ANY_STRUCT));
    bool fits = touched(room) == sizeof(struct starpu_task);
    found.starpu_codelet_init(memset(room, UNTOUCHED, MORE_THAN_ANY_STRUCT));
    fits = fits && touched(room) == sizeof(struct starpu_codelet);
    own_free(room);
    return fits;
}

static bool fits(bool is_whole) {
    int version[3] = {0};
    if (found.starpu_get_version)
        found.starpu_get_version(&version[0], &version[1], &version[2]);
    bool is_ours = version[0] == STARPU_MAJOR_VERSION && version[1] == STARPU_MINOR_VERSION &&
                   version[2] == STARPU_RELEASE_VERSION;
    if (is_ours && is_whole && has_our_structs())
        return true;
    takt_adapter_warn(
        "StarPU's tasks are not recorded: the program has %sStarPU %d.%d.%d, and takt "
        "was built for %d.%d.%d",
        is_ours ? "another configuration of " : "", version[0], version[1], version[2],
        STARPU_MAJOR_VERSION, STARPU_MINOR_VERSION, STARPU_RELEASE_VERSION);
    return false;
}

static void find(void) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    /* The handle stays open, so that the functions stay where they are. */
    void *handle = object_open(object_at(symbol_elsewhere("starpu_init")));
    bool is_whole = handle;
#define FIND(name)                                                                                 \
    found.name = handle ? (__typeof__(found.name))dlsym(handle, #name) : NULL;                     \
    is_whole &= found.name != NULL;
    STARPU_HOOKS(FIND)
    STARPU_QUERIES(FIND)
    dlerror();
    const struct settings *settings = takt_adapter_settings();
    found.is_watched = handle && settings && settings->starpu && fits(is_whole);
    takt_adapter_own_end();
    errno = saved_errno;
}

const struct library *library(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find);
    return &found;
}
