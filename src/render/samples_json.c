/* The parts of the JSON report that come from samples. */
#include "render/output.h"
#include "render/report.h"

#include <inttypes.h>

static void put_name(const struct report *report, FILE *stream, const char *before, uint32_t name) {
    fprintf(stream, "%s{\"name\": ", before);
    put_json(stream, report->profile->names.items[name]);
}

static void put_callers(const struct report *report, FILE *stream, uint32_t callee) {
    const struct caller_count *calls;
    size_t count = samples_callers(report->samples, callee, &calls);
    fputs(", \"callers\": [", stream);
    for (size_t i = 0; i < count; i++) {
        put_name(report, stream, i ? ", " : "", calls[i].caller);
        fprintf(stream, ", \"samples\": %" PRIu64 "}", calls[i].samples);
    }
    fputc(']', stream);
}

static void put_group(const struct report *report, FILE *stream, const struct sample_group *group) {
    bool is_run = group == &report->samples->run;
    fputs("\"functions\": [", stream);
    FOR_EACH (function, group->functions) {
        put_name(report, stream, function > group->functions.items ? ",\n    " : "\n    ",
                 function->name);
        fprintf(stream, ", \"self_samples\": %" PRIu64 ", \"total_samples\": %" PRIu64,
                function->self, function->total);
        if (is_run)
            put_callers(report, stream, function->name);
        fputc('}', stream);
    }
    fputs(is_run ? "],\n  \"lines\": [" : "], \"lines\": [", stream);
    FOR_EACH (line, group->lines) {
        fputs(line > group->lines.items ? ",\n    {\"function\": " : "\n    {\"function\": ",
              stream);
        put_json(stream, report->profile->names.items[line->place.function]);
        fputs(", \"file\": ", stream);
        put_json(stream, report->samples->symbols->files.items[line->place.file]);
        fprintf(stream, ", \"line\": %u, \"samples\": %" PRIu64 "}", line->place.line,
                line->samples);
    }
    fputc(']', stream);
}

static void put_groups(const struct report *report, FILE *stream, const char *key,
                       const struct group_list *groups) {
    fprintf(stream, ",\n  \"%s\": [", key);
    FOR_EACH (group, *groups) {
        put_name(report, stream, group > groups->items ? ",\n  " : "\n  ", group->name);
        if (groups == &report->samples->phases)
            fprintf(stream, ", \"count\": %" PRIu64 ", \"open\": %s, \"duration_ns\": %" PRId64,
                    group->count, group->open ? "true" : "false", group->duration_ns);
        fprintf(stream, ", \"samples\": %" PRIu64 ", ", group->samples);
        put_group(report, stream, group);
        fputc('}', stream);
    }
    fputc(']', stream);
}

void render_json_samples(const struct report *report, FILE *stream) {
    const struct samples *samples = report->samples;
    const struct sampling_account *account = &samples->account;
    fprintf(stream,
            "\"sampling\": {\"samples\": %" PRIu64 ", \"partial_stacks\": %" PRIu64
            ", \"period_ns\": %" PRId64 ", \"sampled_ns\": %" PRId64 ", \"user_ns\": %" PRId64
            ", \"system_ns\": %" PRId64 ", \"waiting_ns\": %" PRId64 ", \"timer_only\": %s},\n  ",
            samples->run.samples, samples->partial, account->period_ns, samples->sampled_ns,
            account->user_ns, account->system_ns, samples_waiting_ns(samples),
            account->timer_only ? "true" : "false");
    put_group(report, stream, &samples->run);
    put_groups(report, stream, "sampled_regions", &samples->regions);
    put_groups(report, stream, "phases", &samples->phases);
    if (!report->tables.items[0]->instances)
        return;
    fputs(",\n  \"phase_instances\": [", stream);
    FOR_EACH (phase, samples->instances) {
        put_name(report, stream, phase > samples->instances.items ? ",\n    " : "\n    ",
                 phase->name);
        fprintf(stream,
                ", \"pid\": %d, \"open\": %s, \"start_ns\": %" PRId64 ", \"duration_ns\": %" PRId64
                ", \"samples\": %" PRIu64 "}",
                phase->pid, phase->open ? "true" : "false", phase->start_ns, phase->duration_ns,
                phase->samples);
    }
    fputc(']', stream);
}
