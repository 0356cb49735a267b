/* An ELF file's sections and symbols, and its separate debug file. Nothing here allocates. */
#pragma once

#include "base/elf/elf.h"

/* NULL if there is none. */
const Elf64_Shdr *elf_section(const struct elf *elf, const char *name);

/* The section of code that holds an address, or NULL. */
const Elf64_Shdr *elf_code_section_at(const struct elf *elf, uint64_t address);

const char *elf_section_name(const struct elf *elf, const Elf64_Shdr *section);

/* NULL unless the file has the section's bytes as they are. `section` may be NULL. */
const uint8_t *elf_section_bytes(const struct elf *elf, const Elf64_Shdr *section);

/* All zero if there is none. */
struct elf_symbols {
    const Elf64_Sym *items;
    size_t count;
    const char *strings; /* They end in a NUL. */
    size_t strings_size;
};

/* The table of a type, SHT_SYMTAB or SHT_DYNSYM. */
struct elf_symbols elf_symbols_of(const struct elf *elf, uint32_t type);

/* The exported symbols, through the dynamic segment. `bias` is what the loader may have added to
 * its addresses. */
struct elf_symbols elf_exported_symbols(const struct elf *elf, uintptr_t bias);

/* The full table if there is one, or else the exported symbols. */
struct elf_symbols elf_best_symbols(const struct elf *elf, uintptr_t bias);

const char *elf_symbol_name(const struct elf_symbols *symbols, const Elf64_Sym *symbol);

/* These search the whole table, and return NULL unless the file defines such a symbol. */
const Elf64_Sym *elf_symbol_named(const struct elf_symbols *symbols, const char *name);
const Elf64_Sym *elf_function_at(const struct elf_symbols *symbols, uint64_t address);

/* Finds the debug file of the same build as the file at `path`, and writes its path in `found`. */
bool elf_find_debug_file(const struct elf *elf, const char *path, char *found, size_t size);
