#include "base/libm.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdbool.h>

static struct libm functions;
static bool loaded;

#define FIND(name)                                                                                 \
    loaded = loaded && (functions.name = (__typeof__(functions.name))dlsym(library, #name));

static void load(void) {
    void *library = dlopen(LIBM_SO, RTLD_LAZY | RTLD_LOCAL);
    loaded = library;
    LIBM_FUNCTIONS(FIND)
}

const struct libm *libm(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded ? &functions : NULL;
}
