#include "reader/topics/account/launches.h"

#include "store/gpu.h"
#include "store/optional.h"

launch_list launches_read(struct profile *profile, struct loaded *loaded) {
    const struct image *image = loaded->image;
    launch_list launches = {0};
    FOR_EACH (optional, image->optionals) {
        struct gpu_site_record site;
        if (optional->type != RECORD_GPU_SITE)
            continue;
        optional_copy(image, optional, &site, sizeof site);
        uint32_t name = optional_name(image, optional, site.name);
        if (site.generation != image->header.generation || name == NONE || !site.calls)
            continue;
        *ARRAY_PUSH(profile->arena, launches) =
            (struct launch){site.entry ? map_get(&image->frame_ids, site.entry) : NONE,
                            site.node ? image_find_node(image, site.node) : NONE,
                            profile_text(profile, loaded, name),
                            capped_count(site.calls),
                            {capped_count(site.total_ns), capped_count(site.inferred_calls),
                             capped_count(site.tiny_calls), capped_count(site.pageable_ns)}};
    }
    return launches;
}

void launches_trim(struct stack *stack) {
    stack->frames.count = stack_start_of_cuda(stack);
}

/* nvcc launches a kernel from a function of the same name, and the two share a row. */
void launches_place(struct table *tree, uint32_t row, const struct launch *launch, double share) {
    if (tree->rows.items[row].name != launch->name)
        row = table_row(tree, row, launch->name);
    struct branch *branch = branch_at(tree, row);
    branch->kind = BRANCH_GPU;
    branch->is_timed = true;
    add_share(&branch->calls, launch->calls, share);
    launched_add(&branch->launched, &launch->launched, share);
}
