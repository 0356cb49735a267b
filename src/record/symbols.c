#include "record/symbols.h"

#include "base/elf.h"
#include "base/hash.h"
#include "base/text.h"
#include "record/process.h"

#include <inttypes.h>
#include <stdio.h>

struct module {
    struct module *next;
    struct mapping mapping;
    struct elf elf;
    uintptr_t bias;
    char name[64];
    const char *strings;
    const Elf64_Sym **by_address;
    size_t slots;
};

static const Elf64_Sym **slot_of(const struct module *module, uint64_t address) {
    for (size_t at = hash_word(address);; at++) {
        const Elf64_Sym **slot = &module->by_address[at % module->slots];
        if (!*slot || (*slot)->st_value == address)
            return slot;
    }
}

static void index_symbols(struct module *module, const Elf64_Shdr *table, const Elf64_Shdr *text) {
    size_t count = table->sh_size / sizeof(Elf64_Sym);
    const Elf64_Sym *symbols = elf_part(&module->elf, table->sh_offset, count, sizeof *symbols);
    module->strings = elf_part(&module->elf, text->sh_offset, text->sh_size, 1);
    if (!symbols || !module->strings || !text->sh_size || module->strings[text->sh_size - 1])
        return;
    module->slots = 2 * count + 1;
    module->by_address = pages_get(module->slots * sizeof(void *));
    for (const Elf64_Sym *symbol = symbols; module->by_address && count--; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_name >= text->sh_size)
            continue;
        /* Of several names for one address, an exported one is likeliest to be the author's. */
        const Elf64_Sym **slot = slot_of(module, symbol->st_value);
        if (!*slot || ELF64_ST_BIND((*slot)->st_info) == STB_LOCAL)
            *slot = symbol;
    }
}

static void read_symbols(struct module *module) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)module->elf.bytes;
    const Elf64_Shdr *sections =
        header ? elf_part(&module->elf, header->e_shoff, header->e_shnum, sizeof *sections) : NULL;
    const Elf64_Shdr *table = NULL;
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
    if (table && table->sh_link < header->e_shnum)
        index_symbols(module, table, &sections[table->sh_link]);
}

static bool load_if_it_holds(const struct mapping *mapping, void *address) {
    if ((uintptr_t)address < mapping->low || (uintptr_t)address >= mapping->high)
        return false;
    struct module *module = pages_get(sizeof *module);
    if (!module)
        return true;
    *module = (struct module){process->modules, *mapping, .elf = elf_of_mapping(mapping)};
    module->bias = elf_bias(&module->elf, mapping);
    text_copy(module->name, sizeof module->name, basename(mapping->path));
    read_symbols(module);
    STORE(process->modules, module);
    return true;
}

static const struct module *known_module(uintptr_t address) {
    const struct module *module = process->modules;
    while (module && (address < module->mapping.low || address >= module->mapping.high))
        module = module->next;
    return module;
}

static const struct module *module_of(uintptr_t address) {
    if (!known_module(address))
        mappings_scan(load_if_it_holds, (void *)address);
    return known_module(address);
}

const char *symbol_at(uintptr_t address, char spare[SYMBOL_SPARE_SIZE]) {
    const struct module *module = module_of(address);
    address -= module ? module->bias : 0;
    const Elf64_Sym *symbol = module && module->by_address ? *slot_of(module, address) : NULL;
    if (symbol)
        return module->strings + symbol->st_name;
    snprintf(spare, SYMBOL_SPARE_SIZE, "%s+0x%" PRIxPTR, module ? module->name : "", address);
    return spare;
}

const char *symbol_around(uintptr_t address, char spare[SYMBOL_SPARE_SIZE]) {
    const struct module *module = module_of(address);
    for (size_t i = 0; module && module->by_address && i < module->slots; i++) {
        const Elf64_Sym *symbol = module->by_address[i];
        if (symbol && address - module->bias - symbol->st_value < symbol->st_size)
            return module->strings + symbol->st_name;
    }
    return symbol_at(address, spare);
}

bool symbols_drop_unloaded(uintptr_t *low, uintptr_t *high) {
    for (struct module **link = &process->modules; *link; link = &(*link)->next) {
        struct module *module = *link;
        if (mapping_exists(&module->mapping))
            continue;
        *low = module->mapping.low;
        *high = module->mapping.high;
        STORE(*link, module->next);
        elf_close(&module->elf);
        pages_put((void *)module->by_address, module->slots * sizeof(void *));
        pages_put(module, sizeof *module);
        return true;
    }
    return false;
}
