/* Folded stacks: a line for each path, with its names and its own weight, such as nanoseconds, or
 * its number of samples. A name says so where its path's total is an estimate. */
#include "reader/export/export.h"

#include "base/text.h"
#include "reader/export/names.h"

/* Readers trim a line, and flamegraph.pl takes a number at the end of a name for a second count. */
static bool would_split(const char *name, const char *at) {
    if (*at == ' ')
        return at == name || !at[1 + strspn(at + 1, "0123456789.")];
    return *at == ';';
}

static char *name_folded(struct arena *arena, const char *name) {
    if (!*name)
        return arena_copy(arena, EMPTY_NAME, strlen(EMPTY_NAME));
    ARRAY(char) text = {0};
    for (const char *at = name; *at;) {
        struct glyph glyph;
        const char *next = glyph_next(at, &glyph);
        if (would_split(name, at))
            snprintf(glyph.text, sizeof glyph.text, "\\x%02x", glyph.code);
        for (const char *byte = glyph.text; *byte; byte++)
            *ARRAY_PUSH(arena, text) = *byte;
        at = next;
    }
    *ARRAY_PUSH(arena, text) = 0;
    return text.items;
}

void export_folded(struct exporter *exporter) {
    struct sink *sink = &exporter->sink;
    const struct table *tree = set_weigh(exporter->set);
    struct speller names = {exporter->arena, &exporter->profile->names, .spell = name_folded};
    index_list path = {0};
    FOR_RECORDS (const struct weighed, own, tree) {
        if (own->self.whole <= 0)
            continue;
        int64_t weight = own->table->sampled ? own->count.whole
                                             : capped_sum(own->self.whole, exporter->unit_ns / 2) /
                                                   exporter->unit_ns;
        if (!weight)
            continue;
        for (uint32_t row = table_row_of(tree, own); row; row = tree->rows.items[row].parent)
            *ARRAY_PUSH(exporter->arena, path) = row;
        while (path.count) {
            uint32_t row = path.items[--path.count];
            struct spelling name = speller_get(&names, tree->rows.items[row].name);
            sink_write(sink, name.text, name.length);
            if (((const struct weighed *)table_record(tree, row))->total.estimated)
                sink_text(sink, " (estimated)");
            sink_text(sink, path.count ? ";" : " ");
        }
        sink->at = append_decimal(sink_room(sink, DECIMAL_SIZE), weight);
        sink_text(sink, "\n");
    }
}
