/* Finding the adapter's records in the profile again. */
#pragma once

#include "base/registry.h"
#include "store/gpu.h"

/* One writer at a time. All zero is an empty one. */
struct record_table {
    struct registry by_key;
    int64_t count; /* Of the records that are from this generation. */
    uint32_t generation;
};

/* The record that has the same first `key_size` bytes as `fresh`, which is added if there is none.
 * Returns NULL if the table has `most` already, or the profile is full. */
void *table_record(struct record_table *table, uint32_t type, const void *fresh, size_t key_size,
                   size_t size, int64_t most);

/* The same for a struct whose key ends before the member `first_figure`. */
#define TABLE_RECORD(table, type, fresh, first_figure, most)                                       \
    ((__typeof__(fresh) *)table_record(                                                            \
        table, type, &(fresh), offsetof(__typeof__(fresh), first_figure), sizeof(fresh), most))

/* Adds to a figure that readers may be looking at. */
#define ADD(figure, amount) STORE(figure, (figure) + (amount))

/* A key for a registry. */
uint64_t key_of(const void *bytes, size_t size);

uint32_t current_generation(void);
