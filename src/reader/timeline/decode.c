/* Decodes each process's blocks: those of its trace file, then the pages that were still in use. */
#include "reader/timeline/decode.h"

#include "base/hash.h"
#include "reader/profile/estimates.h"
#include "reader/profile/locate.h"
#include "reader/timeline/sampled.h"
#include "reader/timeline/spans.h"
#include "reader/timeline/stream.h"

#include <inttypes.h>
#include <stdlib.h>

/* An open call takes memory here, and next to nothing in a compressed trace. Calls outnumber their
 * nodes only past the limit on depth, and by at most a million on a thread. */
enum {
    MOST_DEEP_CALLS = 4 << 20
};

struct tree_state {
    struct lane lane;
    size_t deepest; /* The most calls that it has had open. */
    uint64_t life;
    uint32_t sequence; /* Of its latest block. */
    bool broken;       /* That block was not read to its end. */
};

struct walk {
    struct arena *arena;
    struct profile *profile;
    const struct selection *selection;
    const struct visitor *visitor;
    uint64_t tracks;
    ARRAY(uint32_t) words;

    struct loaded *loaded;
    struct clock_line clock;
    struct span_rows spans;
    struct sampled_walk sampled;
    struct map tree_of_thread;
    struct tree_state *trees;
    uint32_t *counters; /* For each name of the image, one more than its counter's index, or 0. */
    size_t depth_left;  /* By how much the trees may still get deeper, all together. */
    bool warned;
};

static void warn_damage(struct walk *walk, const char *file, uint64_t offset, const char *cause) {
    walk->profile->complete = false;
    /* A running process has nodes and names that are newer than our look at it. */
    if (!walk->warned && walk->loaded->fate != FATE_RUNNING)
        PROFILE_WARN(walk->profile,
                     "the trace in '%s' is cut or damaged at byte %" PRIu64
                     ": %s; the whole events are kept",
                     arena_quote(walk->arena, file), offset, cause);
    walk->warned = true;
}

/* A thread's time never runs backwards, even if its clock did. */
static void advance(const struct walk *walk, struct lane *lane, uint64_t ticks) {
    int64_t time_ns = clock_line_ns(&walk->clock, ticks);
    lane->time_ns = MAX(lane->time_ns, time_ns);
}

static bool is_timed(const struct image_node *node) {
    return node->kind == NODE_REGION || node->kind == NODE_OTHER;
}

static void begin(struct walk *walk, struct lane *lane, uint32_t node, bool cut) {
    lane_begin(lane, node,
               profile_name(walk->profile, walk->loaded, &walk->loaded->image->nodes.items[node]),
               cut);
}

/* An end that names its node is ignored if that call's begin was not seen. */
static void end(const struct walk *walk, struct lane *lane, uint32_t id, bool cut) {
    const struct image_node *nodes = walk->loaded->image->nodes.items;
    if (!id || (lane->calls.count && nodes[lane->calls.items[lane->calls.count - 1].node].id == id))
        lane_end(lane, cut);
}

/* After a gap, begins the calls that were open when the block began. One that a budget may have
 * left untimed is passed over, as its end may never come. */
static void resume(struct walk *walk, struct lane *lane, const struct trace_block *block) {
    const struct image *image = walk->loaded->image;
    ARRAY(uint32_t) path = {0};
    for (uint32_t at = image_find_node(image, block->node); at != NONE;
         at = image->nodes.items[at].parent)
        if (is_timed(&image->nodes.items[at]) && !node_is_estimated(&image->nodes.items[at]))
            *ARRAY_PUSH(walk->arena, path) = at;
    advance(walk, lane, block->ticks);
    while (path.count)
        begin(walk, lane, path.items[--path.count], true);
    arena_free(path.items);
}

static bool read_instant(struct walk *walk, struct lane *lane, const uint32_t *words, uint32_t id) {
    const struct image *image = walk->loaded->image;
    uint32_t name = map_get(&image->name_ids, id);
    if (name == NONE)
        return false;
    struct event event = {.kind = EVENT_MARK};
    if (words[1] >> TAG_SHIFT == TAG_MARK) {
        event.name = profile_text(walk->profile, walk->loaded, name);
    } else {
        if (!walk->counters[name])
            walk->counters[name] =
                1 + texts_add(walk->arena, &walk->profile->counters, image->names.items[name].text);
        event = (struct event){EVENT_COUNTER, .name = walk->counters[name] - 1};
        memcpy(&event.amount, words + 2, sizeof event.amount);
        memcpy(&event.total, words + 4, sizeof event.total);
    }
    lane_instant(lane, event);
    return true;
}

static void start_track(struct walk *walk, struct lane *lane, int32_t tid) {
    const struct process_header *header = &walk->loaded->image->header;
    lane_finish(lane);
    lane->track = (struct track){
        .serial = ++walk->tracks,
        .process = (uint32_t)(walk->loaded->source - walk->profile->sources.items) + 1,
        .pid = header->identity.pid,
        .tid = tid,
        .rank = walk->loaded->source->rank,
        .program = header->program,
        .host = header->host,
    };
}

static void put_arrow(struct walk *walk, struct lane *lane, bool starts, uint64_t id) {
    const char *kind = id >> ARROW_KIND_SHIFT == ARROW_LAUNCH ? "launch" : "dependency";
    lane_instant(lane, (struct event){starts ? EVENT_ARROW_START : EVENT_ARROW_END,
                                      .name = texts_add(walk->arena, &walk->profile->names, kind),
                                      .arrow = id + hash_word(lane->track.process)});
}

static void put_transfer(struct walk *walk, struct lane *lane, enum extension way,
                         struct message_event message, bool is_whole) {
    if (message.peer >= 0)
        message.peer = (int32_t)((uint32_t)message.peer + walk->loaded->source->first_rank);
    struct event event = {way == EXTENSION_SEND ? EVENT_ARROW_START : EVENT_ARROW_END,
                          .name = texts_add(walk->arena, &walk->profile->names, "message"),
                          .arrow = message.id, is_whole ? &message : NULL, way};
    if (way != EXTENSION_COLLECTIVE)
        lane_instant(lane, event);
    event.kind = EVENT_MESSAGE;
    if (is_whole && walk->visitor->messages)
        lane_instant(lane, event);
}

static bool read_span(struct walk *walk, const struct span_event *span) {
    const struct image *image = walk->loaded->image;
    uint32_t track = map_get(&image->name_ids, span->track);
    uint32_t name = map_get(&image->name_ids, span->name);
    if (track == NONE || name == NONE)
        return false;
    struct lane *lane = span_row(&walk->spans, track, clock_line_ns(&walk->clock, span->began));
    if (!lane->track.serial) {
        start_track(walk, lane, 0);
        lane_name(lane, image->names.items[track].text, SIZE_MAX);
    }
    advance(walk, lane, span->began);
    lane_begin(lane, NONE, profile_text(walk->profile, walk->loaded, name), false);
    if (span->arrow)
        put_arrow(walk, lane, false, span->arrow);
    advance(walk, lane, span->ended);
    lane_end(lane, false);
    return true;
}

static NOINLINE bool read_extension(struct walk *walk, struct lane *lane, const uint32_t *words,
                                    uint32_t id) {
    enum extension kind = id >> EXTENSION_SHIFT;
    size_t size = (id & 0xffff) * sizeof *words;
    union {
        struct span_event span;
        uint64_t arrow;
        struct message_event message;
    } body = {0};
    memcpy(&body, words + 2, MIN(size, sizeof body));
    if (kind == EXTENSION_SPAN)
        return size >= sizeof body.span && read_span(walk, &body.span);
    if (kind == EXTENSION_ARROW_START || kind == EXTENSION_ARROW_END)
        put_arrow(walk, lane, kind == EXTENSION_ARROW_START, body.arrow);
    else if (kind >= EXTENSION_SEND && kind <= EXTENSION_COLLECTIVE)
        put_transfer(walk, lane, kind, body.message, size >= sizeof body.message);
    return true;
}

static bool has_room(struct walk *walk, struct tree_state *tree) {
    if (LIKELY(tree->lane.calls.count < tree->deepest))
        return true;
    if (!walk->depth_left)
        return false;
    walk->depth_left--;
    tree->deepest++;
    return true;
}

/* Returns false if the event refers to something that does not exist, or cannot have happened. */
static bool read_event(struct walk *walk, struct tree_state *tree, const uint32_t *words,
                       uint64_t *era) {
    struct lane *lane = &tree->lane;
    enum trace_tag tag = words[0] & 1 ? TAG_UNFINISHED : words[1] >> TAG_SHIFT;
    uint32_t id = words[0] & 1 ? 0 : words[1] & ((1U << TAG_SHIFT) - 1);
    if (tag == TAG_CLOCK)
        *era = ((uint64_t)words[3] << 32 | words[2]) >> TICK_BITS;
    if (tag == TAG_CLOCK)
        return true;
    const struct image *image = walk->loaded->image;
    uint32_t node = tag == TAG_BEGIN ? image_find_node(image, id) : NONE;
    if (tag == TAG_BEGIN &&
        (node == NONE || !is_timed(&image->nodes.items[node]) || !has_room(walk, tree)))
        return false;
    advance(walk, lane, *era << TICK_BITS | words[0] >> 1);
    if (tag == TAG_BEGIN)
        begin(walk, lane, node, false);
    else if (tag == TAG_UNFINISHED || tag == TAG_END_OF)
        end(walk, lane, id, tag == TAG_UNFINISHED && !(words[0] & 1));
    else if (tag == TAG_EXTENDED)
        return read_extension(walk, lane, words, id);
    else
        return read_instant(walk, lane, words, id);
    return true;
}

/* Reads the `count` words that came after the block's header, at `offset` of `file`. */
static void read_block(struct walk *walk, const struct trace_block *block, size_t count,
                       const char *file, uint64_t offset) {
    uint32_t index = map_get(&walk->tree_of_thread, block->thread);
    if (index == NONE) {
        warn_damage(walk, file, offset, "a block belongs to no thread");
        return;
    }
    struct tree_state *tree = &walk->trees[index];
    /* A process that was killed just after a write has the same block in both of its files. */
    if (block->generation != walk->loaded->image->header.generation ||
        block->sequence == tree->sequence)
        return;
    bool fresh = !tree->lane.track.serial || block->life != tree->life;
    if (fresh)
        start_track(walk, &tree->lane, block->tid);
    tree->life = block->life;
    lane_name(&tree->lane, block->name, sizeof block->name);
    if (fresh || tree->broken || block->sequence != tree->sequence + 1) {
        lane_break(&tree->lane);
        resume(walk, &tree->lane, block);
    }
    tree->sequence = block->sequence;
    uint64_t era = block->ticks >> TICK_BITS;
    size_t at = 0;
    for (size_t length; at < count; at += length) {
        length = event_length(walk->words.items + at, count - at);
        if (!length || !read_event(walk, tree, walk->words.items + at, &era))
            break;
    }
    uint64_t reached = sizeof *block + at * sizeof(uint32_t);
    tree->broken = reached < block->used;
    if (tree->broken)
        warn_damage(walk, file, offset + reached, "no whole event stands here");
}

static bool is_sound(const struct trace_block *block) {
    return block->sequence && block->used >= sizeof *block && block->used % sizeof(uint32_t) == 0 &&
           block->used <= block->record.size && block->used <= LARGEST_BLOCK;
}

static void report_progress(const struct walk *walk, double share) {
    const struct profile *profile = walk->profile;
    if (walk->visitor->progress)
        walk->visitor->progress(walk->visitor->data,
                                ((double)(walk->loaded->source - profile->sources.items) + share) /
                                    (double)profile->sources.count);
}

static void read_file(struct walk *walk) {
    uint64_t size = walk->loaded->image->header.trace_size;
    const char *path = locate_trace_path(walk->arena, walk->loaded->source->file);
    struct stream *stream = size ? stream_open(walk->profile, walk->loaded->source) : NULL;
    if (size && !stream)
        warn_damage(walk, path, 0, "the file is missing");
    if (!stream)
        return;
    uint64_t offset = 0;
    for (struct trace_block block; offset < size; offset += block.used) {
        bool whole = stream_read(stream, &block, sizeof block) == sizeof block;
        if (!whole || block.record.type != RECORD_TRACE_BLOCK || !is_sound(&block)) {
            warn_damage(walk, path, offset, whole ? "a block should begin here" : "it ends early");
            break;
        }
        ARRAY_RESERVE(walk->arena, walk->words, block.used / sizeof(uint32_t));
        size_t got = stream_read(stream, walk->words.items, block.used - sizeof block);
        read_block(walk, &block, got / sizeof(uint32_t), path, offset);
        report_progress(walk, stream_progress(stream));
    }
    const char *problem =
        offset >= size && walk->loaded->fate != FATE_RUNNING ? stream_verdict(stream) : NULL;
    if (problem)
        warn_damage(walk, path, size, problem);
    arena_free(stream);
}

struct page {
    struct trace_block block;
    const struct span *span;
};

static int by_sequence(const void *a, const void *b) {
    return COMPARE(((const struct page *)a)->block.sequence,
                   ((const struct page *)b)->block.sequence);
}

static void read_pages(struct walk *walk) {
    const struct image *image = walk->loaded->image;
    const char *file = walk->loaded->source->file;
    struct page *pages = arena_alloc(walk->arena, image->pages.count, sizeof *pages);
    for (size_t i = 0; i < image->pages.count; i++) {
        pages[i].span = &image->pages.items[i];
        reader_copy(&pages[i].block, pages[i].span->bytes, sizeof pages[i].block);
    }
    qsort(pages, image->pages.count, sizeof *pages, by_sequence);
    for (const struct page *page = pages; page < pages + image->pages.count; page++) {
        if (!page->block.sequence)
            continue;
        if (!is_sound(&page->block)) {
            warn_damage(walk, file, page->span->offset, "a page has an impossible size");
            continue;
        }
        size_t size = page->block.used - sizeof page->block;
        ARRAY_RESERVE(walk->arena, walk->words, page->block.used / sizeof(uint32_t));
        reader_copy(walk->words.items, page->span->bytes + sizeof page->block, ROUND_UP(size, 8));
        struct trace_block after; /* A running thread may have started the page again meanwhile. */
        reader_copy(&after, page->span->bytes, sizeof after);
        if (after.sequence == page->block.sequence)
            read_block(walk, &page->block, size / sizeof(uint32_t), file, page->span->offset);
    }
    arena_free(pages);
}

/* Calls that the tree also has as open last until the process's end, as they do there. */
static void finish_tree(struct walk *walk, struct tree_state *tree) {
    struct lane *lane = &tree->lane;
    if (lane->calls.count && !tree->broken &&
        walk->loaded->image->nodes.items[lane->calls.items[lane->calls.count - 1].node].stamp < 0)
        advance(walk, lane, walk->loaded->end_ticks);
    lane_finish(lane);
    arena_free(lane->calls.items);
}

static void read_phases(struct walk *walk) {
    struct lane phases = walk->spans.model;
    struct lane *lane = &phases;
    FOR_EACH (phase, walk->loaded->image->phases) {
        if (phase->is_sum)
            continue;
        if (!lane->track.serial) {
            start_track(walk, lane, 0);
            lane_name(lane, "phases", SIZE_MAX);
        }
        struct phase_instance instance = phase_instance_of(walk->profile, walk->loaded, phase);
        advance(walk, lane, phase->began);
        lane_begin(lane, NONE, instance.name, false);
        lane->time_ns = capped_sum(lane->time_ns, instance.duration_ns);
        lane_end(lane, phase->open);
    }
    lane_finish(lane);
    arena_free(lane->calls.items);
}

static void start_sampled_track(void *walk, struct lane *lane) {
    start_track(walk, lane, 0);
}

static void walk_process(struct walk *walk) {
    const struct image *image = walk->loaded->image;
    walk->spans =
        (struct span_rows){.model = {walk->arena, walk->selection, .visitor = walk->visitor}};
    walk->warned = false;
    walk->depth_left = image->nodes.count + MOST_DEEP_CALLS;
    walk->counters = arena_alloc(walk->arena, image->names.count, sizeof *walk->counters);
    walk->trees = arena_alloc(walk->arena, image->threads.count, sizeof *walk->trees);
    for (uint32_t i = 0; i < image->threads.count; i++) {
        map_put(walk->arena, &walk->tree_of_thread, image->threads.items[i].id, i);
        walk->trees[i].lane = walk->spans.model;
    }
    read_file(walk);
    read_pages(walk);
    for (uint32_t i = 0; i < image->threads.count; i++)
        finish_tree(walk, &walk->trees[i]);
    span_rows_finish(&walk->spans);
    read_phases(walk);
    walk->sampled =
        (struct sampled_walk){walk->sampled.frames, walk->profile,       walk->loaded, &walk->clock,
                              walk->spans.model,    start_sampled_track, walk};
    if (walk->visitor->samples)
        sampled_walk_process(&walk->sampled);
    report_progress(walk, 1);
    map_free(&walk->tree_of_thread);
    arena_free(walk->trees);
    arena_free(walk->counters);
}

void decode_traces(struct profile *profile, const struct clocks *clocks,
                   const struct selection *selection, const struct visitor *visitor,
                   bool only_with_arrows) {
    struct walk walk = {profile->arena, profile, selection, .visitor = visitor};
    FOR_EACH (source, profile->sources) {
        walk.loaded = profile_load(profile, source);
        if (!walk.loaded)
            continue;
        walk.clock = clocks_line(clocks, profile, walk.loaded);
        if (!only_with_arrows || walk.loaded->image->header.traced & TRACED_ARROWS)
            walk_process(&walk);
        profile_unload(walk.loaded);
    }
    arena_free(walk.words.items);
}
