/* Hatchet's literal form: a JSON list of trees, in which each node has a frame and metrics. */
#include "reader/export/export.h"

#include "reader/export/names.h"
#include "reader/output/json.h"
#include "reader/table/view.h"

static void open_node(struct json *json, const struct table *tree, uint32_t row, bool in_seconds) {
    const struct weighed *own = table_record(tree, row);
    const char *name = table_label(tree, row);
    double unit = in_seconds ? 1e9 : 1;
    json_open(json, NULL, '{');
    json_open(json, "frame", '{');
    json_text(json, "name", *name ? name : EMPTY_NAME, false);
    json_text(json, "type", "function", false);
    json_close(json, '}');
    json_open(json, "metrics", '{');
    json_real(json, in_seconds ? "time" : "weight", (double)own->self.whole / unit);
    json_real(json, in_seconds ? "time (inc)" : "weight (inc)", (double)own->total.whole / unit);
    json_close(json, '}');
    json_open(json, "children", '[');
}

static void close_nodes(struct json *json, uint32_t count) {
    while (count--) {
        json_close(json, ']');
        json_close(json, '}');
    }
}

void export_hatchet(struct exporter *exporter) {
    const struct table *tree = set_weigh(exporter->set);
    struct json json = {.stream = exporter->sink.output->stream};
    struct view view = view_of(tree, false);
    uint32_t depth = 0;
    json_open(&json, NULL, '[');
    FOR_EACH (line, view.lines) {
        close_nodes(&json, depth + 1 - tree->rows.items[line->row].depth);
        depth = tree->rows.items[line->row].depth;
        open_node(&json, tree, line->row, set_weighs_time(exporter->set));
    }
    close_nodes(&json, depth);
    json_close(&json, ']');
}
