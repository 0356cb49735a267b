/* Each Python frame goes just inside the native call of the evaluator that runs it. */
#include "unwind/unwind.h"

#include <string.h>

/* The compiler moves the evaluator's rare cases elsewhere, with no name. Such a piece has the same
 * frame from its very first instruction. */
static bool is_evaluator(const struct unwinder *unwinder, size_t at, const struct code *code,
                         uint64_t frame_size) {
    const struct unwound_frame *frame = &unwinder->frames[at];
    struct frame_rules rules;
    uint64_t start;
    if (frame->module != code->id)
        return false;
    if (frame->address + code->bias - code->python.evaluator < code->python.evaluator_size)
        return true;
    return at && frame->end - frame[-1].end == frame_size &&
           frame_index_find(&code->index, frame->address, &start) &&
           cfi_rules(&code->index, start, &rules) &&
           (rules.frame_register != STACK_REGISTER || rules.frame_value > 8);
}

/* Before 3.11 each call has one frame. The innermost call may be just before or after its own. */
static void match_by_order(struct unwinder *unwinder, const struct code *code, size_t count) {
    uint64_t frame_size = 0;
    size_t calls = 0;
    for (size_t at = 1; at < unwinder->depth; at++)
        if (is_evaluator(unwinder, at, code, 0) && unwinder->frames[at].end)
            frame_size = unwinder->frames[at].end - unwinder->frames[at - 1].end;
    for (size_t at = 0; at < unwinder->depth; at++)
        calls += is_evaluator(unwinder, at, code, frame_size);
    size_t skipped = unwinder->whole && calls > count ? calls - count : 0;
    size_t next = 0;
    for (; unwinder->whole && next + calls < count; next++)
        unwinder->python[next].entry = 0;
    for (size_t at = 0; at < unwinder->depth && next < count; at++) {
        if (!is_evaluator(unwinder, at, code, frame_size))
            continue;
        if (!skipped)
            unwinder->python[next++].entry = unwinder->frames[at].end - 1;
        skipped -= skipped > 0;
    }
    while (next < count)
        unwinder->python[next++].entry = UINT64_MAX;
}

/* Makes room by dropping the interpreter's frames, from the outermost. */
static void thin(struct unwinder *unwinder, uint32_t module, size_t room) {
    size_t excess = unwinder->depth - MIN(unwinder->depth, room);
    size_t kept = unwinder->depth;
    for (size_t at = unwinder->depth; at-- > 0;) {
        bool drops = excess && at && unwinder->frames[at].module == module;
        excess -= drops;
        if (!drops)
            unwinder->frames[--kept] = unwinder->frames[at];
    }
    unwinder->depth = MIN(unwinder->depth - kept, room);
    memmove(unwinder->frames, unwinder->frames + kept, unwinder->depth * sizeof *unwinder->frames);
}

void mixed_add_python(struct unwinder *unwinder, struct memory_view *view, struct target *target,
                      const struct code *interpreter) {
    struct python_frame *python = unwinder->python;
    size_t count = python_frames(view, target, &interpreter->python, &unwinder->thread, python,
                                 COUNT_OF(unwinder->python));
    if (!count)
        return;
    if (interpreter->python.minor < 11)
        match_by_order(unwinder, interpreter, count);
    thin(unwinder, interpreter->id, DEEPEST_STACK - count);
    /* From the outermost down, so that no frame is written over before it has moved. */
    size_t native = unwinder->depth;
    size_t to = unwinder->depth += count;
    /* Python's own frames say where the thread is, even if a native one could not be left. */
    unwinder->whole = count < COUNT_OF(unwinder->python);
    for (uint64_t entry = UINT64_MAX; count--;) {
        entry = python[count].entry ? python[count].entry : entry;
        while (native && unwinder->frames[native - 1].end > entry)
            unwinder->frames[--to] = unwinder->frames[--native];
        unwinder->frames[--to] =
            (struct unwound_frame){python[count].line, .module = python[count].module};
    }
}
