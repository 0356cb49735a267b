/* Makes the index that the linker has not: for the .eh_frame of a static program, and for
 * .debug_frame. */
#include "base/elf/sections.h"
#include "base/system.h"
#include "unwind/bytes.h"
#include "unwind/cfi.h"

enum {
    LARGEST_SECTION = 1 << 30,
    SMALLEST_ENTRY = 16,
};

struct pair {
    int32_t start;
    int32_t offset;
};

static void sift(struct pair *pairs, size_t at, size_t count) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && pairs[child + 1].start > pairs[child].start;
        if (pairs[child].start <= pairs[at].start)
            return;
        struct pair parent = pairs[at];
        pairs[at] = pairs[child];
        pairs[child] = parent;
    }
}

/* A heapsort, since qsort may allocate. */
static void sort(struct pair *pairs, size_t count) {
    for (size_t at = count / 2; at-- > 0;)
        sift(pairs, at, count);
    while (count-- > 1) {
        struct pair largest = *pairs;
        *pairs = pairs[count];
        pairs[count] = largest;
        sift(pairs, 0, count);
    }
}

struct frame_index cfi_index_section(const struct elf *elf, const char *name, struct span *own) {
    const Elf64_Shdr *section = elf_section(elf, name);
    const uint8_t *bytes = elf_section_bytes(elf, section);
    if (!bytes || !section->sh_size || section->sh_size > LARGEST_SECTION)
        return (struct frame_index){0};
    size_t size = section->sh_size;
    size_t most = size / SMALLEST_ENTRY + 1;
    *own = (struct span){.size = ROUND_UP(size, 8) + most * sizeof(struct pair)};
    if (!(own->bytes = pages_not_inherited(pages_get(own->size), own->size)))
        return (struct frame_index){0};
    const uint8_t *copy = memcpy(own->bytes, bytes, size);
    struct pair *pairs = (struct pair *)(own->bytes + ROUND_UP(size, 8));
    struct frame_index index = {copy,
                                copy + size,
                                copy,
                                section->sh_addr,
                                (const int32_t *)pairs,
                                .is_debug = strcmp(name, ".debug_frame") == 0};
    for (struct bytes all = {copy, index.end, false}; index.count < most;) {
        const uint8_t *entry = all.at;
        uint64_t start;
        if (!bytes_take(&all, bytes_fixed(&all, 4)) || all.failed)
            break;
        /* The linker leaves the entries of the code that it drops at address 0. */
        if (cfi_start_of(&index, entry, &start) && start &&
            start - section->sh_addr + INT32_MAX < UINT32_MAX)
            pairs[index.count++] =
                (struct pair){(int32_t)(start - section->sh_addr), (int32_t)(entry - copy)};
    }
    sort(pairs, index.count);
    return index;
}
