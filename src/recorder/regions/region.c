/* The public calls for regions with literal and run-time names. */
#include "base/system.h"
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/regions/enter.h"
#include "recorder/regions/hot.h"
#include "recorder/regions/nest.h"

#include <takt/region.h>

#undef takt_begin
#undef takt_end

#ifdef __SANITIZE_THREAD__
#define SITE_KEY(site) LOAD(((struct takt_site_ *)(site))->key)
#else
#define SITE_KEY(site) (((struct takt_site_ *)(site))->key)
#endif

static NOINLINE void site_edge(struct takt_site_ *site, bool begins) {
    struct thread *thread = nest_skip(LOAD(site->key), begins) ? NULL : thread_enter(begins);
    if (!thread)
        return;
    struct label label = {.key = LOAD(site->key), .text = site->name};
    if (!label.key) {
        label.key = name_key(site->name);
        STORE(site->key, label.key);
    }
    (begins ? nest_begin : nest_end)(thread, &label);
    thread_leave(thread);
}

HOT_LADDER(site_begin, hot_begin, SITE_KEY, site_edge, true)
HOT_LADDER(site_end, hot_end, SITE_KEY, site_edge, false)

void takt_site_begin_(struct takt_site_ *site) {
    site_begin(site);
}

void takt_site_end_(struct takt_site_ *site) {
    site_end(site);
}

/* Returns the name's key, or 0 if the call was ignored. */
static NOINLINE uint64_t named_edge(const char *name, bool begins) {
    struct thread *thread = thread_enter(begins);
    if (!thread)
        return 0;
    if (begins && !name) {
        name = "(null)";
        if (incident(INCIDENT_BAD_ARGUMENT))
            warn(INCIDENT_BAD_ARGUMENT, "takt_begin was given NULL, and named the region (null)");
    }
    struct label label = {.key = name ? name_key(name) : 0, .text = name};
    (begins ? nest_begin : nest_end)(thread, &label);
    thread_leave(thread);
    return label.key;
}

ALWAYS_INLINE bool has_text(uintptr_t cursor, const char *name, size_t length) {
    const struct name_record *label = node_at(cursor)->label;
    return label->length == length && same_bytes(label->text, name, length);
}

/* With the thread held. Returns false, having released it, if the call must go another way. */
ALWAYS_INLINE bool start_by_text(struct thread *thread, uintptr_t cursor, const char *name,
                                 size_t length, enum way way) {
    uintptr_t child = table_find(thread, cursor, key_of_text(name, length));
    if (LIKELY(child && has_text(child, name, length) &&
               (way == WAY_BUDGETED ? hot_start_budgeted(thread, child)
                                    : hot_start(thread, child, way))))
        return true;
    thread_release(thread, cursor);
    return false;
}

ALWAYS_INLINE bool may_stop(struct thread *thread, uintptr_t cursor, enum way way) {
    return hot_gate(thread, cursor, way) && entry_at(cursor)->key & KEY_TEXT;
}

/* These two return false, having changed nothing, if the call must go another way. */
ALWAYS_INLINE bool named_begin(const char *name, enum way way) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(!name || !hot_gate(thread, cursor, way)))
        return false;
    thread_hold(thread, cursor);
    return start_by_text(thread, cursor, name, strlen(name), way);
}

ALWAYS_INLINE bool named_end(const char *name, enum way way) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(!may_stop(thread, cursor, way)))
        return false;
    thread_hold(thread, cursor);
    if (LIKELY((!name || strcmp(name, node_at(cursor)->label->text) == 0) &&
               hot_stop(thread, cursor, way)))
        return true;
    thread_release(thread, cursor);
    return false;
}

static NOINLINE void named_otherwise(const char *name, bool begins) {
    if (!(begins ? named_begin(name, WAY_TRACED) || named_begin(name, WAY_BUDGETED)
                 : named_end(name, WAY_TRACED) || named_end(name, WAY_BUDGETED)))
        named_edge(name, begins);
}

void takt_begin(const char *name) {
    if (!named_begin(name, WAY_PLAIN))
        named_otherwise(name, true);
}

void takt_end(const char *name) {
    if (!named_end(name, WAY_PLAIN))
        named_otherwise(name, false);
}

/* The long way needs a name that ends in NUL, so it alone makes a copy. */
static NOINLINE uint64_t sized_edge(const char *name, size_t length, bool begins) {
    if (!name)
        return named_edge(NULL, begins);
    char room[256];
    int saved_errno = errno;
    char *pages = length < sizeof room ? NULL : pages_get(length + 1);
    char *copy = pages ? pages : room;
    size_t kept = pages ? length : MIN(length, sizeof room - 1);
    memcpy(copy, name, kept);
    copy[kept] = 0;
    uint64_t key = named_edge(copy, begins);
    if (pages)
        pages_put(pages, length + 1);
    errno = saved_errno;
    return key;
}

ALWAYS_INLINE bool sized_begin(const char *name, size_t length, enum way way) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(!name || !hot_gate(thread, cursor, way)))
        return false;
    thread_hold(thread, cursor);
    return start_by_text(thread, cursor, name, length, way);
}

ALWAYS_INLINE bool sized_end(const char *name, size_t length, enum way way) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(!name || !may_stop(thread, cursor, way)))
        return false;
    thread_hold(thread, cursor);
    if (LIKELY(has_text(cursor, name, length) && hot_stop(thread, cursor, way)))
        return true;
    thread_release(thread, cursor);
    return false;
}

ALWAYS_INLINE uint64_t innermost_key(void) {
    return entry_at(this_thread->cursor)->key;
}

static NOINLINE uint64_t sized_begin_otherwise(const char *name, size_t length) {
    return sized_begin(name, length, WAY_TRACED) || sized_begin(name, length, WAY_BUDGETED)
               ? innermost_key()
               : sized_edge(name, length, true);
}

static NOINLINE void sized_end_otherwise(const char *name, size_t length) {
    if (!sized_end(name, length, WAY_TRACED) && !sized_end(name, length, WAY_BUDGETED))
        sized_edge(name, length, false);
}

/* Other languages have no inline test of whether takt is on, so these two make it. */
void takt_begin_n(const char *name, size_t length) {
    if (takt_wants_(0) && !sized_begin(name, length, WAY_PLAIN))
        sized_begin_otherwise(name, length);
}

void takt_end_n(const char *name, size_t length) {
    if (takt_wants_(0) && !sized_end(name, length, WAY_PLAIN))
        sized_end_otherwise(name, length);
}

uint64_t takt_site_key_begin_(const char *name, size_t length) {
    return sized_begin(name, length, WAY_PLAIN) ? innermost_key()
                                                : sized_begin_otherwise(name, length);
}

static bool level_wanted(int level) {
    return takt_wants_(MAX(level, 0)) && recorder_start() && takt_wants_(MAX(level, 0));
}

void takt_begin_at(int level, const char *name) {
    if (level_wanted(level))
        takt_begin(name);
}

void takt_end_at(int level, const char *name) {
    if (level_wanted(level))
        takt_end(name);
}
