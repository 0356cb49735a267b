#include "tasking/graph.h"

#include "recorder/adapter_api/adapter.h"
#include "tasking/support.h"
#include "tasking/table.h"

#include <string.h>

/* Past this many tasks at a gate, only the one with the longest chain gets an arrow. */
enum {
    MOST_ARROWS = 8
};

struct gate {
    size_t references;
    size_t holders;
    enum access access;
    struct link *waiters;
    struct adapter_chain longest;
    size_t passed_count;
    uint64_t passed[MOST_ARROWS];
};

struct link {
    struct gate *gate;
    struct vertex *vertex;
    struct link *next;
    struct link *next_waiter;
    bool is_waiting;
};

struct datum {
    uint64_t address;
    struct gate *previous;
    struct gate *current;
};

void chain_keep(struct adapter_chain *kept, const struct adapter_chain *other) {
    if (other->last && (!kept->last || other->ticks > kept->ticks))
        memcpy(kept, other,
               offsetof(struct adapter_chain, parts) + other->count * sizeof *other->parts);
}

void chain_follow(takt_task *task, const struct adapter_chain *chain) {
    if (chain->last)
        takt_adapter_task_follow(task, chain);
}

static void *checked(void *block) {
    if (!block)
        takt_tasks_note("memory ran out, so some dependencies are missing");
    return block;
}

struct gate *gate_new(void) {
    struct gate *gate = checked(own_alloc(sizeof *gate));
    if (gate)
        gate->references = 1;
    return gate;
}

void gate_pass(struct gate *gate, const struct adapter_chain *chain) {
    if (!gate || !chain || !chain->last)
        return;
    chain_keep(&gate->longest, chain);
    gate->passed[gate->passed_count++ % MOST_ARROWS] = chain->last;
}

void gate_chain(const struct gate *gate, struct adapter_chain *kept) {
    if (gate)
        chain_keep(kept, &gate->longest);
}

void gate_release(struct gate *gate) {
    if (gate && !--gate->references)
        own_free(gate);
}

static struct link *add_link(struct link **list, struct vertex *vertex, struct gate *gate) {
    struct link *link = gate ? checked(own_alloc(sizeof *link)) : NULL;
    if (!link)
        return NULL;
    *link = (struct link){gate, vertex, .next = *list};
    gate->references++;
    return *list = link;
}

static void remove_link(struct link **place) {
    struct link *link = *place;
    *place = link->next;
    gate_release(link->gate);
    own_free(link);
}

void vertex_await(struct vertex *vertex, struct gate *gate) {
    struct link *link = add_link(&vertex->awaits, vertex, gate);
    if (!link || !gate->holders)
        return;
    link->is_waiting = true;
    link->next_waiter = gate->waiters;
    gate->waiters = link;
    vertex->pending++;
}

void vertex_access(struct vertex *vertex, void **table, const void *address, enum access access) {
    struct datum *datum = checked(table_get(table, (uintptr_t)address, sizeof *datum));
    if (!datum)
        return;
    struct link **own = &vertex->holds;
    while (*own && (*own)->gate != datum->current)
        own = &(*own)->next;
    if (*own) { /* A task that names a datum in two ways has it to itself. */
        if (datum->current->access == access || datum->current->access == ACCESS_WRITE)
            return;
        datum->current->holders--;
        remove_link(own);
        access = ACCESS_WRITE;
    }
    if (!datum->current || access == ACCESS_WRITE || access != datum->current->access) {
        gate_release(datum->previous);
        datum->previous = datum->current;
        if ((datum->current = gate_new()))
            datum->current->access = access;
    }
    vertex_await(vertex, datum->previous);
    if (add_link(&vertex->holds, vertex, datum->current))
        datum->current->holders++;
}

void vertex_follow(const struct vertex *vertex, takt_task *task) {
    const struct settings *settings = vertex->awaits ? takt_adapter_settings() : NULL;
    for (const struct link *link = vertex->awaits; link; link = link->next) {
        const struct gate *gate = link->gate;
        chain_follow(task, &gate->longest);
        bool has_arrows = settings && settings->trace && gate->passed_count <= MOST_ARROWS;
        for (size_t i = 0; has_arrows && i < gate->passed_count; i++)
            if (gate->passed[i] != gate->longest.last)
                chain_follow(task, &(struct adapter_chain){.last = gate->passed[i]});
    }
}

void vertex_chain(const struct vertex *vertex, struct adapter_chain *kept) {
    for (const struct link *link = vertex->awaits; link; link = link->next)
        gate_chain(link->gate, kept);
}

static void open_gate(struct gate *gate, void (*wake)(struct vertex *)) {
    for (struct link *link = gate->waiters; link; link = link->next_waiter) {
        link->is_waiting = false;
        if (!--link->vertex->pending && wake)
            wake(link->vertex);
    }
    gate->waiters = NULL;
}

void vertex_finish(struct vertex *vertex, const struct adapter_chain *chain,
                   void (*wake)(struct vertex *)) {
    for (struct link *link; (link = vertex->awaits); remove_link(&vertex->awaits)) {
        if (!link->is_waiting)
            continue;
        struct link **place = &link->gate->waiters;
        while (*place != link)
            place = &(*place)->next_waiter;
        *place = link->next_waiter;
    }
    vertex->pending = 0;
    for (struct link *link; (link = vertex->holds); remove_link(&vertex->holds)) {
        gate_pass(link->gate, chain);
        if (!--link->gate->holders)
            open_gate(link->gate, wake);
    }
}

static void free_datum(void *block) {
    struct datum *datum = block;
    gate_release(datum->previous);
    gate_release(datum->current);
    own_free(datum);
}

void data_forget(void **table, const void *address) {
    table_remove(table, (uintptr_t)address, free_datum);
}

void data_clear(void **table) {
    table_clear(table, free_datum);
}
