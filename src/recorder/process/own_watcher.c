#include "recorder/process/own_watcher.h"

#include "base/digits.h"
#include "base/os/family.h"
#include "base/os/sandbox.h"
#include "recorder/process/join.h"
#include "recorder/process/state.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __clone(int (*start)(void *), void *stack, int flags, void *data, ...);

struct start {
    char *words[6];
    char pid[16];
    long watcher;
    char text[FAMILY_SIZE];
    _Alignas(16) char stack[16 << 10];
};

static int32_t tracer;

static void admit_tracer(void) {
    prctl(PR_SET_PTRACER, tracer, 0, 0, 0);
}

/* This process ends at once, so the watcher is no child of the program's. */
UNSANITIZED static int fork_watcher(void *data) {
    struct start *start = data;
    start->watcher = raw_syscall(SYS_clone, (long[6]){SIGCHLD});
    if (!start->watcher)
        raw_syscall(SYS_execve, (long[6]){(long)*start->words, (long)start->words, (long)environ});
    return 0;
}

/* The child sends no SIGCHLD. */
static void spawn(struct start *start) {
    int child =
        __clone(fork_watcher, start->stack + sizeof start->stack, CLONE_VM | CLONE_VFORK, start);
    if (child > 0)
        raw_syscall(SYS_wait4, (long[6]){child, 0, __WALL});
}

static NOINLINE void start_if_needed(struct family *family) {
    /* An orphan would become the child of the first process of a namespace. */
    if (family_has_self(family) || getpid() == 1 || sandbox_is_active())
        return;
    struct start *start = pages_get(sizeof *start);
    if (!start)
        return;
    *family = family_of_self(family->command);
    digits_put(start->pid, (uint32_t)family->root);
    memcpy(
        start->words,
        (char *[]){(char *)family->command, "run", WATCH_FLAG, start->pid, recorder.folder, NULL},
        sizeof start->words);
    struct signal_guard guard;
    signal_guard_begin(&guard);
    spawn(start);
    signal_guard_end(&guard);
    family->tracer = (int32_t)MAX(start->watcher, 0);
    join_announce(FAMILY_VARIABLE, family_write(family, start->text));
    pages_put(start, sizeof *start);
}

void own_watcher_start(void) {
    struct family family;
    if (recorder.rank < 0 || recorder.settings.sample != SAMPLE_ALWAYS ||
        !family_read(secure_getenv(FAMILY_VARIABLE), &family))
        return;
    if (join_is_rank())
        start_if_needed(&family);
    tracer = family.tracer;
    if (tracer) {
        admit_tracer();
        pthread_atfork(NULL, NULL, admit_tracer);
    }
}
