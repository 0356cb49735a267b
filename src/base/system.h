/* Small services of the kernel. None of them allocates, so the recorder can use them anywhere. */
#pragma once

#include "base/compiler.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A system call that uses neither libc nor errno. Returns -errno on failure. */
UNSANITIZED __attribute__((unused)) static long raw_syscall(long number, const long arguments[6]) {
#ifdef __x86_64__
    register long r10 __asm__("r10") = arguments[3];
    register long r8 __asm__("r8") = arguments[4];
    register long r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x0 __asm__("x0") = arguments[0];
    register long x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2];
    register long x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4];
    register long x5 __asm__("x5") = arguments[5];
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                     : "memory");
    return x0;
#endif
}

/* Above 0 while the library's system calls on this thread are to bypass libc. */
extern THREAD_LOCAL unsigned raw_call_depth;

/* Whether the 8 bytes at an address can be read. */
bool memory_is_readable(uintptr_t address);

/* mmap, or NULL. It goes straight to the kernel, because MPI libraries hook libc's mmap with code
 * that takes locks, and the sampler may have interrupted that very code. */
void *pages_map(size_t size, int protection, int flags, int fd, uint64_t offset);

/* Zeroed private memory, or NULL. */
void *pages_get(size_t size);

/* The same, but a forked child finds it zeroed again, even where fork handlers are skipped. */
void *pages_get_unforked(size_t size);

/* Leaves a mapping, which may be NULL, out of forked children, so that forks cost less. Returns it.
 */
void *pages_not_inherited(void *pages, size_t size);

void pages_put(void *pages, size_t size);

/* Makes `*pages`, which has `*size` bytes, hold at least `wanted`. New bytes are zero. */
bool pages_grow(void **pages, size_t *size, size_t wanted);

/* How many threads this process has, or 0 if that cannot be seen. It opens nothing. */
size_t thread_count(void);

/* Returns 0 or -errno. */
int write_all(int fd, const void *bytes, size_t size);

/* Whether a file may reach this size without the process getting SIGXFSZ. */
bool file_size_allowed(uint64_t size);

/* The text of an errno value, with no translation and no allocation. */
const char *error_text(int code);

/* The signal that glibc keeps for cancellation. None of its functions lets a program block it,
 * handle it or wait for it. */
#define RESERVED_SIGNAL 32

/* In the kernel's form of a set of signals. */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* Keeps signal handlers and cancellation away from a thread, and restores errno afterwards. Only
 * the outermost of nested signal guards makes system calls. */
struct signal_guard {
    uint64_t signals;
    int cancel_state;
    int saved_errno;
};

void signal_guard_begin(struct signal_guard *guard);
void signal_guard_end(const struct signal_guard *guard);

/* The same for a signal handler that runs with all signals blocked. It leaves libc's state alone,
 * since the thread may have been interrupted anywhere. */
void signal_guard_enter_handler(struct signal_guard *guard);
void signal_guard_leave_handler(const struct signal_guard *guard);

/* Whether this thread has a signal guard up. ThreadSanitizer delivers signals through one. */
bool signal_guard_is_held(void);

/* Above 0 while this thread is doing takt's own work, which --heap does not count. It is
 * volatile because compilers take it that malloc reads no variable. */
extern THREAD_LOCAL volatile unsigned own_work_depth;

/* A lock that is free when zero, so that wiping it in a forked child releases it. */
void lock_take(uint32_t *lock);
void lock_release(uint32_t *lock);

/* A lock that is held behind a signal guard. */
void signal_guard_lock(struct signal_guard *guard, uint32_t *lock);
void signal_guard_unlock(const struct signal_guard *guard, uint32_t *lock);

/* The watcher and the report know takt's own threads by these names. */
#define OWN_THREAD_NAME "takt"
#define GPU_THREAD_NAME "takt-gpu"

bool is_takts_thread_name(const char *name);
