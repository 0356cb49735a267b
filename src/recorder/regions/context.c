/* A context encodes a node's id, its depth, and a check that ties both to this process. */
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/regions/enter.h"
#include "recorder/regions/nest.h"

#include <takt/context.h>

static takt_context encode(uint32_t node, uint16_t depth) {
    uint64_t place = (uint64_t)depth << 32 | node;
    uint64_t check = hash_word(hash_word(place) ^ (uint64_t)process->store.header->identity.pid);
    return node ? place | check << 48 : 0;
}

takt_context takt_context_get(void) {
    struct thread *thread = thread_enter(false);
    if (!thread)
        return 0;
    const struct node *node = thread_node(thread);
    uint32_t id = node->kind == NODE_LINK ? node->name : node->id;
    takt_context context = node == thread->root ? 0 : encode(id, node->depth);
    thread_leave(thread);
    return context;
}

void takt_context_enter(takt_context context) {
    struct thread *thread = thread_enter(true);
    if (!thread)
        return;
    struct label label = {.origin = (uint32_t)context, .origin_depth = (uint16_t)(context >> 32)};
    if (context != encode(label.origin, label.origin_depth) ||
        label.origin > LOAD(process->node_count) ||
        label.origin_depth > recorder.settings.max_depth) {
        label = (struct label){0};
        if (incident(INCIDENT_BAD_ARGUMENT))
            warn(INCIDENT_BAD_ARGUMENT,
                 "takt_context_enter was given a value that is no context of this process");
    }
    label.key = key_of_number(KEY_LINK, label.origin);
    nest_begin(thread, &label);
    thread_leave(thread);
}

void takt_context_leave(void) {
    struct thread *thread = thread_enter(false);
    if (!thread)
        return;
    nest_end(thread, &(struct label){.key = KEY_LINK});
    thread_leave(thread);
}
