/* Walks each sampled stack of a process, and adds it to the tables. */
#include "reader/topics/samples/samples.h"

#include "reader/symbols/namesakes.h"

#include <string.h>

struct gathering {
    struct arena *arena;
    struct report *report;
    struct samples *samples;
    struct loaded *loaded;
    uint32_t *places; /* For each frame of the image, one more than its place, or 0. */
    bool *takts_modules;
    struct map by_tid;
    ARRAY(struct accumulator) threads;

    /* The stack that is being added. */
    ARRAY(struct code_place) stack; /* Innermost first. */
    index_list regions;             /* Outermost first. */
    ARRAY(bool) in_takt;            /* For each of the stack's places. */
    bool in_mpi;                    /* The last of the regions is an MPI call. */
    bool partial;
    int64_t count;
    int64_t ns;
};

static uint32_t fixed_name(struct gathering *g, const char *text) {
    return texts_add(g->arena, &g->report->profile->names, text);
}

static void add_line(struct gathering *g, struct table *lines) {
    const struct code_place *leaf = g->stack.items;
    ((struct source_line *)lines->records)->samples += g->count;
    if (g->stack.count && leaf->file != NONE)
        table_add(lines, 0, NONE,
                  &(struct source_line){g->count, g->report->profile->names.items[leaf->function],
                                        g->samples->symbols->files.items[leaf->file], leaf->line});
}

/* Returns the row's record, or NULL if this stack has counted for it already. */
static struct counted *first_visit(struct gathering *g, struct table *table, uint32_t name) {
    struct counted *counted = table_record(table, table_row(table, 0, name));
    bool first = counted->visit != g->samples->visit;
    counted->visit = g->samples->visit;
    return first ? counted : NULL;
}

static void add_to_set(struct gathering *g, struct table *sets, uint32_t name) {
    uint32_t row = table_add(sets, 0, name, &(struct sample_set){.samples = g->count});
    struct table *functions = table_inner(sets, row, offsetof(struct sample_set, functions));
    ((struct counted *)functions->records)->samples += g->count;
    FOR_EACH (place, g->stack) {
        struct counted *function = first_visit(g, functions, place->function);
        if (!function)
            continue;
        function->samples += place == g->stack.items ? g->count : 0;
        function->total_samples += g->count;
        function->order = place->function;
    }
    add_line(g, table_inner(sets, row, offsetof(struct sample_set, lines)));
}

/* Counts the stack once in a row's total, and with `is_leaf` in its self time. */
static void add_to_row(struct gathering *g, struct accumulator *into, uint32_t row, bool is_leaf) {
    struct share *share = accumulator_share(into, ACROSS_RANKS, row);
    if (share->visit != g->samples->visit) {
        share->figures.samples += g->count;
        share->figures.total_ns = capped_sum(share->figures.total_ns, g->ns);
    }
    share->visit = g->samples->visit;
    if (is_leaf) {
        share->figures.self_samples += g->count;
        share->figures.self_ns = capped_sum(share->figures.self_ns, g->ns);
    }
}

static uint32_t step_down(struct gathering *g, struct accumulator *into, uint32_t row,
                          uint32_t name) {
    add_to_row(g, into, row, false);
    return into->table->rows.items[row].depth == DEEPEST ? row : table_row(into->table, row, name);
}

/* An MPI call stands where the program made it, in place of takt's own frames. */
static void add_to_tree(struct gathering *g, struct accumulator *into) {
    uint32_t row = 0;
    size_t outer = g->regions.count - g->in_mpi;
    for (size_t i = 0; i < outer; i++)
        row = step_down(g, into, row, g->regions.items[i]);
    if (g->partial)
        row = step_down(g, into, row, fixed_name(g, "(partial stack)"));
    size_t call = 0; /* The outermost frame of takt's innermost run. */
    while (call + 1 < g->stack.count && !(g->in_takt.items[call] && !g->in_takt.items[call + 1]))
        call++;
    for (size_t i = g->stack.count; i-- > 0;) {
        if (g->in_mpi && i == call)
            row = step_down(g, into, row, g->regions.items[outer]);
        if (!g->in_takt.items[i])
            row = step_down(g, into, row, g->stack.items[i].function);
    }
    add_to_row(g, into, row, true);
}

static void add_to_functions(struct gathering *g, struct accumulator *into, bool with_callers) {
    add_to_row(g, into, 0, !g->stack.count);
    for (size_t i = 0; i < g->stack.count; i++) {
        uint32_t row = table_row(into->table, 0, g->stack.items[i].function);
        ((struct timed *)table_record(into->table, row))->order = g->stack.items[i].function;
        add_to_row(g, into, row, i == 0);
        if (!with_callers || i + 1 == g->stack.count)
            continue;
        struct table *callers = table_inner(into->table, row, offsetof(struct function, callers));
        struct counted *caller = first_visit(g, callers, g->stack.items[i + 1].function);
        if (caller)
            caller->samples += g->count;
    }
}

static void add_to_thread(struct gathering *g, int32_t tid) {
    uint32_t index = map_get(&g->by_tid, (uint32_t)tid);
    if (index >= g->threads.count) {
        struct image_thread thread = {.tid = tid, .lives = 1};
        FOR_EACH (named, g->loaded->image->threads)
            if (named->tid == tid)
                memcpy(thread.name, named->name, sizeof thread.name);
        map_put(g->arena, &g->by_tid, (uint32_t)tid, index = (uint32_t)g->threads.count);
        struct table *table = regions_add_thread(g->report, g->loaded, &thread);
        table->sampled = true;
        ARRAY_PUSH(g->arena, g->threads)->table = table;
    }
    if (g->report->query.flat)
        add_to_functions(g, &g->threads.items[index], false);
    else
        add_to_tree(g, &g->threads.items[index]);
}

static void push(struct gathering *g, struct code_place place, bool is_takts) {
    *ARRAY_PUSH(g->arena, g->stack) = place;
    *ARRAY_PUSH(g->arena, g->in_takt) = is_takts;
}

/* Lists the stack that ends in a frame, and returns whether it is partial. The interpreter has a
 * frame only while it runs no Python. */
static bool trace_stack(struct gathering *g, uint32_t index) {
    const struct image *image = g->loaded->image;
    struct symbols *symbols = g->samples->symbols;
    g->stack.count = g->in_takt.count = 0;
    bool has_python = false;
    bool has_folded = false;
    size_t folded_at = 0;
    for (; image->frames.items[index].parent != NONE; index = image->frames.items[index].parent) {
        const struct image_frame *frame = &image->frames.items[index];
        if (frame->module == STACK_PARTIAL)
            break;
        if (frame->module >= FIRST_STACK_MARK) {
            uint32_t name = fixed_name(g, frame->module == STACK_KERNEL ? "(kernel)" : "(other)");
            push(g, (struct code_place){name, .file = NONE}, false);
            continue;
        }
        if (!g->places[index])
            g->places[index] = 1 + symbols_find(symbols, image, frame->module, frame->address);
        const struct image_module *module = &image->modules.items[frame->module];
        const struct code_place *place = &symbols->places.items[g->places[index] - 1];
        do {
            bool is_folded =
                module->kind && !g->report->query.internals &&
                function_is_interpreters(module, g->report->profile->names.items[place->function]);
            if (is_folded && !has_folded && !has_python)
                folded_at = g->stack.count;
            has_folded |= is_folded;
            has_python |= !is_folded && module->kind == MODULE_PYTHON;
            if (!is_folded)
                push(g, *place, g->takts_modules[frame->module]);
        } while (place++->inlined);
    }
    if (has_folded && !has_python) {
        push(g, (struct code_place){0}, false);
        for (size_t i = g->stack.count - 1; i > folded_at; i--) {
            g->stack.items[i] = g->stack.items[i - 1];
            g->in_takt.items[i] = g->in_takt.items[i - 1];
        }
        g->stack.items[folded_at] =
            (struct code_place){fixed_name(g, PYTHON_INTERPRETER), .file = NONE};
        g->in_takt.items[folded_at] = false;
    }
    return image->frames.items[index].parent != NONE;
}

static void add_stack(struct gathering *g, uint32_t index, int64_t count) {
    struct samples *samples = g->samples;
    struct profile *profile = g->report->profile;
    const struct image_frame *frame = &g->loaded->image->frames.items[index];
    struct sampling *sum = table_record(samples->summary, 0);
    if (sum->samples >> 62) /* So no count of samples can wrap. */
        return;
    g->count = count;
    g->ns = whole_number((double)g->count *
                         (double)MAX(g->loaded->image->header.sampling.period_ns, 0));
    g->partial = trace_stack(g, index);
    profile_path(profile, g->loaded, frame->node, &g->regions);
    g->in_mpi =
        profile->has_account && !g->report->query.internals && g->regions.count &&
        loaded_call_kind(g->loaded, &g->loaded->image->nodes.items[frame->node]) != CALL_PLAIN;
    samples->visit++;
    sum->samples += g->count;
    sum->partial += g->partial ? g->count : 0;
    sum->sampled_ns = capped_sum(sum->sampled_ns, g->ns);
    ((struct sample_set *)samples->regions->records)->samples += g->count;
    add_line(g, samples->lines);
    if (frame->phase != NONE)
        add_to_set(g, samples->phases, profile_text(profile, g->loaded, frame->phase));
    if (g->regions.count)
        add_to_set(g, samples->regions, g->regions.items[g->regions.count - 1]);
    add_to_tree(g, &samples->stacks);
    add_to_functions(g, &samples->functions, true);
    if (g->report->query.threads && g->report->query.samples)
        add_to_thread(g, frame->tid);
}

static void add_phases(struct report *report, struct samples *samples, struct loaded *loaded) {
    FOR_EACH (phase, loaded->image->phases) {
        struct phase_instance one = phase_instance_of(report->profile, loaded, phase);
        table_add(samples->phases, 0, one.name,
                  &(struct sample_set){0, capped_count(phase->count), one.duration_ns,
                                       .open = phase->open != 0});
        if (!phase->is_sum && (report->query.instances || report->query.table))
            table_add(samples->instances, 0, one.name,
                      &(struct phase_run){capped_count(phase->samples),
                                          loaded->image->header.identity.pid, phase->open,
                                          one.start_ns, one.duration_ns});
    }
}

static bool is_wanted(const struct report *report) {
    static const char *const names[] = {"sampling", "functions", "lines", "stacks",
                                        "sampled_regions"};
    bool wanted =
        !report->query.one_table || report->query.samples || report_chose(report, "phases");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        wanted |= report_chose(report, names[i]);
    return wanted;
}

struct symbols *samples_symbols(struct report *report) {
    struct samples *samples = report_state(report, &samples_topic);
    if (!samples->symbols)
        samples->symbols = symbols_open(report->profile);
    return samples->symbols;
}

void samples_add_process(struct report *report, void *state, struct loaded *loaded) {
    struct samples *samples = state;
    const struct image *image = loaded->image;
    if (!report->profile->samples && !report->profile->phases)
        return;
    const struct sampling_account *own = &image->header.sampling;
    struct sampling account = {.period_ns = own->period_ns,
                               .whole_run = own->whole_run != 0,
                               .timer_only = own->timer_only != 0};
    record_merge(samples->summary->schema, samples->summary->records, &account, sizeof account);
    if (!report->query.is_stretch)
        add_phases(report, samples, loaded);
    if (!is_wanted(report))
        return;
    samples_symbols(report);
    struct gathering g = {report->arena, report, samples, loaded,
                          .places =
                              arena_alloc(report->arena, image->frames.count, sizeof(uint32_t))};
    g.takts_modules = arena_alloc(report->arena, image->modules.count, sizeof(bool));
    for (size_t i = 0;
         report->profile->has_account && !report->query.internals && i < image->modules.count; i++)
        g.takts_modules[i] = module_is_takts(image->modules.items[i].path);
    struct file_history history =
        report->query.is_stretch ? history_read(report->profile, loaded) : (struct file_history){0};
    for (uint32_t i = 0; i < image->frames.count; i++) {
        int64_t count = (int64_t)image->frames.items[i].count;
        if (history.first)
            count =
                MIN(whole_number((double)count * history_share(&history, i, report->query.stretch)),
                    INT64_C(1) << 48);
        if (count)
            add_stack(&g, i, count);
    }
    history_free(&history);
    FOR_EACH (thread, g.threads) {
        accumulator_end_rank(thread, loaded->source->rank);
        accumulator_finish(thread);
        figures_reduce_alone(thread->table);
    }
    map_free(&g.by_tid);
    arena_free(g.threads.items);
    arena_free(g.stack.items);
    arena_free(g.regions.items);
    arena_free(g.in_takt.items);
    arena_free(g.takts_modules);
    arena_free(g.places);
}
