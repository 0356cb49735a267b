#include "profile/gpu.h"

#include "profile/figures.h"
#include "store/aside.h"

#include <stdlib.h>
#include <string.h>

struct gathering {
    struct job *job;
    struct profile *profile;
    struct gpu *gpu;
    bool flat;
    struct loaded *loaded;
    struct map children[GPU_KINDS + 1];
    struct map devices;
    struct map targets;
    ARRAY(uint32_t) path; /* Names, innermost first. */
};

static int64_t ns_of(uint64_t stored) {
    return (int64_t)MIN(stored, INT64_MAX);
}

static uint32_t row_under(struct gathering *gathering, uint32_t parent, uint32_t name,
                          uint32_t kind) {
    struct gpu *gpu = gathering->gpu;
    uint64_t key = (uint64_t)parent << 32 | name;
    uint32_t row = map_get(&gathering->children[kind], key);
    if (row == NONE) {
        struct gpu_row made = {parent, name, gpu->rows.items[parent].depth + 1, .kind = kind};
        map_put(gathering->job, &gathering->children[kind], key, row = (uint32_t)gpu->rows.count);
        *ARRAY_PUSH(gathering->job, gpu->rows) = made;
    }
    return row;
}

static uint32_t row_of_node(struct gathering *gathering, uint32_t id) {
    const struct image *image = gathering->loaded->image;
    const struct image_node *nodes = image->nodes.items;
    gathering->path.count = 0;
    for (uint32_t at = id ? image_find_node(image, id) : NONE;
         at != NONE && nodes[at].depth && !(gathering->flat && gathering->path.count);
         at = nodes[at].above)
        if (nodes[at].kind != NODE_LINK)
            *ARRAY_PUSH(gathering->job, gathering->path) =
                profile_name(gathering->profile, gathering->loaded, &nodes[at]);
    uint32_t row = 0;
    while (gathering->path.count)
        row = row_under(gathering, row, gathering->path.items[--gathering->path.count], GPU_KINDS);
    return row;
}

static void add_work(struct gathering *gathering, const struct aside *aside) {
    const struct image *image = gathering->loaded->image;
    struct gpu *gpu = gathering->gpu;
    struct gpu_work_record work;
    aside_copy(image, aside, &work, sizeof work);
    if (work.kind >= GPU_KINDS)
        aside_damaged(image, aside, "GPU work is of an unknown kind");
    uint32_t name = aside_name(image, aside, work.name);
    if (name == NONE || !work.calls)
        return;
    uint32_t at = row_under(gathering, row_of_node(gathering, work.node),
                            profile_text(gathering->profile, gathering->loaded, name), work.kind);
    struct gpu_row *row = &gpu->rows.items[at];
    if (work.calls > work.untimed_calls) {
        bool first = row->calls == row->untimed_calls;
        row->min_ns = first ? ns_of(work.min_ns) : MIN(row->min_ns, ns_of(work.min_ns));
        row->max_ns = MAX(row->max_ns, ns_of(work.max_ns));
    }
    row->calls += work.calls;
    row->graph_calls += MIN(work.graph_calls, work.calls);
    row->untimed_calls += MIN(work.untimed_calls, work.calls);
    row->bytes += work.bytes;
    gpu->calls[work.kind] += work.calls;
    for (; at != NONE; at = gpu->rows.items[at].parent)
        gpu->rows.items[at].total_ns =
            capped_sum(gpu->rows.items[at].total_ns, ns_of(work.total_ns));
}

static void add_device(struct gathering *gathering, const struct aside *aside) {
    struct gpu *gpu = gathering->gpu;
    struct gpu_device_record record;
    aside_copy(gathering->loaded->image, aside, &record, sizeof record);
    uint32_t at = map_get(&gathering->devices, record.device);
    if (at == NONE) {
        map_put(gathering->job, &gathering->devices, record.device,
                at = (uint32_t)gpu->devices.count);
        ARRAY_PUSH(gathering->job, gpu->devices)->id = record.device;
    }
    struct gpu_device *device = &gpu->devices.items[at];
    device->processes++;
    device->busy_ns = capped_sum(device->busy_ns, ns_of(record.busy_ns));
    device->idle_ns =
        capped_sum(device->idle_ns, MAX(ns_of(record.span_ns) - ns_of(record.busy_ns), 0));
}

static void add_target(struct gathering *gathering, const struct aside *aside) {
    struct gpu *gpu = gathering->gpu;
    struct gpu_target_record record;
    aside_copy(gathering->loaded->image, aside, &record, sizeof record);
    uint32_t name = aside_name(gathering->loaded->image, aside, record.name);
    if (name == NONE || !record.count)
        return;
    name = profile_text(gathering->profile, gathering->loaded, name);
    uint32_t at = map_get(&gathering->targets, name);
    if (at == NONE) {
        map_put(gathering->job, &gathering->targets, name, at = (uint32_t)gpu->targets.count);
        ARRAY_PUSH(gathering->job, gpu->targets)->name = gathering->profile->names.items[name];
    }
    gpu->targets.items[at].count += record.count;
}

static void add_process(struct gathering *gathering) {
    const struct image *image = gathering->loaded->image;
    FOR_EACH (aside, image->asides) {
        if (aside->type < RECORD_GPU_WORK || aside->type > RECORD_GPU_TARGET)
            continue;
        struct gpu_target_record start; /* The smallest, and each begins with its generation. */
        aside_copy(image, aside, &start, sizeof start);
        if (start.generation != image->header.generation)
            continue;
        gathering->gpu->present = true;
        if (aside->type == RECORD_GPU_WORK)
            add_work(gathering, aside);
        else if (aside->type == RECORD_GPU_DEVICE)
            add_device(gathering, aside);
        else if (aside->type == RECORD_GPU_TARGET)
            add_target(gathering, aside);
        else
            gpu_samples_add(gathering->gpu, gathering->profile, gathering->loaded, aside);
    }
}

static int smallest_first(const void *left, const void *right) {
    const struct gpu_row *a = *(const struct gpu_row *const *)left;
    const struct gpu_row *b = *(const struct gpu_row *const *)right;
    return a->total_ns != b->total_ns ? COMPARE(a->total_ns, b->total_ns) : COMPARE(b, a);
}

static void link_rows(struct job *job, struct gpu *gpu) {
    size_t count = gpu->rows.count - 1;
    struct gpu_row **order = job_alloc(job, count + 1, sizeof(struct gpu_row *));
    for (size_t i = 0; i < count; i++)
        order[i] = &gpu->rows.items[i + 1];
    qsort(order, count, sizeof(struct gpu_row *), smallest_first);
    for (size_t i = 0; i < count; i++) {
        struct gpu_row *parent = &gpu->rows.items[order[i]->parent];
        order[i]->next_sibling = parent->first_child;
        parent->first_child = (uint32_t)(order[i] - gpu->rows.items);
    }
    job_free(order);
}

static int by_id(const void *a, const void *b) {
    return COMPARE(((const struct gpu_device *)a)->id, ((const struct gpu_device *)b)->id);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct gpu_target *)a)->name, ((const struct gpu_target *)b)->name);
}

struct gpu *gpu_gather(struct profile *profile, bool flat) {
    struct job *job = profile->job;
    struct gpu *gpu = job_alloc(job, 1, sizeof *gpu);
    *ARRAY_PUSH(job, gpu->rows) = (struct gpu_row){NONE, NONE, .kind = GPU_KINDS};
    struct gathering gathering = {job, profile, gpu, .flat = flat};
    FOR_EACH (source, profile->sources) {
        gathering.loaded = profile_load_with(profile, source, RECORD_GPU_WORK);
        if (gathering.loaded) {
            add_process(&gathering);
            profile_unload(profile, gathering.loaded);
        }
    }
    link_rows(job, gpu);
    if (gpu->devices.count)
        qsort(gpu->devices.items, gpu->devices.count, sizeof *gpu->devices.items, by_id);
    if (gpu->targets.count)
        qsort(gpu->targets.items, gpu->targets.count, sizeof *gpu->targets.items, by_name);
    gpu_samples_sort(&gpu->run);
    return gpu;
}

uint32_t gpu_next_row(const struct gpu *gpu, uint32_t row, bool descend) {
    const struct gpu_row *rows = gpu->rows.items;
    if (descend && rows[row].first_child)
        return rows[row].first_child;
    while (row && !rows[row].next_sibling)
        row = rows[row].parent;
    return rows[row].next_sibling;
}
