/* Every system call that the library makes through libc comes here first, by the linker's --wrap.
 * src/CMakeLists.txt takes the names from this file.
 *
 * A call that the program's seccomp filter would punish fails with EPERM instead. And in a signal
 * handler, or on takt's own descriptors, calls go straight to the kernel: libc's versions can act
 * on a cancellation, and tools that wrap them would mistake those descriptors for the program's. */
#include "recorder/libc/calls.h"

#include "base/os/sandbox.h"
#include "base/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */

static long (*first_syscall)(long, ...);

void libc_calls_set_up(void) {
    STORE(first_syscall, (long (*)(long, ...))dlsym(RTLD_DEFAULT, "syscall"));
}

static long ask_kernel(long number, const long arguments[6]) {
    long result = sandbox_allows(number, arguments) ? raw_syscall(number, arguments) : -EPERM;
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

static bool goes_raw(void) {
    return raw_call_depth || sandbox_is_active();
}

#define DEFINE(name)                                                                               \
    long __real_##name(long a, long b, long c, long d, long e);                                    \
    long __wrap_##name(long a, long b, long c, long d, long e);                                    \
    long __wrap_##name(long a, long b, long c, long d, long e)

/* A function that is just this system call. */
#define WRAP(name, number, ...)                                                                    \
    DEFINE(name) {                                                                                 \
        return goes_raw() ? ask_kernel(number, (long[6]){__VA_ARGS__})                             \
                          : __real_##name(a, b, c, d, e);                                          \
    }

/* One that uses no thread-local variable, as a child that clone has made may have none. */
#define WRAP_BARE(name, number, ...)                                                               \
    DEFINE(name) {                                                                                 \
        (void)a, (void)b, (void)c, (void)d, (void)e;                                               \
        long arguments[6] = {__VA_ARGS__};                                                         \
        return sandbox_allows(number, arguments) ? raw_syscall(number, arguments) : -1;            \
    }

/* One that does more around it. */
#define WRAP_CHECKED(name, failure, number, ...)                                                   \
    DEFINE(name) {                                                                                 \
        if (sandbox_allows(number, (long[6]){__VA_ARGS__}))                                        \
            return __real_##name(a, b, c, d, e);                                                   \
        errno = EPERM;                                                                             \
        return failure;                                                                            \
    }

WRAP(access, SYS_faccessat, AT_FDCWD, a, (int)b)
WRAP(close, SYS_close, (int)a)
WRAP(fcntl, SYS_fcntl, (int)a, (int)b, c)
WRAP(fdatasync, SYS_fdatasync, (int)a)
WRAP(flock, SYS_flock, (int)a, (int)b)
WRAP(fstat, SYS_newfstatat, (int)a, (long)"", b, AT_EMPTY_PATH)
WRAP(ftruncate, SYS_ftruncate, (int)a, b)
WRAP(getpgrp, SYS_getpgid, 0)
WRAP(getppid, SYS_getppid, 0)
WRAP(getrlimit, SYS_prlimit64, 0, (int)a, 0, b)
WRAP(ioctl, SYS_ioctl, (int)a, b, c)
WRAP(lseek, SYS_lseek, (int)a, b, (int)c)
WRAP(lstat, SYS_newfstatat, AT_FDCWD, a, b, AT_SYMLINK_NOFOLLOW)
WRAP(madvise, SYS_madvise, a, b, (int)c)
WRAP(mkdir, SYS_mkdirat, AT_FDCWD, a, (unsigned)b)
WRAP(open, SYS_openat, AT_FDCWD, a, (int)b, b &O_CREAT ? (unsigned)c : 0)
WRAP(pread, SYS_pread64, (int)a, b, c, d)
WRAP(read, SYS_read, (int)a, b, c)
WRAP(readlink, SYS_readlinkat, AT_FDCWD, a, b, c)
WRAP(rename, SYS_renameat, AT_FDCWD, a, AT_FDCWD, b)
WRAP(sched_yield, SYS_sched_yield, 0)
WRAP(sigtimedwait, SYS_rt_sigtimedwait, a, b, c, 8)
WRAP(stat, SYS_newfstatat, AT_FDCWD, a, b)
WRAP(uname, SYS_uname, a)
WRAP(unlink, SYS_unlinkat, AT_FDCWD, a)
WRAP(write, SYS_write, (int)a, b, c)
WRAP_BARE(geteuid, SYS_geteuid, 0)
WRAP_BARE(getpid, SYS_getpid, 0)
WRAP_BARE(getrusage, SYS_getrusage, (int)a, b)
WRAP_CHECKED(getcwd, 0, SYS_getcwd, a, b)
WRAP_CHECKED(posix_fallocate, EPERM, SYS_fallocate, (int)a, 0, b, c)
WRAP_CHECKED(statfs, -1, SYS_statfs, a, b)
WRAP_CHECKED(usleep, -1, SYS_clock_nanosleep, 0)

/* The other clocks are read without the kernel. These have to agree with its timers, so a library
 * that fakes the time must not answer for them. */
DEFINE(clock_gettime) {
    bool is_cpu_clock =
        (int)a < 0 || (int)a == CLOCK_PROCESS_CPUTIME_ID || (int)a == CLOCK_THREAD_CPUTIME_ID;
    return is_cpu_clock ? ask_kernel(SYS_clock_gettime, (long[6]){(int)a, b})
                        : __real_clock_gettime(a, b, c, d, e);
}

/* The library itself exports these two, for the program's calls. */

DEFINE(prctl) {
    return ask_kernel(SYS_prctl, (long[6]){(int)a, b, c, d, e});
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f);
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    long (*first)(long, ...) = LOAD(first_syscall);
    return first && !goes_raw() ? first(number, a, b, c, d, e, f)
                                : ask_kernel(number, (long[6]){a, b, c, d, e, f});
}

/* NOLINTEND(bugprone-reserved-identifier) */
