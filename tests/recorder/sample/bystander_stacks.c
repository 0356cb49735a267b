/* Programs that rely on their stacks, and on where their signal handlers run. */
#include "bystander.h"
#include "fiber.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>

static void *run_fibers(void *unused) {
    FOR_CPU_MS(150)
    CHECK(fiber_leaves_its_neighbours_alone(1000000));
    return unused;
}

static void small_fibers(void) {
    run_fibers(NULL);
    run_thread(run_fibers, NULL);
}

static char *signal_stack;
static size_t signal_stack_size;

static void set_signal_stack(char *start, size_t size) {
    stack_t before;
    stack_t after;
    signal_stack = start;
    signal_stack_size = size;
    CHECK(sigaltstack(&(stack_t){.ss_sp = start, .ss_size = size}, &before) == 0);
    CHECK(sigaltstack(NULL, &after) == 0);
    CHECK(after.ss_sp == start && after.ss_size == size && after.ss_flags == 0);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    struct sigaction shown;
    CHECK(sigaction(number, &action, NULL) == 0 && sigaction(number, NULL, &shown) == 0);
    CHECK(shown.sa_sigaction == handler && (shown.sa_flags & SA_ONSTACK));
}

static bool is_on_signal_stack(const void *pointer) {
    return (size_t)((const char *)pointer - signal_stack) < signal_stack_size;
}

static void idle_signal_stack(void) {
    static char room[1 << 16];
    stack_t none;
    CHECK(sigaltstack(NULL, &none) == 0 && none.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = 100}, NULL) == -1 && errno == ENOMEM);
    set_signal_stack(room, sizeof room);
    work(150);
    for (size_t i = 0; i < sizeof room; i++)
        CHECK(room[i] == 0);
}

static void just_work(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    work(150);
}

static void tight_signal_stack(void) {
    size_t size = getauxval(AT_MINSIGSTKSZ) + 1024;
    set_signal_stack(guarded(size), size < 5120 ? 5120 : size);
    handle(SIGUSR1, just_work);
    CHECK(raise(SIGUSR1) == 0);
}

static volatile sig_atomic_t depth;
static volatile sig_atomic_t deepest;

static void check_place(int number, siginfo_t *info, void *context) {
    stack_t now;
    CHECK(info->si_signo == number && is_on_signal_stack(info) && is_on_signal_stack(context));
    CHECK(is_on_signal_stack(__builtin_frame_address(0)));
    CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_ONSTACK);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == -1 && errno == EPERM);
    deepest = ++depth;
    if (number == SIGUSR1)
        CHECK(raise(SIGUSR2) == 0);
    work(2);
    depth--;
}

static void *take_signals(void *unused) {
    set_signal_stack(guarded(1 << 17), 1 << 17);
    for (int i = 0; i < 40; i++)
        CHECK(raise(SIGUSR1) == 0 && deepest == 2 && depth == 0);
    return unused;
}

static void handlers_keep_their_stack(void) {
    handle(SIGUSR1, check_place);
    handle(SIGUSR2, check_place);
    take_signals(NULL);
    run_thread(take_signals, NULL);
    CHECK(signal(SIGUSR2, SIG_DFL) == (sighandler_t)(void (*)(void))check_place);
}

static volatile sig_atomic_t alarms;

static void spoil_registers(int number, siginfo_t *info, void *context) {
    static volatile double value = 3;
    (void)number, (void)info, (void)context;
    value = value * 1.5 / (value + 1);
    alarms = alarms + 1;
}

APART static double sum_series(void) {
    double sum = 0;
    for (int i = 1; i < 300000; i++)
        sum += 1.0 / i;
    return sum;
}

/* The saved registers are part of a signal's frame, and have to be found after it has moved. */
static void handlers_keep_registers(void) {
    double expected = sum_series();
    set_signal_stack(guarded(1 << 16), 1 << 16);
    handle(SIGALRM, spoil_registers);
    CHECK(ualarm(300, 300) == 0);
    while (alarms < 400)
        CHECK(sum_series() == expected);
    ualarm(0, 0);
    work(100);
}

static void use_much_stack(int number, siginfo_t *info, void *context) {
    volatile char room[2 << 20];
    for (size_t i = sizeof room; i > 0; i -= 1024)
        room[i - 1] = (char)number;
    just_work(number, info, context);
}

static void handler_without_signal_stack(void) {
    handle(SIGUSR1, use_much_stack);
    CHECK(raise(SIGUSR1) == 0);
}

static void note_mask(int number, siginfo_t *info, void *context) {
    sigset_t now;
    (void)info, (void)context;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &now) == 0);
    printf("%d: %d %d %d\n", number, sigismember(&now, SIGUSR1), sigismember(&now, SIGHUP),
           sigismember(&now, SIGTERM));
}

static void use_much_stack_simply(int number) {
    use_much_stack(number, NULL, NULL);
}

/* The kernel stacks the frames of two pending signals before either handler has begun. */
static void two_signals_at_once(void) {
    struct sigaction first = {.sa_sigaction = note_mask, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    sigset_t both;
    CHECK(sigemptyset(&both) == 0 && !sigaddset(&both, SIGUSR1) && !sigaddset(&both, SIGUSR2));
    CHECK(sigaddset(&first.sa_mask, SIGHUP) == 0 &&
          signal(SIGUSR2, use_much_stack_simply) == SIG_DFL);
    handle(SIGURG, note_mask); /* As Python would. */
    for (int round = 0; round < 2; round++, first.sa_flags |= SA_NODEFER) {
        struct sigaction shown;
        CHECK(sigaction(SIGUSR1, &first, NULL) == 0 && sigaction(SIGUSR1, NULL, &shown) == 0);
        CHECK(sigismember(&shown.sa_mask, SIGHUP) && !sigismember(&shown.sa_mask, SIGTERM));
        CHECK(sigprocmask(SIG_BLOCK, &both, NULL) == 0 && !raise(SIGUSR1) && !raise(SIGUSR2));
        CHECK(sigprocmask(SIG_UNBLOCK, &both, NULL) == 0);
    }
}

static sigjmp_buf escape;

static void jump_away(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    siglongjmp(escape, 1);
}

APART static void overflow(long levels) {
    volatile char room[512];
    room[0] = 1;
    if (levels)
        overflow(levels - room[0]);
    STAY();
}

APART static void survive_overflow(void) {
    if (!sigsetjmp(escape, 1))
        overflow(-1);
}

/* The signal stack lies above the place that the handler jumps to, which a checked longjmp allows
 * only from a signal stack. */
static void *overflow_often(void *unused) {
    char room[1 << 16];
    set_signal_stack(room, sizeof room);
    for (int i = 0; i < 10; i++) {
        survive_overflow();
        work(15);
    }
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    return unused;
}

static void catches_stack_overflow(void) {
    handle(SIGSEGV, jump_away);
    run_thread(overflow_often, NULL);
}

static int just_exit(void *unused) {
    (void)unused;
    _exit(0);
}

/* As Chromium's sandbox does. */
static void clones_without_thread_storage(void) {
    work(150);
    int flags = CLONE_VM | CLONE_VFORK | CLONE_SETTLS | SIGCHLD;
    expect_success(
        clone(just_exit, guarded(1 << 16) + (1 << 16), flags, NULL, NULL, guarded(4096)));
}

SCENARIOS(SCENARIO(small_fibers), SCENARIO(idle_signal_stack), SCENARIO(tight_signal_stack),
          SCENARIO(handlers_keep_their_stack), SCENARIO(handlers_keep_registers),
          SCENARIO(handler_without_signal_stack), SCENARIO(catches_stack_overflow),
          SCENARIO(two_signals_at_once), SCENARIO(clones_without_thread_storage))
