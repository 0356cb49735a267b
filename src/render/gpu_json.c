/* The part of the JSON report that comes from the GPU. */
#include "profile/gpu.h"
#include "render/output.h"
#include "render/sections.h"

#include <inttypes.h>

struct writer {
    const struct gpu *gpu;
    const char *const *names;
    FILE *stream;
    uint32_t *path; /* Has room for the deepest row. */
};

enum level {
    LEVEL_PHASE,
    LEVEL_FUNCTION,
    LEVEL_LINE
};

static void put_name(const struct writer *writer, const char *key, uint32_t name) {
    fprintf(writer->stream, "\"%s\": %s", key, name == NONE ? "null" : "");
    if (name != NONE)
        put_json(writer->stream, writer->names[name]);
}

static void put_path(const struct writer *writer, uint32_t row) {
    const struct gpu_row *rows = writer->gpu->rows.items;
    for (uint32_t at = row; at; at = rows[at].parent)
        writer->path[rows[at].depth - 1] = rows[at].name;
    fputs("\"path\": [", writer->stream);
    for (uint32_t i = 0; i < rows[row].depth; i++) {
        fputs(i ? ", " : "", writer->stream);
        put_json(writer->stream, writer->names[writer->path[i]]);
    }
    fputc(']', writer->stream);
}

static void put_work(const struct writer *writer, const struct gpu_row *row) {
    static const char *const kinds[GPU_KINDS] = {"kernel", "copy", "memset"};
    FILE *stream = writer->stream;
    fprintf(stream, ", \"kind\": \"%s\", ", kinds[row->kind]);
    put_name(writer, "name", row->name);
    fprintf(stream,
            ", \"calls\": %" PRIu64 ", \"graph_calls\": %" PRIu64 ", \"untimed_calls\": %" PRIu64
            ", \"bytes\": %" PRIu64,
            row->calls, row->graph_calls, row->untimed_calls, row->bytes);
    if (row->calls > row->untimed_calls)
        fprintf(stream, ", \"min_ns\": %" PRId64 ", \"max_ns\": %" PRId64, row->min_ns,
                row->max_ns);
    else
        fputs(", \"min_ns\": null, \"max_ns\": null", stream);
}

static void put_rows(const struct writer *writer, bool regions) {
    const struct gpu *gpu = writer->gpu;
    fprintf(writer->stream, ",\n    \"%s\": [", regions ? "regions" : "work");
    const char *comma = "";
    for (uint32_t at = 0; (at = gpu_next_row(gpu, at, true));) {
        const struct gpu_row *row = &gpu->rows.items[at];
        if (regions != (row->kind == GPU_KINDS))
            continue;
        fprintf(writer->stream, "%s\n      {", comma);
        comma = ",";
        put_path(writer, regions ? at : row->parent);
        if (!regions)
            put_work(writer, row);
        fprintf(writer->stream, ", \"total_ns\": %" PRId64 "}", row->total_ns);
    }
    fputc(']', writer->stream);
}

static void put_stalls(const struct writer *writer, const struct gpu_group *group) {
    fputs(", \"stalls\": [", writer->stream);
    FOR_EACH (stall, group->stalls) {
        fputs(stall > group->stalls.items ? ", {" : "{", writer->stream);
        put_name(writer, "name", stall->name);
        fprintf(writer->stream, ", \"samples\": %" PRIu64 ", \"not_issued_samples\": %" PRIu64 "}",
                stall->samples, stall->not_issued);
    }
    fputc(']', writer->stream);
}

static void put_parts(const struct writer *writer, const struct gpu_group *whole,
                      enum level level) {
    static const char *const keys[] = {"phases", "functions", "lines"};
    FILE *stream = writer->stream;
    fprintf(stream, ", \"%s\": [", keys[level]);
    FOR_EACH (part, whole->parts) {
        fprintf(stream, "%s\n%*s{", part > whole->parts.items ? "," : "", 6 + 2 * (int)level, "");
        put_name(writer, level == LEVEL_LINE ? "file" : "name", part->name);
        if (level == LEVEL_LINE)
            fprintf(stream, ", \"%s\": %" PRIu64 ", \"%s\": null",
                    part->name == NONE ? "offset" : "line", part->place,
                    part->name == NONE ? "line" : "offset");
        fprintf(stream, ", \"samples\": %" PRIu64, part->samples);
        if (level == LEVEL_PHASE)
            fprintf(stream,
                    ", \"dropped_samples\": %" PRIu64 ", \"non_user_samples\": %" PRIu64
                    ", \"overflows\": %" PRIu64,
                    part->dropped, part->non_user, part->overflows);
        put_stalls(writer, part);
        if (level != LEVEL_LINE)
            put_parts(writer, part, level == LEVEL_PHASE ? LEVEL_FUNCTION : LEVEL_LINE);
        fputc('}', stream);
    }
    fputc(']', stream);
}

void render_json_gpu(struct report *report, FILE *stream) {
    const struct gpu *gpu = gpu_gather(report->profile, report->query.flat);
    if (!gpu->present)
        return;
    struct writer writer = {gpu, report->profile->names.items, stream,
                            job_alloc(report->job, gpu->rows.count, sizeof *writer.path)};
    fputs(",\n  \"gpu\": {\"devices\": [", stream);
    FOR_EACH (device, gpu->devices)
        fprintf(stream,
                "%s{\"id\": %u, \"processes\": %u, \"busy_ns\": %" PRId64 ", \"idle_ns\": %" PRId64
                "}",
                device > gpu->devices.items ? ", " : "", device->id, device->processes,
                device->busy_ns, device->idle_ns);
    fputc(']', stream);
    put_rows(&writer, true);
    put_rows(&writer, false);
    fputs(",\n    \"targets\": [", stream);
    FOR_EACH (target, gpu->targets) {
        fputs(target > gpu->targets.items ? ", {\"name\": " : "{\"name\": ", stream);
        put_json(stream, target->name);
        fprintf(stream, ", \"count\": %" PRIu64 "}", target->count);
    }
    if (gpu->period_cycles)
        fprintf(stream, "],\n    \"period_cycles\": %" PRIu64, gpu->period_cycles);
    else
        fputs("],\n    \"period_cycles\": null", stream);
    put_parts(&writer, &gpu->run, LEVEL_PHASE);
    fputs(",\n    \"stall_reasons\": {", stream);
    FOR_EACH (stall, gpu->run.stalls) {
        fputs(stall > gpu->run.stalls.items ? ",\n      " : "\n      ", stream);
        put_json(stream, writer.names[stall->name]);
        fputs(": ", stream);
        put_json(stream, gpu_stall_meaning(writer.names[stall->name]));
    }
    fputs("}}", stream);
}
