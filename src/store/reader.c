#include "store/reader.h"

#include "base/hash.h"
#include "store/estimate.h"
#include "store/events.h"
#include "store/reading.h"

#include <errno.h>
#include <stdlib.h>

bool reader_check_start(struct arena *arena, const char *file, const void *bytes, size_t size,
                        const char *magic, size_t header_size) {
    struct reading reading = {arena, file, .image = NULL};
    struct file_start start = {0};
    if (size)
        memcpy(&start, bytes, MIN(size, sizeof start));
    if (!load_word(start.magic))
        return false;
    if (memcmp(start.magic, magic, MIN(size, sizeof start.magic)) != 0)
        reading_damaged(&reading, 0, "it does not begin as takt's files do");
    if (size < sizeof start)
        return false;
    if (start.version != FORMAT_VERSION)
        arena_fail(arena, ENOTSUP,
                   "'%s' has format version %u at byte 8, and this takt reads version %d",
                   arena_quote(arena, file), start.version, FORMAT_VERSION);
    if (start.header_size != header_size)
        reading_damaged(&reading, offsetof(struct file_start, header_size),
                        "the header's size is wrong");
    return size >= header_size;
}

static void claim_id(struct reading *reading, struct map *ids, uint32_t id, size_t index,
                     uint64_t offset) {
    if (map_get(ids, id) != NONE)
        reading_damaged(reading, offset, "two records have one id");
    map_put(reading->arena, ids, id, (uint32_t)index);
}

union any_record {
    struct record record;
    struct name_record name;
    struct thread_record thread;
    struct node node;
    struct counter_cell cell;
    struct overflow_record part;
    struct warning_record warning;
};

static void read_node(struct reading *reading, const struct node *node, uint32_t thread,
                      uint64_t offset) {
    bool is_root = node->kind == NODE_ROOT;
    if (node->kind > NODE_OTHER)
        reading_damaged(reading, offset, "a node is of no known kind");
    if (node->parent >= node->id || is_root != !node->parent ||
        (node->kind == NODE_LINK && node->name >= node->id))
        reading_damaged(reading, offset, "a node does not come after its parent");
    if ((node->calls | node->total | node->min | node->max | node->unfinished) >> 63 ||
        (node->pending && node->pending < BUCKET_BIAS))
        reading_damaged(reading, offset, "a node has an impossible figure");
    *ARRAY_PUSH(reading->arena, reading->image->nodes) = (struct image_node){
        .id = node->id,
        .thread = thread,
        .parent = node->parent,
        .name = node->name,
        .parts = NONE,
        .pending = node->pending,
        .kind = node->kind,
        .offset = offset,
        .calls = node->calls,
        .total = node->total,
        .min = node->min,
        .max = node->max,
        .unfinished = node->unfinished,
        .stamp = node->stamp,
    };
}

static void read_record(struct reading *reading, const char *bytes, struct record head,
                        uint32_t thread, uint64_t offset) {
    static const uint32_t least[] = {[RECORD_NODE] = sizeof(struct node),
                                     [RECORD_OVERFLOW] = sizeof(struct overflow_record),
                                     [RECORD_HISTOGRAM] = sizeof(struct histogram_record)};
    if (head.type < COUNT_OF(least) && head.size < least[head.type])
        reading_damaged(reading, offset, "a record is too small for its type");
    struct arena *arena = reading->arena;
    struct image *image = reading->image;
    union any_record any = {0};
    reader_copy(&any, bytes, MIN(head.size, sizeof any));
    switch (head.type) {
    case RECORD_NAME:
        claim_id(reading, &reading->image->name_ids, any.name.id, image->names.count, offset);
        *ARRAY_PUSH(arena, image->names) =
            (struct image_name){reading_text(reading, bytes, sizeof any.name, head.size, offset),
                                any.name.flags & NAME_SYMBOL};
        break;
    case RECORD_THREAD: {
        claim_id(reading, &reading->threads, any.thread.id, image->threads.count, offset);
        struct image_thread *read = ARRAY_PUSH(arena, image->threads);
        *read = (struct image_thread){any.thread.id,
                                      any.thread.tid,
                                      any.thread.lives,
                                      .ended = any.thread.ended,
                                      .stale = any.thread.generation != image->header.generation,
                                      .last_node = NONE,
                                      .last_cell = NONE};
        memcpy(read->name, any.thread.name, sizeof read->name - 1);
        break;
    }
    case RECORD_NODE:
        read_node(reading, &any.node, thread, offset);
        estimate_read(&image->nodes.items[image->nodes.count - 1], bytes, head.size);
        break;
    case RECORD_CELL:
        *ARRAY_PUSH(arena, image->cells) =
            (struct image_cell){any.cell.node, any.cell.name, NONE, any.cell.value, offset};
        break;
    case RECORD_HISTOGRAM:
    case RECORD_OVERFLOW:
        for (size_t i = 0; i < COUNT_OF(any.part.sparse); i++)
            if (any.part.sparse[i] >> SPARSE_SHIFT >= ALL_BUCKETS)
                reading_damaged(reading, offset, "a histogram has a bucket that does not exist");
        *ARRAY_PUSH(arena, image->parts) =
            (struct image_part){(const struct overflow_record *)bytes, any.part.node, NONE,
                                head.type == RECORD_HISTOGRAM, offset};
        break;
    case RECORD_TRACE_PAGE:
        *ARRAY_PUSH(arena, image->pages) = (struct span){(char *)bytes, offset, head.size};
        break;
    case RECORD_WARNING:
        if (any.warning.incident == INCIDENT_ROOM ||
            any.warning.generation == image->header.generation)
            *ARRAY_PUSH(arena, image->warnings) = (struct image_warning){
                any.warning.incident,
                reading_text(reading, bytes, sizeof any.warning, head.size, offset)};
        break;
    default:
        if (head.type < FIRST_OPTIONAL_RECORD || head.type > LAST_OPTIONAL_RECORD)
            reading_damaged(reading, offset, "a record is of no known type");
        *ARRAY_PUSH(arena, image->optionals) =
            (struct optional_record){head.type, thread, {(char *)bytes, offset, head.size}};
    }
}

/* Reads the chunk at `bytes`, of which `present` bytes exist, and returns its size. */
static uint32_t read_chunk(struct reading *reading, const char *bytes, uint64_t present,
                           uint64_t offset) {
    struct chunk chunk;
    reader_copy(&chunk, bytes, sizeof chunk);
    chunk.used = ACQUIRE(((const struct chunk *)bytes)->used);
    if (chunk.record.type != RECORD_CHUNK)
        reading_damaged(reading, offset, "a chunk should begin here");
    if ((chunk.record.size | chunk.used) % RECORD_UNIT || chunk.used < sizeof chunk ||
        chunk.used > chunk.record.size || chunk.record.size > reading->image->header.size - offset)
        reading_damaged(reading, offset, "a chunk has an impossible size");
    for (uint32_t at = sizeof chunk; at < chunk.used && at + RECORD_UNIT <= present;) {
        struct record head;
        reader_copy(&head, bytes + at, sizeof head);
        if (!head.size || head.size % RECORD_UNIT || head.size > chunk.used - at)
            reading_damaged(reading, offset + at, "a record has an impossible size");
        if (at + head.size <= present)
            read_record(reading, bytes + at, head, chunk.thread, offset + at);
        at += head.size;
    }
    return chunk.record.size;
}

static int by_id(const void *a, const void *b) {
    return COMPARE(((const struct image_node *)a)->id, ((const struct image_node *)b)->id);
}

uint32_t image_find_node(const struct image *image, uint32_t id) {
    const struct image_node *nodes = image->nodes.items;
    if (id && id <= image->nodes.count && nodes[id - 1].id == id)
        return id - 1;
    const struct image_node *found = image->nodes.count
                                         ? bsearch(&(struct image_node){.id = id}, nodes,
                                                   image->nodes.count, sizeof *nodes, by_id)
                                         : NULL;
    return found ? (uint32_t)(found - nodes) : NONE;
}

/* Links add no depth, so nothing bounds a chain of them. Each is made to lead past the others. */
static void shorten_link(const struct image_node *nodes, struct image_node *link) {
    if (nodes[link->parent].kind == NODE_LINK)
        link->parent = nodes[link->parent].parent;
    if (link->above != NONE && nodes[link->above].kind == NODE_LINK)
        link->above = nodes[link->above].above;
}

/* Turns a node's ids into indices. Returns false if it has to be left out. */
static bool link_node(struct reading *reading, struct image_node *node) {
    const struct image *image = reading->image;
    node->thread = map_get(&reading->threads, node->thread);
    if (reading_lacks(reading, node->thread, node->offset))
        return false;
    uint32_t name = node->name;
    node->name = node->above = NONE;
    if (node->kind == NODE_ROOT) {
        node->parent = NONE;
        return true;
    }
    node->above = node->parent = image_find_node(image, node->parent);
    if (reading_lacks(reading, node->parent, node->offset))
        return false;
    if (image->nodes.items[node->parent].thread != node->thread)
        reading_damaged(reading, node->offset, "a node's parent belongs to another thread");
    bool lost = false;
    if (node->kind == NODE_LINK) {
        node->above = name ? image_find_node(image, name) : NONE;
        lost = name && reading_lacks(reading, node->above, node->offset);
        shorten_link(image->nodes.items, node);
    } else if (node->kind == NODE_REGION) {
        node->name = map_get(&reading->image->name_ids, name);
        lost = reading_lacks(reading, node->name, node->offset);
    }
    if (lost && !image->cut) /* It was made while we read, and the next reading will have it. */
        return false;
    node->depth = node->above == NONE ? 0 : image->nodes.items[node->above].depth;
    node->depth += node->kind != NODE_LINK;
    uint32_t nesting = reading->nesting[node->parent] + (node->kind == NODE_LINK ? 0U : 1U);
    if (MAX(node->depth, nesting) > DEEPEST)
        reading_damaged(reading, node->offset, "the tree is deeper than any that takt writes");
    reading->nesting[image->nodes.count] = (uint16_t)nesting;
    return true;
}

static void link_records(struct reading *reading) {
    struct image *image = reading->image;
    size_t count = image->nodes.count;
    size_t sorted = 1; /* A single thread writes its nodes in order. */
    while (sorted < count && image->nodes.items[sorted - 1].id < image->nodes.items[sorted].id)
        sorted++;
    if (sorted < count)
        qsort(image->nodes.items, count, sizeof *image->nodes.items, by_id);
    image->nodes.count = 0;
    reading->nesting = arena_alloc(reading->arena, count, sizeof *reading->nesting);
    for (size_t i = 0; i < count; i++) {
        struct image_node node = image->nodes.items[i];
        if (i + 1 < count && image->nodes.items[i + 1].id == node.id)
            reading_damaged(reading, node.offset, "two records have one id");
        if (!link_node(reading, &node))
            continue;
        struct image_thread *thread = &image->threads.items[node.thread];
        node.previous = thread->last_node;
        thread->last_node = (uint32_t)image->nodes.count;
        image->nodes.items[image->nodes.count++] = node;
    }
    arena_free(reading->nesting);
    FOR_EACH (cell, image->cells) {
        cell->node = image_find_node(image, cell->node);
        cell->name = map_get(&reading->image->name_ids, cell->name);
        if (reading_lacks(reading, cell->node, cell->offset) ||
            reading_lacks(reading, cell->name, cell->offset))
            continue;
        struct image_thread *thread = &image->threads.items[image->nodes.items[cell->node].thread];
        cell->previous = thread->last_cell;
        thread->last_cell = (uint32_t)(cell - image->cells.items);
    }
    FOR_EACH (part, image->parts) {
        uint32_t node = image_find_node(image, part->node);
        if (reading_lacks(reading, node, part->offset))
            continue;
        part->next = image->nodes.items[node].parts;
        image->nodes.items[node].parts = (uint32_t)(part - image->parts.items);
    }
}

struct image *image_read(struct arena *arena, const char *file, const struct span *spans,
                         size_t count, bool live) {
    struct image *image = arena_alloc(arena, 1, sizeof *image);
    struct reading reading = {arena, file, .image = image};
    struct process_header *header = &image->header;
    reader_copy(header, spans[0].bytes, sizeof *header);
    header->size = ACQUIRE(((const struct process_header *)spans[0].bytes)->size);
    header->host[sizeof header->host - 1] = header->program[sizeof header->program - 1] = 0;
    if (header->size < sizeof *header || header->size % RECORD_UNIT)
        reading_damaged(&reading, offsetof(struct process_header, size),
                        "the data's size is impossible");
    if (header->rank < -1 || header->state > PROCESS_REPLACED || header->latest > 1 ||
        (header->clock != CLOCK_KIND_COUNTER && header->clock != CLOCK_KIND_MONOTONIC))
        reading_damaged(&reading, offsetof(struct process_header, rank),
                        "the header has an unknown value");

    uint64_t offset = sizeof *header;
    uint64_t end = 0;
    for (const struct span *span = spans; span < spans + count; span++) {
        end = span->offset + span->size;
        while (offset < header->size && offset + sizeof(struct chunk) <= end)
            offset +=
                read_chunk(&reading, span->bytes + (offset - span->offset), end - offset, offset);
    }
    image->cut = !live && end < header->size;
    image->arena = arena;
    image->file = file;
    image->forgiving = reading.forgiving = live || image->cut;
    link_records(&reading);
    reading_samples(&reading);

    map_free(&reading.threads);
    return image;
}

void image_free(struct image *image) {
    arena_free(image->names.items);
    arena_free(image->threads.items);
    arena_free(image->nodes.items);
    arena_free(image->cells.items);
    arena_free(image->parts.items);
    arena_free(image->warnings.items);
    arena_free(image->pages.items);
    arena_free(image->modules.items);
    arena_free(image->frames.items);
    arena_free(image->phases.items);
    arena_free(image->optionals.items);
    map_free(&image->name_ids);
    map_free(&image->module_ids);
    map_free(&image->frame_ids);
    arena_free(image);
}

void image_durations(const struct image *image, const struct image_node *node,
                     void (*visit)(void *data, double ticks, uint64_t count), void *data) {
    if (node->pending)
        visit(data, node->pending - BUCKET_BIAS, 1);
    for (uint32_t at = node->parts; at != NONE; at = image->parts.items[at].next) {
        const struct image_part *part = &image->parts.items[at];
        struct histogram_record copy;
        reader_copy(&copy, part->record, part->has_dense ? sizeof copy : sizeof copy.head);
        /* Most buckets are empty, so they are passed over sixteen at a time. */
        static const uint16_t empty[16];
        for (unsigned first = 0; part->has_dense && first < DENSE_BUCKETS; first += 16) {
            if (memcmp(&copy.dense[first], empty, sizeof empty) == 0)
                continue;
            for (unsigned bucket = first; bucket < first + 16; bucket++)
                if (copy.dense[bucket])
                    visit(data, bucket_middle(bucket), copy.dense[bucket]);
        }
        for (size_t i = 0; i < COUNT_OF(copy.head.sparse); i++) {
            unsigned bucket = (unsigned)(copy.head.sparse[i] >> SPARSE_SHIFT);
            uint64_t count = copy.head.sparse[i] & ((UINT64_C(1) << SPARSE_SHIFT) - 1);
            if (count && bucket < ALL_BUCKETS)
                visit(data, bucket_middle(bucket), bucket < DENSE_BUCKETS ? count << 16 : count);
        }
    }
}
