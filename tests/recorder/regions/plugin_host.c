/* Loads and unloads libraries. It is not linked with libtakt. */
#include "scenario.h"

#include <dlfcn.h>
#include <semaphore.h>

UNSEEN static void *load(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    return library;
}

/* Calls the first plugin once, the second twice, and so on. Prints where each was loaded. */
UNSEEN static void in_turn(void) {
    for (int i = 0; arguments[i]; i++) {
        void *plugin = load(arguments[i]);
        void (*work)(void) = (void (*)(void))dlsym(plugin, "plugin_work");
        printf("%p\n", (void *)work);
        for (int call = 0; call <= i; call++)
            work();
        CHECK(dlclose(plugin) == 0);
    }
}

static sem_t recorded, unloaded;

UNSEEN static void *record(void *library) {
    ((void (*)(const char *))dlsym(library, "takt_begin"))("loaded");
    ((void (*)(const char *))dlsym(library, "takt_end"))("loaded");
    return NULL;
}

UNSEEN static void *outlive(void *library) {
    record(library);
    sem_post(&recorded);
    sem_wait(&unloaded);
    return NULL;
}

UNSEEN static void takt_itself(void) {
    sem_init(&recorded, 0, 0);
    sem_init(&unloaded, 0, 0);
    for (int i = 0; i < 3; i++) {
        void *library = load(arguments[0]);
        record(library);
        pthread_t thread = start_thread(outlive, library);
        sem_wait(&recorded);
        CHECK(dlclose(library) == 0);
        sem_post(&unloaded);
        pthread_join(thread, NULL);
    }
}

SCENARIOS(SCENARIO(in_turn), SCENARIO(takt_itself))
