#include "record/symbols.h"

#include "base/hash.h"
#include "base/text.h"
#include "record/process.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* One line of /proc/self/maps. */
struct mapping {
    uintptr_t low;
    uintptr_t high;
    uint64_t offset;
    uint64_t inode;
    const char *path;
};

struct module {
    struct module *next;
    struct mapping mapping;
    uintptr_t bias; /* An address in memory, less the same address in the file's symbols. */
    char name[64];
    const char *file;
    size_t file_size;
    const char *strings;
    size_t strings_size;
    const Elf64_Sym **by_address;
    size_t slots;
};

static bool parse_mapping(char *line, struct mapping *mapping) {
    mapping->low = strtoull(line, &line, 16);
    mapping->high = strtoull(line + 1, &line, 16);
    if (!(line = strchr(line + 1, ' ')))
        return false;
    mapping->offset = strtoull(line, &line, 16);
    if (!(line = strchr(line + 1, ' ')))
        return false;
    mapping->inode = strtoull(line, &line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

/* The address of `count` items at `offset` in the file, or NULL if they do not lie inside it. */
static const void *part(const struct module *module, uint64_t offset, uint64_t count, size_t size) {
    bool fits = offset <= module->file_size && count <= (module->file_size - offset) / size;
    return fits && (size == 1 || offset % 8 == 0) ? module->file + offset : NULL;
}

static const Elf64_Sym **slot_of(const struct module *module, uint64_t address) {
    for (size_t at = hash_word(address);; at++) {
        const Elf64_Sym **slot = &module->by_address[at % module->slots];
        if (!*slot || (*slot)->st_value == address)
            return slot;
    }
}

static void index_symbols(struct module *module, const Elf64_Shdr *table, const Elf64_Shdr *text) {
    size_t count = table->sh_size / sizeof(Elf64_Sym);
    const Elf64_Sym *symbols = part(module, table->sh_offset, count, sizeof *symbols);
    module->strings = part(module, text->sh_offset, text->sh_size, 1);
    module->strings_size = text->sh_size;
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

static void read_elf(struct module *module) {
    const Elf64_Ehdr *elf = part(module, 0, 1, sizeof *elf);
    if (!elf || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 || elf->e_ident[EI_CLASS] != ELFCLASS64)
        return;
    const Elf64_Phdr *segments = part(module, elf->e_phoff, elf->e_phnum, sizeof *segments);
    for (size_t i = 0; segments && i < elf->e_phnum; i++) {
        const Elf64_Phdr *segment = &segments[i];
        uint64_t mapped = module->mapping.offset + module->mapping.high - module->mapping.low;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && segment->p_offset < mapped &&
            module->mapping.offset < segment->p_offset + segment->p_filesz)
            module->bias -= segment->p_vaddr - segment->p_offset;
    }
    const Elf64_Shdr *sections = part(module, elf->e_shoff, elf->e_shnum, sizeof *sections);
    const Elf64_Shdr *table = NULL;
    for (size_t i = 0; sections && i < elf->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
    if (table && table->sh_link < elf->e_shnum)
        index_symbols(module, table, &sections[table->sh_link]);
}

static void load(struct module *module, const char *path) {
    const char *slash = strrchr(path, '/');
    text_copy(module->name, sizeof module->name, slash ? slash + 1 : path);
    module->bias = module->mapping.low - module->mapping.offset;
    /* A file that has been replaced is listed as "PATH (deleted)", so its successor is never read
     * in its place. The program's own file can still be reached. */
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    uintptr_t entry = getauxval(AT_ENTRY);
    if (fd < 0 && entry >= module->mapping.low && entry < module->mapping.high)
        fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    struct stat status;
    void *file = fstat(fd, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                     : MAP_FAILED;
    close(fd);
    if (file == MAP_FAILED)
        return;
    module->file = file;
    module->file_size = (size_t)status.st_size;
    read_elf(module);
}

static bool load_if_it_holds(char *line, void *address) {
    struct mapping mapping;
    if (!parse_mapping(line, &mapping) || (uintptr_t)address < mapping.low ||
        (uintptr_t)address >= mapping.high)
        return false;
    struct module *module = pages_get(sizeof *module);
    if (module) {
        module->mapping = mapping;
        load(module, mapping.path);
        module->next = process->modules;
        STORE(process->modules, module);
    }
    return true;
}

static const struct module *known_module(uintptr_t address) {
    const struct module *module = process->modules;
    while (module && (address < module->mapping.low || address >= module->mapping.high))
        module = module->next;
    return module;
}

const char *symbol_at(uintptr_t address, char spare[SYMBOL_SPARE_SIZE]) {
    if (!known_module(address))
        scan_file("/proc/thread-self/maps", '\n', load_if_it_holds, (void *)address);
    const struct module *module = known_module(address);
    address -= module ? module->bias : 0;
    const Elf64_Sym *symbol = module && module->by_address ? *slot_of(module, address) : NULL;
    if (symbol)
        return module->strings + symbol->st_name;
    snprintf(spare, SYMBOL_SPARE_SIZE, "%s+0x%" PRIxPTR, module ? module->name : "", address);
    return spare;
}

static bool is_mapping(char *line, void *data) {
    const struct mapping *known = data;
    struct mapping mapping;
    return parse_mapping(line, &mapping) && mapping.low == known->low &&
           mapping.inode == known->inode;
}

bool symbols_drop_unloaded(uintptr_t *low, uintptr_t *high) {
    for (struct module **link = &process->modules; *link; link = &(*link)->next) {
        struct module *module = *link;
        if (scan_file("/proc/thread-self/maps", '\n', is_mapping, &module->mapping))
            continue;
        *low = module->mapping.low;
        *high = module->mapping.high;
        STORE(*link, module->next);
        pages_put((void *)module->file, module->file_size);
        pages_put((void *)module->by_address, module->slots * sizeof(void *));
        pages_put(module, sizeof *module);
        return true;
    }
    return false;
}
