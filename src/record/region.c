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
#define SITE_KEY(site) LOAD((site)->key)
#else
#define SITE_KEY(site) ((site)->key)
#endif

static NOINLINE void site_edge(struct takt_site_ *site, bool begins) {
    struct thread *thread = thread_enter(begins);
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

static NOINLINE void site_begin(void *site) {
    site_edge(site, true);
}

static NOINLINE void site_end(void *site) {
    site_edge(site, false);
}

void takt_site_begin_(struct takt_site_ *site) {
    hot_begin(site, SITE_KEY(site), site_begin);
}

void takt_site_end_(struct takt_site_ *site) {
    hot_end(site, SITE_KEY(site), site_end);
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

void takt_begin(const char *name) {
    if (UNLIKELY(!name || !GATE_OPEN(this_thread->plain_gate, this_thread->cursor))) {
        named_edge(name, true);
        return;
    }
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    thread_hold(thread, cursor);
    size_t length = strlen(name);
    uintptr_t child = table_find(thread, cursor, key_of_text(name, length));
    if (LIKELY(child && node_at(child)->label->length == length &&
               same_bytes(node_at(child)->label->text, name, length))) {
        hot_start(thread, child);
        return;
    }
    thread_release(thread, cursor);
    named_edge(name, true);
}

void takt_end(const char *name) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (GATE_OPEN(thread->plain_gate, cursor) && LIKELY(entry_at(cursor)->key & KEY_TEXT)) {
        thread_hold(thread, cursor);
        if (!name || LIKELY(strcmp(name, node_at(cursor)->label->text) == 0)) {
            hot_stop(thread, cursor);
            return;
        }
        thread_release(thread, cursor);
    }
    named_edge(name, false);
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
