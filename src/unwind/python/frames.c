#include "unwind/python/frames.h"

#include "unwind/modules.h"
#include "unwind/python/objects.h"

#include <pthread.h>

enum {
    MOST_THREADS = 4096,
    MOST_KEYS = 256,
    OWNED_BY_C = 3, /* From this owner on, a frame only marks a call of the evaluator. */
#ifdef __x86_64__
    TID_IN_PTHREAD = 720, /* In glibc. */
#else
    TID_IN_PTHREAD = 208,
#endif
};

static uint64_t first_frame(struct memory_view *view, const struct python *python, uint64_t state,
                            uint64_t *in_c) {
    const struct python_layout *at = &python->layout;
    *in_c = view_word(view, state + at->frame);
    return at->previous_in_c ? view_word(view, *in_c + at->frame_in_c) : *in_c;
}

static bool is_running_state(struct memory_view *view, const struct python *python, uint64_t state,
                             int32_t tid) {
    uint64_t thread = state % 8 ? 0 : view_word(view, state + python->layout.thread_id);
    uint64_t in_c;
    bool is_its = view->target->pid ? (int32_t)view_word(view, thread + TID_IN_PTHREAD) == tid
                                    : thread == (uint64_t)pthread_self();
    return thread && is_its && first_frame(view, python, state, &in_c);
}

/* Another thread can free any other state meanwhile, so this goes by the thread's own keys. */
static uint64_t own_state(struct memory_view *view, const struct python *python,
                          struct python_thread *thread) {
    for (uint32_t tried = 0; tried < MOST_KEYS; tried++) {
        uint32_t key = (thread->key + tried) % MOST_KEYS;
        uint64_t state = (uint64_t)pthread_getspecific(key);
        if (state && is_running_state(view, python, state, 0)) {
            thread->key = key;
            return state;
        }
    }
    return 0;
}

static uint64_t listed_state(struct memory_view *view, const struct python *python,
                             struct python_thread *thread) {
    const struct python_layout *at = &python->layout;
    if (thread->state && is_running_state(view, python, thread->state, thread->tid))
        return thread->state;
    int left = MOST_THREADS;
    for (uint64_t interpreter = view_word(view, python->runtime + at->first_interpreter);
         interpreter && left-- > 0;
         interpreter = view_word(view, interpreter + at->next_interpreter))
        for (uint64_t state = view_word(view, interpreter + at->first_thread); state && left-- > 0;
             state = view_word(view, state + at->next_thread))
            if (is_running_state(view, python, state, thread->tid))
                return thread->state = state;
    return 0;
}

/* A recursion meets the same few code objects and instructions again and again. */
struct known_code {
    uint64_t code;
    uint32_t module;
    uint32_t first_line;
    int64_t offset;
    uint32_t line;
};

/* The names are copied at once, since the object may be freed and another take its place. */
static bool describe(struct memory_view *view, struct target *target, const struct python *python,
                     uint64_t code, struct known_code *known) {
    const struct python_layout *at = &python->layout;
    _Alignas(8) char file[1024];
    _Alignas(8) char name[512];
    *known = (struct known_code){.offset = INT64_MIN};
    if (view_word(view, code + at->type) != python->code_type ||
        !view_read(view, code + at->first_line, &known->first_line, sizeof known->first_line) ||
        !python_read_text(view, python, view_word(view, code + at->file), file, sizeof file) ||
        !python_read_text(view, python, view_word(view, code + at->name), name, sizeof name))
        return false;
    known->code = code;
    /* The interpreter's own stubs have no line. */
    if (known->first_line)
        known->module = module_of_function(target, MODULE_PYTHON, file, name, known->first_line);
    return true;
}

static int64_t offset_in(struct memory_view *view, const struct python *python, uint64_t frame,
                         uint64_t code) {
    uint64_t word = view_word(view, frame + python->layout.instruction);
    if (python->minor < 11)
        return (int64_t)(int32_t)word * (python->minor == 10 ? 2 : 1);
    return (int64_t)(word - code - python->layout.bytecode);
}

size_t python_frames(struct memory_view *view, struct target *target, const struct python *python,
                     struct python_thread *thread, struct python_frame *frames, size_t most) {
    const struct python_layout *at = &python->layout;
    uint64_t state =
        target->pid ? listed_state(view, python, thread) : own_state(view, python, thread);
    uint64_t in_c = 0;
    uint64_t frame = state ? first_frame(view, python, state, &in_c) : 0;
    struct known_code cache[7] = {{0}};
    size_t count = 0;
    for (size_t left = 3 * most; frame && count < most && left--;
         frame = view_word(view, frame + at->previous)) {
        uint8_t entry = 0;
        if (at->entry && !view_read(view, frame + at->entry, &entry, 1))
            return 0;
        if (python->minor > 11 && entry >= OWNED_BY_C) {
            if (count && !frames[count - 1].entry)
                frames[count - 1].entry = frame;
            continue;
        }
        uint64_t code = view_word(view, frame + at->code) & ~UINT64_C(3); /* 3.14 tags it. */
        struct known_code *known = &cache[code / 16 % COUNT_OF(cache)];
        if (!code || (known->code != code && !describe(view, target, python, code, known))) {
            if (count)
                return 0;
            continue; /* The innermost may not be filled in yet. */
        }
        int64_t offset = offset_in(view, python, frame, code);
        if (offset != known->offset)
            known->line = python_line_of(view, python, code, known->first_line, offset);
        known->offset = offset;
        if (known->module)
            frames[count++] = (struct python_frame){known->module, known->line, python->minor < 11};
        if (python->minor == 11 && entry && count) {
            frames[count - 1].entry = in_c;
            in_c = view_word(view, in_c + at->previous_in_c);
        }
    }
    return count;
}
