/* Short names for compiler attributes and for atomic accesses to plain fields. */
#pragma once

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))
#define NOINLINE __attribute__((noinline))
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))
#define EXPORT __attribute__((visibility("default")))
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

/* The initial-exec model never allocates, so these variables are safe in signal handlers. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define ROUND_UP(n, unit) (((n) + (unit)-1) / (unit) * (unit))

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define FETCH_ADD(field, value) __atomic_fetch_add(&(field), value, __ATOMIC_RELAXED)

/* Keeps memory accesses in order as a signal handler on the same thread sees them. */
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)
