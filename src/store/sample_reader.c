/* The records of samples and phases, which image_read has listed. */
#include "store/reader.h"
#include "store/reading.h"
#include "store/samples.h"

#include <string.h>

static void read_module(struct reading *reading, const struct span *span, struct map *ids) {
    struct module_record record;
    if (span->size <= sizeof record)
        reading_damaged(reading, span->offset, "a record is too small for its type");
    reader_copy(&record, span->bytes, sizeof record);
    map_put(reading->arena, ids, record.id, (uint32_t)reading->image->modules.count);
    struct image_module module = {
        reading_text(reading, span->bytes, sizeof record, span->size, span->offset), record.build,
        .kind = record.kind < MODULE_KINDS ? (enum module_kind)record.kind : MODULE_FILE};
    if (module.kind >= MODULE_PYTHON)
        module.function =
            reading_text(reading, span->bytes, sizeof record + strlen(module.path) + 1, span->size,
                         span->offset);
    *ARRAY_PUSH(reading->arena, reading->image->modules) = module;
}

static void read_phase(struct reading *reading, const struct span *span) {
    struct image *image = reading->image;
    struct phase_record record;
    reader_copy(&record, span->bytes, sizeof record);
    record.name = map_get(&image->name_ids, record.name);
    if (record.generation == image->header.generation && record.count &&
        !reading_lacks(reading, record.name, span->offset))
        *ARRAY_PUSH(reading->arena, image->phases) = record;
}

/* Returns false if the entry is to be left out. */
static bool link_entry(struct reading *reading, const struct stack_entry *entry,
                       struct image_frame *frame, const struct map *entries,
                       const struct map *modules, uint64_t offset) {
    const struct image *image = reading->image;
    if (!entry->parent) {
        uint32_t node = (uint32_t)(entry->address >> 32);
        uint32_t phase = (uint32_t)entry->address;
        *frame =
            (struct image_frame){NONE, NONE, .stale = entry->module != image->header.generation};
        frame->life = entry->life;
        frame->node_id = node;
        /* A thread can be sampled between making a node and publishing it. */
        frame->node = node ? image_find_node(image, node) : NONE;
        frame->phase = phase ? map_get(&image->name_ids, phase) : NONE;
        return !phase || !reading_lacks(reading, frame->phase, offset);
    }
    uint32_t parent = map_get(entries, entry->parent);
    uint32_t module =
        entry->module >= FIRST_STACK_MARK ? entry->module : map_get(modules, entry->module);
    if (reading_lacks(reading, parent, offset) ||
        (entry->module < FIRST_STACK_MARK && reading_lacks(reading, module, offset)))
        return false;
    *frame = image->frames.items[parent];
    frame->parent = parent;
    frame->module = module;
    frame->address = entry->address;
    uint64_t count = frame->stale ? 0 : entry->count;
    frame->count = entry->module == STACK_BLOCKED ? 0 : count;
    frame->kernel_count = (uint32_t)MIN(entry->kernel_count, frame->count);
    frame->blocked_us = count - frame->count;
    if (++frame->depth > DEEPEST || entry->count >> 48)
        reading_damaged(reading, offset, "a stack has an impossible figure");
    return true;
}

static void read_stacks(struct reading *reading, const struct span *span, struct map *entries,
                        const struct map *modules) {
    struct image *image = reading->image;
    struct stacks_record record;
    if (span->size < sizeof record)
        reading_damaged(reading, span->offset, "a record is too small for its type");
    reader_copy(&record, span->bytes, sizeof record);
    if (record.count > COUNT_OF(record.entries))
        reading_damaged(reading, span->offset, "a record has more stacks than fit");
    for (const struct stack_entry *entry = record.entries; entry < record.entries + record.count;
         entry++) {
        struct image_frame frame;
        if (!link_entry(reading, entry, &frame, entries, modules, span->offset))
            continue;
        frame.tid = entry->parent ? frame.tid : record.tid;
        map_put(reading->arena, entries, entry->id, (uint32_t)image->frames.count);
        *ARRAY_PUSH(reading->arena, image->frames) = frame;
        image->samples += frame.count;
        image->has_blocked_time |= frame.blocked_us != 0;
        if (frame.node != NONE)
            image->nodes.items[frame.node].samples += frame.count;
    }
}

void reading_samples(struct reading *reading) {
    struct image *image = reading->image;
    FOR_EACH (optional, image->optionals)
        if (optional->type == RECORD_MODULE)
            read_module(reading, &optional->span, &image->module_ids);
    FOR_EACH (optional, image->optionals) {
        if (optional->type == RECORD_STACKS)
            read_stacks(reading, &optional->span, &image->frame_ids, &image->module_ids);
        else if (optional->type == RECORD_PHASE)
            read_phase(reading, &optional->span);
    }
}
