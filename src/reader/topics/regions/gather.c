/* Walks each thread's nodes, and adds their figures to the tables. */
#include "reader/topics/regions/regions.h"

#include <stdlib.h>

/* What the merge has worked out about one node of the process that is open. */
struct visited {
    const struct table *table; /* Which table `row` is for. */
    uint32_t row;
    struct children {
        int64_t total_ns;
        int64_t exact_ns;     /* The part of that which is known to have passed. */
        int64_t elsewhere_ns; /* The part that stands under another row, through a context. */
        int64_t elsewhere_mpi_ns;
        int64_t mpi_ns;
        int64_t mpi_estimates;
        struct error_bar error;
    } children;
};

struct gathering {
    struct arena *arena;
    struct profile *profile;
    const struct query *query;
    struct loaded *loaded;
    struct accumulator *into;
    struct visited *seen;
    ARRAY(uint32_t) chain;
    struct figures *filling;
    uint64_t visit;
};

static struct share *share_of(struct gathering *g, uint32_t row) {
    return accumulator_share(g->into, ACROSS_THREADS, row);
}

static uint32_t row_under(struct gathering *g, uint32_t parent, const struct image_node *node) {
    if (node->id == g->query->focus)
        return 0;
    if (parent == NONE || node->kind == NODE_ROOT || node->kind == NODE_LINK)
        return parent;
    parent = g->query->flat ? 0 : parent;
    uint32_t name = profile_name(g->profile, g->loaded, node);
    /* Sources are in the order of their ranks, and each rank of a collective report has one. */
    const struct source *source = g->loaded->source;
    int64_t order =
        (int64_t)(((uint64_t)(source - g->profile->sources.items) + source->rank) << 32 | node->id);
    struct table *table = g->into->table;
    size_t count = table->rows.count;
    uint32_t row = table_row(table, parent, name);
    struct timed *timed = table_record(table, row);
    timed->order = row == count ? order : MIN(timed->order, order);
    return row;
}

/* The row that a node belongs to, made if need be, or NONE if it is out of focus. */
static uint32_t row_of(struct gathering *g, uint32_t node) {
    const struct image_node *nodes = g->loaded->image->nodes.items;
    for (; node != NONE && g->seen[node].table != g->into->table; node = nodes[node].above)
        *ARRAY_PUSH(g->arena, g->chain) = node;
    uint32_t row = g->query->focus ? NONE : 0;
    if (node != NONE)
        row = g->seen[node].row;
    while (g->chain.count) {
        node = g->chain.items[--g->chain.count];
        row = row_under(g, row, &nodes[node]);
        g->seen[node].table = g->into->table;
        g->seen[node].row = row;
    }
    return row;
}

static void add_durations(void *data, double ticks, uint64_t count) {
    struct gathering *g = data;
    histogram_add(g->arena, &g->filling->lengths, ticks * g->loaded->ns_per_tick, count);
}

/* Whether the thread was already in a region of this row's name, which then has this time. */
static bool is_recursive(struct gathering *g, const struct image_node *node, uint32_t row) {
    const struct image_node *nodes = g->loaded->image->nodes.items;
    for (uint32_t at = node->parent; nodes[at].kind != NODE_ROOT; at = nodes[at].parent)
        if (nodes[at].kind != NODE_LINK && row_of(g, at) == row)
            return true;
    return false;
}

/* The row of the region around a node on its thread, or 0 if the table has none. */
static uint32_t outer_row(struct gathering *g, const struct image_node *node) {
    const struct image_node *nodes = g->loaded->image->nodes.items;
    uint32_t at = node->parent;
    while (nodes[at].kind == NODE_LINK)
        at = nodes[at].parent;
    uint32_t row = nodes[at].kind == NODE_ROOT ? NONE : row_of(g, at);
    return row == NONE ? 0 : row;
}

/* A node's figures, which also go to its parent. Its children must have come first. */
static struct figures figures_of(struct gathering *g, uint32_t index) {
    const struct loaded *loaded = g->loaded;
    const struct image_node *node = &loaded->image->nodes.items[index];
    struct children own = g->seen[index].children;
    g->seen[index].children = (struct children){0};
    if (node->kind == NODE_ROOT)
        return (struct figures){0};
    struct figures figures = {capped_count(node->calls),
                              capped_count(node->unfinished + (node->stamp < 0)),
                              .total_error = node_error(loaded, node), .self_error = own.error};
    if (node->calls > node->untimed)
        figures.lengths = (struct histogram){capped_count(node->calls - node->untimed),
                                             loaded_ns(loaded, (double)node->min),
                                             .max_ns = loaded_ns(loaded, (double)node->max)};
    if (node->kind != NODE_LINK) {
        /* Rounding, a look at a running thread or a low estimate can leave a parent behind what its
         * children are known to have taken. */
        figures.total_ns = MAX(loaded_total_ns(loaded, node), own.exact_ns);
        figures.self_ns = figures.total_ns - own.total_ns;
        bool estimated = node_is_estimated(node);
        own.total_ns = figures.total_ns;
        own.exact_ns = estimated ? own.exact_ns : figures.total_ns;
        /* In a region that calls itself, what the one call gains the other loses. */
        bool cancels = estimated && g->query->flat && outer_row(g, node) == row_of(g, index);
        own.error = cancels ? (struct error_bar){0} : figures.total_error;
        error_bar_add(&figures.self_error, &own.error);
        if (loaded_call_kind(g->loaded, node) != CALL_PLAIN) {
            own.mpi_ns = figures.total_ns;
            own.mpi_estimates = estimated;
        }
        figures.mpi_ns = MIN(own.mpi_ns, figures.total_ns);
        figures.mpi_estimates = own.mpi_estimates;
        /* What is called in an OpenMP construct stands beside it, and must not count twice. */
        if (own.elsewhere_ns && node->name != NONE &&
            name_is_openmp(loaded->image->names.items[node->name].text)) {
            figures.total_ns = MAX(figures.total_ns - own.elsewhere_ns, MAX(figures.self_ns, 0));
            figures.mpi_ns = MIN(MAX(own.mpi_ns - own.elsewhere_mpi_ns, 0), figures.total_ns);
        }
    }
    struct children *parent = &g->seen[node->parent].children;
    if (node->kind == NODE_LINK && node->above != node->parent) {
        parent->elsewhere_ns = capped_sum(parent->elsewhere_ns, own.total_ns);
        parent->elsewhere_mpi_ns = capped_sum(parent->elsewhere_mpi_ns, own.mpi_ns);
    }
    parent->total_ns = capped_sum(parent->total_ns, own.total_ns);
    parent->exact_ns = capped_sum(parent->exact_ns, own.exact_ns);
    parent->mpi_ns = capped_sum(parent->mpi_ns, own.mpi_ns);
    parent->mpi_estimates += own.mpi_estimates;
    error_bar_add(&parent->error, &own.error);
    return figures;
}

static void add_node(struct gathering *g, uint32_t index, uint64_t lives) {
    const struct loaded *loaded = g->loaded;
    const struct image_node *node = &loaded->image->nodes.items[index];
    struct figures figures = figures_of(g, index);
    if (node->kind == NODE_LINK ||
        (!figures.calls && !figures.open_calls && !figures.total_ns && !figures.self_ns))
        return;
    uint32_t row = row_of(g, index);
    if (row == NONE || row == 0)
        return;
    if (figures.total_error.estimates && !outer_row(g, node))
        share_of(g, 0)->figures.total_error.estimates++;
    if (g->query->flat && is_recursive(g, node, row)) {
        figures.total_ns = figures.mpi_ns = 0;
        figures.total_error = (struct error_bar){0};
        figures.mpi_estimates = 0;
    }
    g->filling = &figures;
    image_durations(loaded->image, node, add_durations, g);
    struct figures *top = &share_of(g, 0)->figures;
    top->total_ns = capped_sum(top->total_ns, figures.self_ns);
    struct figures *sum = &share_of(g, row)->figures;
    if (sum->threads || sum->samples || sum->counters.count)
        record_merge(g->into->table->schema, sum, &figures, sizeof figures);
    else
        *sum = figures;
    sum->threads = MAX(MIN(capped_count(lives), capped_sum(sum->calls, sum->open_calls)), 1);
}

/* Adds a counter's value, or samples if `counter` is NONE, once to each distinct row on a path. */
static void add_along(struct gathering *g, uint32_t node, uint32_t counter, int64_t value) {
    if (!value || row_of(g, node) == NONE)
        return;
    g->visit++;
    for (uint32_t at = node;; at = g->loaded->image->nodes.items[at].above) {
        uint32_t row = at == NONE ? 0 : row_of(g, at);
        struct share *share = share_of(g, row);
        if (share->visit != g->visit && counter != NONE)
            tally_add(g->arena, &share->figures.counters, counter, value);
        else if (share->visit != g->visit)
            share->figures.samples += value;
        share->figures.self_samples += counter == NONE && at == node ? value : 0;
        share->visit = g->visit;
        if (row == 0)
            return;
    }
}

static int by_number(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* In the order of their counters, so that each tally grows at its end. */
static void add_cells(struct gathering *g, const struct image_thread *thread) {
    const struct image *image = g->loaded->image;
    const struct image_cell *cells = image->cells.items;
    ARRAY(uint64_t) order = {0};
    for (uint32_t at = thread->last_cell; at != NONE; at = cells[at].previous) {
        const char *name = image->names.items[cells[at].name].text;
        uint64_t counter = texts_add(g->arena, &g->profile->counters, name);
        *ARRAY_PUSH(g->arena, order) = counter << 32 | at;
    }
    if (order.count)
        qsort(order.items, order.count, sizeof *order.items, by_number);
    FOR_EACH (item, order) {
        const struct image_cell *cell = &cells[(uint32_t)*item];
        add_along(g, cell->node, (uint32_t)(*item >> 32), cell->value);
    }
    arena_free(order.items);
}

static void add_thread(struct gathering *g, struct accumulator *into,
                       const struct image_thread *thread) {
    const struct image *image = g->loaded->image;
    g->into = into;
    for (uint32_t at = thread->last_node; at != NONE; at = image->nodes.items[at].previous) {
        add_node(g, at, thread->lives);
        add_along(g, at, NONE, capped_count(image->nodes.items[at].samples));
    }
    add_cells(g, thread);
    accumulator_end_thread(into, g->loaded->source->rank);
}

void regions_add_process(struct report *report, void *state, struct loaded *loaded) {
    const struct image *image = loaded->image;
    struct gathering g = {
        report->arena, report->profile, &report->query, loaded,
        .seen = arena_alloc(report->arena, image->nodes.count, sizeof(struct visited))};
    FOR_EACH (thread, image->threads) {
        if (thread->stale)
            continue;
        add_thread(&g, &((struct regions *)state)->timed, thread);
        if (!report->query.threads || report->query.samples)
            continue;
        struct accumulator own = {.table = regions_add_thread(report, loaded, thread)};
        own.table->estimates = report->profile->budget.estimates;
        add_thread(&g, &own, thread);
        accumulator_end_rank(&own, loaded->source->rank);
        accumulator_finish(&own);
    }
    arena_free(g.chain.items);
    arena_free(g.seen);
}
