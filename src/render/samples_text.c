#include "render/samples_text.h"

#include "render/units.h"

enum {
    TOP_FUNCTIONS = 12,
    TOP_LINES = 5,
    TOP_REGIONS = 5,
    TOP_PHASES = 20,
    TOP_IN_PHASE = 5,
    TOP_IN_REGION = 3,
    WIDEST = 56,
    BAR_WIDTH = 10,
    FEW_SAMPLES = 10, /* A region with fewer says little. */
};

struct writer {
    const struct report *report;
    const struct samples *samples;
    const struct terminal *terminal;
    FILE *stream;
};

static const char *name_of(const struct writer *writer, uint32_t name) {
    return writer->report->profile->names.items[name];
}

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100 * (double)part / (double)whole : 0;
}

static struct readable count_of(uint64_t count) {
    return readable((double)count, UNIT_COUNT, false);
}

static struct readable time_of(int64_t ns) {
    return readable((double)ns / 1e9, UNIT_TIME, false);
}

/* How wide a name may be, on a line that has `used` other columns. */
static int room(const struct writer *writer, int used) {
    return writer->terminal->columns ? MAX(writer->terminal->columns - used, 16) : 2 * WIDEST;
}

static void put_title(const struct writer *writer, const char *kind, const char *name) {
    terminal_paint(writer->terminal, PAINT_BOLD);
    fputs(kind, writer->stream);
    terminal_put_name(writer->terminal, name, WIDEST);
    terminal_paint(writer->terminal, PAINT_NONE);
}

static void put_share(const struct writer *writer, uint64_t part, uint64_t whole) {
    fprintf(writer->stream, "%6.1f%% ", percent(part, whole));
    terminal_paint(writer->terminal, PAINT_BAR);
    int drawn = terminal_bar_width(writer->terminal, percent(part, whole) / 100, BAR_WIDTH);
    terminal_put_bar(writer->terminal, percent(part, whole) / 100, BAR_WIDTH);
    terminal_paint(writer->terminal, PAINT_NONE);
    fprintf(writer->stream, "%*s", BAR_WIDTH - drawn, "");
}

static size_t functions_shown(const struct sample_group *group, size_t most) {
    size_t count = 0;
    while (count < MIN(group->functions.count, most) &&
           percent(group->functions.items[count].self, group->samples) >= 0.05)
        count++;
    return count;
}

static void put_run_functions(const struct writer *writer) {
    const struct sample_group *run = &writer->samples->run;
    size_t count = functions_shown(run, TOP_FUNCTIONS);
    int width = (int)strlen("function");
    for (size_t i = 0; i < count; i++)
        width = MAX(width, terminal_width(name_of(writer, run->functions.items[i].name)));
    int space = room(writer, 30);
    width = MIN(width, MIN(WIDEST, space * 3 / 5));
    terminal_paint(writer->terminal, PAINT_BOLD);
    fprintf(writer->stream, "%7s %*s%7s  %-*s  called from", "self", BAR_WIDTH, "", "total", width,
            "function");
    terminal_paint(writer->terminal, PAINT_NONE);
    fputc('\n', writer->stream);
    for (const struct function_count *function = run->functions.items; count--; function++) {
        put_share(writer, function->self, run->samples);
        fprintf(writer->stream, "%6.1f%%  ", percent(function->total, run->samples));
        int written = terminal_put_name(writer->terminal, name_of(writer, function->name), width);
        const struct caller_count *calls;
        size_t callers = samples_callers(writer->samples, function->name, &calls);
        if (callers) {
            fprintf(writer->stream, "%*s", width - written + 2, "");
            terminal_paint(writer->terminal, PAINT_DIM);
            terminal_put_name(writer->terminal, name_of(writer, calls->caller),
                              MAX(MIN(space - width - 6, 40), 8));
            if (callers > 1)
                fprintf(writer->stream, " (%.0f%%)", percent(calls->samples, function->total));
            terminal_paint(writer->terminal, PAINT_NONE);
        }
        fputc('\n', writer->stream);
    }
}

static void put_lines(const struct writer *writer, const struct sample_group *group, size_t most) {
    for (size_t i = 0; i < MIN(group->lines.count, most); i++) {
        const struct line_count *line = &group->lines.items[i];
        if (percent(line->samples, group->samples) < 1)
            return;
        put_share(writer, line->samples, group->samples);
        fputs(" line ", writer->stream);
        int used = 28 + terminal_put_name(
                            writer->terminal,
                            basename(writer->samples->symbols->files.items[line->place.file]), 32);
        used += fprintf(writer->stream, ":%u in ", line->place.line);
        terminal_put_name(writer->terminal, name_of(writer, line->place.function),
                          room(writer, used));
        fputc('\n', writer->stream);
    }
}

static void put_group(const struct writer *writer, const struct sample_group *group,
                      size_t functions, size_t lines) {
    for (size_t i = 0; i < functions_shown(group, functions); i++) {
        put_share(writer, group->functions.items[i].self, group->samples);
        fputc(' ', writer->stream);
        terminal_put_name(writer->terminal, name_of(writer, group->functions.items[i].name),
                          room(writer, 20));
        fputc('\n', writer->stream);
    }
    put_lines(writer, group, lines);
}

static void put_run(const struct writer *writer) {
    const struct samples *samples = writer->samples;
    const struct sampling_account *account = &samples->account;
    put_title(writer, "samples", "");
    fprintf(writer->stream, ": %s, standing for %s of CPU time",
            count_of(samples->run.samples).text, time_of(samples->sampled_ns).text);
    if (samples->partial)
        fprintf(writer->stream, "; %s with partial stacks", count_of(samples->partial).text);
    fputc('\n', writer->stream);
    if (!writer->report->tables.items[0]->of_samples) {
        put_run_functions(writer);
        put_lines(writer, &samples->run, TOP_LINES);
    }
    terminal_paint(writer->terminal, PAINT_DIM);
    fprintf(writer->stream,
            "threads spent %s in user code, %s in the kernel and %s waiting; samples see %s\n",
            time_of(account->user_ns).text, time_of(account->system_ns).text,
            time_of(samples_waiting_ns(samples)).text,
            account->whole_run ? "the first" : "the first, in phases");
    if (account->timer_only)
        fputs("CPU timers stood in for perf_event: they fire only at the kernel's tick, and see "
              "kernel time too\n",
              writer->stream);
    terminal_paint(writer->terminal, PAINT_NONE);
    fputc('\n', writer->stream);
}

/* Samples in there are of the MPI library's insides, which its users cannot act on. */
static bool is_mpi_call(const struct table *table, uint32_t name) {
    FOR_EACH (row, table->rows)
        if (row->name == name && row->figures.mpi_ns &&
            row->figures.mpi_ns == row->figures.total_ns)
            return true;
    return false;
}

static void put_regions(const struct writer *writer) {
    const struct samples *samples = writer->samples;
    size_t shown = 0;
    FOR_EACH (region, samples->regions) {
        if (shown == TOP_REGIONS || region->samples < FEW_SAMPLES ||
            percent(region->samples, samples->run.samples) < 2)
            break;
        if (is_mpi_call(writer->report->tables.items[0], region->name))
            continue;
        put_title(writer, "in region ", name_of(writer, region->name));
        fprintf(writer->stream, ": %s samples of its own\n", count_of(region->samples).text);
        put_group(writer, region, TOP_IN_REGION, 2);
        shown++;
    }
    fputs(shown ? "\n" : "", writer->stream);
}

static void put_phase_figures(const struct writer *writer, int64_t duration_ns, uint64_t samples,
                              bool open) {
    fprintf(writer->stream, "%s%s, %s samples", time_of(duration_ns).text,
            open ? " so far (open)" : "", count_of(samples).text);
    if (duration_ns > 0)
        fprintf(writer->stream, ", %.3f per ms", (double)samples * 1e6 / (double)duration_ns);
    fputc('\n', writer->stream);
}

static void put_phases(const struct writer *writer) {
    const struct samples *samples = writer->samples;
    for (size_t i = 0; i < MIN(samples->phases.count, TOP_PHASES); i++) {
        const struct sample_group *phase = &samples->phases.items[i];
        put_title(writer, "phase ", name_of(writer, phase->name));
        fprintf(writer->stream, ": %s time%s, ", count_of(phase->count).text,
                phase->count == 1 ? "" : "s");
        put_phase_figures(writer, phase->duration_ns, phase->samples, phase->open);
        put_group(writer, phase, TOP_IN_PHASE, 3);
    }
    if (samples->phases.count > TOP_PHASES)
        fprintf(writer->stream, "and %zu more phases; --format json lists them all\n",
                samples->phases.count - TOP_PHASES);
    fputs(samples->phases.count ? "\n" : "", writer->stream);
    if (!writer->report->tables.items[0]->instances || !samples->instances.count)
        return;
    FOR_EACH (phase, samples->instances) {
        fprintf(writer->stream, "%s  ",
                readable((double)phase->start_ns / 1e9, UNIT_MOMENT, false).text);
        put_title(writer, "phase ", name_of(writer, phase->name));
        fputs(": ", writer->stream);
        put_phase_figures(writer, phase->duration_ns, phase->samples, phase->open);
    }
    fputc('\n', writer->stream);
}

void samples_write(const struct report *report, const struct terminal *terminal) {
    struct writer writer = {report, report->samples, terminal, terminal->stream};
    if (report->samples->run.samples) {
        put_run(&writer);
        put_regions(&writer);
    }
    put_phases(&writer);
}
