/* The calls for adapters that reach the recorder's own state. */
#include "recorder/adapter_api/adapter.h"

#include "recorder/background/poller.h"
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/thread.h"
#include "recorder/process/warn.h"
#include "recorder/regions/counter.h"
#include "recorder/regions/hot.h"
#include "recorder/sample/sampler.h"
#include "recorder/sample/state.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

const struct settings *takt_adapter_settings(void) {
    return recorder_start() ? &recorder.settings : NULL;
}

const struct process_header *takt_adapter_header(void) {
    return recorder_start() && process_has_data() ? process_header() : NULL;
}

struct anchor takt_adapter_anchor(void) {
    return clock_anchor(takt_adapter_header() ? recorder.clock : CLOCK_KIND_MONOTONIC);
}

uint32_t takt_adapter_name(const char *text, bool is_symbol) {
    if (!takt_adapter_header())
        return 0;
    const struct name_record *name = name_intern_bounded(text, is_symbol ? NAME_SYMBOL : 0);
    return name ? name->id : 0;
}

uint32_t takt_adapter_node(void) {
    return thread_place();
}

static NOINLINE struct adapter_ending end_in_general(struct takt_site_ *site) {
    uintptr_t cursor = this_thread->cursor;
    const struct node *node = cursor & CURSOR_READY ? node_at(cursor) : NULL;
    int64_t stamp =
        node && (node->entry.key == LOAD(site->key) || node->kind == NODE_OTHER) ? node->stamp : 0;
    takt_site_end_(site);
    if (stamp >= STAMP_UNTIMED || node->stamp < ~stamp)
        return (struct adapter_ending){0};
    return (struct adapter_ending){(uint64_t)node->stamp, (uint64_t)(node->stamp - ~stamp)};
}

struct adapter_ending takt_adapter_end(struct takt_site_ *site) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (UNLIKELY(!hot_gate(thread, cursor, WAY_PLAIN) || entry_at(cursor)->key != LOAD(site->key)))
        return end_in_general(site);
    thread_hold(thread, cursor);
    uint64_t began = (uint64_t)~HOT(cursor, stamp);
    uint64_t now = counter_ticks();
    hot_stop_at(thread, cursor, now);
    return (struct adapter_ending){now, now > began ? now - began : 0};
}

uint32_t takt_adapter_module(uintptr_t address, uint64_t *in_file) {
    int saved_errno = errno;
    const struct code *code =
        takt_adapter_header() && sampling_start() ? sampler_code_at(address) : NULL;
    errno = saved_errno;
    *in_file = code ? address - code->bias : 0;
    return code ? code->id : 0;
}

void *takt_adapter_record(uint32_t type, const void *bytes, size_t size) {
    if (!takt_adapter_header())
        return NULL;
    struct signal_guard guard;
    process_lock(&guard);
    struct record *record = process_reserve((enum record_type)type, size);
    if (record) {
        memcpy(record + 1, (const struct record *)bytes + 1, size - sizeof *record);
        chunks_publish(&process->chunks);
    }
    process_unlock(&guard);
    return record;
}

static NOINLINE void count_singly(takt_counter *count, takt_counter *sum, int64_t amount) {
    takt_counter_add(count, 1);
    takt_counter_add(sum, amount);
}

void takt_adapter_count(takt_counter *count, takt_counter *sum, int64_t amount) {
    struct thread *thread = this_thread;
    uintptr_t cursor = thread->cursor;
    if (!GATE_OPEN(thread->counter_gate, cursor) ||
        !counter_add_pair(counter_slot_at(thread, count->slot), counter_slot_at(thread, sum->slot),
                          cursor, (uint64_t)amount))
        count_singly(count, sum, amount);
}

void takt_adapter_warn(const char *format, ...) {
    char text[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (takt_adapter_header())
        warn(INCIDENT_ROOM, "%s", text);
}

void takt_adapter_incidents(enum incident kind, uint64_t count, const char *example) {
    if (takt_adapter_header() && incidents(kind, count) && example)
        warn(kind, "%s", example);
}

void takt_adapter_set_rank(int32_t rank, uint32_t ranks) {
    if (recorder_start())
        process_set_rank(rank, ranks);
}

int takt_adapter_every(int64_t interval_ns, void (*callback)(void)) {
    return sampling_start() ? poller_add_periodic(interval_ns, callback) : -ENOMEM;
}

void takt_adapter_own_begin(void) {
    own_work_depth++;
}

void takt_adapter_own_end(void) {
    own_work_depth--;
}
