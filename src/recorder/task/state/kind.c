#include "recorder/task/state/kind.h"

#include "recorder/process/names.h"
#include "recorder/task/state/pool.h"

#include <inttypes.h>
#include <stdio.h>

takt_kind *kinds[MOST_KINDS];
static uint32_t kind_count;
static struct registry by_hash;

static takt_kind *find(const char *name, size_t length, uint64_t *key) {
    takt_kind *kind;
    *key = key_of_text(name, length);
    while ((kind = registry_get(&by_hash, *key)) && strcmp(kind->name, name) != 0)
        *key = hash_word(*key) | KEY_TEXT;
    return kind;
}

static takt_kind *add(const char *name, size_t length) {
    takt_kind *kind = pool_carve(sizeof *kind + length + 1);
    if (!kind)
        return NULL;
    kind->index = (uint16_t)kind_count;
    memcpy(kind->name, name, length);
    PUBLISH(kinds[kind->index], kind);
    PUBLISH(kind_count, kind_count + 1);
    return kind;
}

takt_kind *kind_get(const char *name) {
    size_t length = strlen(name);
    uint64_t key;
    takt_kind *kind = find(name, length, &key);
    if (kind)
        return kind;
    tasks_lock();
    kind = find(name, length, &key);
    if (!kind && kind_count >= MOST_KINDS - 1)
        kind = kind_count == MOST_KINDS ? kinds[MOST_KINDS - 1] : add("(other)", strlen("(other)"));
    else if (!kind && (kind = add(name, length)) && !registry_put(&by_hash, key, kind))
        kind = NULL;
    tasks_unlock();
    return kind;
}

takt_kind *takt_kind_get(const char *name) {
    if (!name) {
        task_fail(EINVAL, "a kind's name is NULL");
        return NULL;
    }
    struct worker *worker = worker_enter();
    takt_kind *kind = worker ? kind_get(name) : NULL;
    if (worker)
        worker_leave(worker);
    if (!kind)
        task_refused();
    return kind;
}

takt_kind *takt_kind_at(const void *address) {
    char name[24];
    snprintf(name, sizeof name, "0x%" PRIxPTR, (uintptr_t)address);
    return takt_kind_get(name);
}

const char *takt_kind_name(const takt_kind *kind) {
    return kind ? kind->name : "";
}
