/* The tasks in the text report. */
#include "profile/tasks.h"
#include "render/output.h"
#include "render/sections.h"
#include "render/sheet.h"
#include "render/units.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_KINDS_SHOWN = 20,
    MOST_WORKERS_SHOWN = 16,
    MOST_ON_PATH = 5,
    WIDEST_NAME = 40
};

#define COUNT(count) (readable((double)(count), UNIT_COUNT, false).text)
#define TIME(ns) (readable((double)(ns) / 1e9, UNIT_TIME, false).text)

static double percent(int64_t part, int64_t whole) {
    return whole > 0 ? 100 * (double)part / (double)whole : NAN;
}

static void put_title(const struct terminal *terminal, const char *title) {
    terminal_paint(terminal, PAINT_BOLD);
    fputs(title, terminal->stream);
    terminal_paint(terminal, PAINT_NONE);
}

static void put_if_any(FILE *stream, uint64_t count, const char *what) {
    if (count)
        fprintf(stream, ", %s %s", COUNT(count), what);
}

static void put_heading(const struct terminal *terminal, const struct task_summary *tasks) {
    const struct task_kind *all = &tasks->all;
    FILE *stream = terminal->stream;
    put_title(terminal, "tasks");
    fprintf(stream, ": %s submitted", COUNT(all->submitted));
    put_if_any(stream, all->internal, "internal");
    fprintf(stream, ", %s executed", COUNT(all->executed));
    put_if_any(stream, all->failed, "failed");
    put_if_any(stream, all->cancelled, "cancelled");
    put_if_any(stream, task_kind_unfinished(all), "unfinished");
    if (all->executed)
        fprintf(stream, "; %s of work in %s", TIME(all->phases[PHASE_RUNNING].total_ns),
                TIME(tasks->span_ns));
    fputc('\n', stream);
}

static void add_counts(struct sheet *sheet, const struct task_kind *kind,
                       const struct task_kind *all) {
    sheet_row(sheet, kind == all ? PAINT_DIM : PAINT_NONE);
    sheet_text(sheet, kind == all ? "all" : kind->name);
    sheet_number(sheet, (double)kind->submitted, UNIT_COUNT);
    sheet_number(sheet, (double)kind->executed, UNIT_COUNT);
    if (all->failed || all->cancelled) {
        sheet_number(sheet, (double)kind->failed, UNIT_COUNT);
        sheet_number(sheet, (double)kind->cancelled, UNIT_COUNT);
    }
    for (enum task_phase i = 0; i < TASK_LEVELS; i++)
        sheet_number(sheet,
                     task_peak_is_known(kind, i) && kind->submitted ? (double)kind->peaks[i] : NAN,
                     UNIT_COUNT);
    sheet_number(sheet, (double)kind->phases[PHASE_RUNNING].total_ns / 1e9, UNIT_TIME);
    sheet_number(sheet,
                 percent(kind->phases[PHASE_RUNNING].total_ns, all->phases[PHASE_RUNNING].total_ns),
                 UNIT_PERCENT);
}

static void put_kinds(struct job *job, const struct terminal *terminal,
                      const struct task_summary *tasks) {
    const struct task_kind *all = &tasks->all;
    struct sheet counts = sheet_new(
        job, job_format(job, "<kind|submitted|executed|%speak waiting|peak queued|work|share",
                        all->failed || all->cancelled ? "failed|cancelled|" : ""));
    struct sheet times = sheet_new(job, "<kind|waiting p50|p99|queued p50|p99|running p50|p99|max");
    for (size_t i = 0; i < MIN(tasks->kinds.count, MOST_KINDS_SHOWN); i++) {
        const struct task_kind *kind = &tasks->kinds.items[i];
        add_counts(&counts, kind, all);
        if (!kind->executed)
            continue;
        sheet_row(&times, PAINT_NONE);
        sheet_text(&times, kind->name);
        for (const struct figures *phase = kind->phases; phase < kind->phases + TASK_PHASES;
             phase++) {
            sheet_number(&times, phase->calls ? (double)figures_percentile(phase, 50) / 1e9 : NAN,
                         UNIT_TIME);
            sheet_number(&times, phase->calls ? (double)figures_percentile(phase, 99) / 1e9 : NAN,
                         UNIT_TIME);
        }
        sheet_number(&times, (double)kind->phases[PHASE_RUNNING].max_ns / 1e9, UNIT_TIME);
    }
    if (tasks->kinds.count > 1)
        add_counts(&counts, all, all);
    sheet_write(&counts, terminal);
    if (tasks->kinds.count > MOST_KINDS_SHOWN)
        fprintf(terminal->stream, "%zu more kinds are left out; --format json lists them all\n",
                tasks->kinds.count - MOST_KINDS_SHOWN);
    if (times.paints.count) {
        fputc('\n', terminal->stream);
        sheet_write(&times, terminal);
    }
    fputc('\n', terminal->stream);
}

static int by_busy_time(const void *a, const void *b) {
    return COMPARE(((const struct task_worker *)b)->busy_ns,
                   ((const struct task_worker *)a)->busy_ns);
}

static void put_workers(const struct report *report, const struct terminal *terminal,
                        struct task_summary *tasks) {
    struct job *job = report->job;
    size_t count = tasks->workers.count;
    if (count > MOST_WORKERS_SHOWN)
        qsort(tasks->workers.items, count, sizeof *tasks->workers.items, by_busy_time);
    bool by_rank = report->profile->ranks > 1;
    const char *place = tasks->processes == 1 ? "" : by_rank ? "rank|" : "pid|";
    struct sheet sheet =
        sheet_new(job, job_format(job, "<worker|%sid|executed|busy|idle|busy share", place));
    for (size_t i = 0; i < count; i++) {
        if (i >= MOST_WORKERS_SHOWN / 2 && i + MOST_WORKERS_SHOWN / 2 < count)
            continue;
        const struct task_worker *worker = &tasks->workers.items[i];
        sheet_row(&sheet, PAINT_NONE);
        sheet_text(&sheet, worker->name);
        if (*place)
            sheet_number(&sheet, by_rank ? (double)worker->rank : worker->pid, UNIT_ID);
        sheet_number(&sheet, worker->id, UNIT_ID);
        sheet_number(&sheet, (double)worker->executed, UNIT_COUNT);
        sheet_number(&sheet, (double)worker->busy_ns / 1e9, UNIT_TIME);
        sheet_number(&sheet, (double)worker->idle_ns / 1e9, UNIT_TIME);
        sheet_number(&sheet, percent(worker->busy_ns, capped_sum(worker->busy_ns, worker->idle_ns)),
                     UNIT_PERCENT);
    }
    sheet_write(&sheet, terminal);
    if (count > MOST_WORKERS_SHOWN)
        fprintf(
            terminal->stream,
            "these are the busiest and the idlest of %s workers; --format json lists them all\n",
            COUNT(count));
    fputc('\n', terminal->stream);
}

static int by_critical_time(const void *left, const void *right) {
    const struct task_kind *a = left;
    const struct task_kind *b = right;
    return a->critical_ns == b->critical_ns ? strcmp(a->name, b->name)
                                            : COMPARE(b->critical_ns, a->critical_ns);
}

static void put_path(const struct terminal *terminal, struct task_summary *tasks) {
    const struct task_kind *all = &tasks->all;
    FILE *stream = terminal->stream;
    put_title(terminal, "critical path");
    fprintf(stream, ": %s in %s task%s, which allows a speed-up of at most %.1f",
            TIME(all->critical_ns), COUNT(all->critical_tasks), all->critical_tasks == 1 ? "" : "s",
            tasks_speedup(tasks));
    if (tasks->span_ns > 0)
        fprintf(stream, "; this run's was %.1f",
                (double)all->phases[PHASE_RUNNING].total_ns / (double)tasks->span_ns);
    fputc('\n', stream);
    if (tasks->kinds.count)
        qsort(tasks->kinds.items, tasks->kinds.count, sizeof *tasks->kinds.items, by_critical_time);
    int64_t rest = tasks->unnamed_ns;
    FOR_EACH (kind, tasks->kinds) {
        if (kind - tasks->kinds.items >= MOST_ON_PATH || !kind->critical_ns) {
            rest = capped_sum(rest, kind->critical_ns);
            continue;
        }
        fprintf(stream, "%6.1f%%  ", percent(kind->critical_ns, all->critical_ns));
        terminal_put_name(terminal, kind->name, WIDEST_NAME);
        fprintf(stream, ": %s in %s task%s\n", TIME(kind->critical_ns), COUNT(kind->critical_tasks),
                kind->critical_tasks == 1 ? "" : "s");
    }
    if (rest)
        fprintf(stream, "%6.1f%%  other kinds: %s\n", percent(rest, all->critical_ns), TIME(rest));
}

static void put_unfinished(const struct terminal *terminal, const struct task_summary *tasks) {
    size_t shown = 0;
    FOR_EACH (kind, tasks->kinds) {
        if (!task_kind_unfinished(kind) || shown++ >= MOST_KINDS_SHOWN)
            continue;
        put_title(terminal, "unfinished");
        fprintf(terminal->stream, ": %s of ", COUNT(task_kind_unfinished(kind)));
        terminal_put_name(terminal, kind->name, WIDEST_NAME);
        put_if_any(terminal->stream, kind->unfinished[PHASE_WAITING], "never ready");
        put_if_any(terminal->stream, kind->unfinished[PHASE_QUEUED], "never started");
        put_if_any(terminal->stream, kind->unfinished[PHASE_RUNNING],
                   "started or cancelled but never completed");
        fputc('\n', terminal->stream);
    }
}

static void put_memory(const struct terminal *terminal, const char *title, uint64_t count,
                       uint64_t bytes) {
    put_title(terminal, title);
    fprintf(terminal->stream, ": %s, of %s in all", COUNT(count),
            readable((double)bytes, UNIT_BYTES, false).text);
}

void tasks_write(struct report *report, const struct terminal *terminal) {
    struct task_summary *tasks = tasks_summarise(report->profile);
    FILE *stream = terminal->stream;
    if (!tasks->any && !tasks->notes.count)
        return;
    if (tasks->kinds.count) {
        put_heading(terminal, tasks);
        put_kinds(report->job, terminal, tasks);
    }
    if (tasks->all.executed && tasks->workers.count)
        put_workers(report, terminal, tasks);
    if (tasks->all.critical_ns > 0)
        put_path(terminal, tasks);
    put_unfinished(terminal, tasks);
    if (tasks->memory.copies) {
        put_memory(terminal, "copies", tasks->memory.copies, tasks->memory.copied_bytes);
        fputc('\n', stream);
    }
    if (tasks->memory.allocations) {
        uint64_t ended = tasks->memory.failed_allocations + tasks->memory.freed_allocations;
        put_memory(terminal, "allocations", tasks->memory.allocations,
                   tasks->memory.allocated_bytes);
        put_if_any(stream, tasks->memory.failed_allocations, "failed");
        put_if_any(stream, tasks->memory.allocations - MIN(ended, tasks->memory.allocations),
                   "never destroyed");
        fputc('\n', stream);
    }
    FOR_EACH (note, tasks->notes) {
        fputs("note: ", stream);
        put_safe(stream, *note);
        fputc('\n', stream);
    }
    fputc('\n', stream);
}
