/* crowd WORKING BLOCKED: so many threads compute, and so many wait, until the input ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *work(void *unused) {
    for (;;)
        __asm__ volatile("");
    return unused;
}

static void *block(void *unused) {
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    pthread_t thread;
    for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
        if (pthread_create(&thread, NULL, block, NULL) != 0)
            return 1;
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        if (pthread_create(&thread, NULL, work, NULL) != 0)
            return 1;
    getchar();
    return 0;
}
