#include "base/elf/imports.h"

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

struct tables {
    const Elf64_Sym *symbols;
    const char *names;
    uintptr_t bias;
    const uint32_t *hashes;
    const uint32_t *old_hashes;
    const Elf64_Rela *relocations[2];
    size_t sizes[2];
};

/* The callbacks of dl_iterate_phdr run one at a time, while no object can be unloaded. They must
 * not call the loader. */
struct walk {
    size_t order;
    const struct import_query *query;
    bool wants_exports;
    struct tables definer;
    struct import *found;
    const void *address;
    size_t wanted_order;
    char *path;
    const struct import *import;
    void *value;
    bool failed;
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
    struct tables tables = {.bias = object->dlpi_addr};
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
        else if (entry->d_tag == DT_HASH)
            tables.old_hashes = address;
        else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
            tables.relocations[entry->d_tag == DT_JMPREL] = address;
        else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
            tables.sizes[entry->d_tag == DT_PLTRELSZ] = value;
    }
    return tables;
}

/* A GNU hash table has four counts, a Bloom filter, its buckets, and then a word for each symbol
 * that it covers. That word's low bit ends a bucket. */
static const uint32_t *buckets_of(const struct tables *tables) {
    return tables->hashes + 4 + 2 * (size_t)tables->hashes[2];
}

static size_t end_of_bucket(const struct tables *tables, size_t index) {
    const uint32_t *words = buckets_of(tables) + tables->hashes[0];
    while (index && !(words[index - tables->hashes[1]] & 1))
        index++;
    return index + 1;
}

static size_t symbol_count(const struct tables *tables) {
    if (!tables->hashes)
        return tables->old_hashes ? tables->old_hashes[1] : 0;
    size_t last = 0;
    for (size_t i = 0; i < tables->hashes[0]; i++)
        last = MAX(last, buckets_of(tables)[i]);
    return end_of_bucket(tables, last);
}

static bool is_export(const Elf64_Sym *symbol) {
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

static void *definition_in(const struct tables *tables, const char *name) {
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    size_t index = tables->hashes ? buckets_of(tables)[hash % tables->hashes[0]] : 0;
    size_t end = tables->hashes ? end_of_bucket(tables, index) : symbol_count(tables);
    for (const Elf64_Sym *symbol = tables->symbols + index; index++ < end; symbol++)
        if (is_export(symbol) && strcmp(tables->names + symbol->st_name, name) == 0)
            return (void *)(tables->bias + symbol->st_value);
    return NULL;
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
    if (query->name)
        return strcmp(name, query->name) == 0;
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

__attribute__((no_sanitize("address", "thread"))) static void word_set(void **word, void *value) {
    PUBLISH(*word, value);
}

/* `bias` is for a word that is a symbol's value. */
static void consider(struct walk *walk, const struct dl_phdr_info *object,
                     const struct tables *tables, size_t index, void **word, uintptr_t bias) {
    if ((walk->query->value && word_value(word) != walk->query->value) ||
        !symbol_fits(walk->query, tables, index))
        return;
    const char *name = tables->names + tables->symbols[index].st_name;
    void *definition = walk->query->defined_by ? definition_in(&walk->definer, name) : NULL;
    size_t path_size = strlen(object->dlpi_name) + 1;
    struct import *import =
        (definition || !walk->query->defined_by) && strlen(name) < sizeof import->name
            ? malloc(sizeof *import + path_size)
            : NULL;
    if (!import)
        return;
    *import = (struct import){.word = word,
                              .value = (void *)((uintptr_t)word_value(word) + bias),
                              .definition = definition,
                              .bias = bias,
                              .weak = is_weak(&tables->symbols[index]),
                              .order = walk->order,
                              .path = memcpy(import + 1, object->dlpi_name, path_size),
                              .next = walk->found};
    memcpy(import->name, name, strlen(name) + 1);
    walk->found = import;
}

static void collect_imports(struct walk *walk, const struct dl_phdr_info *object,
                            const struct tables *tables) {
    for (size_t part = 0; part < COUNT_OF(tables->sizes); part++) {
        const Elf64_Rela *list = tables->relocations[part];
        for (size_t i = 0; list && i < tables->sizes[part] / sizeof *list; i++) {
            void **word = (void **)(tables->bias + list[i].r_offset);
            if (HOLDS_ADDRESS(ELF64_R_TYPE(list[i].r_info)) && (uintptr_t)word % sizeof *word == 0)
                consider(walk, object, tables, ELF64_R_SYM(list[i].r_info), word, 0);
        }
    }
}

static void collect_exports(struct walk *walk, const struct dl_phdr_info *object,
                            const struct tables *tables) {
    for (size_t index = symbol_count(tables); index-- > 0;)
        if (is_export(&tables->symbols[index]))
            consider(walk, object, tables, index, (void **)&tables->symbols[index].st_value,
                     tables->bias);
}

static int collect(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct walk *walk = data;
    if (walk->order >= walk->query->first &&
        (!walk->query->object || segment_of(object, PT_LOAD, walk->query->object))) {
        struct tables tables = tables_of(object);
        if (tables.symbols && tables.names && may_fit(walk->query, &tables))
            (walk->wants_exports ? collect_exports : collect_imports)(walk, object, &tables);
    }
    return ++walk->order == walk->query->end;
}

static int find_definer(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    struct walk *walk = data;
    if (!segment_of(object, PT_LOAD, walk->query->defined_by))
        return 0;
    walk->definer = tables_of(object);
    return 1;
}

static struct import *find(const struct import_query *query, bool wants_exports) {
    struct walk walk = {.query = query, .wants_exports = wants_exports};
    if (!query->defined_by || dl_iterate_phdr(find_definer, &walk))
        dl_iterate_phdr(collect, &walk);
    return walk.found;
}

struct import *imports_find(const struct import_query *query) {
    return find(query, false);
}

struct import *exports_find(const struct import_query *query) {
    return find(query, true);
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
    bool sealed = !(segment->p_flags & PF_W) ||
                  (fixed && fixed == segment_of(object, PT_GNU_RELRO, page + page_size - 1));
    int usual = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    walk->failed = sealed && mprotect(page, page_size, usual | PROT_WRITE) != 0;
    if (!walk->failed)
        word_set(word, (void *)((uintptr_t)walk->value - walk->import->bias));
    if (!walk->failed && sealed)
        mprotect(page, page_size, usual);
    return 1;
}

bool import_set(const struct import *import, void *value) {
    struct walk walk = {.import = import, .value = value};
    dl_iterate_phdr(overwrite, &walk);
    return !walk.failed;
}

bool symbol_set(const void *object, const char *name, void *value) {
    struct import *exports = exports_find(&(struct import_query){.name = name, .object = object});
    bool done = exports;
    for (const struct import *function = exports; function; function = function->next)
        done &= import_set(function, value);
    imports_free(exports);
    return done;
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

void *object_handle_nth(size_t order) {
    struct walk walk = {.wanted_order = order};
    dl_iterate_phdr(count, &walk);
    void *handle = walk.path && *walk.path ? dlopen(walk.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    free(walk.path);
    return handle;
}

void *object_handle(const void *address) {
    return object_handle_nth(object_order(address));
}

static int find_path(struct dl_phdr_info *object, size_t size, void *data) {
    (void)size;
    const void **sought = data;
    if (!segment_of(object, PT_LOAD, *sought))
        return 0;
    *sought = object->dlpi_name;
    return 1;
}

const char *object_path(const void *address) {
    return dl_iterate_phdr(find_path, (void *)&address) ? address : "";
}
