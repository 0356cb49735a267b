/* Plays the scripts that report_play.py writes. */
#pragma once

#include "report_clock.h"
#include "scenario.h"

#include <semaphore.h>
#include <signal.h>
#include <takt/takt.h>
#include <unistd.h>

static FILE *script;
static sem_t finished;

static void play(void);

/* The thread stays alive, so that no later one takes over its tree. */
static void *worker(void *name) {
    pthread_setname_np(pthread_self(), name);
    play();
    sem_post(&finished);
    for (;;)
        pause();
    return NULL;
}

/* A line is a verb, a number, and a name in hexadecimal after an x. */
static void play(void) {
    static char hex[1 << 18];
    static char name[sizeof hex / 2];
    char verb;
    long long number;
    while (fscanf(script, " %c %lld %262143s", &verb, &number, hex) == 3 && verb != '}') {
        char *out = name;
        for (const char *at = hex + 1; *at; at += 2)
            *out++ = (char)strtol((char[]){at[0], at[1], 0}, NULL, 16);
        *out = 0;
        if (verb == 'b') {
            takt_begin(name);
        } else if (verb == 'e') {
            takt_end(number ? name : NULL);
        } else if (verb == 't') {
            pass(number);
        } else if (verb == 'c') {
            takt_counter_add(takt_counter_get(name), number);
        } else if (verb == '{') {
            pthread_detach(start_thread(worker, name));
            sem_wait(&finished);
        } else if (verb == 'w') {
            CHECK(puts("waiting") >= 0 && fflush(stdout) == 0);
            getchar();
        } else {
            CHECK(verb == 'k');
            raise(SIGKILL);
        }
    }
}

static void play_file(const char *path) {
    CHECK((script = fopen(path, "r")) && sem_init(&finished, 0, 0) == 0);
    play();
}
