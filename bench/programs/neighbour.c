/* Makes a machine noisy: sweeps the caches in bursts, until its standard input ends. */
#include "gauge.h"

#include <poll.h>

int main(void) {
    static volatile char memory[64 << 20];
    unsigned seed = 1;
    do {
        long until = now_ns() + rand_r(&seed) % 300 * 1000000L;
        for (size_t at = 0; at % (1 << 16) || now_ns() < until; at += 64)
            memory[at % sizeof memory]++;
    } while (poll(&(struct pollfd){0, POLLIN, 0}, 1, rand_r(&seed) % 600) == 0);
    return 0;
}
