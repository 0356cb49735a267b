#include "recorder/regions/tree.h"

#include "base/elf/demangle.h"
#include "base/syntax/slow_rules.h"
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/regions/durations.h"

#include <inttypes.h>

const struct entry no_entry;

static struct entry *entry_of(struct record *record) {
    if (record->type == RECORD_CELL)
        return &((struct counter_cell *)record)->entry;
    return record->type == RECORD_NODE ? &((struct node *)record)->entry : NULL;
}

static uint64_t watched_key(uintptr_t parent, uint64_t key) {
    return hash_word(hash_word(parent) ^ key) | 1;
}

static void table_put(struct thread *thread, const struct entry *entry) {
    struct node *node = node_at(cursor_at(entry));
    if (!key_is_cell(entry->key) && node->watched &&
        registry_put(&thread->watched, watched_key(entry->parent, entry->key), node))
        return;
    for (uint64_t at = table_start(entry->parent, entry->key);; at += sizeof(uintptr_t)) {
        uintptr_t *slot = (uintptr_t *)(thread->table + (at & thread->table_mask));
        if (!entry_at(*slot)->parent) {
            *slot = cursor_at(entry);
            thread->table_count++;
            return;
        }
    }
}

static size_t table_size(const struct thread *thread) {
    return thread->table_mask + sizeof(uintptr_t);
}

static void table_fill(struct thread *thread) {
    uintptr_t *slots = (uintptr_t *)thread->table;
    for (size_t i = 0; i < 2 * table_size(thread) / sizeof *slots; i++)
        slots[i] = cursor_at(&no_entry);
    thread->table_count = 0;
    struct chunks_position position = {0};
    for (struct record *record; (record = chunks_next(&thread->chunks, &position));) {
        const struct entry *entry = entry_of(record);
        if (entry && entry->parent)
            table_put(thread, entry);
    }
}

/* Makes room for one more entry. The table is kept sparse, so that the first probe nearly always
 * hits, until it is too large for the caches anyway. */
static bool table_prepare(struct thread *thread) {
    size_t slots = table_size(thread) / sizeof(uintptr_t);
    if (thread->table && thread->table_count < slots / (slots < 1 << 17 ? 16 : 2))
        return true;
    size_t size = thread->table ? 2 * table_size(thread) : 4096;
    char *table = pages_get(2 * size);
    if (!table)
        return false;
    pages_put(thread->table, 2 * table_size(thread));
    thread->table = table;
    thread->site_cache = table + size;
    thread->table_mask = size - sizeof(uintptr_t);
    table_fill(thread);
    return true;
}

/* Applies the patterns of the flight recorder and of the observer to a node's name. */
static NOINLINE void match_patterns(const struct thread *thread, struct node *node) {
    const struct observer *observer =
        LOAD(recorder.watch_changes) ? ACQUIRE(recorder.observer) : NULL;
    const char *rules = thread->trace.on ? recorder.settings.save_slow : NULL;
    if (!node->label || (!observer && !rules))
        return;
    char room[DEMANGLED_SIZE];
    const char *name = name_plain(node->label, room);
    node->slow_ns = slow_rules_threshold(rules, name);
    node->watched = observer && observer->watches(name);
    if (node->watched)
        durations_close_range(node);
}

size_t tree_node_size(void) {
    return recorder.settings.budget ? sizeof(struct budgeted_node) : sizeof(struct node);
}

static struct node *add_node(struct thread *thread, struct node *parent, enum node_kind kind,
                             const struct label *label) {
    struct node *node = table_prepare(thread)
                            ? process_reserve_in(&thread->chunks, RECORD_NODE, tree_node_size())
                            : NULL;
    if (!node)
        return NULL;
    node->id = FETCH_ADD(process->node_count, 1) + 1;
    node->kind = (uint8_t)kind;
    node->entry.key = KEY_OTHER; /* A root must not match a site whose key is still 0. */
    durations_clear(node);
    if (parent) {
        node->parent = parent->id;
        node->label = label->name;
        match_patterns(thread, node);
        node->name = label->name ? label->name->id : label->origin;
        node->depth = (uint16_t)(kind == NODE_LINK ? MAX(parent->depth, label->origin_depth)
                                                   : parent->depth + 1);
        node->entry = (struct entry){label->key, cursor_at(&parent->entry)};
        table_put(thread, &node->entry);
    }
    chunks_publish(&thread->chunks);
    return node;
}

bool tree_plant(struct thread *thread) {
    thread->root = add_node(thread, NULL, NODE_ROOT, NULL);
    return thread->root;
}

static struct node *find_node(const struct thread *thread, struct node *parent, uint64_t key) {
    uintptr_t found = table_find(thread, cursor_at(&parent->entry), key);
    if (found)
        return node_at(found);
    struct node *node = registry_get(&thread->watched, watched_key(cursor_at(&parent->entry), key));
    return node && node->entry.key == key && node->parent == parent->id ? node : NULL;
}

static struct node *other_child(struct thread *thread, struct node *parent) {
    if (incident(INCIDENT_TOO_MANY_PATHS))
        warn(INCIDENT_TOO_MANY_PATHS, "there are over %" PRId64 " paths (TAKT_MAX_PATHS)",
             recorder.settings.max_paths);
    struct node *node = find_node(thread, parent, KEY_OTHER);
    return node ? node : add_node(thread, parent, NODE_OTHER, &(struct label){.key = KEY_OTHER});
}

struct node *tree_child(struct thread *thread, struct node *parent, const struct label *label) {
    struct node *node = find_node(thread, parent, label->key);
    if (node)
        return node;
    if (key_is_function(label->key) && (node = find_node(thread, parent, label->name->key))) {
        /* A reloaded function takes its node back. The old slot stays, and matches nothing. */
        if (!table_prepare(thread))
            return NULL;
        node->entry.key = label->key;
        table_put(thread, &node->entry);
        return node;
    }
    bool is_link = key_is_link(label->key);
    if (LOAD(process->path_count) >= recorder.settings.max_paths)
        return other_child(thread, parent);
    struct label stored = *label;
    if (!is_link && !stored.name && !(stored.name = name_intern(label->text, 0)))
        return NULL;
    node = add_node(thread, parent, is_link ? NODE_LINK : NODE_REGION, &stored);
    if (node)
        FETCH_ADD(process->path_count, 1);
    if (node && !is_link && !key_is_function(label->key))
        OBSERVE(region_added(node->id));
    return node;
}

struct counter_cell *tree_cell(struct thread *thread, struct node *node, uint64_t key,
                               const char *name) {
    uintptr_t found = table_find(thread, cursor_at(&node->entry), key);
    if (found)
        return cell_at(found);
    const struct name_record *stored = name_intern(name, 0);
    struct counter_cell *cell = stored && table_prepare(thread)
                                    ? process_reserve_in(&thread->chunks, RECORD_CELL, sizeof *cell)
                                    : NULL;
    if (!cell)
        return NULL;
    cell->node = node->id;
    cell->name = stored->id;
    cell->entry = (struct entry){key, cursor_at(&node->entry)};
    table_put(thread, &cell->entry);
    chunks_publish(&thread->chunks);
    return cell;
}

void tree_rewatch(struct thread *thread) {
    struct chunks_position position = {0};
    for (struct record *record; (record = chunks_next(&thread->chunks, &position));)
        if (record->type == RECORD_NODE)
            match_patterns(thread, (struct node *)record);
    table_fill(thread);
}

void tree_clear(struct thread *thread) {
    struct chunks_position position = {0};
    for (struct record *record; (record = chunks_next(&thread->chunks, &position));) {
        if (record->type == RECORD_NODE)
            durations_clear((struct node *)record);
        else if (record->type == RECORD_CELL)
            ((struct counter_cell *)record)->value = 0;
    }
}

void tree_forget_functions(struct thread *thread) {
    struct chunks_position position = {0};
    for (struct record *record; (record = chunks_next(&thread->chunks, &position));) {
        struct node *node = (struct node *)record;
        if (record->type == RECORD_NODE && node->label && node->stamp >= 0)
            node->entry.key = node->label->key;
    }
    table_fill(thread);
}
