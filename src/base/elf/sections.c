#include "base/elf/sections.h"

#include "base/compiler.h"
#include "base/text.h"

#include <string.h>

#define DEBUG_FOLDER "/usr/lib/debug"

static const Elf64_Shdr *section_at(const struct elf *elf, size_t index) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)elf->bytes;
    const Elf64_Shdr *all =
        header ? elf_part(elf, header->e_shoff, header->e_shnum, sizeof *all) : NULL;
    return all && index < header->e_shnum ? &all[index] : NULL;
}

const uint8_t *elf_section_bytes(const struct elf *elf, const Elf64_Shdr *section) {
    return section && section->sh_type != SHT_NOBITS && !(section->sh_flags & SHF_COMPRESSED)
               ? elf_part(elf, section->sh_offset, section->sh_size, 1)
               : NULL;
}

static const char *strings_of(const struct elf *elf, const Elf64_Shdr *section) {
    const char *strings = (const char *)elf_section_bytes(elf, section);
    return strings && section->sh_size && !strings[section->sh_size - 1] ? strings : NULL;
}

const char *elf_section_name(const struct elf *elf, const Elf64_Shdr *section) {
    const Elf64_Shdr *table = section_at(elf, ((const Elf64_Ehdr *)elf->bytes)->e_shstrndx);
    const char *names = strings_of(elf, table);
    return names && section->sh_name < table->sh_size ? names + section->sh_name : "";
}

const Elf64_Shdr *elf_section(const struct elf *elf, const char *name) {
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = section_at(elf, i)); i++)
        if (strcmp(elf_section_name(elf, section), name) == 0)
            return section;
    return NULL;
}

const Elf64_Shdr *elf_code_section_at(const struct elf *elf, uint64_t address) {
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = section_at(elf, i)); i++)
        if (section->sh_flags & SHF_EXECINSTR && address - section->sh_addr < section->sh_size)
            return section;
    return NULL;
}

struct elf_symbols elf_symbols_of(const struct elf *elf, uint32_t type) {
    const Elf64_Shdr *table;
    for (size_t i = 0; (table = section_at(elf, i)); i++) {
        if (table->sh_type != type)
            continue;
        const Elf64_Shdr *text = section_at(elf, table->sh_link);
        size_t count = table->sh_size / sizeof(Elf64_Sym);
        const Elf64_Sym *items = elf_part(elf, table->sh_offset, count, sizeof *items);
        if (items && strings_of(elf, text))
            return (struct elf_symbols){items, count, strings_of(elf, text), text->sh_size};
    }
    return (struct elf_symbols){0};
}

/* The table has no size of its own, and ends where the next of the loader's begins. */
struct elf_symbols elf_exported_symbols(const struct elf *elf, uintptr_t bias) {
    const Elf64_Phdr *segment = elf_segment(elf, PT_DYNAMIC);
    size_t count = segment ? segment->p_filesz / sizeof(Elf64_Dyn) : 0;
    const Elf64_Dyn *entries =
        segment ? elf_part(elf, segment->p_offset, count, sizeof *entries) : NULL;
    static const int64_t tags[] = {DT_SYMTAB, DT_STRTAB,  DT_HASH,   DT_GNU_HASH,
                                   DT_VERSYM, DT_VERNEED, DT_VERDEF, DT_RELA};
    uint64_t offsets[COUNT_OF(tags)] = {0};
    uint64_t strings_size = 0;
    for (size_t i = 0; entries && i < count && entries[i].d_tag != DT_NULL; i++) {
        uint64_t value = entries[i].d_un.d_val;
        strings_size = entries[i].d_tag == DT_STRSZ ? value : strings_size;
        for (size_t k = 0; k < COUNT_OF(tags); k++)
            if (entries[i].d_tag == tags[k])
                offsets[k] = elf_offset_of(elf, value - (value >= bias ? bias : 0));
    }
    uint64_t end = elf->size;
    for (size_t k = 1; k < COUNT_OF(tags); k++)
        end = offsets[k] > offsets[0] ? MIN(end, offsets[k]) : end;
    count = offsets[0] && offsets[0] < end ? (end - offsets[0]) / sizeof(Elf64_Sym) : 0;
    struct elf_symbols symbols = {elf_part(elf, offsets[0], count, sizeof(Elf64_Sym)), count,
                                  elf_part(elf, offsets[1], strings_size, 1), strings_size};
    return symbols.items && symbols.strings && strings_size && !symbols.strings[strings_size - 1]
               ? symbols
               : (struct elf_symbols){0};
}

struct elf_symbols elf_best_symbols(const struct elf *elf, uintptr_t bias) {
    struct elf_symbols symbols = elf_symbols_of(elf, SHT_SYMTAB);
    return symbols.count ? symbols : elf_exported_symbols(elf, bias);
}

const char *elf_symbol_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol) {
    return symbol->st_name < symbols->strings_size ? symbols->strings + symbol->st_name : "";
}

const Elf64_Sym *elf_symbol_named(const struct elf_symbols *symbols, const char *name) {
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->items[i].st_shndx != SHN_UNDEF &&
            strcmp(elf_symbol_name(symbols, &symbols->items[i]), name) == 0)
            return &symbols->items[i];
    return NULL;
}

const Elf64_Sym *elf_function_at(const struct elf_symbols *symbols, uint64_t address) {
    for (size_t i = 0; i < symbols->count; i++) {
        const Elf64_Sym *symbol = &symbols->items[i];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            address >= symbol->st_value && address - symbol->st_value < symbol->st_size)
            return symbol;
    }
    return NULL;
}

static void append(char *text, size_t size, const char *more, size_t most) {
    size_t used = strlen(text);
    text_copy(text + used, MIN(size - used, most + 1), more);
}

static bool is_debug_file(const struct elf *elf, const char *path, const char *found) {
    struct elf candidate = strcmp(path, found) == 0 ? (struct elf){0} : elf_of_path(found);
    bool is_same = build_same(&candidate.build, &elf->build);
    elf_close(&candidate);
    return is_same;
}

/* The link ends in a checksum of the debug file, which is all that tells a file with no build id.
 */
static bool has_checksum(const char *found, const uint8_t *link, size_t size) {
    struct elf candidate = elf_of_path(found);
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < candidate.size; i++) {
        sum ^= (uint8_t)candidate.bytes[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
    }
    elf_close(&candidate);
    sum = ~sum;
    return candidate.size && memcmp(link + size - sizeof sum, &sum, sizeof sum) == 0;
}

bool elf_find_debug_file(const struct elf *elf, const char *path, char *found, size_t size) {
    static const char *const places[][2] = {{"", "/"}, {"", "/.debug/"}, {DEBUG_FOLDER, "/"}};
    text_copy(found, size, DEBUG_FOLDER "/.build-id/");
    for (size_t i = 0; i < elf->build.id_size; i++) {
        uint8_t byte = elf->build.id[i];
        const char *digits = "0123456789abcdef";
        append(found, size, (char[]){digits[byte >> 4], digits[byte & 15], i ? 0 : '/', 0}, size);
    }
    append(found, size, ".debug", size);
    if (elf->build.id_size && is_debug_file(elf, path, found))
        return true;
    const Elf64_Shdr *section = elf_section(elf, ".gnu_debuglink");
    const uint8_t *link = elf_section_bytes(elf, section);
    const char *slash = strrchr(path, '/');
    if (!link || !slash || section->sh_size < 8 || !memchr(link, 0, section->sh_size))
        return false;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        text_copy(found, size, places[i][0]);
        append(found, size, path, (size_t)(slash - path));
        append(found, size, places[i][1], size);
        append(found, size, (const char *)link, size);
        if (elf->build.id_size ? is_debug_file(elf, path, found)
                               : has_checksum(found, link, section->sh_size))
            return true;
    }
    return false;
}
