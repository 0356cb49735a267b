/* A test program is a table of scenarios, of which the first argument names one. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNSEEN __attribute__((no_instrument_function, unused))

/* The test sees a failed check as an exit status, and shows the message. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

UNSEEN __attribute__((noreturn)) static void check_failed(const char *file, int line,
                                                          const char *condition) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _Exit(99);
}

struct scenario {
    const char *name;
    void (*run)(void);
};

/* What follows the scenario's name on the command line. */
static char **arguments;

UNSEEN static long number_argument(int index) {
    CHECK(arguments[index]);
    return strtol(arguments[index], NULL, 10);
}

UNSEEN static pthread_t start_thread(void *(*work)(void *), void *data) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, data) == 0);
    return thread;
}

UNSEEN static void run_thread(void *(*work)(void *), void *data) {
    CHECK(pthread_join(start_thread(work, data), NULL) == 0);
}

/* A figure of /proc/self/status, such as "VmHWM:", in bytes. */
UNSEEN static long memory_figure(const char *field) {
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    char line[256];
    long kibibytes = -1;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            kibibytes = atol(line + strlen(field));
    fclose(status);
    CHECK(kibibytes >= 0);
    return kibibytes * 1024;
}

#define SCENARIO(function)                                                                         \
    { #function, function }

#define SCENARIOS(...)                                                                             \
    UNSEEN int main(int argc, char **argv) {                                                       \
        static const struct scenario table[] = {__VA_ARGS__};                                      \
        CHECK(argc > 1);                                                                           \
        arguments = argv + 2;                                                                      \
        for (size_t i = 0; i < sizeof table / sizeof *table; i++) {                                \
            if (strcmp(argv[1], table[i].name) == 0) {                                             \
                table[i].run();                                                                    \
                return 0;                                                                          \
            }                                                                                      \
        }                                                                                          \
        check_failed(__FILE__, __LINE__, "no such scenario");                                      \
    }
