#include "mpi/front/imports.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#define HOLDS_ADDRESS(type)                                                                        \
    ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_64)
#else
#define HOLDS_ADDRESS(type)                                                                        \
    ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT || (type) == R_AARCH64_ABS64)
#endif

/* The callbacks of dl_iterate_phdr run one at a time, while no object can be unloaded. They must
 * not call the loader. */
struct walk {
    size_t order;
    const struct import_query *query;
    struct import *found;
    const void *address;
    size_t wanted_order;
    char *path;
    const struct import *import;
    void *value;
    bool failed;
};

struct tables {
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *hashes;
    const Elf64_Rela *relocations[2];
    size_t sizes[2];
};

static const Elf64_Phdr *segment_of(const struct dl_phdr_info *object, uint32_t type,
                                    const void *address) {
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type == type &&
            (!address ||
             (uintptr_t)address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

static struct tables tables_of(const struct dl_phdr_info *object) {
    struct tables tables = {0};
    const Elf64_Phdr *segment = segment_of(object, PT_DYNAMIC, NULL);
    if (!segment)
        return tables;
    for (const Elf64_Dyn *entry = (const Elf64_Dyn *)(object->dlpi_addr + segment->p_vaddr);
         entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these only where it can write them. */
        uintptr_t value = entry->d_un.d_val;
        void *address = (void *)(value < object->dlpi_addr ? value + object->dlpi_addr : value);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = address;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.hashes = address;
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            tables.relocations[entry->d_tag == DT_JMPREL] = address;
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            tables.sizes[entry->d_tag == DT_PLTRELSZ] = value;
    }
    return tables;
}

static bool is_weak(const Elf64_Sym *symbol) {
    return ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF;
}

static bool symbol_fits(const struct import_query *query, const struct tables *tables,
                        size_t index) {
    const Elf64_Sym *symbol = &tables->symbols[index];
    if (!index || (query->weak && !is_weak(symbol)))
        return false;
    const char *name = tables->names + symbol->st_name;
    size_t same = 0;
    while (query->prefix[same] && name[same] && (name[same] | 0x20) == (query->prefix[same] | 0x20))
        same++;
    return !query->prefix[same];
}

/* Every process asks for weak imports when it starts. The symbols that the hash table leaves out
 * are far fewer than the relocations. */
static bool may_fit(const struct import_query *query, const struct tables *tables) {
    if (!query->weak || !tables->hashes || tables->hashes[1] <= 1)
        return true;
    for (size_t index = 1; index < tables->hashes[1]; index++)
        if (symbol_fits(query, tables, index))
            return true;
    return false;
}

/* AddressSanitizer takes the words between a program's variables for out of bounds. */
__attribute__((no_sanitize("address", "thread"))) static void *word_value(void *const *word) {
    return LOAD(*word);
}

static void consider(struct walk *walk, const struct dl_phdr_info *object,
                     const struct tables *tables, const Elf64_Rela *relocation) {
    size_t index = ELF64_R_SYM(relocation->r_info);
    void **word = (void **)(object->dlpi_addr + relocation->r_offset);
    if (!HOLDS_ADDRESS(ELF64_R_TYPE(relocation->r_info)) || (uintptr_t)word % sizeof *word ||
        (walk->query->value && word_value(word) != walk->query->value) ||
        !symbol_fits(walk->query, tables, index))
        return;
    const char *name = tables->names + tables->symbols[index].st_name;
    size_t path_size = strlen(object->dlpi_name) + 1;
    struct import *import =
        strlen(name) < sizeof import->name ? malloc(sizeof *import + path_size) : NULL;
    if (!import)
        return;
    *import = (struct import){.word = word,
                              .value = word_value(word),
                              .weak = is_weak(&tables->symbols[index]),
                              .order = walk->order,
                              .path = memcpy(import + 1, object->dlpi_name, path_size),
                              .next = walk->found};
    memcpy(import->name, name, strlen(name) + 1);
    walk->found = import;
}

static int collect(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct walk *walk = data;
    if (!walk->query->object || segment_of(object, PT_LOAD, walk->query->object)) {
        struct tables tables = tables_of(object);
        bool worth = tables.symbols && tables.names && may_fit(walk->query, &tables);
        for (size_t part = 0; worth && part < COUNT_OF(tables.sizes); part++)
            for (size_t i = 0;
                 tables.relocations[part] && i < tables.sizes[part] / sizeof(Elf64_Rela); i++)
                consider(walk, object, &tables, &tables.relocations[part][i]);
    }
    walk->order++;
    return 0;
}

struct import *imports_find(const struct import_query *query) {
    struct walk walk = {.query = query};
    dl_iterate_phdr(collect, &walk);
    return walk.found;
}

void imports_free(struct import *list) {
    while (list) {
        struct import *next = list->next;
        free(list);
        list = next;
    }
}

static int overwrite(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct walk *walk = data;
    void **word = walk->import->word;
    const Elf64_Phdr *segment = segment_of(object, PT_LOAD, word);
    if (!segment || strcmp(object->dlpi_name, walk->import->path) != 0)
        return 0;
    size_t page_size = (size_t)getpagesize();
    char *page = (char *)word - (uintptr_t)word % page_size;
    /* The loader protects only the pages that end inside this range. */
    const Elf64_Phdr *fixed = segment_of(object, PT_GNU_RELRO, word);
    bool sealed = fixed && fixed == segment_of(object, PT_GNU_RELRO, page + page_size - 1);
    walk->failed = !(segment->p_flags & PF_W) ||
                   (sealed && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0);
    if (!walk->failed)
        PUBLISH(*word, walk->value);
    if (!walk->failed && sealed)
        mprotect(page, page_size, PROT_READ);
    return 1;
}

bool import_set(const struct import *import, void *value) {
    struct walk walk = {.import = import, .value = value};
    dl_iterate_phdr(overwrite, &walk);
    return !walk.failed;
}

static int count(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct walk *walk = data;
    if (walk->address && segment_of(object, PT_LOAD, walk->address))
        return 1;
    if (walk->order == walk->wanted_order) {
        walk->path = strdup(object->dlpi_name);
        return 1;
    }
    walk->order++;
    return 0;
}

size_t object_order(const void *address) {
    struct walk walk = {.address = address, .wanted_order = SIZE_MAX};
    dl_iterate_phdr(count, &walk);
    return walk.order;
}

void *object_open_nth(size_t order) {
    struct walk walk = {.wanted_order = order};
    dl_iterate_phdr(count, &walk);
    void *handle = walk.path && *walk.path ? dlopen(walk.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    free(walk.path);
    return handle;
}

void *object_open(const void *address) {
    return object_open_nth(object_order(address));
}
