#include "reader/symbols/plt.h"

#include "base/compiler.h"
#include "base/elf/sections.h"

#include <string.h>

enum {
    STUB_SIZE = 16
};

/* Each returns the address that the stub loads its target from, or 0. `at` counts from `start`. */

/* `jmp *slot(%rip)`, in 8 bytes if it stands alone. */
static uint64_t slot_on_x86(const uint8_t *bytes, uint64_t size, uint64_t start, uint64_t at) {
    at -= at % 8;
    if (at + 6 > size || memcmp(bytes + at, "\xff\x25", 2) != 0)
        at -= at % STUB_SIZE;
    for (uint64_t end = MIN(size, at + STUB_SIZE); at + 6 <= end; at++) {
        int32_t distance;
        memcpy(&distance, bytes + at + 2, sizeof distance);
        if (memcmp(bytes + at, "\xff\x25", 2) == 0)
            return start + at + 6 + (uint64_t)(int64_t)distance;
    }
    return 0;
}

/* `adrp x16, page` and `ldr x17, [x16, offset]`, perhaps after a `bti`. */
static uint64_t slot_on_aarch64(const uint8_t *bytes, uint64_t size, uint64_t start, uint64_t at) {
    uint32_t words[2] = {0};
    at -= at % 4;
    if (at + sizeof words <= size)
        memcpy(words, bytes + at, sizeof words);
    at += words[0] == 0xd503245f ? 4 : 0;
    for (uint64_t back = 0; back <= MIN(at, STUB_SIZE); back += 4) {
        if (at - back + sizeof words > size)
            continue;
        memcpy(words, bytes + at - back, sizeof words);
        if ((words[0] & 0x9f00001f) != 0x90000010)
            continue;
        int64_t pages = (int32_t)((words[0] >> 5 << 2 | (words[0] >> 29 & 3)) << 11) >> 11;
        return (start + at - back) / 4096 * 4096 + (uint64_t)pages * 4096 +
               (uint64_t)(words[1] >> 10 & 0xfff) * 8;
    }
    return 0;
}

static const Elf64_Rela *relocation_of(const struct elf *elf, uint64_t slot) {
    static const char *const tables[] = {".rela.plt", ".rela.dyn"};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const Elf64_Shdr *table = elf_section(elf, tables[i]);
        size_t count = table ? table->sh_size / sizeof(Elf64_Rela) : 0;
        const Elf64_Rela *all = table ? elf_part(elf, table->sh_offset, count, sizeof *all) : NULL;
        for (size_t k = 0; all && k < count; k++)
            if (all[k].r_offset == slot)
                return &all[k];
    }
    return NULL;
}

struct plt_target plt_target_of(const struct elf *elf, uint64_t address) {
    const Elf64_Shdr *section = elf_code_section_at(elf, address);
    const char *name = section ? elf_section_name(elf, section) : "";
    const uint8_t *bytes = elf_section_bytes(elf, section);
    if (!bytes || (strncmp(name, ".plt", 4) != 0 && strcmp(name, ".iplt") != 0))
        return (struct plt_target){0};
    bool is_arm = ((const Elf64_Ehdr *)elf->bytes)->e_machine == EM_AARCH64;
    uint64_t slot = (is_arm ? slot_on_aarch64 : slot_on_x86)(
        bytes, section->sh_size, section->sh_addr, address - section->sh_addr);
    const Elf64_Rela *relocation = slot ? relocation_of(elf, slot) : NULL;
    struct elf_symbols symbols = elf_symbols_of(elf, SHT_DYNSYM);
    size_t index = relocation ? ELF64_R_SYM(relocation->r_info) : 0;
    return (struct plt_target){
        true,
        index && index < symbols.count ? elf_symbol_name(&symbols, &symbols.items[index]) : NULL,
        relocation && !index ? (uint64_t)relocation->r_addend : 0};
}
