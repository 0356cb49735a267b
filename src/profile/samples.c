#include "profile/samples.h"

#include "base/hash.h"

#include <stdlib.h>

struct gathering {
    struct job *job;
    struct profile *profile;
    struct samples *samples;
    struct loaded *loaded;
    struct map by_call;
    uint64_t visit;
    uint32_t *places; /* For each frame of the image, one more than its place, or 0. */
    ARRAY(struct code_place) stack; /* The one being added, innermost first. */
    ARRAY(uint32_t) regions;        /* The same for its regions' names. */
};

/* The item that a key has in a list, which is added if need be. */
#define ITEM(job, list, map, key)                                                                  \
    (ARRAY_RESERVE(job, list, (list).count + 1),                                                   \
     &(list).items[index_of(job, map, key, &(list).count)])

static uint32_t index_of(struct job *job, struct map *map, uint64_t key, size_t *count) {
    uint32_t index = map_get(map, key);
    if (index == NONE)
        map_put(job, map, key, index = (uint32_t)(*count)++);
    return index;
}

static struct sample_group *group_of(struct job *job, struct group_list *list, uint32_t name) {
    struct sample_group *group = ITEM(job, *list, &list->by_name, name);
    group->name = name;
    return group;
}

static void add_to_group(struct gathering *gathering, struct sample_group *group, uint64_t count,
                         int64_t ns) {
    struct job *job = gathering->job;
    group->samples += count;
    FOR_EACH (place, gathering->stack) {
        struct function_count *function =
            ITEM(job, group->functions, &group->by_function, place->function);
        function->name = place->function;
        if (place == gathering->stack.items) {
            function->self += count;
            function->self_ns = capped_sum(function->self_ns, ns);
        }
        if (function->visit != gathering->visit) {
            function->total += count;
            function->total_ns = capped_sum(function->total_ns, ns);
        }
        function->visit = gathering->visit;
    }
    const struct code_place *leaf = gathering->stack.items;
    if (!gathering->stack.count || leaf->file == NONE)
        return;
    uint64_t key = hash_word((uint64_t)leaf->file << 32 | leaf->line) ^ leaf->function;
    struct line_count *line = ITEM(job, group->lines, &group->by_line, key);
    *line = (struct line_count){*leaf, line->samples + count};
}

static void add_callers(struct gathering *gathering, uint64_t count) {
    for (size_t i = 1; i < gathering->stack.count; i++) {
        uint32_t callee = gathering->stack.items[i - 1].function;
        uint32_t caller = gathering->stack.items[i].function;
        struct caller_count *call = ITEM(gathering->job, gathering->samples->callers,
                                         &gathering->by_call, (uint64_t)callee << 32 | caller);
        if (call->visit != gathering->visit)
            *call = (struct caller_count){callee, caller, call->samples + count, gathering->visit};
    }
}

static void add_total(struct figures *figures, uint64_t count, int64_t ns) {
    figures->samples += count;
    figures->total_ns = capped_sum(figures->total_ns, ns);
}

static void add_self(struct gathering *gathering, struct table *table, uint32_t row, uint64_t count,
                     int64_t ns) {
    struct figures *figures = &table_share(gathering->job, table, row)->figures;
    figures->self_samples += count;
    figures->self_ns = capped_sum(figures->self_ns, ns);
    table->level_time_ns[ACROSS_RANKS] = capped_sum(table->level_time_ns[ACROSS_RANKS], ns);
}

static uint32_t step_down(struct gathering *gathering, uint32_t row, uint32_t name, uint64_t count,
                          int64_t ns) {
    struct table *table = gathering->samples->stacks;
    if (table->rows.items[row].depth == DEEPEST)
        return row;
    row = table_make_child(gathering->job, table, row, name, table->rows.count);
    add_total(&table_share(gathering->job, table, row)->figures, count, ns);
    return row;
}

static uint32_t fixed_name(struct gathering *gathering, const char *text) {
    return texts_add(gathering->job, &gathering->profile->names, text);
}

static void add_to_tree(struct gathering *gathering, bool partial, uint64_t count, int64_t ns) {
    uint32_t row = 0;
    for (size_t i = gathering->regions.count; i-- > 0;)
        row = step_down(gathering, row, gathering->regions.items[i], count, ns);
    if (partial)
        row = step_down(gathering, row, fixed_name(gathering, "(partial stack)"), count, ns);
    for (size_t i = gathering->stack.count; i-- > 0;)
        row = step_down(gathering, row, gathering->stack.items[i].function, count, ns);
    add_self(gathering, gathering->samples->stacks, row, count, ns);
}

static void add_to_functions(struct gathering *gathering, uint64_t count, int64_t ns) {
    struct table *table = gathering->samples->functions;
    FOR_EACH (place, gathering->stack) {
        uint32_t row = table_make_child(gathering->job, table, 0, place->function, 0);
        struct share *share = table_share(gathering->job, table, row);
        if (share->visit != gathering->visit)
            add_total(&share->figures, count, ns);
        share->visit = gathering->visit;
        if (place == gathering->stack.items)
            add_self(gathering, table, row, count, ns);
    }
    if (!gathering->stack.count)
        add_self(gathering, table, 0, count, ns);
}

/* Lists the stack that ends in a frame, and returns whether it is partial. */
static bool trace_stack(struct gathering *gathering, uint32_t index) {
    const struct image *image = gathering->loaded->image;
    struct symbols *symbols = gathering->samples->symbols;
    gathering->stack.count = 0;
    for (; image->frames.items[index].parent != NONE; index = image->frames.items[index].parent) {
        const struct image_frame *frame = &image->frames.items[index];
        if (frame->module == STACK_PARTIAL)
            return true;
        if (frame->module == STACK_OTHER) {
            *ARRAY_PUSH(gathering->job, gathering->stack) =
                (struct code_place){fixed_name(gathering, "(other)"), .file = NONE};
            continue;
        }
        if (!gathering->places[index])
            gathering->places[index] =
                1 + symbols_find(symbols, &image->modules.items[frame->module], frame->address);
        const struct code_place *place = &symbols->places.items[gathering->places[index] - 1];
        do
            *ARRAY_PUSH(gathering->job, gathering->stack) = *place;
        while (place++->inlined);
    }
    return false;
}

static void add_stack(struct gathering *gathering, uint32_t index) {
    struct samples *samples = gathering->samples;
    struct loaded *loaded = gathering->loaded;
    const struct image_frame *frame = &loaded->image->frames.items[index];
    const struct image_node *nodes = loaded->image->nodes.items;
    int64_t ns = whole_number((double)frame->count *
                              (double)MAX(loaded->image->header.sampling.period_ns, 0));
    bool partial = trace_stack(gathering, index);
    gathering->regions.count = 0;
    for (uint32_t at = frame->node; at != NONE && nodes[at].depth; at = nodes[at].above)
        if (nodes[at].kind != NODE_LINK)
            *ARRAY_PUSH(gathering->job, gathering->regions) =
                profile_name(gathering->profile, loaded, &nodes[at]);

    gathering->visit++;
    samples->partial += partial ? frame->count : 0;
    samples->sampled_ns = capped_sum(samples->sampled_ns, ns);
    add_to_group(gathering, &samples->run, frame->count, ns);
    if (frame->phase != NONE)
        add_to_group(gathering,
                     group_of(gathering->job, &samples->phases,
                              profile_text(gathering->profile, loaded, frame->phase)),
                     frame->count, ns);
    if (gathering->regions.count)
        add_to_group(gathering,
                     group_of(gathering->job, &samples->regions, gathering->regions.items[0]),
                     frame->count, ns);
    add_callers(gathering, frame->count);
    add_to_tree(gathering, partial, frame->count, ns);
    add_to_functions(gathering, frame->count, ns);
}

struct phase_instance phase_instance_of(struct profile *profile, struct loaded *loaded,
                                        const struct phase_record *phase) {
    uint64_t so_far =
        phase->open && loaded->end_ticks > phase->began ? loaded->end_ticks - phase->began : 0;
    return (struct phase_instance){
        profile_text(profile, loaded, phase->name),
        loaded->image->header.identity.pid,
        capped_difference(loaded_real_ns(loaded, phase->began), profile->began_ns),
        loaded_ns(loaded, (double)phase->total + (double)so_far),
        phase->samples,
        phase->open};
}

static void add_process(struct gathering *gathering) {
    struct samples *samples = gathering->samples;
    const struct image *image = gathering->loaded->image;
    FOR_EACH (phase, image->phases) {
        struct phase_instance instance =
            phase_instance_of(gathering->profile, gathering->loaded, phase);
        struct sample_group *group = group_of(gathering->job, &samples->phases, instance.name);
        group->count += phase->count;
        group->duration_ns = capped_sum(group->duration_ns, instance.duration_ns);
        group->open |= instance.open;
        if (!phase->is_sum)
            *ARRAY_PUSH(gathering->job, samples->instances) = instance;
    }
    gathering->places = job_alloc(gathering->job, image->frames.count, sizeof *gathering->places);
    for (uint32_t i = 0; i < image->frames.count; i++)
        if (image->frames.items[i].count)
            add_stack(gathering, i);
    job_free(gathering->places);
    const struct sampling_account *own = &image->header.sampling;
    struct sampling_account *sum = &samples->account;
    sum->user_ns = capped_sum(sum->user_ns, MAX(own->user_ns, 0));
    sum->system_ns = capped_sum(sum->system_ns, MAX(own->system_ns, 0));
    sum->lived_ns = capped_sum(sum->lived_ns, MAX(own->lived_ns, 0));
    sum->period_ns = MAX(sum->period_ns, own->period_ns);
    sum->whole_run |= own->whole_run;
    sum->timer_only |= own->timer_only;
}

static int by_self(const void *left, const void *right) {
    const struct function_count *a = left;
    const struct function_count *b = right;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->name, b->name);
}

static int by_line_samples(const void *a, const void *b) {
    return COMPARE(((const struct line_count *)b)->samples,
                   ((const struct line_count *)a)->samples);
}

static int by_group_samples(const void *a, const void *b) {
    return COMPARE(((const struct sample_group *)b)->samples,
                   ((const struct sample_group *)a)->samples);
}

static int by_callee(const void *left, const void *right) {
    const struct caller_count *a = left;
    const struct caller_count *b = right;
    return a->callee != b->callee ? COMPARE(a->callee, b->callee) : COMPARE(b->samples, a->samples);
}

#define SORT(list, order)                                                                          \
    ((list).count ? qsort((list).items, (list).count, sizeof *(list).items, order) : (void)0)

static void sort_group(struct sample_group *group) {
    SORT(group->functions, by_self);
    SORT(group->lines, by_line_samples);
    map_free(&group->by_function);
    map_free(&group->by_line);
}

static struct table *sample_table(struct profile *profile, bool flat) {
    struct table *table = table_empty(profile->job, profile->ranks);
    table->flat = flat;
    table->of_samples = true;
    return table;
}

struct samples *samples_gather(struct profile *profile) {
    return samples_gather_reducing(profile, &(struct metrics){.job = profile->job});
}

struct samples *samples_gather_reducing(struct profile *profile, struct metrics *metrics) {
    struct samples *samples = job_alloc(profile->job, 1, sizeof *samples);
    samples->stacks = sample_table(profile, false);
    samples->functions = sample_table(profile, true);
    if (!profile->samples && !profile->phases)
        return samples;
    samples->symbols = symbols_open(profile);
    struct gathering gathering = {profile->job, profile, .samples = samples};
    FOR_EACH (source, profile->sources) {
        gathering.loaded = profile_load(profile, source);
        if (gathering.loaded) {
            add_process(&gathering);
            profile_unload(profile, gathering.loaded);
        }
        if (source == &profile->sources.items[profile->sources.count - 1] ||
            source[1].rank != source->rank) {
            table_end_rank(samples->stacks, metrics, source->rank);
            table_end_rank(samples->functions, metrics, source->rank);
        }
    }
    table_finish(samples->stacks, metrics);
    table_finish(samples->functions, metrics);
    sort_group(&samples->run);
    FOR_EACH (function, samples->run.functions)
        samples->functions->rows.items[table_child(samples->functions, 0, function->name)].order =
            (uint64_t)(function - samples->run.functions.items);
    FOR_EACH (phase, samples->phases)
        sort_group(phase);
    FOR_EACH (region, samples->regions)
        sort_group(region);
    SORT(samples->regions, by_group_samples);
    SORT(samples->callers, by_callee);
    return samples;
}

int64_t samples_waiting_ns(const struct samples *samples) {
    const struct sampling_account *account = &samples->account;
    return MAX(account->lived_ns - capped_sum(account->user_ns, account->system_ns), 0);
}

size_t samples_callers(const struct samples *samples, uint32_t callee,
                       const struct caller_count **first) {
    size_t low = 0;
    for (size_t high = samples->callers.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (samples->callers.items[middle].callee < callee)
            low = middle + 1;
        else
            high = middle;
    }
    size_t end = low;
    while (end < samples->callers.count && samples->callers.items[end].callee == callee)
        end++;
    *first = end > low ? &samples->callers.items[low] : NULL;
    return end - low;
}
