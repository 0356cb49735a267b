#include "recorder/regions/nest.h"

#include "base/elf/demangle.h"
#include "base/text.h"
#include "recorder/budget/budget.h"
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/regions/durations.h"
#include "recorder/regions/events.h"
#include "recorder/trace/trace.h"

#include <inttypes.h>
#include <stdio.h>

/* Begins without ends must not take memory, or make an end take time, without bound. */
enum {
    MOST_FRAMES = 1 << 20,
    SEARCHED_FRAMES = 512 /* Of the innermost, and as many of the outermost. */
};

enum ending {
    ENDING_FINISHED,
    ENDING_ABANDONED,
    ENDING_DISCARDED
};

static bool is_timed(const struct node *node) {
    return node && node->kind != NODE_LINK;
}

static void echo(const struct node *node, bool begins) {
    if (!recorder.settings.echo || recorder.rank > 0 || !is_timed(node))
        return;
    char plain[DEMANGLED_SIZE];
    char shown[SHOWN_SIZE] = "";
    char line[2 * SHOWN_SIZE + 8];
    if (begins)
        text_escape(node->label ? name_plain(node->label, plain) : "(other)", shown, sizeof shown);
    int length = snprintf(line, sizeof line, "%*s%s%s\n", MIN(4 * (node->depth - 1), SHOWN_SIZE),
                          "", shown, begins ? " {" : "}");
    say_raw(line, (size_t)length);
}

/* The first few need no memory, since a lack of it is one reason for a frame. */
static bool has_room_for_frame(struct thread *thread) {
    if (!thread->frames) {
        thread->frames = thread->first_frames;
        thread->frames_size = sizeof thread->first_frames;
    }
    size_t wanted = (thread->frame_count + 1) * sizeof *thread->frames;
    if (thread->frames != thread->first_frames)
        return pages_grow((void **)&thread->frames, &thread->frames_size, wanted);
    void *pages = NULL;
    size_t size = 0;
    if (wanted > thread->frames_size && pages_grow(&pages, &size, wanted)) {
        thread->frames = memcpy(pages, thread->first_frames, sizeof thread->first_frames);
        thread->frames_size = size;
    }
    return wanted <= thread->frames_size;
}

static struct frame *push_frame(struct thread *thread, uint64_t key) {
    size_t count = thread->frame_count;
    if (thread->untracked || count == MOST_FRAMES || !has_room_for_frame(thread)) {
        thread->untracked++;
        incident(INCIDENT_UNTRACKED);
        return NULL;
    }
    thread->frames[count] = (struct frame){.key = key, .before = thread_node(thread)};
    STORE(thread->frame_count, count + 1);
    return &thread->frames[count];
}

/* The node that a call begun now is recorded in, or NULL. */
static struct node *place(struct thread *thread, const struct label *label, bool too_deep) {
    struct node *current = thread_node(thread);
    int64_t levels = recorder.settings.record_depth;
    if (!LOAD(recorder.enabled) || (levels && current->depth >= levels))
        return NULL;
    if (current->kind == NODE_OTHER) {
        incident(INCIDENT_TOO_MANY_PATHS);
        return NULL;
    }
    if (too_deep && incident(INCIDENT_TOO_DEEP))
        warn(INCIDENT_TOO_DEEP, "regions nest over %" PRId64 " deep (TAKT_MAX_DEPTH)",
             recorder.settings.max_depth);
    if (too_deep && (current->kind == NODE_LINK || key_is_link(label->key)))
        return NULL;
    struct node *node =
        tree_child(thread, too_deep ? node_at(current->entry.parent) : current, label);
    if (!node)
        incident(INCIDENT_NO_SPACE);
    return node;
}

static NOINLINE void tell_observer(struct thread *thread, const struct node *node) {
    char room[DEMANGLED_SIZE];
    uint64_t token = recorder.observer->region_begins(name_plain(node->label, room));
    if (token) {
        thread->token_node = node;
        thread->token = token;
    }
}

void nest_begin(struct thread *thread, const struct label *label) {
    struct node *current = thread_node(thread);
    bool too_deep = current->depth >= recorder.settings.max_depth;
    struct node *node = thread->untracked ? NULL : place(thread, label, too_deep);
    struct frame *frame = NULL;
    if (thread->frame_count || !node || too_deep || node->kind == NODE_OTHER) {
        frame = push_frame(thread, label->key);
        if (!frame || !node)
            return;
        frame->node = node;
    }
    echo(node, true);
    if (is_timed(node) && node->watched)
        tell_observer(thread, node);
    if (is_timed(node) && thread->trace.on)
        trace_prepare(thread);
    if (recorder.settings.events)
        hardware_charge(thread, node);
    if (!is_timed(node)) {
        thread_move(thread, node);
        return;
    }
    if (has_estimate(node) && (label->needs_time || node->watched)) {
        budget_force(node);
    } else if (has_estimate(node) && budget_skips(node)) {
        thread_move(thread, node);
        node->stamp = STAMP_UNTIMED;
        return;
    }
    uint64_t now = recorder_ticks();
    if (thread->trace.on)
        trace_event(thread, now, TAG_BEGIN, node->id);
    thread_move(thread, node);
    if (too_deep) {
        /* Siblings must not overlap, so each moment goes to the innermost of the deep calls. */
        frame->suspends = true;
        frame->spent = durations_elapsed(current, now);
        current->stamp = (int64_t)now;
        current->total += frame->spent;
    }
    node->stamp = (int64_t)~now;
}

static bool has_open(const struct thread *thread) {
    return thread->frame_count || thread_node(thread) != thread->root;
}

static bool is_traced(const struct thread *thread, struct node *node) {
    return thread->trace.on && !(has_estimate(node) && budget_skipped(node));
}

void nest_finish(struct thread *thread, struct node *node, uint64_t now) {
    if (is_traced(thread, node) && has_estimate(node))
        trace_event(thread, now, TAG_END_OF, node->id);
    else if (is_traced(thread, node))
        trace_end(thread, now);
    durations_finish(thread, node, now);
}

static void give_up(struct thread *thread, struct node *node, uint64_t now, bool is_kept) {
    if (is_traced(thread, node))
        trace_event(thread, now, TAG_UNFINISHED, has_estimate(node) ? node->id : 0);
    uint64_t elapsed = is_kept && node->stamp != STAMP_UNTIMED ? durations_elapsed(node, now) : 0;
    node->stamp = (int64_t)now;
    node->total += elapsed;
    node->unfinished += is_kept;
    if (has_estimate(node))
        budget_abandon(node);
    durations_tell_observer(thread, node);
}

static void end_innermost(struct thread *thread, uint64_t now, enum ending ending) {
    struct node *current = thread_node(thread);
    struct frame frame = {.node = current};
    if (thread->frame_count) {
        frame = thread->frames[thread->frame_count - 1];
        STORE(thread->frame_count, thread->frame_count - 1);
    } else {
        frame.before = node_at(current->entry.parent);
    }
    if (recorder.settings.events && frame.node && ending != ENDING_DISCARDED)
        hardware_charge(thread, NULL);
    if (is_timed(frame.node) && ending == ENDING_FINISHED)
        nest_finish(thread, current, now);
    else if (is_timed(frame.node))
        give_up(thread, current, now, ending == ENDING_ABANDONED);
    if (frame.suspends) {
        frame.before->total -= frame.spent;
        frame.before->stamp = (int64_t) ~(now - frame.spent);
    }
    thread_move(thread, frame.before);
    echo(frame.node, false);
}

void nest_past(struct thread *thread, const struct label *label, uint64_t began, uint64_t ended) {
    bool is_usual = !thread->frame_count && !thread->untracked &&
                    thread_node(thread)->depth < recorder.settings.max_depth;
    bool is_current = began >= LOAD(process->store.header->began_ticks);
    struct node *node = is_usual && is_current ? place(thread, label, false) : NULL;
    if (!node)
        return;
    echo(node, true);
    if (thread->trace.on)
        trace_event(thread, began, TAG_BEGIN, node->id);
    thread_move(thread, node);
    node->stamp = (int64_t)~began;
    if (has_estimate(node))
        budget_force(node);
    end_innermost(thread, MAX(began, ended), ENDING_FINISHED);
}

static bool key_matches(uint64_t open, uint64_t wanted) {
    return wanted == KEY_LINK ? key_is_link(open) : open == wanted;
}

/* How many open calls lie inside the innermost one with this key, or -1 if there is none. */
static int64_t calls_inside(const struct thread *thread, uint64_t key) {
    int64_t inside = (int64_t)thread->frame_count;
    for (size_t i = thread->frame_count; i-- > 0;) {
        if (key_matches(thread->frames[i].key, key))
            return inside - 1 - (int64_t)i;
        if (thread->frame_count - i == SEARCHED_FRAMES)
            i = MIN(i, SEARCHED_FRAMES);
    }
    const struct node *node = thread->frame_count ? thread->frames[0].before : thread_node(thread);
    for (; node != thread->root; node = node_at(node->entry.parent), inside++)
        if (key_matches(node->entry.key, key))
            return inside;
    return -1;
}

static uint64_t innermost_key(const struct thread *thread) {
    return thread->frame_count ? thread->frames[thread->frame_count - 1].key
                               : thread_node(thread)->entry.key;
}

/* Puts a call into words for a warning. */
static const char *describe(uint64_t key, const char *text, char out[SHOWN_SIZE + 2]) {
    if (key_is_link(key))
        return "a context";
    const struct name_record *name =
        registry_get(key_is_function(key) ? &process->functions : &process->names, key);
    char plain[DEMANGLED_SIZE];
    if (name)
        text = name_plain(name, plain);
    if (!text)
        return "a region";
    char shown[SHOWN_SIZE];
    snprintf(out, SHOWN_SIZE + 2, "'%s'", text_escape(text, shown, sizeof shown));
    return out;
}

/* Whether an end that matches nothing follows from something that is known already. */
static bool is_excused(struct thread *thread, uint64_t key) {
    for (size_t i = 0; key && i < EXCUSED_ENDS; i++) {
        if (key_matches(thread->excused[i], key)) {
            thread->excused[i] = 0;
            return true;
        }
    }
    if (!has_open(thread) && thread->dropped_open) {
        thread->dropped_open--;
        return true;
    }
    /* Compilers balance their hooks, and a forked child is still inside its parent's regions. */
    bool forked = process->store.header->identity.pid != recorder.first_pid;
    return (key && key_is_function(key)) || !LOAD(recorder.enabled) ||
           (forked && !has_open(thread));
}

static void note_stray(struct thread *thread, const struct label *label) {
    if (is_excused(thread, label->key) || !incident(INCIDENT_STRAY_END))
        return;
    char names[2][SHOWN_SIZE + 2];
    const char *ended = label->key ? describe(label->key, label->text, names[0]) : "a region";
    if (has_open(thread))
        warn(INCIDENT_STRAY_END, "the end of %s came inside %s, and no begin was recorded for it",
             ended, describe(innermost_key(thread), NULL, names[1]));
    else
        warn(INCIDENT_STRAY_END, "the end of %s came when no region was open", ended);
}

static void note_missing(struct thread *thread, const struct label *label) {
    uint64_t open = innermost_key(thread);
    thread->excused[thread->excused_next++ % EXCUSED_ENDS] = open;
    char names[2][SHOWN_SIZE + 2];
    if (incident(INCIDENT_MISSING_END))
        warn(INCIDENT_MISSING_END, "%s ended while %s was still open inside it",
             describe(label->key, label->text, names[0]), describe(open, NULL, names[1]));
}

void nest_end(struct thread *thread, const struct label *label) {
    uint64_t now = thread_node(thread)->stamp == STAMP_UNTIMED ? 0 : recorder_ticks();
    if (thread->untracked) {
        thread->untracked--;
        return;
    }
    int64_t inside = -1;
    if (label->key)
        inside = calls_inside(thread, label->key);
    else if (has_open(thread) && !key_is_link(innermost_key(thread)))
        inside = 0;
    if (!now && (inside || thread->frame_count))
        now = recorder_ticks();
    if (inside < 0)
        note_stray(thread, label);
    for (; inside >= 0; inside--) {
        if (inside)
            note_missing(thread, label);
        end_innermost(thread, now, ENDING_FINISHED);
    }
}

bool nest_skip(uint64_t key, bool begins) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (LOAD(recorder.enabled) || !key || !(cursor & CURSOR_READY) ||
        node_at(cursor) == thread->root || thread->epoch != LOAD(process->epoch) ||
        thread->untracked)
        return false;
    thread_hold(thread, cursor);
    size_t count = thread->frame_count;
    bool done =
        begins ? count < MIN(thread->frames_size / sizeof(struct frame), MOST_FRAMES)
               : count && !thread->frames[count - 1].node && thread->frames[count - 1].key == key;
    if (done && begins)
        thread->frames[count] = (struct frame){.key = key, .before = node_at(cursor)};
    if (done)
        STORE(thread->frame_count, begins ? count + 1 : count - 1);
    thread_release(thread, cursor);
    return done;
}

static uint64_t end_all(struct thread *thread, enum ending ending) {
    uint64_t count = thread->untracked;
    thread->untracked = 0;
    for (uint64_t now = recorder_ticks(); has_open(thread); count++)
        end_innermost(thread, now, ending);
    return count;
}

void nest_discard(struct thread *thread) {
    thread->dropped_open += end_all(thread, ENDING_DISCARDED);
}

void nest_abandon(struct thread *thread) {
    end_all(thread, ENDING_ABANDONED);
    thread->dropped_open = 0;
    memset(thread->excused, 0, sizeof thread->excused);
}
