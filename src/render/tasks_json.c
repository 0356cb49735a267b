/* The tasks in the JSON report. What is not known is null. */
#include "profile/tasks.h"
#include "render/output.h"
#include "render/sections.h"

#include <inttypes.h>
#include <math.h>

static const char *const phase_keys[TASK_PHASES] = {"waiting", "queued", "running"};

static void put_phase(FILE *stream, const char *key, const struct figures *phase) {
    fprintf(stream, ", \"%s\": ", key);
    if (!phase->calls) {
        fputs("null", stream);
        return;
    }
    fprintf(stream,
            "{\"count\": %" PRIu64 ", \"total_ns\": %" PRId64 ", \"p50_ns\": %" PRId64
            ", \"p90_ns\": %" PRId64 ", \"p99_ns\": %" PRId64 ", \"max_ns\": %" PRId64 "}",
            phase->calls, phase->total_ns, figures_percentile(phase, 50),
            figures_percentile(phase, 90), figures_percentile(phase, 99), phase->max_ns);
}

/* The members that a kind and the whole have in common. */
static void put_figures(FILE *stream, const struct task_kind *kind) {
    static const char *const peak_keys[TASK_LEVELS] = {"peak_submitted", "peak_ready"};
    fprintf(stream,
            "\"critical_path_ns\": %" PRId64 ", \"critical_path_tasks\": %" PRIu64
            ", \"submitted\": %" PRIu64 ", \"internal\": %" PRIu64 ", \"executed\": %" PRIu64
            ", \"failed\": %" PRIu64 ", \"cancelled\": %" PRIu64 ", \"unfinished\": %" PRIu64,
            kind->critical_ns, kind->critical_tasks, kind->submitted, kind->internal,
            kind->executed, kind->failed, kind->cancelled, task_kind_unfinished(kind));
    for (enum task_phase i = 0; i < TASK_PHASES; i++)
        fprintf(stream, ", \"unfinished_%s\": %" PRIu64, phase_keys[i], kind->unfinished[i]);
    for (enum task_phase i = 0; i < TASK_LEVELS; i++) {
        fprintf(stream, ", \"%s\": ", peak_keys[i]);
        if (task_peak_is_known(kind, i))
            fprintf(stream, "%" PRIu64, kind->peaks[i]);
        else
            fputs("null", stream);
    }
    for (enum task_phase i = 0; i < TASK_PHASES; i++)
        put_phase(stream, phase_keys[i], &kind->phases[i]);
}

void render_json_tasks(struct report *report, FILE *stream) {
    const struct task_summary *tasks = tasks_summarise(report->profile);
    fputs(",\n  \"tasks\": {", stream);
    put_figures(stream, &tasks->all);
    fprintf(stream, ",\n    \"span_ns\": %" PRId64 ", \"speedup_limit\": ", tasks->span_ns);
    if (isnan(tasks_speedup(tasks)))
        fputs("null", stream);
    else
        put_number(stream, tasks_speedup(tasks));
    fprintf(stream,
            ",\n    \"copies\": {\"count\": %" PRIu64 ", \"bytes\": %" PRIu64 "}, "
            "\"allocations\": {\"count\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"failed\": %" PRIu64
            ", \"destroyed\": %" PRIu64 "},\n    \"notes\": [",
            tasks->memory.copies, tasks->memory.copied_bytes, tasks->memory.allocations,
            tasks->memory.allocated_bytes, tasks->memory.failed_allocations,
            tasks->memory.freed_allocations);
    FOR_EACH (note, tasks->notes) {
        fputs(note > tasks->notes.items ? ", " : "", stream);
        put_json(stream, *note);
    }
    fputs("],\n    \"kinds\": [", stream);
    FOR_EACH (kind, tasks->kinds) {
        fputs(kind > tasks->kinds.items ? ",\n      {\"name\": " : "\n      {\"name\": ", stream);
        put_json(stream, kind->name);
        fputs(", ", stream);
        put_figures(stream, kind);
        fputc('}', stream);
    }
    fputs("],\n    \"workers\": [", stream);
    FOR_EACH (worker, tasks->workers) {
        fprintf(stream,
                "%s\n      {\"id\": %d, \"name\": ", worker > tasks->workers.items ? "," : "",
                worker->id);
        put_json(stream, worker->name);
        fprintf(stream,
                ", \"rank\": %u, \"pid\": %d, \"executed\": %" PRIu64 ", \"busy_ns\": %" PRId64
                ", \"idle_ns\": %" PRId64 "}",
                worker->rank, worker->pid, worker->executed, worker->busy_ns, worker->idle_ns);
    }
    fputs("]}", stream);
}
