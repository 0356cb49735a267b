#include "base/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define DIRECT(name, ...) (long)name(__VA_ARGS__) /* A sanitizer has to see it. */
#else
#define DIRECT(name, ...) syscall(SYS_##name, __VA_ARGS__)
#endif

THREAD_LOCAL volatile unsigned own_work_depth;
THREAD_LOCAL unsigned raw_call_depth;

/* The kernel reads the mask before it rejects the operation, so this changes nothing. */
bool memory_is_readable(uintptr_t address) {
    return address && syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) != 0 && errno == EINVAL;
}

void *pages_map(size_t size, int protection, int flags, int fd, uint64_t offset) {
    long pages = DIRECT(mmap, NULL, size, protection, flags, fd, (off_t)offset);
    return pages == -1 ? NULL : (void *)pages;
}

void *pages_get(size_t size) {
    /* A single page is sure to be used, and this saves its fault, or two if it is read first. */
    int at_once = size <= 4096 ? MAP_POPULATE : 0;
    return pages_map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | at_once, -1, 0);
}

void *pages_get_unforked(size_t size) {
    void *pages = pages_get(size);
    if (pages)
        (void)DIRECT(madvise, pages, size, MADV_WIPEONFORK);
    return pages;
}

void *pages_not_inherited(void *pages, size_t size) {
    if (pages)
        (void)DIRECT(madvise, pages, size, MADV_DONTFORK);
    return pages;
}

void pages_put(void *pages, size_t size) {
    if (pages)
        (void)DIRECT(munmap, pages, size);
}

bool pages_grow(void **pages, size_t *size, size_t wanted) {
    if (wanted <= *size)
        return true;
    size_t larger = ROUND_UP(MAX(wanted, 2 * *size), 4096);
    void *moved = pages_get(larger);
    if (!moved)
        return false;
    if (*pages)
        memcpy(moved, *pages, *size);
    pages_put(*pages, *size);
    *pages = moved;
    *size = larger;
    return true;
}

size_t thread_count(void) {
    struct stat status; /* That folder has a link for each thread, and two more. */
    return stat("/proc/self/task", &status) == 0 && status.st_nlink > 2 ? status.st_nlink - 2 : 0;
}

int write_all(int fd, const void *bytes, size_t size) {
    for (const char *next = bytes; size;) {
        ssize_t done = write(fd, next, size);
        if (done < 0 && errno == EINTR)
            continue;
        if (done <= 0)
            return done ? -errno : -EIO;
        next += done;
        size -= (size_t)done;
    }
    return 0;
}

bool file_size_allowed(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

const char *error_text(int code) {
#if __GLIBC_PREREQ(2, 32)
    const char *text = strerrordesc_np(code);
    return text ? text : "unknown error";
#else
    return strerror(code);
#endif
}

static THREAD_LOCAL volatile unsigned guard_depth;

UNSANITIZED bool signal_guard_is_held(void) {
    return guard_depth;
}

void signal_guard_begin(struct signal_guard *guard) {
    guard->saved_errno = errno;
    if (!guard_depth) {
        /* The kernel kills a thread that faults with the signal blocked, handler or not. glibc's
         * second signal has to get through, or another thread's setuid would wait for this one. */
        uint64_t all = ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGSYS) |
                         SIGNAL_BIT(RESERVED_SIGNAL + 1));
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &guard->signals, sizeof all);
        if (!raw_call_depth) /* Or no call is one at which a thread can be cancelled. */
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
    }
    guard_depth++;
    own_work_depth++;
}

void signal_guard_end(const struct signal_guard *guard) {
    own_work_depth--;
    if (!--guard_depth) {
        if (!raw_call_depth)
            pthread_setcancelstate(guard->cancel_state, NULL);
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &guard->signals, NULL, sizeof guard->signals);
    }
    errno = guard->saved_errno;
}

void signal_guard_enter_handler(struct signal_guard *guard) {
    guard->saved_errno = errno;
    guard_depth++;
    own_work_depth++;
    raw_call_depth++;
}

void signal_guard_leave_handler(const struct signal_guard *guard) {
    raw_call_depth--;
    own_work_depth--;
    guard_depth--;
    errno = guard->saved_errno;
}

enum {
    LOCK_FREE,
    LOCK_HELD,
    LOCK_CONTENDED
};

void lock_take(uint32_t *lock) {
    uint32_t expected = LOCK_FREE;
    if (__atomic_compare_exchange_n(lock, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
        return;
    while (__atomic_exchange_n(lock, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE)
        syscall(SYS_futex, lock, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED, NULL, NULL, 0);
}

void lock_release(uint32_t *lock) {
    if (__atomic_exchange_n(lock, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_CONTENDED)
        syscall(SYS_futex, lock, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void signal_guard_lock(struct signal_guard *guard, uint32_t *lock) {
    signal_guard_begin(guard);
    lock_take(lock);
}

void signal_guard_unlock(const struct signal_guard *guard, uint32_t *lock) {
    lock_release(lock);
    signal_guard_end(guard);
}

bool is_takts_thread_name(const char *name) {
    return strcmp(name, OWN_THREAD_NAME) == 0 || strcmp(name, GPU_THREAD_NAME) == 0;
}
