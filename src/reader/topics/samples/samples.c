#include "reader/topics/samples/samples.h"

#include "reader/table/units.h"

enum {
    NOTABLE_UNSAMPLED_NS = 20000000,
    MOST_FRAMES = 100000, /* On the page. */
};

static void end_rank(struct report *report, void *state, uint32_t rank) {
    (void)report;
    struct samples *samples = state;
    accumulator_end_rank(&samples->stacks, rank);
    accumulator_end_rank(&samples->functions, rank);
}

static void finish(struct report *report, void *state) {
    struct samples *samples = state;
    const struct profile *profile = report->profile;
    const struct cpu_account *cpu = &profile->cpu;
    struct sampling *sum = table_record(samples->summary, 0);
    sum->user_ns = cpu->user_ns;
    sum->system_ns = cpu->system_ns;
    sum->waiting_ns =
        MAX(capped_difference(cpu->lived_ns, capped_sum(cpu->user_ns, cpu->system_ns)), 0);
    sum->unsampled_ns = profile->unsampled_ns < 0 ? ABSENT : profile->unsampled_ns;
    if (report->query.is_stretch)
        sum->user_ns = sum->system_ns = sum->waiting_ns = sum->unsampled_ns = ABSENT;
    accumulator_finish(&samples->stacks);
    accumulator_finish(&samples->functions);
    FOR_RECORDS (const struct function, function, samples->functions.table)
        if (function->callers)
            ((struct counted *)function->callers->records)->samples =
                function->timed.figures.samples;
    if (profile->ranks == 1) {
        figures_reduce_alone(samples->stacks.table);
        figures_reduce_alone(samples->functions.table);
    }
    if (report->query.samples) {
        table_share_rows(regions_of(report)->shown,
                         report->query.flat ? samples->functions.table : samples->stacks.table);
        samples->functions.table->schema->shown = samples->lines->schema->shown = 0;
    }
}

/* The samples in an MPI call are of the library's insides, which its users cannot act on. */
static void hide_insides_of_mpi(const struct report *report, struct table *sampled) {
    const struct table *regions = regions_of(report)->timed.table;
    for (uint32_t row = 1; row < regions->rows.count; row++) {
        uint32_t at = table_find(sampled, 0, regions->rows.items[row].name);
        if (at == NONE || !figures_are_mpi(figures_at(regions, row)))
            continue;
        struct sample_set *set = table_record(sampled, at);
        set->functions = set->lines = NULL;
    }
}

/* Text gives shares of the working threads' time. */
static void share_out(const struct report *report, struct samples *samples) {
    struct figures *const tops[] = {figures_at(samples->functions.table, 0),
                                    figures_at(samples->stacks.table, 0)};
    for (size_t i = 0; i < COUNT_OF(tops); i++)
        tops[i]->total_ns = MAX(tops[i]->total_ns, report->thread_time_ns);
}

static void describe(struct report *report, void *state) {
    struct samples *samples = state;
    struct arena *arena = report->arena;
    struct table *table = samples->functions.table;
    const struct sampling *sum = table_record(samples->summary, 0);
    if (!sum->samples)
        return;
    if (report->is_overview) {
        table->schema->shown = samples->lines->schema->shown = samples->regions->schema->shown = 0;
    } else {
        NOTE(arena, table->heading, PAINT_BOLD, "samples: %s, standing for %s of CPU time%s",
             COUNT(sum->samples), TIME(sum->sampled_ns),
             sum->partial ? arena_format(arena, "; %s with partial stacks", COUNT(sum->partial))
                          : "");
    }
    const char *gap = sum->whole_run ? "" : "; only phases were sampled";
    if (sum->whole_run && sum->unsampled_ns > MAX(sum->sampled_ns / 50, NOTABLE_UNSAMPLED_NS))
        gap = arena_format(arena, "; %s of CPU time has no samples", TIME(sum->unsampled_ns));
    if (!report->thread_time_ns)
        NOTE(arena, table->notes, PAINT_DIM,
             "threads spent %s in user code, %s in the kernel and %s waiting%s", TIME(sum->user_ns),
             TIME(sum->system_ns), TIME(sum->waiting_ns), gap);
    else if (report->query.format == FORMAT_TEXT && !report->query.columns && !report->query.define)
        share_out(report, samples);
    if (sum->timer_only)
        NOTE(arena, table->notes, PAINT_DIM,
             "CPU timers stood in for perf_event, and can mislead if the program keeps step with "
             "the kernel's tick");
    if (report->query.format == FORMAT_TEXT && !report->query.table)
        hide_insides_of_mpi(report, samples->regions);
}

/* The fewest samples that a frame needs in order to be drawn. No frame has more than its parent. */
static int64_t least_samples(const struct table *stacks) {
    for (int64_t least = 1;; least *= 2) {
        size_t kept = 0;
        FOR_RECORDS (const struct figures, figures, stacks)
            kept += figures->samples >= least;
        if (kept <= MOST_FRAMES || least > INT64_MAX / 2)
            return least;
    }
}

static void draw(struct report *report, void *state, struct json *json) {
    const struct table *stacks = ((struct samples *)state)->stacks.table;
    if (report->query.source)
        source_text_draw(report->arena, ((struct samples *)state)->lines, json);
    if (report->thread_time_ns && !report->query.samples)
        return;
    uint32_t *places = arena_alloc(report->arena, stacks->rows.count, sizeof *places);
    struct texts names = {0};
    int64_t least = least_samples(stacks);
    uint32_t count = 0;
    json_open(json, "stacks", '{');
    json_whole(json, "least_samples", least);
    json_open(json, "frames", '[');
    for (uint32_t row = 1; row < stacks->rows.count; row++) {
        const struct figures *figures = figures_at(stacks, row);
        if (figures->samples < least)
            continue;
        json_open(json, NULL, '[');
        json_whole(json, NULL, places[stacks->rows.items[row].parent]);
        json_whole(json, NULL, texts_add(report->arena, &names, table_label(stacks, row)));
        json_whole(json, NULL, figures->samples);
        json_whole(json, NULL, figures->self_samples);
        json_close(json, ']');
        places[row] = ++count;
    }
    json_close(json, ']');
    json_texts(json, "names", names.items, names.count, false);
    json_close(json, '}');
}

const struct topic samples_topic =
    TOPIC(sizeof(struct samples), samples_plan, samples_add_process, end_rank, finish,
          .describe = describe, draw, .knows_stretches = true);
