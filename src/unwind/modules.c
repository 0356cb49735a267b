#include "unwind/modules.h"

#include "base/hash.h"
#include "base/system.h"

enum {
    MOST_FUNCTIONS = 1 << 16
};

uint32_t module_store(struct target *target, enum module_kind kind, const char *path,
                      const char *function, const struct build *build) {
    size_t size = strlen(path) + 1 + (function ? strlen(function) + 1 : 0);
    struct module_record *record = store_reserve(
        target->store, target->chunks, (enum record_type)RECORD_MODULE, sizeof *record + size);
    if (!record)
        return 0;
    record->id = ++target->module_count;
    record->kind = kind;
    record->build = *build;
    stpcpy(stpcpy(record->path, path) + (function != NULL), function ? function : "");
    chunks_publish(target->chunks);
    return record->id;
}

uint32_t module_of_function(struct target *target, enum module_kind kind, const char *path,
                            const char *function, uint32_t first_line) {
    uint64_t key = hash_word(hash_word(hash_text(path, strlen(path)) + first_line) ^
                             hash_text(function, strlen(function))) |
                   1;
    uint32_t id = (uint32_t)(uintptr_t)registry_get(&target->functions, key);
    if (id || LOAD(target->store->header->full_errno))
        return id;
    if (LOAD(target->module_count) >= MOST_FUNCTIONS && *path)
        return module_of_function(target, kind, "", "(other)", 0);
    struct build build = {.id_size = sizeof key, .size = first_line};
    memcpy(build.id, &key, sizeof key);
    struct signal_guard guard;
    signal_guard_lock(&guard, target->lock);
    id = module_store(target, kind, path, function, &build);
    registry_put(&target->functions, key, (void *)(uintptr_t)id);
    signal_guard_unlock(&guard, target->lock);
    return id;
}
