/* Bytes for another rank of the same job, written and read in order. */
#pragma once

#include "reader/table/table.h"

struct buffer {
    struct arena *arena;
    char *bytes;
    size_t size;
    size_t taken;
};

void buffer_put(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_number(struct buffer *buffer, uint64_t number);
void buffer_put_texts(struct buffer *buffer, const struct texts *texts);

/* All the columns that have a rule for merging. */
void buffer_put_table(struct buffer *buffer, const struct table *table);

/* These fail the arena if the bytes end too soon, or make no sense. */
void buffer_take(struct buffer *buffer, void *bytes, size_t size);
uint64_t buffer_take_number(struct buffer *buffer);

/* These add the sender's texts, or rows, to ours. */
void buffer_take_texts(struct buffer *buffer, struct texts *texts);
void buffer_take_table(struct buffer *buffer, struct table *table);
