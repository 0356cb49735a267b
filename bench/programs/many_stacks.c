/* Computes in 13 x 13 x 12 different call stacks, and then sleeps. */
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define TWELVE(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define THIRTEEN(X) TWELVE(X) X(12)

static volatile int last;

/* Nearly every sample falls on one instruction, so that each path makes one stack. */
APART static void spin(void) {
    static char bytes[1 << 20];
    for (clock_t end = clock() + CLOCKS_PER_SEC / 1000; clock() < end;) {
#ifdef __x86_64__
        char *to = bytes;
        unsigned long count = sizeof bytes;
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
#else
        __asm__ volatile("" : : "r"(bytes));
#endif
    }
}

#define LEVEL(name, n, callees)                                                                    \
    APART static void name##n(void) {                                                              \
        callees;                                                                                   \
        last = n;                                                                                  \
    }
#define KERNEL(n) LEVEL(kernel, n, spin())
#define CALL_KERNEL(n) kernel##n();
#define CALL_STEP(n) step##n();
#define CALL_STAGE(n) stage##n();

TWELVE(KERNEL)

static inline __attribute__((always_inline)) void kernels(void){TWELVE(CALL_KERNEL)}

#define STEP(n) LEVEL(step, n, kernels())
THIRTEEN(STEP)

    static inline __attribute__((always_inline)) void steps(void){THIRTEEN(CALL_STEP)}

#define STAGE(n) LEVEL(stage, n, steps())
THIRTEEN(STAGE)

    int main(void) {
    THIRTEEN(CALL_STAGE)
    return usleep(200000);
}
