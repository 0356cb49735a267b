/* Two threads take two locks in opposite orders, while the first thread goes on ticking. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <takt/takt.h>
#include <unistd.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold;

static void *cross(void *first) {
    int own = first == &locks[1];
    prctl(PR_SET_NAME, own ? "right" : "left");
    TAKT_SCOPE("exchange");
    pthread_mutex_lock(&locks[own]);
    takt_begin(own ? "wait for left" : "wait for right");
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&locks[!own]);
    return NULL;
}

static void *leave(void *unused) {
    prctl(PR_SET_NAME, "leaver");
    TAKT_SCOPE("finished early");
    return unused;
}

int main(void) {
    pthread_t thread;
    TAKT_SCOPE("main");
    pthread_barrier_init(&both_hold, NULL, 3);
    for (int i = 0; i < 2; i++)
        pthread_create(&thread, NULL, cross, &locks[i]);
    pthread_barrier_wait(&both_hold);
    pthread_create(&thread, NULL, leave, NULL);
    pthread_join(thread, NULL);
    dprintf(STDOUT_FILENO, "stuck\n");
    for (;;) {
        TAKT_SCOPE("tick");
        usleep(1000);
    }
}
