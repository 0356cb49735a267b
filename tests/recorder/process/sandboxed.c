/* Programs that confine themselves with seccomp, and are killed for any call that they forbid. */
#include "sample_burn.h"
#include "scenario.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

APART static void before(long ms) {
    BURN(ms);
}

APART static void after(long ms) {
    BURN(ms);
}

/* Gives `listed` to the calls with these numbers, and `others` to the rest. */
static void confine(const long *numbers, size_t count, unsigned listed, unsigned others,
                    bool all_threads) {
    struct sock_filter code[130] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (size_t i = 0; i < count; i++) {
        code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, numbers[i], 0, 1);
        code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    struct sock_fprog filter = {length, code};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1); /* As libseccomp asks. */
    if (all_threads)
        CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter));
    else
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

/* The arguments are numbers of calls, up to "--". Returns what follows. */
static char **forbid_arguments(bool all_threads) {
    long numbers[64];
    int count = 0;
    for (; arguments[count] && strcmp(arguments[count], "--") != 0; count++)
        numbers[count] = number_argument(count);
    confine(numbers, (size_t)count, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW, all_threads);
    return arguments + count + 1;
}

/* Enough to make the profile grow. */
static void mark_regions(void) {
    static void (*begin)(const char *);
    static void (*end)(const char *);
    *(void **)&begin = dlsym(RTLD_DEFAULT, "takt_begin");
    *(void **)&end = dlsym(RTLD_DEFAULT, "takt_end");
    for (int i = 0; begin && i < 2000; i++) {
        char name[16];
        snprintf(name, sizeof name, "name %d", i);
        begin(name);
        end(name);
    }
}

static void unconfined(void) {
    after(200);
    mark_regions();
}

static pthread_barrier_t steps;

/* It never ends, so that the program itself needs no call for that. */
static void *work_beside(void *unused) {
    before(30);
    pthread_barrier_wait(&steps);
    pthread_barrier_wait(&steps);
    unconfined();
    pthread_barrier_wait(&steps);
    pthread_barrier_wait(&steps);
    return unused;
}

static void forbids(void) {
    CHECK(pthread_barrier_init(&steps, NULL, 2) == 0);
    start_thread(work_beside, NULL);
    before(30);
    pthread_barrier_wait(&steps);
    forbid_arguments(true);
    pthread_barrier_wait(&steps);
    unconfined();
    pthread_barrier_wait(&steps);
}

static void forbids_and_runs(void) {
    char **command = forbid_arguments(false);
    execv(command[0], command);
    CHECK(!"exec");
}

static void allows_next_to_nothing(void) {
    static const long needed[] = {SYS_clock_gettime, SYS_exit_group};
    before(60);
    confine(needed, 2, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, false);
    after(200);
}

static void strict(void) {
    before(60);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    for (long i = 0; i < 200000000; i++)
        STAY();
    syscall(SYS_exit, 0);
}

SCENARIOS(SCENARIO(unconfined), SCENARIO(forbids), SCENARIO(forbids_and_runs),
          SCENARIO(allows_next_to_nothing), SCENARIO(strict))
