/* Regions: named, nested, timed parts of a program.
 *
 * A region begins and ends on one thread, and its identity is the text of its name. An end that
 * does not match is a counted warning, never an abort. */
#ifndef TAKT_REGION_H
#define TAKT_REGION_H

#include <takt/common.h>

/** Regions with a level above this are compiled away. */
#ifndef TAKT_MAX_LEVEL
#define TAKT_MAX_LEVEL INT32_MAX
#endif

/** A region from here to the end of the block. `name` is a string literal. */
#define TAKT_SCOPE(name) TAKT_SCOPE_AT(0, name)

/** A region from here to the end of the block, named after the function. */
#define TAKT_FUNCTION() TAKT_FUNCTION_AT(0)

/** The beginning and the end of a region. `name` is a string literal. */
#define TAKT_BEGIN(name) TAKT_BEGIN_AT(0, name)
#define TAKT_END(name) TAKT_END_AT(0, name)

/** The same with a level of detail, from 0 up. When TAKT_MAX_LEVEL or the run-time threshold
 * leaves a region out, its time and its children go to its parent. */
#define TAKT_SCOPE_AT(level, name) TAKT_SCOPE_(level, "" name, __COUNTER__)
#define TAKT_FUNCTION_AT(level) TAKT_SCOPE_(level, __func__, __COUNTER__)
#define TAKT_BEGIN_AT(level, name) TAKT_EDGE_(takt_site_begin_, level, "" name)
#define TAKT_END_AT(level, name) TAKT_EDGE_(takt_site_end_, level, "" name)

TAKT_OPEN_

/** Begins a region with any string as its name. The buffer may be reused at once. */
TAKT_API_ void takt_begin(const char *name) TAKT_OFF_();

/** Ends the open region with this name, or the innermost one if `name` is NULL. */
TAKT_API_ void takt_end(const char *name) TAKT_OFF_();

/** The same for a name of `length` bytes, which need not end in NUL. A NUL in it ends it early. */
TAKT_API_ void takt_begin_n(const char *name, size_t length) TAKT_OFF_();
TAKT_API_ void takt_end_n(const char *name, size_t length) TAKT_OFF_();

/** takt_begin and takt_end with a level, which the run-time threshold filters. */
TAKT_API_ void takt_begin_at(int level, const char *name) TAKT_OFF_();
TAKT_API_ void takt_end_at(int level, const char *name) TAKT_OFF_();

#ifdef TAKT_DISABLE

#define TAKT_SCOPE_(level, name, unique) (void)sizeof(level)
#define TAKT_EDGE_(call, level, name) (void)sizeof(level)

#else

/* One place in the source. The library fills in the key on the first visit. */
struct takt_site_ {
    uint64_t key;
    const char *name;
};

TAKT_API_ void takt_site_begin_(struct takt_site_ *site);
TAKT_API_ void takt_site_end_(struct takt_site_ *site);

/* takt_begin_n for a name that will be gone by the end. Returns the key of a site that ends the
 * region, or 0 if there is nothing to end. */
TAKT_API_ uint64_t takt_site_key_begin_(const char *name, size_t length);

TAKT_INLINE_ struct takt_site_ *takt_scope_open_(struct takt_site_ *site) {
    takt_site_begin_(site);
    return site;
}

TAKT_INLINE_ void takt_scope_close_(struct takt_site_ *const *site) {
    if (*site)
        takt_site_end_(*site);
}

TAKT_INLINE_ void takt_named_(void (*call)(const char *), const char *name) {
    if (takt_wants_(0))
        call(name);
}

#define takt_begin(...) takt_named_(takt_begin, __VA_ARGS__)
#define takt_end(...) takt_named_(takt_end, __VA_ARGS__)

#define TAKT_KEPT_(level) ((level) <= TAKT_MAX_LEVEL && takt_wants_(level))

#define TAKT_SCOPE_(level, name, unique)                                                           \
    static struct takt_site_ TAKT_JOIN_(takt_site_, unique) = {0, name};                           \
    struct takt_site_ *const TAKT_JOIN_(takt_scope_, unique)                                       \
        __attribute__((cleanup(takt_scope_close_), unused)) =                                      \
            TAKT_KEPT_(level) ? takt_scope_open_(&TAKT_JOIN_(takt_site_, unique)) : TAKT_NULL_

#define TAKT_EDGE_(call, level, name)                                                              \
    do {                                                                                           \
        static struct takt_site_ takt_here_ = {0, name};                                           \
        if (TAKT_KEPT_(level))                                                                     \
            call(&takt_here_);                                                                     \
    } while (0)

#endif

TAKT_CLOSE_

#endif
