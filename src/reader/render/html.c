/* The HTML report: a fixed page, and two blocks of JSON that its script draws. */
#include "reader/render/render.h"

static void put_notes(const char *key, note_list notes, struct json *json) {
    json_open(json, key, '[');
    FOR_EACH (note, notes)
        json_text(json, NULL, note->text, true);
    json_close(json, ']');
}

/* page/types.d.ts describes these. */
static void put_extras(struct report *report, struct json *json) {
    for (size_t i = 0; report->topics[i]; i++)
        if (report->topics[i]->draw)
            report->topics[i]->draw(report, report->states.items[i], json);
    json_open(json, "tables", '[');
    FOR_EACH (table, report->tables) {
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

void render_html(struct report *report, const struct table_set *set, FILE *stream) {
    struct json json = {stream, .in_html = true};
    fputs((const char *)html_page, stream);
    fputs("<script type=\"application/json\" id=\"report\">\n", stream);
    render_json(report, set, &json);
    if (!set) {
        fputs("</script>\n<script type=\"application/json\" id=\"extras\">\n", stream);
        json_open(&json, NULL, '{');
        put_extras(report, &json);
        json_close(&json, '}');
    }
    fputs("</script>\n</body>\n</html>\n", stream);
}
