// Calls takt before main and after it. With EARLY_LIBRARY it is a library that does not name
// libtakt as a dependency, so that its constructor can run before libtakt's own.
#include <cstdlib>
#include <pthread.h>
#include <takt/takt.h>

static void mark(const char *name) {
    takt_begin(name);
    takt_counter_add(takt_counter_get("marks"), 1);
    takt_end(name);
}

#ifdef EARLY_LIBRARY

__attribute__((constructor)) static void first() {
    mark("library constructor");
}

__attribute__((destructor)) static void last() {
    mark("library destructor");
}

#else

struct Marker {
    const char *name;
    ~Marker() {
        mark(name);
    }
};

static Marker global{"static destructor"};
static pthread_key_t key;

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static void before_libc() {
    mark("preinit");
}

__attribute__((used, section(".preinit_array"))) static void (*preinit)() = before_libc;
#endif

__attribute__((constructor(101))) static void first() {
    mark("constructor");
}

__attribute__((destructor(101))) static void last() {
    mark("destructor");
}

static void *worker(void *) {
    thread_local Marker local{"thread-local destructor"};
    pthread_setspecific(key, &key);
    mark("worker");
    return nullptr;
}

int main() {
    pthread_t thread;
    pthread_key_create(&key, [](void *) { mark("key destructor"); });
    pthread_create(&thread, nullptr, worker, nullptr);
    pthread_join(thread, nullptr);
    return std::atexit([] { mark("atexit"); });
}

#endif
