#include "unwind/code.h"

#include "base/system.h"
#include "unwind/cfi.h"
#include "unwind/code_file.h"
#include "unwind/modules.h"

#include <string.h>
#include <unistd.h>

/* An address from a broken stack is in no mapping, and must not cause a search every time. */
enum {
    RETRY_NS = 100000000,
    FEW_DESCRIPTIONS = 8, /* The start-up code and the PLT have these. */
};

const struct code *code_known(const struct target *target, uintptr_t address) {
    for (const struct code *code = ACQUIRE(target->code); code; code = code->next)
        if (address >= code->mapping.low && address < code->mapping.high && LOAD(code->loaded))
            return code;
    return NULL;
}

/* Gives back all of a file's mapping but the segment that the index needs. */
static struct span trim(const struct elf *elf, const struct frame_index *index) {
    if (!elf->build.size)
        return (struct span){0};
    size_t page = (size_t)getpagesize();
    size_t first = (size_t)((const char *)index->start - elf->bytes) / page * page;
    size_t last = ROUND_UP((size_t)((const char *)index->end - elf->bytes), page);
    if (first)
        pages_put((void *)elf->bytes, first);
    if (last < elf->size)
        pages_put((void *)(elf->bytes + last), elf->size - last);
    return (struct span){pages_not_inherited((char *)elf->bytes + first, last - first),
                         .size = last - first};
}

struct search {
    struct target *target;
    uintptr_t address;
    bool found;
};

static void find_debug_frames(const struct code_file *file, struct code *code) {
    code->debug_index = cfi_index_section(&file->elf, ".debug_frame", &code->own_debug);
    /* Most files that have been stripped describe all their code, and are spared the search. */
    char path[512];
    if (code->own_debug.bytes || code->index.count > FEW_DESCRIPTIONS ||
        !elf_find_debug_file(&file->elf, file->path, path, sizeof path))
        return;
    struct elf debug = elf_of_path(path);
    code->debug_index = cfi_index_section(&debug, ".debug_frame", &code->own_debug);
    elf_close(&debug);
}

/* It uses the file up. */
static void describe(struct code_file *file, struct code *code) {
    code->entry = file->elf.bytes ? ((const Elf64_Ehdr *)file->elf.bytes)->e_entry : 0;
    code->index = elf_frame_index(&file->elf);
    find_debug_frames(file, code);
    if (file->is_gone && file->elf.bytes) {
        code->symbols = elf_best_symbols(&file->elf, file->bias);
        code->own = (struct span){pages_not_inherited((char *)file->elf.bytes, file->elf.size),
                                  .size = file->elf.size};
    } else if (code->index.start) {
        code->own = trim(&file->elf, &code->index);
    } else {
        code->index = cfi_index_section(&file->elf, ".eh_frame", &code->own);
        elf_close(&file->elf);
    }
}

static void add_code(struct target *target, const struct mapping *mapping, struct code_file *file,
                     const struct code *same_file) {
    size_t size = sizeof(struct code) + (file->is_gone ? PATH_MAX : 0);
    struct code *code = pages_not_inherited(pages_get(size), size);
    struct python python = python_in(&file->elf, file->bias);
    if (python.minor)
        file->kind = python.is_known ? MODULE_INTERPRETER : MODULE_UNKNOWN_INTERPRETER;
    uint32_t id = !code       ? 0
                  : same_file ? same_file->id
                              : module_store(target, file->kind, file->path, NULL, &file->build);
    if (!id || same_file)
        elf_close(&file->elf);
    if (!id) {
        pages_put(code, size);
        return;
    }
    *code = same_file ? *same_file : (struct code){.id = id, .build = file->build};
    code->own = code->own_debug = (struct span){0};
    code->next = target->code;
    code->mapping = *mapping;
    code->bias = file->bias;
    code->loaded = true;
    code->python = python;
    code->path = file->is_gone ? memcpy(code + 1, file->path, PATH_MAX) : NULL;
    if (!same_file)
        describe(file, code);
    PUBLISH(target->code, code);
    if (python.is_known)
        PUBLISH(target->interpreter, code);
}

static bool add_if_it_holds(const struct mapping *mapping, void *data) {
    struct target *target = ((struct search *)data)->target;
    uintptr_t address = ((struct search *)data)->address;
    if (address < mapping->low || address >= mapping->high)
        return false;
    /* It is too large for the stack of a thread of the program's. */
    struct code_file *file = pages_get(sizeof *file);
    if (!file)
        return true;
    code_file_open(target, mapping, file);
    /* A library that is loaded again and again keeps one record, and mostly one place. */
    const struct code *same_file = NULL;
    struct code *code = target->code;
    for (; code; code = code->next) {
        if (code->mapping.inode != mapping->inode || !build_same(&code->build, &file->build) ||
            (code->path != NULL) != file->is_gone)
            continue;
        same_file = code;
        if (code->mapping.low == mapping->low && code->mapping.high == mapping->high)
            break;
    }
    if (code) {
        STORE(code->loaded, true);
        elf_close(&file->elf);
    } else {
        add_code(target, mapping, file, same_file);
    }
    pages_put(file, sizeof *file);
    return true;
}

static bool note_mapping(const struct mapping *mapping, void *data) {
    struct search *search = data;
    struct code_ranges *ranges = search->target->ranges;
    search->found |= add_if_it_holds(mapping, search);
    if (ranges && ranges->count < COUNT_OF(ranges->items))
        ranges->items[ranges->count++] = (struct code_range){mapping->low, mapping->high};
    return search->found && !ranges;
}

static bool may_search(const struct target *target, uintptr_t address) {
    const struct code_ranges *ranges = target->ranges;
    for (size_t i = 0; ranges && i < ranges->count; i++)
        if (address >= ranges->items[i].low && address < ranges->items[i].high)
            return true;
    return clock_ns(CLOCK_MONOTONIC) >= LOAD(target->next_search_ns);
}

const struct code *code_at(struct target *target, uintptr_t address, bool certain) {
    const struct code *code = code_known(target, address);
    if (code || (!certain && !may_search(target, address)))
        return code;
    struct signal_guard guard;
    signal_guard_lock(&guard, target->lock);
    struct search search = {target, address, code_known(target, address)};
    if (!search.found && target->ranges)
        target->ranges->count = 0;
    if (!search.found)
        mappings_scan_of(target->pid, note_mapping, &search);
    if (!search.found)
        STORE(target->next_search_ns, clock_ns(CLOCK_MONOTONIC) + RETRY_NS);
    signal_guard_unlock(&guard, target->lock);
    return code_known(target, address);
}

struct scan {
    struct target *target;
    bool any;
};

static bool mark_present(const struct mapping *mapping, void *data) {
    struct scan *scan = data;
    scan->any = true;
    for (struct code *code = scan->target->code; code; code = code->next)
        code->present |= code->mapping.low == mapping->low && code->mapping.inode == mapping->inode;
    return false;
}

void code_forget_unmapped(struct target *target) {
    if (!LOAD(target->code))
        return;
    struct signal_guard guard;
    signal_guard_lock(&guard, target->lock);
    struct scan scan = {.target = target};
    mappings_scan_of(target->pid, mark_present, &scan);
    /* A process that has ended lists nothing, and its last samples are still to be walked. */
    for (struct code *code = target->code; code && scan.any; code = code->next) {
        if (!code->present)
            STORE(code->loaded, false);
        code->present = false;
    }
    signal_guard_unlock(&guard, target->lock);
}

void code_free(struct target *target) {
    for (struct code *code; (code = target->code);) {
        target->code = code->next;
        pages_put(code->own.bytes, code->own.size);
        pages_put(code->own_debug.bytes, code->own_debug.size);
        pages_put(code, sizeof *code + (code->path ? PATH_MAX : 0));
    }
    registry_free(&target->functions);
}
