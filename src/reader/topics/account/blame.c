#include "reader/topics/account/blame.h"

#include <math.h>

/* Two equal amounts of work differ by this share, and by the error of sampling them. */
#define NOISE 0.1
#define SAMPLE_NS 4e6
#define LEAST_EXPLAINED 0.25

/* A row hands its time on if its large children have most of it. */
#define LARGE 0.2
#define MOST_OF 0.7

/* What all have waited comes from those that are last by turns. The rest comes from those that
 * waited less than the average. */
void blame_attendees(struct attendee *attendees, size_t count) {
    double all_ns = 0;
    double least_ns = INFINITY;
    double lasts = 0;
    for (size_t i = 0; i < count; i++) {
        all_ns += attendees[i].wait_ns;
        least_ns = MIN(least_ns, attendees[i].wait_ns);
        lasts += attendees[i].can_be_last;
    }
    double mean_ns = all_ns / (double)count;
    double below_ns = 0;
    for (size_t i = 0; i < count; i++)
        below_ns += MAX(mean_ns - attendees[i].wait_ns, 0);
    double turns_ns = least_ns * (double)count;
    for (struct attendee *one = attendees; one < attendees + count; one++) {
        double turns = lasts > 0 ? one->can_be_last / lasts : 1 / (double)count;
        double steady = below_ns > 0 ? MAX(mean_ns - one->wait_ns, 0) / below_ns : 0;
        one->caused_ns = count > 1 ? turns * turns_ns + steady * (all_ns - turns_ns) : 0;
    }
}

static double excess_of(const struct work_done *work) {
    double ns = work->ns - work->others_ns - NOISE * work->ns;
    return ns > 0 && ns * ns > work->ns * SAMPLE_NS ? ns : 0;
}

/* Each row's time with its descendants'. The top comes first. */
static row_times add_up(const struct table *tree, const struct work_done *work, size_t count,
                        bool by_excess) {
    struct arena *arena = tree->schema->arena;
    row_times sums = {0};
    struct map by_row = {0};
    *ARRAY_PUSH(arena, sums) = (struct row_time){0};
    map_put(arena, &by_row, 0, 0);
    for (size_t i = 0; i < count; i++) {
        double ns = by_excess ? excess_of(&work[i]) : work[i].ns;
        for (uint32_t row = work[i].row; ns > 0 && row != NONE;
             row = tree->rows.items[row].parent) {
            uint32_t index = map_get(&by_row, row);
            if (index == NONE) {
                map_put(arena, &by_row, row, index = (uint32_t)sums.count);
                *ARRAY_PUSH(arena, sums) = (struct row_time){.row = row};
            }
            sums.items[index].ns += ns;
        }
    }
    map_free(&by_row);
    size_t kept = 0;
    FOR_EACH (sum, sums)
        if (sum->ns >= LARGE * sums.items->ns)
            sums.items[kept++] = *sum;
    sums.count = kept;
    return sums;
}

row_times blame_paths(const struct table *tree, const struct work_done *work, size_t count,
                      double late_ns, double caused_ns) {
    struct arena *arena = tree->schema->arena;
    double excess_ns = 0;
    for (size_t i = 0; i < count; i++)
        excess_ns += excess_of(&work[i]);
    row_times large = add_up(tree, work, count, excess_ns > LEAST_EXPLAINED * late_ns);
    row_times found = {0};
    ARRAY(struct open_row {
        struct row_time own;
        double caused_ns;
    })
    open = {0};
    *ARRAY_PUSH(arena, open) = (struct open_row){*large.items, caused_ns};
    while (open.count) {
        struct open_row parent = open.items[--open.count];
        double children_ns = 0;
        FOR_EACH (child, large)
            children_ns += tree->rows.items[child->row].parent == parent.own.row ? child->ns : 0;
        if (!(children_ns > MOST_OF * parent.own.ns)) {
            *ARRAY_PUSH(arena, found) = (struct row_time){parent.own.row, parent.caused_ns};
            continue;
        }
        FOR_EACH (child, large)
            if (tree->rows.items[child->row].parent == parent.own.row)
                *ARRAY_PUSH(arena, open) =
                    (struct open_row){*child, parent.caused_ns * child->ns / children_ns};
    }
    arena_free(open.items);
    arena_free(large.items);
    return found;
}
