/* The text report's GPU work: under the regions that launched it, with each device's idle time. */
#include "render/gpu_text.h"

#include "render/sections.h"

#include <string.h>

enum {
    BAR_WIDTH = 10,
    WIDEST_NAME = 56,
    NARROWEST_NAME = 20,
    DEEPEST_DRAWN = 12,
    MOST_UNFOLDED = 40,
    USUAL_FOLD = 10000, /* In millionths. */
    FIGURES_WIDTH = 32 + GPU_SHARE_WIDTH,
    MEAN_WIDTH = 10,
    BYTES_WIDTH = 11,
    RATE_WIDTH = 13,
};

#define TITLE "region and GPU work"

int gpu_put_share(const struct gpu_writer *writer, double part, double whole) {
    double share = whole > 0 ? part / whole : 0;
    int drawn = terminal_bar_width(writer->terminal, share, BAR_WIDTH);
    fprintf(writer->stream, "%6.1f%%%s", 100 * share, drawn ? " " : "");
    terminal_paint(writer->terminal, PAINT_BAR);
    terminal_put_bar(writer->terminal, share, BAR_WIDTH);
    terminal_paint(writer->terminal, PAINT_NONE);
    return BAR_WIDTH - drawn + !drawn;
}

void gpu_put_title(const struct gpu_writer *writer, const char *title, const char *name) {
    terminal_paint(writer->terminal, PAINT_BOLD);
    fputs(title, writer->stream);
    terminal_put_name(writer->terminal, name, WIDEST_NAME);
    terminal_paint(writer->terminal, PAINT_NONE);
}

int gpu_name_room(const struct gpu_writer *writer, int used) {
    int columns = writer->terminal->columns;
    return columns ? MIN(MAX(columns - used, NARROWEST_NAME), WIDEST_NAME) : WIDEST_NAME;
}

static void put_summary(const struct gpu_writer *writer) {
    static const char *const things[GPU_KINDS][2] = {
        {"kernel", "kernels"}, {"copy", "copies"}, {"memset", "memsets"}};
    const struct gpu *gpu = writer->gpu;
    gpu_put_title(writer, "GPU", "");
    fprintf(writer->stream, ": %s of work", GPU_TIME(gpu->rows.items[0].total_ns, false));
    const char *before = " in ";
    for (size_t kind = 0; kind < GPU_KINDS; kind++) {
        if (!gpu->calls[kind])
            continue;
        fprintf(writer->stream, "%s%s %s", before, GPU_COUNT(gpu->calls[kind]),
                things[kind][gpu->calls[kind] != 1]);
        before = ", ";
    }
    fputc('\n', writer->stream);
    FOR_EACH (device, gpu->devices) {
        double span_ns = (double)device->busy_ns + (double)device->idle_ns;
        fprintf(writer->stream, "GPU %u: busy %s, idle %s (%.1f%%) between its first and last work",
                device->id, GPU_TIME(device->busy_ns, false), GPU_TIME(device->idle_ns, false),
                span_ns > 0 ? 100 * (double)device->idle_ns / span_ns : 0);
        if (device->processes > 1)
            fprintf(writer->stream, ", summed over %s processes", GPU_COUNT(device->processes));
        fputc('\n', writer->stream);
    }
}

/* Siblings come largest first, so those after a folded row are folded too. */
static bool is_shown(const struct gpu_writer *writer, uint32_t row) {
    const struct gpu *gpu = writer->gpu;
    int64_t fold = writer->report->query.fold;
    if (fold < 0)
        fold = gpu->rows.count > MOST_UNFOLDED ? USUAL_FOLD : 0;
    return row && (double)gpu->rows.items[row].total_ns * 1e6 >=
                      (double)gpu->rows.items[0].total_ns * (double)fold;
}

static uint32_t next_shown(const struct gpu_writer *writer, uint32_t row) {
    row = gpu_next_row(writer->gpu, row, true);
    while (row && !is_shown(writer, row))
        row = gpu_next_row(writer->gpu, row, false);
    return row;
}

static int indent_of(const struct gpu_row *row) {
    return 2 * (int)(MIN(row->depth, DEEPEST_DRAWN) - 1);
}

struct layout {
    int width;   /* Of the names. */
    bool narrow; /* The mean and the rate are left out. */
    bool more_below[DEEPEST_DRAWN + 1];
};

static void put_row(const struct gpu_writer *writer, const struct gpu_row *row,
                    struct layout *layout) {
    bool *more_below = layout->more_below;
    const struct terminal *terminal = writer->terminal;
    FILE *stream = writer->stream;
    uint32_t drawn = MIN(row->depth, DEEPEST_DRAWN);
    more_below[drawn] = is_shown(writer, row->next_sibling);
    terminal_paint(terminal, PAINT_DIM);
    for (uint32_t level = 2; level < drawn; level++)
        fputs(more_below[level] ? terminal_pick(terminal, "│ ", "| ") : "  ", stream);
    if (drawn > 1)
        fputs(more_below[drawn] ? terminal_pick(terminal, "├ ", "|-")
                                : terminal_pick(terminal, "└ ", "`-"),
              stream);
    bool is_work = row->kind != GPU_KINDS;
    terminal_paint(terminal, is_work ? PAINT_NONE : PAINT_BOLD);
    int room = MAX(layout->width - indent_of(row), NARROWEST_NAME / 2);
    int owed = room - terminal_put_name(terminal, writer->names[row->name], room);
    terminal_paint(terminal, PAINT_NONE);
    uint64_t timed = row->calls - row->untimed_calls;
    fprintf(stream, "%*s %10s", owed, "", is_work ? GPU_COUNT(row->calls) : "");
    if (!layout->narrow)
        fprintf(stream, " %9s", timed ? GPU_TIME((double)row->total_ns / (double)timed, true) : "");
    fprintf(stream, " %9s ", GPU_TIME(row->total_ns, true));
    owed =
        gpu_put_share(writer, (double)row->total_ns, (double)writer->gpu->rows.items[0].total_ns);
    if (row->bytes)
        fprintf(stream, "%*s %10s", owed, "", readable((double)row->bytes, UNIT_BYTES, false).text);
    if (row->bytes && row->total_ns && !row->untimed_calls && !layout->narrow)
        fprintf(stream, " %10s/s",
                readable((double)row->bytes * 1e9 / (double)row->total_ns, UNIT_BYTES, false).text);
    fputc('\n', stream);
}

static void put_notes(const struct gpu_writer *writer, size_t shown) {
    uint64_t in_graphs = 0;
    uint64_t untimed = 0;
    FOR_EACH (row, writer->gpu->rows) {
        in_graphs += row->graph_calls;
        untimed += row->untimed_calls;
    }
    terminal_paint(writer->terminal, PAINT_DIM);
    if (in_graphs)
        fprintf(writer->stream, "%s of the calls came from graph launches\n", GPU_COUNT(in_graphs));
    if (untimed)
        fprintf(writer->stream,
                "CUPTI had no time for %s of the calls, as for work unfinished at exit\n",
                GPU_COUNT(untimed));
    if (shown + 1 < writer->gpu->rows.count)
        fprintf(writer->stream, "small rows left out: %s; --fold 0 shows them\n",
                GPU_COUNT(writer->gpu->rows.count - 1 - shown));
    terminal_paint(writer->terminal, PAINT_NONE);
}

static void put_table(const struct gpu_writer *writer) {
    const struct gpu_row *rows = writer->gpu->rows.items;
    int width = (int)strlen(TITLE);
    bool has_bytes = false;
    size_t shown = 0;
    for (uint32_t at = 0; (at = next_shown(writer, at)); shown++) {
        width = MAX(width, indent_of(&rows[at]) + terminal_width(writer->names[rows[at].name]));
        has_bytes |= rows[at].bytes != 0;
    }
    int used = FIGURES_WIDTH + (has_bytes ? BYTES_WIDTH + RATE_WIDTH : 0);
    struct layout layout = {.narrow = gpu_name_room(writer, used) < MIN(width, 2 * NARROWEST_NAME)};
    used -= layout.narrow ? MEAN_WIDTH + (has_bytes ? RATE_WIDTH : 0) : 0;
    layout.width = MIN(width, gpu_name_room(writer, used));
    terminal_paint(writer->terminal, PAINT_BOLD);
    fprintf(writer->stream, "%-*s %10s%s %9s %7s", layout.width, TITLE, "calls",
            layout.narrow ? "" : "      mean", "GPU time", "share");
    if (has_bytes)
        fprintf(writer->stream, "%*s %10s%s", BAR_WIDTH + 1, "", "bytes",
                layout.narrow ? "" : "         rate");
    terminal_paint(writer->terminal, PAINT_NONE);
    fputc('\n', writer->stream);
    for (uint32_t at = 0; (at = next_shown(writer, at));)
        put_row(writer, &rows[at], &layout);
    put_notes(writer, shown);
}

void gpu_write(struct report *report, const struct terminal *terminal) {
    const struct gpu *gpu = gpu_gather(report->profile, report->query.flat);
    struct gpu_writer writer = {report, gpu, report->profile->names.items, terminal,
                                terminal->stream};
    if (gpu->rows.count > 1) {
        put_summary(&writer);
        put_table(&writer);
        fputc('\n', terminal->stream);
    }
    gpu_write_samples(&writer);
}
