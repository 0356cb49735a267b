/* The version, the error rule, and the macros that the other headers share. */
#ifndef TAKT_COMMON_H
#define TAKT_COMMON_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The version of these headers. */
#define TAKT_VERSION_MAJOR 1
#define TAKT_VERSION_MINOR 1
#define TAKT_VERSION_PATCH 0

/** Times are nanoseconds in an int64_t. This value stands for a time that is not known. */
#define TAKT_TIME_UNSET INT64_MIN

/* Names that end in an underscore serve the macros, and are not for direct use. */
#define TAKT_JOIN2_(a, b) a##b
#define TAKT_JOIN_(a, b) TAKT_JOIN2_(a, b)
#define TAKT_INLINE_ static inline __attribute__((always_inline, no_instrument_function, unused))

#ifdef __cplusplus
#define TAKT_C_OPEN_ extern "C" {
#define TAKT_C_CLOSE_ }
#define TAKT_NULL_ nullptr
#else
#define TAKT_C_OPEN_
#define TAKT_C_CLOSE_
#define TAKT_NULL_ NULL
#endif

#define TAKT_OPEN_                                                                                 \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"")        \
        TAKT_C_OPEN_
#define TAKT_CLOSE_ TAKT_C_CLOSE_ _Pragma("GCC diagnostic pop")

/* TAKT_OFF_(x) after a declaration gives what the call returns under TAKT_DISABLE. */
#ifdef TAKT_DISABLE
#define TAKT_API_ TAKT_INLINE_
#define TAKT_OFF_(result)                                                                          \
    { return result; }                                                                             \
    struct takt_disabled_
#else
#if __has_attribute(noplt) && !defined(__CUDACC__)
#define TAKT_API_ __attribute__((visibility("default"), noplt))
#else
#define TAKT_API_ __attribute__((visibility("default")))
#endif
#define TAKT_OFF_(result)
#endif

TAKT_OPEN_

/** The version of the loaded library, such as "1.1.0". The string is static. */
TAKT_API_ const char *takt_version(void) TAKT_OFF_("disabled");

/** Why this thread's latest failed call failed, or "" if none has.
 *
 * A call that can fail returns a negative errno value or NULL. Annotations never fail. The
 * string belongs to takt, and lasts until this thread's next failure. */
TAKT_API_ const char *takt_error(void) TAKT_OFF_("takt was compiled out with TAKT_DISABLE");

#ifndef TAKT_DISABLE
/* Annotations whose level is below this bound call the library. It is 0 while takt is off. */
extern __attribute__((visibility("default"))) int takt_bound_;

TAKT_INLINE_ bool takt_wants_(int level) {
    bool wanted;
#if defined(__x86_64__) && defined(__GCC_ASM_FLAG_OUTPUTS__) && !defined(__CUDACC__) &&            \
    !defined(__clang__)
    /* GCC would load the bound and then test it. */
    __asm__ volatile("cmp{l %2, %1| %1, %2}" : "=@ccg"(wanted) : "m"(takt_bound_), "ir"(level));
#else
    wanted = level < __atomic_load_n(&takt_bound_, __ATOMIC_RELAXED);
#endif
    /* Calls that were moved out of line would take two more jumps each, and a program with many
     * regions would outgrow the branch predictor. */
    return __builtin_expect(wanted, 1);
}
#endif

TAKT_CLOSE_

#endif
