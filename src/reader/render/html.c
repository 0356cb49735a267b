/* The HTML report: a fixed page, and two blocks of JSON that its script draws. */
#include "reader/render/render.h"

static void put_notes(const char *key, note_list notes, struct json *json) {
    json_open(json, key, '[');
    FOR_EACH (note, notes)
        json_text(json, NULL, note->text, true);
    json_close(json, ']');
}

void render_page_tables(struct table *const *tables, size_t count, struct json *json) {
    json_open(json, "tables", '[');
    for (struct table *const *table = tables; table < tables + count; table++) {
        const struct schema *schema = (*table)->schema;
        if (!schema->tab || !(table_has_rows(*table) || (*table)->notes.count))
            continue;
        json_open(json, NULL, '{');
        json_text(json, "tab", schema->tab, false);
        json_text(json, "at", schema->json ? schema->json : schema->json_top, false);
        put_notes("heading", (*table)->heading, json);
        put_notes("notes", (*table)->notes, json);
        render_json_columns(set_of_table(*table), json);
        json_close(json, '}');
    }
    json_close(json, ']');
}

struct json page_begin(FILE *stream) {
    fputs((const char *)html_page, stream);
    fputs("<script type=\"application/json\" id=\"report\">\n", stream);
    return (struct json){stream, .in_html = true};
}

void page_begin_extras(struct json *json) {
    fputs("</script>\n<script type=\"application/json\" id=\"extras\">\n", json->stream);
}

void page_end(struct json *json) {
    fputs("</script>\n</body>\n</html>\n", json->stream);
}

void render_html(struct report *report, const struct table_set *set, FILE *stream) {
    struct json json = page_begin(stream);
    render_json(report, set, &json);
    if (!set) {
        page_begin_extras(&json);
        json_open(&json, NULL, '{');
        for (size_t i = 0; report->topics[i]; i++)
            if (report->topics[i]->draw)
                report->topics[i]->draw(report, report->states.items[i], &json);
        render_page_tables(report->tables.items, report->tables.count, &json);
        json_close(&json, '}');
    }
    page_end(&json);
}
