#include "base/os/private_fds.h"

#include "base/os/sandbox.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern char __libc_single_threaded __attribute__((weak, visibility("default")));
/* ThreadSanitizer takes every call of `clone` for a fork. */
int __clone(int (*start)(void *), void *stack, int flags, void *data, ...);
/* NOLINTEND(bugprone-reserved-identifier) */

enum {
    MOST_OPEN = 4,
    WAITING_ROOM = 2048, /* The stack that the caller needs while it waits. */
    RANGE_UNSHARE = 2,
    /* Emulators and valgrind accept a thread only with all of these, and CLONE_FILES. */
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |
                   CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
};

struct task {
    int (*work)(void *data);
    void *data;
    bool shares_table;
    bool done;
    int result;
};

static THREAD_LOCAL bool inside;
static int64_t used_ns;

static bool is_only_thread(void) {
    return (&__libc_single_threaded && __libc_single_threaded) || thread_count() == 1;
}

static bool has_free_fds(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
           (limit.rlim_cur > MOST_OPEN && fcntl((int)(limit.rlim_cur - MOST_OPEN), F_GETFD) < 0);
}

UNSANITIZED static int start(void *data) {
    struct task *task = data;
    syscall(SYS_prctl, PR_SET_NAME, OWN_THREAD_NAME);
    if (!task->shares_table || syscall(SYS_close_range, 0, ~0U, RANGE_UNSHARE) == 0 ||
        syscall(SYS_unshare, CLONE_FILES) == 0) {
        task->result = task->work(task->data);
        task->done = true;
        struct timespec used = {0};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        FETCH_ADD(used_ns, used.tv_sec * 1000000000 + used.tv_nsec);
    }
    return 0;
}

/* As after vfork, the new thread runs further down the same stack while the caller waits. */
NOINLINE UNSANITIZED static int run_thread(struct task *task, int flags) {
    char *stack = (char *)(((uintptr_t)__builtin_frame_address(0) - WAITING_ROOM) & ~(uintptr_t)15);
    pid_t tid = 0;
    task->shares_table = flags & CLONE_FILES;
    if (!sandbox_allows(SYS_clone, (long[6]){flags, (long)stack}) ||
        !sandbox_allows(SYS_exit, (long[6]){0}))
        return -EPERM;
    if (__clone(start, stack, flags, task, &tid, NULL, &tid) < 0)
        return -errno;
    /* Not through libc, since errno is the new thread's too. */
    for (pid_t running; (running = ACQUIRE(tid));)
        if (sandbox_allows(SYS_futex, (long[6]){(long)&tid, FUTEX_WAIT, running}))
            raw_syscall(SYS_futex, (long[6]){(long)&tid, FUTEX_WAIT, running});
    return 0;
}

static int run_apart(struct task *task) {
    /* A signal's frame would land on the stack that the thread is using, so even libc's own wait.
     */
    uint64_t all = UINT64_MAX;
    uint64_t before;
    if (syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all) != 0)
        return -errno;
    int error = run_thread(task, THREAD_FLAGS | CLONE_FILES);
    /* Where it could not leave the table, it gets a copy, which holds the program's files open. */
    if (!task->done)
        error = run_thread(task, THREAD_FLAGS);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return error ? error : task->result;
}

int with_private_fds(int (*work)(void *data), void *data) {
    if (inside)
        return work(data);
    struct signal_guard guard;
    signal_guard_begin(&guard);
    inside = true;
    raw_call_depth++;
    int result = is_only_thread() && has_free_fds() ? work(data)
                                                    : run_apart(&(struct task){work, .data = data});
    raw_call_depth--;
    inside = false;
    signal_guard_end(&guard);
    return result;
}

int64_t private_fds_take_time(void) {
    return LOAD(used_ns) ? __atomic_exchange_n(&used_ns, 0, __ATOMIC_RELAXED) : 0;
}
