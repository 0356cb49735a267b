#include "reader/topics/account/holders.h"

#include "base/text.h"
#include "store/heap.h"
#include "store/optional.h"

struct held *holders_read(struct arena *arena, const struct image *image) {
    struct holders_record all = {0};
    struct held *held = NULL;
    FOR_EACH (optional, image->optionals) {
        struct holder_record holder;
        if (optional->type == RECORD_HOLDERS)
            optional_copy(image, optional, &all, sizeof all);
        if (optional->type != RECORD_HOLDER)
            continue;
        optional_copy(image, optional, &holder, sizeof holder);
        uint32_t index = map_get(&image->frame_ids, holder.entry);
        if (index == NONE || holder.generation != image->header.generation)
            continue;
        held = held ? held : arena_alloc(arena, image->frames.count, sizeof *held);
        held[index] =
            (struct held){MAX(holder.peaks == all.peaks ? holder.at_peak : holder.live, 0),
                          MAX(holder.live, 0), MAX(holder.allocated, 0), MAX(holder.blocks, 0)};
    }
    return held;
}

void held_add(struct held *sum, const struct held *more, double share) {
    add_share(&sum->peak_bytes, more->peak_bytes, share);
    add_share(&sum->live_bytes, more->live_bytes, share);
    add_share(&sum->allocated_bytes, more->allocated_bytes, share);
    add_share(&sum->blocks, more->blocks, share);
}

void holders_trim(struct stack *stack, const struct texts *names) {
    for (; stack->frames.count > stack->start + 1; stack->frames.count--) {
        const struct stack_frame *frame = &stack->frames.items[stack->frames.count - 1];
        if (frame->role != ROLE_TAKT && frame->role != ROLE_WRAPPER &&
            !patterns_match("operator new*,*allocator<*::allocate*,*allocator_traits<*::allocate*",
                            names->items[frame->function]))
            return;
    }
}
