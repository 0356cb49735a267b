/* The public calls for regions with literal and run-time names. */
#include "record/hot.h"
#include "record/names.h"
#include "record/nest.h"
#include "record/process.h"
#include "record/warn.h"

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

static NOINLINE void named_edge(const char *name, bool begins) {
    struct thread *thread = thread_enter(begins);
    if (!thread)
        return;
    if (begins && !name) {
        name = "(null)";
        if (incident(INCIDENT_BAD_ARGUMENT))
            warn(INCIDENT_BAD_ARGUMENT, "takt_begin was given NULL, and named the region (null)");
    }
    struct label label = {.key = name ? name_key(name) : 0, .text = name};
    (begins ? nest_begin : nest_end)(thread, &label);
    thread_leave(thread);
}

/* These two return false, having changed nothing, if the call must go another way. */
ALWAYS_INLINE bool named_begin(const char *name, bool traced) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(!name || !hot_gate(thread, cursor, traced)))
        return false;
    thread_hold(thread, cursor);
    size_t length = strlen(name);
    uintptr_t child = table_find(thread, cursor, key_of_text(name, length));
    if (LIKELY(child && node_at(child)->label->length == length &&
               same_bytes(node_at(child)->label->text, name, length) &&
               hot_start(thread, child, traced)))
        return true;
    thread_release(thread, cursor);
    return false;
}

ALWAYS_INLINE bool named_end(const char *name, bool traced) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(!hot_gate(thread, cursor, traced) || !(entry_at(cursor)->key & KEY_TEXT)))
        return false;
    thread_hold(thread, cursor);
    if (LIKELY((!name || strcmp(name, node_at(cursor)->label->text) == 0) &&
               hot_stop(thread, cursor, traced)))
        return true;
    thread_release(thread, cursor);
    return false;
}

static NOINLINE void named_traced(const char *name, bool begins) {
    if (!(begins ? named_begin(name, true) : named_end(name, true)))
        named_edge(name, begins);
}

void takt_begin(const char *name) {
    if (!named_begin(name, false))
        named_traced(name, true);
}

void takt_end(const char *name) {
    if (!named_end(name, false))
        named_traced(name, false);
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
