#include "reader/profile/endings.h"

#include "base/capped.h"
#include "store/optional.h"
#include "store/signals.h"

#include <signal.h>
#include <stdlib.h>

/* Where nobody saw a process die, it is taken to have died of a signal unless it was still alive
 * this much later. */
#define GRACE_NS INT64_C(1000000000)

struct signal_note {
    uint64_t boot;
    struct signal_record record;
    int32_t writer_pid;
    int32_t writer_group;
    bool counts_all; /* Its writer counts processes that have no file. */
    bool matched;
};

void endings_add_signals(struct arena *arena, struct endings *endings,
                         const struct loaded *loaded) {
    const struct process_header *header = &loaded->image->header;
    FOR_EACH (optional, loaded->image->optionals) {
        if (optional->type != RECORD_SIGNAL)
            continue;
        struct signal_note note = {header->identity.boot, .writer_pid = header->identity.pid,
                                   .writer_group = header->group,
                                   .counts_all = header->sampling.whole_run};
        optional_copy(loaded->image, optional, &note.record, sizeof note.record);
        *ARRAY_PUSH(arena, endings->notes) = note;
    }
}

static int in_order(const void *left, const void *right) {
    const struct signal_note *a = left;
    const struct signal_note *b = right;
    if (a->boot != b->boot)
        return COMPARE(a->boot, b->boot);
    if (a->record.event != b->record.event)
        return COMPARE(a->record.event, b->record.event);
    return a->record.pid != b->record.pid ? COMPARE(a->record.pid, b->record.pid)
                                          : COMPARE(a->record.monotonic_ns, b->record.monotonic_ns);
}

/* The first note of this event for this process or group, from the victim's start on. */
static struct signal_note *first_note(const struct endings *endings, const struct victim *victim,
                                      enum signal_event event, int32_t pid) {
    struct signal_note key = {
        victim->boot, .record = {.event = event, .pid = pid, .monotonic_ns = victim->began_ns}};
    size_t low = 0;
    for (size_t high = endings->notes.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (in_order(&endings->notes.items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct signal_note *note = low < endings->notes.count ? &endings->notes.items[low] : NULL;
    return note && note->boot == key.boot && note->record.event == event && note->record.pid == pid
               ? note
               : NULL;
}

static bool explains(const struct signal_note *sent, const struct victim *victim,
                     const struct signal_record *death) {
    if (sent->writer_pid == victim->pid)
        return false;
    return death ? sent->record.signal == death->signal &&
                       sent->record.monotonic_ns <= death->monotonic_ns
                 : capped_difference(victim->last_ns, sent->record.monotonic_ns) <= GRACE_NS;
}

static void look_for_sender(const struct endings *endings, struct victim *victim,
                            const struct signal_record *death, enum signal_event event,
                            int32_t pid) {
    const struct signal_note *first = first_note(endings, victim, event, pid);
    for (const struct signal_note *sent = first;
         sent && sent < endings->notes.items + endings->notes.count && sent->boot == first->boot &&
         sent->record.event == event && sent->record.pid == pid;
         sent++) {
        if (!explains(sent, victim, death))
            continue;
        victim->intended = true;
        if (event == SIGNAL_SENT)
            victim->used = sent->record.used;
    }
}

/* SIGPIPE is how a pipeline ends a writer whose output is no longer wanted. */
static void judge(const struct endings *endings, struct victim *victim,
                  const struct signal_record *death) {
    victim->intended = death && death->signal == SIGPIPE;
    look_for_sender(endings, victim, death, SIGNAL_SENT, victim->pid);
    look_for_sender(endings, victim, death, SIGNAL_SENT_TO_GROUP, victim->group);
    /* It may have left that group for one of its own. */
    look_for_sender(endings, victim, death, SIGNAL_SENT_TO_GROUP, victim->pid);
}

/* Both a parent and its debugger are told of a death. */
static bool repeats(const struct signal_note *note, const struct signal_note *before) {
    return before && before->boot == note->boot && before->record.pid == note->record.pid &&
           capped_difference(note->record.monotonic_ns, before->record.monotonic_ns) <= GRACE_NS;
}

void endings_settle(struct arena *arena, struct endings *endings) {
    if (!endings->notes.count)
        return;
    qsort(endings->notes.items, endings->notes.count, sizeof *endings->notes.items, in_order);
    FOR_EACH (victim, endings->victims) {
        struct signal_note *death = first_note(endings, victim, SIGNAL_KILLED_CHILD, victim->pid);
        if (death)
            death->matched = true;
        judge(endings, victim, death ? &death->record : NULL);
    }
    const struct signal_note *before = NULL;
    FOR_EACH (death, endings->notes) {
        if (death->record.event != SIGNAL_KILLED_CHILD)
            continue;
        if (!death->matched && death->counts_all && !repeats(death, before)) {
            struct victim *victim = ARRAY_PUSH(arena, endings->victims);
            *victim = (struct victim){
                .boot = death->boot, .pid = death->record.pid, .group = death->writer_group};
            judge(endings, victim, &death->record);
        }
        before = death;
    }
}
