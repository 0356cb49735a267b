/* The text report's GPU samples: each phase's functions, lines and stall reasons. */
#include "render/gpu_text.h"

#include <inttypes.h>
#include <string.h>

enum {
    TOP_PHASES = 20,
    TOP_FUNCTIONS = 5,
    TOP_LINES = 3,
    TOP_STALLS = 3,
    STALLS_WIDTH = 44,
    LEAST_PERCENT = 1,
    LEAST_STALL_PERCENT = 5,
};

struct listing {
    const struct gpu_writer *writer;
    int width;       /* Of the names. */
    bool *mentioned; /* For each name, whether it has been shown as a stall reason. */
    bool lacks_lines;
};

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* How many of a group's parts are worth a line, in a phase with this many samples. */
static size_t parts_shown(const struct gpu_group *group, size_t most, uint64_t samples) {
    size_t count = 0;
    while (count < MIN(group->parts.count, most) &&
           percent(group->parts.items[count].samples, samples) >= LEAST_PERCENT)
        count++;
    return count;
}

static const char *label_of(const struct gpu_writer *writer, const struct gpu_group *line) {
    struct job *job = writer->report->job;
    return line->name == NONE
               ? job_format(job, "  offset 0x%" PRIx64, line->place)
               : job_format(job, "  %s:%" PRIu64, basename(writer->names[line->name]), line->place);
}

static void put_group(struct listing *listing, const struct gpu_group *group, const char *label,
                      uint64_t samples) {
    const struct gpu_writer *writer = listing->writer;
    fprintf(writer->stream, "%*s ", gpu_put_share(writer, (double)group->samples, (double)samples),
            "");
    int owed = listing->width - terminal_put_name(writer->terminal, label, listing->width);
    int used = GPU_SHARE_WIDTH + 1 + listing->width;
    for (size_t i = 0; i < MIN(group->stalls.count, TOP_STALLS); i++) {
        const struct gpu_stall *stall = &group->stalls.items[i];
        double share = percent(stall->samples, group->samples);
        used += terminal_width(writer->names[stall->name]) + (int)strlen(", 100%");
        if (i && (share < LEAST_STALL_PERCENT ||
                  (writer->terminal->columns && used > writer->terminal->columns)))
            break;
        fprintf(writer->stream, "%*s", i ? 0 : owed + 2, i ? ", " : "");
        terminal_put_name(writer->terminal, writer->names[stall->name], STALLS_WIDTH);
        fprintf(writer->stream, " %.0f%%", share);
        listing->mentioned[stall->name] = true;
    }
    fputc('\n', writer->stream);
}

static void put_heading(const struct gpu_writer *writer, const struct gpu_group *phase) {
    FILE *stream = writer->stream;
    if (phase->name == NONE)
        gpu_put_title(
            writer, writer->gpu->run.parts.count > 1 ? "GPU samples outside phases" : "GPU samples",
            "");
    else
        gpu_put_title(writer, "GPU samples in phase ", writer->names[phase->name]);
    fprintf(stream, ": %s", GPU_COUNT(phase->samples));
    FOR_EACH (timed, writer->report->samples->phases)
        if (timed->name == phase->name && timed->duration_ns > 0)
            fprintf(stream, " in %s, %s per ms", GPU_TIME(timed->duration_ns, false),
                    GPU_COUNT((double)phase->samples * 1e6 / (double)timed->duration_ns));
    if (phase->dropped)
        fprintf(stream, "; %s dropped (%.1f%%)", GPU_COUNT(phase->dropped),
                percent(phase->dropped, phase->samples));
    if (phase->non_user)
        fprintf(stream, "; %s in CUDA's own kernels", GPU_COUNT(phase->non_user));
    if (phase->overflows)
        fprintf(stream, "; more were lost in %s overflow%s", GPU_COUNT(phase->overflows),
                phase->overflows == 1 ? "" : "s");
    fputc('\n', stream);
}

static void put_phase(struct listing *listing, const struct gpu_group *phase) {
    const struct gpu_writer *writer = listing->writer;
    size_t functions = parts_shown(phase, TOP_FUNCTIONS, phase->samples);
    listing->width = 0;
    for (size_t i = 0; i < functions; i++) {
        const struct gpu_group *function = &phase->parts.items[i];
        listing->width = MAX(listing->width, terminal_width(writer->names[function->name]));
        for (size_t j = 0; j < parts_shown(function, TOP_LINES, phase->samples); j++)
            listing->width =
                MAX(listing->width, terminal_width(label_of(writer, &function->parts.items[j])));
    }
    listing->width = MIN(listing->width, gpu_name_room(writer, GPU_SHARE_WIDTH + STALLS_WIDTH));
    put_heading(writer, phase);
    for (size_t i = 0; i < functions; i++) {
        const struct gpu_group *function = &phase->parts.items[i];
        put_group(listing, function, writer->names[function->name], phase->samples);
        for (size_t j = 0; j < parts_shown(function, TOP_LINES, phase->samples); j++) {
            const struct gpu_group *line = &function->parts.items[j];
            put_group(listing, line, label_of(writer, line), phase->samples);
            listing->lacks_lines |= line->name == NONE;
        }
    }
}

static void put_meanings(const struct listing *listing) {
    const struct gpu_writer *writer = listing->writer;
    int width = 0;
    FOR_EACH (stall, writer->gpu->run.stalls)
        if (listing->mentioned[stall->name])
            width = MIN(MAX(width, terminal_width(writer->names[stall->name])), STALLS_WIDTH);
    if (width)
        gpu_put_title(writer, "what a sampled warp was doing", "");
    fputs(width ? ":\n" : "", writer->stream);
    FOR_EACH (stall, writer->gpu->run.stalls) {
        if (!listing->mentioned[stall->name])
            continue;
        fputs("  ", writer->stream);
        int owed = width - terminal_put_name(writer->terminal, writer->names[stall->name], width);
        fprintf(writer->stream, "%*s  %s\n", owed, "",
                gpu_stall_meaning(writer->names[stall->name]));
    }
    terminal_paint(writer->terminal, PAINT_DIM);
    fputs(listing->lacks_lines ? "for source lines, give nvcc -lineinfo\n" : "", writer->stream);
    terminal_paint(writer->terminal, PAINT_NONE);
}

static void put_targets(const struct gpu_writer *writer) {
    gpu_put_title(writer, "target kernels", "");
    fputs(", and the times that each was sampled:\n", writer->stream);
    FOR_EACH (target, writer->gpu->targets) {
        fprintf(writer->stream, "%10s  ", GPU_COUNT(target->count));
        terminal_put_name(writer->terminal, target->name, gpu_name_room(writer, 12));
        fputc('\n', writer->stream);
    }
    fputc('\n', writer->stream);
}

void gpu_write_samples(const struct gpu_writer *writer) {
    const struct gpu_group *run = &writer->gpu->run;
    if (writer->gpu->targets.count)
        put_targets(writer);
    if (!run->parts.count)
        return;
    struct listing listing = {writer,
                              .mentioned = job_alloc(writer->report->job,
                                                     writer->report->profile->names.count + 1,
                                                     sizeof *listing.mentioned)};
    for (size_t i = 0; i < MIN(run->parts.count, TOP_PHASES); i++)
        put_phase(&listing, &run->parts.items[i]);
    if (run->parts.count > TOP_PHASES)
        fprintf(writer->stream, "and %zu more phases; --format json lists them all\n",
                run->parts.count - TOP_PHASES);
    put_meanings(&listing);
    fputc('\n', writer->stream);
}
