#include "reader/symbols/debuginfo.h"

#include "reader/symbols/libdw.h"

#ifdef HAVE_LIBDW

#include "base/elf/sections.h"
#include "base/system.h"
#include "reader/symbols/plt.h"
#include "reader/symbols/scopes.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct symbol {
    const char *name;
    const char *file; /* Of a static function, or NULL. */
};

struct debuginfo {
    struct arena *arena;
    struct elf elf;
    struct frame_index index;
    Dwfl *session;
    bool has_sought_debug_file;
    struct scopes *scopes;
    uint64_t bias; /* Of the DWARF. */
    struct symbol *symbols;
    size_t symbol_count;
    code_index functions;
    code_index labels; /* The symbols of hand-written assembly often have no size. */
};

/* The standard search would go on to ask debuginfod servers, and takt opens no connection. A second
 * call is for the part that dwz has moved out of several files. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found) {
    struct debuginfo *info = *data;
    int fd = dw.dwfl_build_id_find_debuginfo(module, data, name, base, file, link, checksum, found);
    char path[PATH_MAX];
    if (fd < 0 && !info->has_sought_debug_file &&
        elf_find_debug_file(&info->elf, name, path, sizeof path))
        fd = open(path, O_RDONLY | O_CLOEXEC);
    info->has_sought_debug_file = true;
    return fd;
}

static void release(void *memory) {
    struct debuginfo *info = memory;
    if (info->session)
        dw.dwfl_end(info->session);
    elf_close(&info->elf);
}

/* The kernel's own library has no file, but a reader on the same kernel has the same one. */
static int open_vdso(void) {
    struct elf vdso = elf_of_vdso();
    int fd = vdso.bytes && file_size_allowed(vdso.size) ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        write_all(fd, vdso.bytes, vdso.size);
    return fd;
}

/* The path comes from a profile, and merely opening a device can set it off. */
static int open_plain(const char *path) {
    struct stat status;
    bool is_plain = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return is_plain ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/* Of several names for one function, a global one comes first, and then a weak one. */
static void index_symbols(struct debuginfo *info, Dwfl_Module *module) {
    int count = dw.dwfl_module_getsymtab(module);
    info->symbol_count = (size_t)MAX(count, 0);
    info->symbols = arena_alloc(info->arena, info->symbol_count, sizeof *info->symbols);
    const char *file = NULL;
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *name =
            dw.dwfl_module_getsym_info(module, i, &symbol, &start, &section, NULL, NULL);
        int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_OBJECT;
        if (type == STT_FILE)
            file = *name ? name : NULL;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
            section == SHN_UNDEF || strchr("$", *name))
            continue;
        int binding = GELF_ST_BIND(symbol.st_info);
        size_t order = binding == STB_GLOBAL ? 0 : binding == STB_LOCAL ? 2 : 1;
        info->symbols[i] = (struct symbol){name, binding == STB_LOCAL ? file : NULL};
        code_index_add(info->arena, symbol.st_size ? &info->functions : &info->labels, start,
                       start + symbol.st_size, order * info->symbol_count + (size_t)i);
    }
    code_index_sort(&info->functions);
    code_index_sort(&info->labels);
}

struct debuginfo *debuginfo_open(struct arena *arena, const char *path, const struct build *build) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    if (libdw_unavailable())
        return NULL;
    struct debuginfo *info = arena_resource(arena, sizeof *info, release);
    info->arena = arena;
    int fd = strcmp(path, "[vdso]") == 0 ? open_vdso() : open_plain(path);
    if (fd >= 0)
        info->elf = elf_of_fd(fd);
    Dwfl_Module *module = NULL;
    if (build_same(&info->elf.build, build) && (info->session = dw.dwfl_begin(&callbacks)))
        module = dw.dwfl_report_elf(info->session, path, path, fd, 0, true);
    if (!module) {
        if (fd >= 0)
            close(fd);
        arena_free(info);
        return NULL;
    }
    dw.dwfl_report_end(info->session, NULL, NULL);
    void **data;
    dw.dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
    *data = info;
    info->index = elf_frame_index(&info->elf);
    info->scopes = scopes_open(arena, dw.dwfl_module_getdwarf(module, &info->bias), &info->elf);
    index_symbols(info, module);
    return info;
}

/* A label's code ends where anything else is known to begin. */
static const struct symbol *symbol_at(const struct debuginfo *info, uint64_t address,
                                      uint64_t described) {
    const struct code_span *span = code_index_next(&info->functions, address, NULL);
    if (!span) {
        const struct code_span *function = code_index_before(&info->functions, address);
        const Elf64_Shdr *section = elf_code_section_at(&info->elf, address);
        span = code_index_before(&info->labels, address);
        if (!span || !section || span->start < MAX(section->sh_addr, described) ||
            (function && span->start < function->end))
            return NULL;
    }
    return &info->symbols[span->item % info->symbol_count];
}

/* A piece that the compiler has split off, such as "solve.cold", is static even if solve is not. */
static const char *file_of(const struct debuginfo *info, const struct symbol *symbol) {
    size_t length = strcspn(symbol->name, ".");
    for (size_t i = 0; symbol->file && symbol->name[length] && i < info->symbol_count; i++) {
        const struct symbol *whole = &info->symbols[i];
        if (whole->name && !whole->file && strncmp(whole->name, symbol->name, length) == 0 &&
            !whole->name[length])
            return NULL;
    }
    return symbol->file;
}

static const char *stub_name(const struct debuginfo *info, struct plt_target target) {
    const struct symbol *chooser = target.chooser ? symbol_at(info, target.chooser, 0) : NULL;
    const char *name = chooser ? chooser->name : target.symbol ? target.symbol : "(stub)";
    return arena_format(info->arena, "%.*s@plt", (int)strcspn(name, "@"), name);
}

size_t debuginfo_frames(struct debuginfo *info, uint64_t address,
                        struct source_frame frames[MOST_INLINED], uint64_t *start) {
    struct plt_target target = plt_target_of(&info->elf, address);
    frames[0] = (struct source_frame){.symbol = target.is_stub ? stub_name(info, target) : NULL};
    *start = address;
    if (target.is_stub)
        return 1;
    size_t count = scopes_frames(info->scopes, address - info->bias, frames);
    struct source_frame *outermost = &frames[count ? count - 1 : 0];
    bool is_described = frame_index_find(&info->index, address, start);
    const struct symbol *symbol = symbol_at(info, address, is_described ? *start : 0);
    if (symbol)
        outermost->symbol = symbol->name;
    if (symbol && !outermost->definition.file)
        outermost->definition.file = file_of(info, symbol);
    return MAX(count, 1);
}

#else

struct debuginfo *debuginfo_open(struct arena *arena, const char *path, const struct build *build) {
    (void)arena, (void)path, (void)build;
    return NULL;
}

size_t debuginfo_frames(struct debuginfo *info, uint64_t address,
                        struct source_frame frames[MOST_INLINED], uint64_t *start) {
    (void)info;
    frames[0] = (struct source_frame){0};
    *start = address;
    return 1;
}

#endif
