/* A program that loads its CUDA code privately, as the CUDA runtime loads the driver.
 *
 *     gpu_host PLAYER STEP...
 */
#include "scenario.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Seconds by which the player has stepped the real-time clock. */
static _Atomic long stepped;

UNSEEN int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME)
        time->tv_sec += stepped;
    return result;
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    void *player = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    CHECK(player);
    ((void (*)(char **, _Atomic long *))dlsym(player, "play"))(argv + 2, &stepped);
    return 0;
}
