#include "tables.h"

#include "base/hash.h"
#include "recorder/adapter_api/adapter.h"

uint64_t key_of(const void *bytes, size_t size) {
    uint64_t hash = hash_text(bytes, size);
    return hash ? hash : 1;
}

void *table_record(struct record_table *table, uint32_t type, const void *fresh, size_t key_size,
                   size_t size, int64_t most) {
    uint32_t generation = current_generation();
    table->count = table->generation == generation ? table->count : 0;
    table->generation = generation;
    uint64_t key = key_of(fresh, key_size);
    void *record = registry_get(&table->by_key, key);
    if (record || table->count >= most)
        return record;
    record = takt_adapter_record(type, fresh, size);
    table->count += record && registry_put(&table->by_key, key, record);
    return record;
}

uint32_t current_generation(void) {
    const struct process_header *header = takt_adapter_header();
    return header ? LOAD(header->generation) : 0;
}
