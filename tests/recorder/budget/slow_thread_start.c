/* Does work of its own as each thread starts, as a sanitizer does, and prints whether main began in
 * the middle of it. With STUCK, that work waits for main. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <takt/takt.h>
#include <unistd.h>

#ifndef STUCK
#define STUCK 0
#endif

static void *(*wanted)(void *);
static int starting;
static sem_t in_main;

static void *start(void *data) {
    if (STUCK)
        sem_wait(&in_main);
    else
        usleep(20000);
    __atomic_store_n(&starting, 0, __ATOMIC_RELEASE);
    return wanted(data);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *),
                   void *data) {
    sem_init(&in_main, 0, 0);
    wanted = work;
    starting = 1;
    return ((__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes,
                                                                              start, data);
}

int main(void) {
    takt_begin("main");
    puts(!wanted ? "none" : __atomic_load_n(&starting, __ATOMIC_ACQUIRE) ? "starting" : "started");
    if (wanted)
        sem_post(&in_main);
    takt_end("main");
}
