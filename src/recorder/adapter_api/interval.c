#include "recorder/adapter_api/interval.h"

#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/regions/durations.h"
#include "recorder/regions/enter.h"
#include "recorder/regions/tree.h"

struct adapter_interval takt_adapter_interval_begin(void) {
    struct adapter_interval interval = {0};
    struct thread *thread = takt_is_enabled() ? thread_enter(true) : NULL;
    if (!thread)
        return interval;
    const struct node *node = thread_node(thread);
    int64_t levels = recorder.settings.record_depth;
    if (node->depth < (levels ? levels : INT64_MAX) && node->depth < recorder.settings.max_depth &&
        node->kind != NODE_OTHER)
        interval = (struct adapter_interval){
            .pid = process->store.header->identity.pid,
            .generation = LOAD(process->store.header->generation),
            .node = node == thread->root      ? 0
                    : node->kind == NODE_LINK ? node->name
                                              : node->id,
            .depth = node->depth,
            .began = recorder_ticks(),
        };
    thread_leave(thread);
    return interval;
}

/* The call goes where a worker's would after takt_context_enter, and the cursor does not move. */
static void add_call(struct thread *thread, const struct adapter_interval *interval,
                     const char *name, uint64_t now) {
    struct label link = {.key = key_of_number(KEY_LINK, interval->node),
                         .origin = interval->node,
                         .origin_depth = interval->depth};
    struct node *node = tree_child(thread, thread->root, &link);
    if (node && node->kind == NODE_LINK)
        node = tree_child(thread, node, &(struct label){.key = name_key(name), .text = name});
    if (!node) {
        incident(INCIDENT_NO_SPACE);
        return;
    }
    durations_add(thread, node, interval->began, now);
}

void takt_adapter_interval_end(const struct adapter_interval *interval, const char *name,
                               const char *track) {
    struct thread *thread = interval->pid ? thread_enter(true) : NULL;
    if (!thread)
        return;
    uint64_t now = recorder_ticks();
    const struct process_header *header = process->store.header;
    bool counts =
        interval->pid == header->identity.pid && interval->generation == LOAD(header->generation);
    if (counts)
        add_call(thread, interval, name, now);
    thread_leave(thread);
    if (counts && recorder.settings.trace)
        takt_adapter_span(&(struct adapter_span){.track = takt_adapter_name(track, false),
                                                 .name = takt_adapter_name(name, false),
                                                 .began = interval->began,
                                                 .ended = MAX(now, interval->began)});
}
