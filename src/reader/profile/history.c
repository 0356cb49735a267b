#include "reader/profile/history.h"

#include "store/optional.h"

#include <stdlib.h>

enum {
    LONGEST_SHIFT = 60
};

double stretch_share(struct stretch part, struct stretch whole) {
    double inside = (double)MIN(part.to_ns, whole.to_ns) - (double)MAX(part.from_ns, whole.from_ns);
    return inside > 0 ? inside / ((double)part.to_ns - (double)part.from_ns) : 0;
}

static void add_bin(struct arena *arena, struct file_history *history, const struct image *image,
                    const struct history_bin *bin, struct stretch stretch) {
    for (size_t i = 0; i < HISTORY_SLOTS; i++) {
        uint32_t index = bin->entries[i] ? map_get(&image->frame_ids, bin->entries[i]) : NONE;
        if (index == NONE)
            continue;
        const struct image_frame *frame = &image->frames.items[index];
        double us = (double)frame->blocked_us +
                    (double)frame->count * (double)image->header.sampling.period_ns / 1000;
        if (!(us > 0))
            continue;
        *ARRAY_PUSH(arena, history->pieces) = (struct history_piece){
            stretch, (double)slot_us(bin->weights[i]) / us, history->first[index]};
        history->first[index] = (uint32_t)history->pieces.count - 1;
    }
    if (!bin->gauges[GAUGE_RESIDENT])
        return;
    struct timed_gauges *gauges = ARRAY_PUSH(arena, history->gauges);
    gauges->stretch = stretch;
    for (size_t i = 0; i < GAUGES; i++)
        gauges->gauges[i] = MIN(bin->gauges[i], INT64_MAX);
}

static int by_start(const void *left, const void *right) {
    return COMPARE(((const struct timed_gauges *)left)->stretch.from_ns,
                   ((const struct timed_gauges *)right)->stretch.from_ns);
}

static struct stretch within(struct stretch stretch, int64_t most_ns) {
    stretch.to_ns = MAX(MIN(stretch.to_ns, most_ns), 1);
    stretch.from_ns = MIN(MAX(stretch.from_ns, 0), stretch.to_ns - 1);
    return stretch;
}

struct file_history history_read(const struct profile *profile, const struct loaded *loaded) {
    struct arena *arena = profile->arena;
    const struct image *image = loaded->image;
    const struct anchor *first = &image->header.first;
    int64_t began_ns = capped_difference(first->real_ns, profile->began_ns);
    int64_t ended_ns =
        capped_difference(loaded_real_ns(loaded, loaded->end_ticks), profile->began_ns);
    struct file_history history = {within((struct stretch){began_ns, ended_ns}, profile->wall_ns),
                                   .first =
                                       arena_alloc(arena, image->frames.count, sizeof(uint32_t))};
    for (size_t i = 0; i < image->frames.count; i++)
        history.first[i] = NONE;
    FOR_EACH (optional, image->optionals) {
        struct history_record record;
        if (optional->type != RECORD_HISTORY)
            continue;
        optional_copy(image, optional, &record, sizeof record);
        for (const struct history_bin *bin = record.bins; bin < record.bins + BINS_PER_RECORD;
             bin++) {
            if (!bin->shift || bin->shift > LONGEST_SHIFT ||
                bin->generation != image->header.generation)
                continue;
            int64_t from_ns =
                capped_sum(began_ns, capped_difference(bin->start_ns, first->monotonic_ns));
            struct stretch stretch = {from_ns, capped_sum(from_ns, INT64_C(1) << bin->shift)};
            /* The latest sample can be later than the latest moment that the header has. */
            add_bin(arena, &history, image, bin,
                    within(stretch,
                           history.life.to_ns > from_ns ? history.life.to_ns : profile->wall_ns));
        }
    }
    if (history.gauges.count)
        qsort(history.gauges.items, history.gauges.count, sizeof *history.gauges.items, by_start);
    if (history.pieces.count)
        return history;
    *ARRAY_PUSH(arena, history.pieces) = (struct history_piece){history.life, 1, NONE};
    for (size_t i = 0; i < image->frames.count; i++)
        history.first[i] = 0;
    return history;
}

void history_free(struct file_history *history) {
    arena_free(history->first);
    arena_free(history->pieces.items);
    arena_free(history->gauges.items);
}

const struct history_piece *history_piece_at(const struct file_history *history, uint32_t index) {
    return index < history->pieces.count ? &history->pieces.items[index] : NULL;
}

double history_share(const struct file_history *history, uint32_t frame, struct stretch stretch) {
    double share = 0;
    FOR_PIECES (piece, history, frame)
        share += piece->share * stretch_share(piece->stretch, stretch);
    return share;
}
