/* Adds up two records, each column by its rule. */
#include "base/capped.h"
#include "reader/table/metric.h"

#include <string.h>

static void merge_lists(struct arena *arena, text_list *to, const text_list *from) {
    struct texts known = {0};
    FOR_EACH (text, *to)
        texts_add(arena, &known, *text);
    FOR_EACH (text, *from)
        if (texts_find(&known, *text) == NONE)
            *ARRAY_PUSH(arena, *to) = *text;
}

static void merge_spreads(const struct schema *schema, struct spread **to, struct spread *from) {
    for (size_t i = 0; *to && from && i < schema->metrics->reductions.count; i++)
        spread_absorb(&(*to)[i], from[i]);
    if (*to)
        arena_free(from);
    else
        *to = from;
}

/* A cell that holds a table is merged as that table's rows are added. */
static void add_field(const struct schema *schema, const struct column *column, void *to,
                      void *from) {
    if (column->flags & REAL)
        *(double *)to += *(double *)from;
    else if (column->unit == UNIT_COUNTERS)
        tally_absorb(schema->arena, to, from);
    else if (column->unit == UNIT_HISTOGRAM)
        histogram_absorb(schema->arena, to, from);
    else if (column->unit == UNIT_SPREADS)
        merge_spreads(schema, to, *(struct spread **)from);
    else if (column->unit == UNIT_LIST)
        merge_lists(schema->arena, to, from);
}

void record_merge(const struct schema *schema, void *to, void *from, size_t size) {
    bool larger = false;
    FOR_EACH (column, schema->merged) {
        if (column->at >= size)
            continue;
        int64_t *sum = (int64_t *)((char *)to + column->at);
        int64_t *more = (int64_t *)((char *)from + column->at);
        bool takes = false;
        if (column->merge == MERGE_SUM && (column->unit > UNIT_FLAG || column->flags & REAL))
            add_field(schema, column, sum, more);
        else if (column->merge == MERGE_SUM && *more != ABSENT)
            *sum = *sum == ABSENT ? *more : MAX(capped_sum(*sum, *more), -INT64_MAX);
        else if (column->merge == MERGE_MIN)
            takes = *more != ABSENT && (*sum == ABSENT || *more < *sum);
        else if (column->merge == MERGE_MAX)
            takes = larger = *more > *sum;
        else if (column->merge == MERGE_BITS)
            *sum |= *more;
        else if (column->merge == MERGE_WITH_MAX)
            takes = larger;
        else if (column->merge == MERGE_FIRST)
            takes = column->unit == UNIT_TEXT ? !*(char **)sum : *sum == ABSENT;
        if (takes)
            memcpy(sum, more, column->unit == UNIT_PATH ? sizeof(text_list) : sizeof *sum);
    }
}
