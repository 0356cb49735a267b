#include "tasking/table.h"

#include "recorder/adapter_api/adapter.h"
#include "tasking/support.h"

/* The profile's format has a struct of this name too. */
#define entry search_entry
#include <search.h>
#undef entry

static int by_key(const void *left, const void *right) {
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void *table_find(void **table, uint64_t key) {
    void **found = tfind(&key, table, by_key);
    return found ? *found : NULL;
}

void *table_get(void **table, uint64_t key, size_t size) {
    uint64_t *item = table_find(table, key);
    if (item || !(item = own_alloc(size)))
        return item;
    *item = key;
    takt_adapter_own_begin();
    bool is_added = tsearch(item, table, by_key);
    takt_adapter_own_end();
    if (is_added)
        return item;
    own_free(item);
    return NULL;
}

void table_remove(void **table, uint64_t key, void (*discard)(void *item)) {
    void *item = table_find(table, key);
    if (!item)
        return;
    takt_adapter_own_begin();
    tdelete(item, table, by_key);
    takt_adapter_own_end();
    discard(item);
}

void table_clear(void **table, void (*discard)(void *item)) {
    takt_adapter_own_begin();
    tdestroy(*table, discard);
    takt_adapter_own_end();
    *table = NULL;
}
