#include "recorder/process/symbols.h"

#include "base/elf/sections.h"
#include "base/hash.h"
#include "base/text.h"
#include "recorder/process/state.h"

#include <inttypes.h>
#include <stdio.h>

struct module {
    struct module *next;
    struct mapping mapping;
    struct elf elf;
    uintptr_t bias;
    char name[64];
    struct elf_symbols symbols;
    struct name_count {
        const char *name;
        uint8_t count;
    } * by_name;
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

/* How many functions have its name, up to 2. */
static uint8_t *count_of(const struct module *module, const Elf64_Sym *symbol) {
    const char *name = elf_symbol_name(&module->symbols, symbol);
    for (size_t at = hash_text(name, strlen(name));; at++) {
        struct name_count *slot = &module->by_name[at % module->slots];
        if (!slot->name || strcmp(slot->name, name) == 0) {
            slot->name = name;
            return &slot->count;
        }
    }
}

static void read_symbols(struct module *module, const char *path) {
    char found[512];
    if (!elf_symbols_of(&module->elf, SHT_SYMTAB).count &&
        elf_find_debug_file(&module->elf, path, found, sizeof found)) {
        struct elf debug = elf_of_path(found);
        bool is_better = elf_symbols_of(&debug, SHT_SYMTAB).count;
        elf_close(is_better ? &module->elf : &debug);
        module->elf = is_better ? debug : module->elf;
    }
    module->symbols = elf_best_symbols(&module->elf, module->bias);
    module->slots = 2 * module->symbols.count + 1;
    module->by_address = pages_get(module->slots * sizeof(void *));
    for (size_t i = 0; module->by_address && i < module->symbols.count; i++) {
        const Elf64_Sym *symbol = &module->symbols.items[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
            !*elf_symbol_name(&module->symbols, symbol))
            continue;
        /* Of several names for one address, an exported one is likeliest to be the author's. */
        const Elf64_Sym **slot = slot_of(module, symbol->st_value);
        if (!*slot || ELF64_ST_BIND((*slot)->st_info) == STB_LOCAL)
            *slot = symbol;
    }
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
    read_symbols(module, mapping->path);
    STORE(process->modules, module);
    return true;
}

static struct module *known_module(uintptr_t address) {
    struct module *module = process->modules;
    while (module && (address < module->mapping.low || address >= module->mapping.high))
        module = module->next;
    return module;
}

static struct module *module_of(uintptr_t address) {
    if (!known_module(address))
        mappings_scan(load_if_it_holds, (void *)address);
    return known_module(address);
}

const char *symbol_at(uintptr_t address, char spare[SYMBOL_SPARE_SIZE]) {
    const struct module *module = module_of(address);
    address -= module ? module->bias : 0;
    const Elf64_Sym *symbol = module && module->by_address ? *slot_of(module, address) : NULL;
    if (symbol)
        return elf_symbol_name(&module->symbols, symbol);
    snprintf(spare, SYMBOL_SPARE_SIZE, "%s+0x%" PRIxPTR, module ? module->name : "", address);
    return spare;
}

const char *symbol_around(uintptr_t address, char spare[SYMBOL_SPARE_SIZE]) {
    const struct module *module = module_of(address);
    for (size_t i = 0; module && module->by_address && i < module->slots; i++) {
        const Elf64_Sym *symbol = module->by_address[i];
        if (symbol && address - module->bias - symbol->st_value < symbol->st_size)
            return elf_symbol_name(&module->symbols, symbol);
    }
    return symbol_at(address, spare);
}

const char *symbol_file_if_shared(uintptr_t address) {
    struct module *module = module_of(address);
    const Elf64_Sym *symbol =
        module && module->by_address ? *slot_of(module, address - module->bias) : NULL;
    if (!symbol || ELF64_ST_BIND(symbol->st_info) != STB_LOCAL)
        return NULL;
    if (!module->by_name &&
        (module->by_name = pages_get(module->slots * sizeof *module->by_name))) {
        for (size_t i = 0; i < module->slots; i++) {
            uint8_t *count = module->by_address[i] ? count_of(module, module->by_address[i]) : NULL;
            if (count)
                *count = MIN(*count + 1, 2);
        }
    }
    if (!module->by_name || *count_of(module, symbol) < 2)
        return NULL;
    while (symbol > module->symbols.items && ELF64_ST_TYPE(symbol->st_info) != STT_FILE)
        symbol--;
    const char *file = elf_symbol_name(&module->symbols, symbol);
    return *file ? basename(file) : NULL;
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
        pages_put(module->by_name, module->slots * sizeof *module->by_name);
        pages_put(module, sizeof *module);
        return true;
    }
    return false;
}
