#include "tasking/support.h"

#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *own_alloc(size_t size) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    void *block = calloc(1, size);
    takt_adapter_own_end();
    errno = saved_errno;
    return block;
}

void own_free(void *block) {
    takt_adapter_own_begin();
    free(block);
    takt_adapter_own_end();
}

struct search {
    uintptr_t address;
    struct object found;
};

static int take_if_it_holds(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    struct object object = {NULL, info->dlpi_addr, info->dlpi_name};
    bool holds = false;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        uintptr_t start = info->dlpi_addr + part->p_vaddr;
        holds |= part->p_type == PT_LOAD && search->address - start < part->p_memsz;
        if (part->p_type == PT_DYNAMIC)
            object.dynamic = (const ElfW(Dyn) *)start;
    }
    if (holds)
        search->found = object;
    return holds;
}

struct object object_at(const void *address) {
    struct search search = {.address = (uintptr_t)address};
    dl_iterate_phdr(take_if_it_holds, &search);
    return search.found;
}

static void *open_loaded(const char *path) {
    int saved_errno = errno;
    void *handle = path && *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    errno = saved_errno;
    return handle;
}

void *object_open(struct object object) {
    return open_loaded(object.path);
}

/* A failure must not be left for the program's next dlerror. */
static void *find(void *handle, const char *name) {
    int saved_errno = errno;
    void *symbol = dlsym(handle, name);
    if (!symbol)
        dlerror();
    errno = saved_errno;
    return symbol;
}

static void *find_in(const char *path, const char *name) {
    void *handle = open_loaded(path);
    void *symbol = handle ? find(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return symbol;
}

void *object_symbol(struct object object, const char *name) {
    return find_in(object.path, name);
}

struct nth_object {
    size_t to_skip;
    char path[4096];
};

static int copy_nth(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    struct nth_object *nth = data;
    if (nth->to_skip--)
        return 0;
    snprintf(nth->path, sizeof nth->path, "%s", info->dlpi_name);
    return 1;
}

/* dlopen cannot be called from inside dl_iterate_phdr, which holds one of the loader's locks. */
void *symbol_elsewhere(const char *name) {
    void *symbol = find(RTLD_NEXT, name);
    struct nth_object nth;
    for (size_t i = 0; !symbol && (nth.to_skip = i, dl_iterate_phdr(copy_nth, &nth)); i++) {
        symbol = find_in(nth.path, name);
        if (symbol && object_at(symbol).dynamic == _DYNAMIC)
            symbol = NULL;
    }
    return symbol;
}

void symbol_missing(const char *name) {
    fprintf(stderr, "%s: symbol lookup error: undefined symbol: %s\n", program_invocation_name,
            name);
    _exit(127);
}
