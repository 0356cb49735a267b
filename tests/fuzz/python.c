/* An interpreter's memory. The first byte picks the version. The rest changes the bits of a sound
 * image, which has one thread and two frames. */
#include "support.h"

#include "unwind/modules.h"
#include "unwind/python/frames.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BASE = 0x10000,
    TID = 7,
    /* Where each object begins in the image. */
    RUNTIME = 0,
    INTERPRETER = 64,
    STATE = 160,
    IN_C = 352,
    FRAMES = 384,
    FRAME_SIZE = 128,
    CODE = 640,
    TEXT = 896,
    LINES = 1024,
    PTHREAD = 1152,
    IMAGE_SIZE = 2048,
};

static uint8_t image[IMAGE_SIZE];

__typeof__(module_of_function) __wrap_module_of_function;

uint32_t __wrap_module_of_function(struct target *target, enum module_kind kind, const char *path,
                                   const char *function, uint32_t first_line) {
    (void)target, (void)kind, (void)first_line;
    EXPECT(strlen(path) < 1024 && strlen(function) < 512);
    return 1;
}

static void put(size_t at, uint64_t word) {
    memcpy(image + at, &word, sizeof word);
}

static void fill(const struct python *python) {
    const struct python_layout *at = &python->layout;
    memset(image, 0, sizeof image);
    put(RUNTIME + at->first_interpreter, BASE + INTERPRETER);
    put(INTERPRETER + at->first_thread, BASE + STATE);
    put(STATE + at->thread_id, BASE + PTHREAD);
    for (size_t word = PTHREAD; word < IMAGE_SIZE; word += 8)
        put(word, TID);
    put(STATE + at->frame, BASE + (at->previous_in_c ? IN_C : FRAMES));
    put(IN_C + at->frame_in_c, BASE + FRAMES);
    put(FRAMES + at->previous, BASE + FRAMES + FRAME_SIZE);
    for (size_t frame = FRAMES; frame < CODE; frame += FRAME_SIZE) {
        put(frame + at->code, BASE + CODE);
        put(frame + at->instruction, python->minor < 11 ? 4 : BASE + CODE + at->bytecode + 4U);
    }
    put(CODE + at->type, python->code_type);
    put(CODE + at->first_line, 10);
    put(CODE + at->file, BASE + TEXT);
    put(CODE + at->name, BASE + TEXT);
    put(CODE + at->lines, BASE + LINES);
    put(TEXT + at->text_length, 4);
    put(TEXT + at->text_state, 0x64);
    memcpy(image + TEXT + at->ascii, "step", 5);
    put(LINES + at->bytes_size, 8);
    put(LINES + at->bytes, 0x01e801e801e801e8);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static struct target target = {.pid = 1};
    if (!target.memory_fd)
        target.memory_fd = memfd_create("interpreter", MFD_CLOEXEC);
    /* Later versions publish their layout, which is close to that of 3.12. */
    uint32_t minor = size ? 9U + *bytes % 6 : 9;
    struct python python = {MIN(minor, 12), .runtime = BASE + RUNTIME, .code_type = 0x4000};
    python_find_layout(&python, NULL);
    python.minor = minor;
    fill(&python);
    for (size_t i = 1; i < size; i++)
        image[(i - 1) % IMAGE_SIZE] ^= bytes[i];
    EXPECT(pwrite(target.memory_fd, image, sizeof image, BASE) == sizeof image);
    struct python_frame frames[16];
    size_t count = python_frames(&(struct memory_view){.target = &target}, &target, &python,
                                 &(struct python_thread){.tid = TID}, frames, COUNT_OF(frames));
    EXPECT(size > 1 ? count <= COUNT_OF(frames) : count == 2);
    for (size_t i = 0; i < count; i++)
        EXPECT(frames[i].line);
    return 0;
}
