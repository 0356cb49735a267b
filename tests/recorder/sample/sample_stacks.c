/* Stacks that are hard to walk, and work whose place in the report is known. */
#include "fiber.h"
#include "sample_burn.h"
#include "scenario.h"

#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <takt/takt.h>
#include <ucontext.h>
#include <unistd.h>

APART static void leaf(long ms) {
    BURN(ms); /* The line of leaf. */
}

APART static void other_leaf(long ms) {
    BURN(ms);
}

#define CALLER(name, call)                                                                         \
    APART static void name(void) {                                                                 \
        call;                                                                                      \
        STAY();                                                                                    \
    }

CALLER(inner, leaf(150))
CALLER(middle, inner())
CALLER(chain, middle())

APART static void aligned_frame(size_t size) {
    _Alignas(256) char fixed[256];
    char *varying = alloca(size);
    __asm__ volatile("" : : "r"(fixed), "r"(varying) : "memory");
    inner();
    STAY();
}

CALLER(realigned, aligned_frame(1000))

static void on_signal(int number) {
    (void)number;
    inner();
    STAY();
}

static void handle_signal(int flags) {
    CHECK(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, 0));
    CHECK(raise(SIGUSR1) == 0);
}

static bool set_signal_stack(size_t size) {
    return sigaltstack(&(stack_t){.ss_sp = guarded(size), .ss_size = size}, NULL) == 0;
}

CALLER(in_handler, handle_signal(0))
CALLER(on_signal_stack, CHECK(set_signal_stack(1 << 18)); handle_signal(SA_ONSTACK))

/* The program itself never takes a signal there, so any size that the kernel accepts is enough. */
APART static void small_signal_stack(void) {
    for (size_t size = 2048; size <= 16384; size += size < 5120 ? 256 : 2048)
        if (set_signal_stack(size))
            leaf(10);
    STAY();
}

APART static void through_plt(void) {
    FOR_CPU_MS(200)
    for (int i = 0; i < 100000; i++)
        CHECK(pthread_getconcurrency() == 0);
}

APART static void in_vdso(void) {
    FOR_CPU_MS(200)
    for (int i = 0; i < 10000; i++)
        clock_us(CLOCK_MONOTONIC_COARSE);
}

static void *thread_main(void *unused) {
    inner();
    STAY();
    return unused;
}

static void tiny_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    CHECK(pthread_create(&thread, &attributes, thread_main, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void coroutine(void) {
    static ucontext_t back;
    static ucontext_t context;
    CHECK(getcontext(&context) == 0);
    context.uc_stack = (stack_t){.ss_sp = guarded(16384), .ss_size = 16384};
    context.uc_link = &back;
    makecontext(&context, middle, 0);
    CHECK(swapcontext(&back, &context) == 0);
}

#ifdef __x86_64__
/* Counts down, with unwinding rules that put its frame at any address that the caller likes. */
void misleading(long turns, uintptr_t frame);
__asm__(".pushsection .text\n.type misleading, @function\nmisleading:\n.cfi_startproc\n"
        ".cfi_def_cfa %rsi, 8\n1: dec %rdi\njnz 1b\nret\n.cfi_endproc\n"
        ".size misleading, . - misleading\n.popsection");

static void garbage(void) {
    enum {
        WORDS = 8192
    };
    uintptr_t *words = (uintptr_t *)guarded(WORDS * sizeof *words);
    int empty = memfd_create("empty", 0);
    uintptr_t past_the_end = (uintptr_t)mmap(NULL, 4096, PROT_READ, MAP_SHARED, empty, 0);
    uintptr_t bad[] = {0, 7, -8UL, 1UL << 47, 1UL << 63, past_the_end, (uintptr_t)words - 8};
    for (size_t i = 0; i < WORDS; i++) {
        uintptr_t choices[] = {bad[random() % 7], (uintptr_t)&words[random() % WORDS],
                               (uintptr_t)misleading + 2, (uintptr_t)leaf + random() % 2000,
                               (uintptr_t)getpid + random() % 100000};
        words[i] = choices[random() % 5];
    }
    FOR_CPU_MS(300)
    misleading(200000, random() % 4 ? (uintptr_t)&words[random() % WORDS] : bad[random() % 7]);
}

static void generated(void) {
    /* push %rdi; 1: dec %rdi; jnz 1b; pop %rdi; ret */
    static const unsigned char code[] = {0x57, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5f, 0xc3};
    for (int round = 0; round < 20; round++) {
        char *page = guarded(4096);
        memcpy(page, code, sizeof code);
        CHECK(mprotect(page, 4096, round % 2 ? PROT_EXEC : PROT_READ | PROT_EXEC) == 0);
        FOR_CPU_MS(10)((void (*)(long))page)(400000);
        CHECK(round % 3 == 0 || munmap(page, 4096) == 0);
    }
}
#else
CALLER(garbage, abort())
CALLER(generated, abort())
#endif

APART static void pong(long depth);

APART static void ping(long depth) {
    depth ? pong(depth - 1) : leaf(100);
    STAY();
}

APART static void pong(long depth) {
    ping(depth);
    STAY();
}

APART static void direct(long depth) {
    depth ? direct(depth - 1) : leaf(100);
    STAY();
}

static void *recurse(void *unused) {
    direct(number_argument(0));
    ping(number_argument(0) / 2);
    return unused;
}

static void recursion(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 64 << 20) == 0);
    CHECK(pthread_create(&thread, &attributes, recurse, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

/* A fixed amount of work, which ends only if the handler leaves it some time. */
APART static void count_at_depth(long depth) {
    if (depth)
        count_at_depth(depth - 1);
    else
        for (long i = 0; i < 100000000; i++)
            STAY();
    STAY();
}

CALLER(deep_work, count_at_depth(2000))

CALLER(first_parent, leaf(100))
CALLER(second_parent, leaf(200))

static void *helper(void *context) {
    takt_context_enter(*(takt_context *)context);
    other_leaf(100);
    takt_context_leave();
    return NULL;
}

static void regions(void) {
    takt_begin("outer");
    first_parent();
    takt_begin("nested");
    second_parent();
    takt_end("nested");
    takt_end("outer");
    takt_begin("shared");
    takt_context context = takt_context_get();
    run_thread(helper, &context);
    takt_end("shared");
}

CALLER(killed, leaf(150); raise(SIGKILL))
CALLER(reset, other_leaf(60); leaf(150); takt_reset(); leaf(150))

static void *reset_now(void *unused) {
    takt_reset();
    return unused;
}

static void reset_in_region(void) {
    takt_begin("discarded");
    run_thread(reset_now, NULL);
    leaf(100);
    takt_begin("kept");
    other_leaf(100);
    takt_end("kept");
}

static void from_inside(void) {
    leaf(150);
    takt_report_options options = {.size = sizeof options, .format = TAKT_FORMAT_JSON};
    CHECK(takt_report_print(stdout, &options) == 0);
    other_leaf(100);
}

static void unseen_time(void) {
    static char buffer[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    leaf(200);
    FOR_CPU_MS(200)
    CHECK(read(zero, buffer, sizeof buffer) > 0);
    CHECK(usleep(300000) == 0);
}

SCENARIOS(SCENARIO(chain), SCENARIO(realigned), SCENARIO(in_handler), SCENARIO(on_signal_stack),
          SCENARIO(small_signal_stack), SCENARIO(through_plt), SCENARIO(in_vdso),
          SCENARIO(tiny_stack), SCENARIO(coroutine), SCENARIO(garbage), SCENARIO(generated),
          SCENARIO(recursion), SCENARIO(deep_work), SCENARIO(regions), SCENARIO(killed),
          SCENARIO(reset), SCENARIO(reset_in_region), SCENARIO(from_inside), SCENARIO(unseen_time))
