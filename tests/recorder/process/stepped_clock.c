/* Linked into a program, it makes each reading of a clock one microsecond later than the last. */
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    static long readings;
    (void)clock;
    *now = (struct timespec){1000, 1000 * ++readings};
    return 0;
}
