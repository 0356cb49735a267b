/* How much of a process's time its OpenMP threads have worked, from the constructs' exact rows. */
#include "base/text.h"
#include "reader/topics/ranks/ranks.h"

enum {
    PART_OUTSIDE,
    PART_WORK, /* In a construct or a task. */
    PART_AWAY, /* In a wait or an MPI call there. */
};

static bool is_named(const struct image *image, const struct image_node *node,
                     const char *patterns) {
    const char *name =
        node->kind == NODE_REGION && node->name != NONE ? image->names.items[node->name].text : "";
    return name_is_openmp(name) && patterns_match(patterns, name);
}

struct team team_of(struct arena *arena, struct loaded *loaded) {
    const struct image *image = loaded->image;
    uint8_t *parts = arena_alloc(arena, image->nodes.count, sizeof *parts);
    struct member {
        double useful_ns;
        double parallel_ns;
        bool has_worked;
    } *members = arena_alloc(arena, image->threads.count, sizeof *members);
    FOR_EACH (node, image->nodes) {
        uint8_t *part = &parts[node - image->nodes.items];
        struct member *member = &members[node->thread];
        double ns =
            image->threads.items[node->thread].stale ? 0 : (double)loaded_total_ns(loaded, node);
        bool is_mpi = loaded_call_kind(loaded, node) != CALL_PLAIN;
        *part = node->parent == NONE ? PART_OUTSIDE : parts[node->parent];
        if (*part == PART_WORK &&
            (is_mpi || is_named(image, node, "omp barrier*,omp taskwait,omp taskgroup"))) {
            *part = PART_AWAY;
            member->useful_ns -= ns;
            member->parallel_ns -= is_mpi ? ns : 0;
        } else if (*part != PART_WORK && is_named(image, node, "omp parallel *,omp task *")) {
            member->useful_ns += ns;
            member->parallel_ns += *part == PART_OUTSIDE ? ns : 0;
            member->has_worked |= ns > 0;
            *part = PART_WORK;
        } else if (*part == PART_OUTSIDE && is_named(image, node, "omp barrier after *")) {
            *part = PART_AWAY;
            member->parallel_ns += ns;
        }
    }
    struct team team = {0};
    double longest_ns = 0;
    double first_ns = 0;
    for (size_t i = 0; i < image->threads.count; i++) {
        team.threads += members[i].has_worked;
        team.useful_ns = capped_sum(team.useful_ns, whole_number(MAX(members[i].useful_ns, 0)));
        longest_ns = MAX(longest_ns, members[i].parallel_ns);
        if (image->threads.items[i].tid == image->header.identity.pid)
            first_ns = members[i].parallel_ns;
    }
    team.parallel_ns = whole_number(first_ns > 0 ? first_ns : longest_ns);
    uint64_t end = image->header.stopped_ticks ? image->header.stopped_ticks : loaded->end_ticks;
    team.runtime_ns = loaded_ns(loaded, (double)(end - MIN(image->header.began_ticks, end)));
    arena_free(members);
    arena_free(parts);
    return team;
}
