#include "unwind/python/layout.h"

#include "base/elf/sections.h"

#include <string.h>

enum {
    FIRST_MINOR = 9,
    FIRST_PUBLISHING = 13,
    LARGEST_OFFSET = 32768,
};

#define OBJECTS(plain)                                                                             \
    .type = 8, .bytes_size = 16, .bytes = 32, .text_state = 32, .text_length = 16, .ascii = (plain)

/* From 3.13 on, these are where the offsets stand in _Py_DebugOffsets. */
/* clang-format off */
static const struct python_layout layouts[] = {
    {32, 0, 8, 8, 176, 24, 0, 0, 24, 32, 104, 0, 104, 112, 120, 40, 0, OBJECTS(48)},
    {32, 0, 8, 8, 176, 24, 0, 0, 24, 32, 96, 0, 104, 112, 120, 40, 0, OBJECTS(48)},
    {40, 0, 16, 8, 152, 56, 8, 16, 48, 32, 56, 68, 112, 128, 136, 72, 184, OBJECTS(48)},
    {40, 0, 72, 8, 136, 56, 0, 8, 8, 0, 56, 70, 112, 128, 136, 68, 192, OBJECTS(40)},
    {40, 64, 72, 168, 192, 184, 0, 0, 232, 240, 248, 264, 280, 296, 304, 312, 344,
     360, 520, 528, 544, 552, 560},
    {40, 64, 72, 192, 216, 208, 0, 0, 256, 264, 272, 288, 320, 336, 344, 352, 384,
     408, 600, 608, 624, 632, 640},
};
/* clang-format on */

static uint64_t word_at(const uint8_t *bytes, size_t offset) {
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

void python_find_layout(struct python *python, const uint8_t *published) {
    python->is_known = python->minor - FIRST_MINOR < COUNT_OF(layouts);
    if (python->is_known)
        python->layout = layouts[python->minor - FIRST_MINOR];
    if (!python->is_known || python->minor < FIRST_PUBLISHING)
        return;
    /* Before its first release, a version's layout still changes. */
    python->is_known = published && memcmp(published, "xdebugpy", 8) == 0 &&
                       (word_at(published, 8) & 0xf0) == 0xf0;
    if (!python->is_known)
        return;
    python->is_free_threaded = word_at(published, 16);
    uint16_t fields[sizeof python->layout / sizeof(uint16_t)];
    memcpy(fields, &python->layout, sizeof fields);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint64_t offset = fields[i] ? word_at(published, fields[i]) : 0;
        python->is_known &= offset < LARGEST_OFFSET;
        fields[i] = (uint16_t)offset;
    }
    memcpy(&python->layout, fields, sizeof fields);
}

static const uint8_t *bytes_of(const struct elf *elf, const Elf64_Sym *symbol, size_t size) {
    uint64_t offset = symbol && symbol->st_size >= size ? elf_offset_of(elf, symbol->st_value) : 0;
    return offset ? elf_part(elf, offset, size, 1) : NULL;
}

/* Before 3.11 there is no number, and each version is known by a function that it added. */
static uint32_t minor_of(const struct elf *elf, const struct elf_symbols *symbols) {
    const uint8_t *version = bytes_of(elf, elf_symbol_named(symbols, "Py_Version"), 4);
    if (version)
        return version[3] == 3 && version[2] ? version[2] : 1;
    return elf_symbol_named(symbols, "Py_NewRef")         ? 10
           : elf_symbol_named(symbols, "PyFrame_GetCode") ? 9
                                                          : 1;
}

struct python python_in(const struct elf *elf, uintptr_t bias) {
    struct elf_symbols symbols = elf_exported_symbols(elf, bias);
    /* A program that has the interpreter linked in need not export it. */
    if (elf_section(elf, ".PyRuntime") && !elf_symbol_named(&symbols, "PyCode_Type"))
        symbols = elf_best_symbols(elf, bias);
    const Elf64_Sym *evaluator = elf_symbol_named(&symbols, "_PyEval_EvalFrameDefault");
    if (!evaluator)
        return (struct python){.minor = elf_symbol_named(&symbols, "PyEval_EvalFrameEx") != NULL};
    const Elf64_Sym *runtime = elf_symbol_named(&symbols, "_PyRuntime");
    const Elf64_Sym *code_type = elf_symbol_named(&symbols, "PyCode_Type");
    struct python python = {.minor = minor_of(elf, &symbols)};
    /* A build that traces references has longer objects. */
    if (!runtime || !code_type ||
        (python.minor < FIRST_PUBLISHING && elf_symbol_named(&symbols, "_Py_ForgetReference")))
        return python;
    python = (struct python){python.minor,
                             .runtime = bias + runtime->st_value,
                             runtime->st_size,
                             bias + code_type->st_value,
                             bias + evaluator->st_value,
                             evaluator->st_size};
    python_find_layout(&python, bytes_of(elf, runtime, PUBLISHED_SIZE));
    return python;
}
