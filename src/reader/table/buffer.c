#include "reader/table/buffer.h"

#include "reader/table/metric.h"
#include "reader/table/view.h"

#include <errno.h>
#include <string.h>

void buffer_put(struct buffer *buffer, const void *bytes, size_t size) {
    if (!size)
        return;
    buffer->bytes = arena_reserve(buffer->arena, buffer->bytes, buffer->size + size, 1);
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

void buffer_put_number(struct buffer *buffer, uint64_t number) {
    buffer_put(buffer, &number, sizeof number);
}

static void put_text(struct buffer *buffer, const char *text) {
    buffer_put(buffer, &(bool){text != NULL}, 1);
    buffer_put(buffer, text, text ? strlen(text) + 1 : 0);
}

void buffer_put_texts(struct buffer *buffer, const struct texts *texts) {
    buffer_put_number(buffer, texts->count);
    FOR_EACH (text, *texts)
        put_text(buffer, *text);
}

static _Noreturn void refuse(const struct buffer *buffer) {
    arena_fail(buffer->arena, EPROTO,
               "another rank's message makes no sense: all must make the same call, with the same "
               "version of takt");
}

void buffer_take(struct buffer *buffer, void *bytes, size_t size) {
    if (size > buffer->size - buffer->taken)
        refuse(buffer);
    memcpy(bytes, buffer->bytes + buffer->taken, size);
    buffer->taken += size;
}

uint64_t buffer_take_number(struct buffer *buffer) {
    uint64_t number;
    buffer_take(buffer, &number, sizeof number);
    return number;
}

/* Returns its index in `texts`, or NONE for a text that `may_lack` and does. */
static uint32_t take_text(struct buffer *buffer, struct texts *texts, bool may_lack) {
    char present;
    buffer_take(buffer, &present, 1);
    if (!present && may_lack)
        return NONE;
    const char *text = buffer->bytes + buffer->taken;
    size_t length = strnlen(text, buffer->size - buffer->taken);
    if (length == buffer->size - buffer->taken)
        refuse(buffer);
    buffer->taken += length + 1;
    return texts_add(buffer->arena, texts, text);
}

void buffer_take_texts(struct buffer *buffer, struct texts *texts) {
    for (uint64_t left = buffer_take_number(buffer); left; left--)
        take_text(buffer, texts, false);
}

/* With `names`, the keys are indices of those. */
static void put_tally(struct buffer *buffer, const tally_list *list, const struct texts *names) {
    buffer_put_number(buffer, list->count);
    FOR_EACH (item, *list) {
        buffer_put_number(buffer, (uint64_t)item->value);
        if (names)
            put_text(buffer, names->items[item->key]);
        else
            buffer_put_number(buffer, item->key);
    }
}

static void take_tally(struct buffer *buffer, tally_list *list, struct texts *names) {
    for (uint64_t left = buffer_take_number(buffer); left; left--) {
        int64_t value = (int64_t)buffer_take_number(buffer);
        tally_add(buffer->arena, list,
                  names ? take_text(buffer, names, false) : (uint32_t)buffer_take_number(buffer),
                  value);
    }
}

static void put_field(struct buffer *buffer, const struct schema *schema, enum unit unit,
                      const void *field) {
    if (unit == UNIT_TEXT) {
        put_text(buffer, *(const char *const *)field);
    } else if (unit == UNIT_PATH || unit == UNIT_LIST) {
        const text_list *list = field;
        buffer_put_texts(buffer, &(struct texts){list->items, .count = list->count});
    } else if (unit == UNIT_COUNTERS) {
        put_tally(buffer, field, schema->metrics->counters);
    } else if (unit == UNIT_HISTOGRAM) {
        buffer_put(buffer, field, offsetof(struct histogram, buckets));
        put_tally(buffer, &((const struct histogram *)field)->buckets, NULL);
    } else if (unit == UNIT_SPREADS) {
        const struct spread *spreads = *(struct spread *const *)field;
        for (size_t i = 0; i < schema->metrics->reductions.count; i++)
            buffer_put(buffer, spreads ? &spreads[i] : &(struct spread){0}, sizeof *spreads);
    } else if (unit != UNIT_TABLE) {
        buffer_put(buffer, field, sizeof(int64_t));
    }
}

static void take_field(struct buffer *buffer, const struct schema *schema, enum unit unit,
                       void *field) {
    struct texts *names = schema->names;
    size_t spreads = schema->metrics->reductions.count;
    if (unit == UNIT_TEXT) {
        uint32_t name = take_text(buffer, names, true);
        *(const char **)field = name == NONE ? NULL : names->items[name];
    } else if (unit == UNIT_PATH || unit == UNIT_LIST) {
        for (uint64_t left = buffer_take_number(buffer); left; left--) {
            uint32_t name = take_text(buffer, names, false);
            *ARRAY_PUSH(buffer->arena, *(text_list *)field) = names->items[name];
        }
    } else if (unit == UNIT_COUNTERS) {
        take_tally(buffer, field, schema->metrics->counters);
    } else if (unit == UNIT_HISTOGRAM) {
        buffer_take(buffer, field, offsetof(struct histogram, buckets));
        take_tally(buffer, &((struct histogram *)field)->buckets, NULL);
    } else if (unit == UNIT_SPREADS && spreads) {
        *(void **)field = arena_alloc(buffer->arena, spreads, sizeof(struct spread));
        buffer_take(buffer, *(void **)field, spreads * sizeof(struct spread));
    } else if (unit <= UNIT_FLAG) {
        buffer_take(buffer, field, sizeof(int64_t));
    }
}

void buffer_put_table(struct buffer *buffer, const struct table *table) {
    buffer_put_number(buffer, table ? table->rows.count : 0);
    if (!table)
        return;
    const struct schema *schema = table->schema;
    buffer_put_number(buffer, table->present);
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = &table->rows.items[i];
        const char *record = table_record(table, i);
        buffer_put_number(buffer, row->parent);
        put_text(buffer, row->name == NONE ? NULL : schema->names->items[row->name]);
        FOR_EACH (column, schema->merged)
            put_field(buffer, schema, column->unit, record + column->at);
        FOR_EACH (column, schema->merged)
            if (column->inner)
                buffer_put_table(buffer, *(struct table *const *)(record + column->at));
    }
}

static void take_rows(struct buffer *buffer, struct table *table, uint64_t count) {
    const struct schema *schema = table->schema;
    table->present |= buffer_take_number(buffer) != 0;
    char *record = arena_alloc(buffer->arena, 1, table->stride);
    ARRAY(uint32_t) rows = {0};
    while (rows.count < count) {
        uint64_t parent = buffer_take_number(buffer);
        uint32_t name = take_text(buffer, schema->names, true);
        if (rows.count && parent >= rows.count)
            refuse(buffer);
        memset(record, 0, table->stride);
        FOR_EACH (column, schema->merged)
            take_field(buffer, schema, column->unit, record + column->at);
        uint32_t row = rows.count ? table_add(table, rows.items[parent], name, record) : 0;
        if (!row)
            record_merge(schema, table->records, record, table->stride);
        *ARRAY_PUSH(buffer->arena, rows) = row;
        FOR_EACH (column, schema->merged) {
            uint64_t inner = column->inner ? buffer_take_number(buffer) : 0;
            if (inner)
                take_rows(buffer, table_inner(table, row, column->at), inner);
        }
    }
    arena_free(rows.items);
    arena_free(record);
    table_trim(table);
}

void buffer_take_table(struct buffer *buffer, struct table *table) {
    take_rows(buffer, table, buffer_take_number(buffer));
}
