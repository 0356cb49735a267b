#include "sample/code.h"

#include "record/process.h"
#include "sample/state.h"

#include <unistd.h>

/* An address from a broken stack is in no mapping, and must not cause a search every time. */
enum {
    RETRY_NS = 100000000
};

static const struct code *known(uintptr_t address) {
    for (const struct code *code = ACQUIRE(sampling->code); code; code = code->next)
        if (address >= code->mapping.low && address < code->mapping.high && LOAD(code->loaded))
            return code;
    return NULL;
}

/* Gives back all of a file's mapping but the segment that the index needs. */
static void trim(const struct elf *elf, const struct frame_index *index) {
    if (!elf->build.size || !index->start) {
        elf_close(elf);
        return;
    }
    size_t page = (size_t)getpagesize();
    size_t first = (size_t)((const char *)index->start - elf->bytes) / page * page;
    size_t last = ROUND_UP((size_t)((const char *)index->end - elf->bytes), page);
    if (first)
        pages_put((void *)elf->bytes, first);
    if (last < elf->size)
        pages_put((void *)(elf->bytes + last), elf->size - last);
}

static uint32_t store_module(const char *path, const struct build *build) {
    size_t size = strlen(path) + 1;
    struct module_record *record =
        process_reserve((enum record_type)RECORD_MODULE, sizeof *record + size);
    if (!record)
        return 0;
    record->id = ++sampling->module_count;
    record->build = *build;
    memcpy(record->path, path, size);
    arena_publish(&process->arena);
    return record->id;
}

static bool add_if_it_holds(const struct mapping *mapping, void *address) {
    if ((uintptr_t)address < mapping->low || (uintptr_t)address >= mapping->high)
        return false;
    struct elf elf = elf_of_mapping(mapping);
    /* A library that is loaded again and again keeps one record, and mostly one place. */
    struct code *same_file = NULL;
    for (struct code *code = sampling->code; code; code = code->next) {
        if (code->mapping.inode != mapping->inode || !build_same(&code->build, &elf.build))
            continue;
        same_file = code;
        if (code->mapping.low == mapping->low && code->mapping.high == mapping->high) {
            STORE(code->loaded, true);
            elf_close(&elf);
            return true;
        }
    }
    struct code made = {sampling->code, *mapping, elf_bias(&elf, mapping), true,
                        .build = elf.build};
    made.id = same_file ? same_file->id : store_module(mapping->path, &elf.build);
    struct code *code = made.id ? pages_get(sizeof *code) : NULL;
    if (code)
        made.index = same_file ? same_file->index : elf_frame_index(&elf);
    trim(&elf, same_file ? &(struct frame_index){0} : &made.index);
    if (code) {
        *code = made;
        PUBLISH(sampling->code, code);
    }
    return true;
}

const struct code *code_at(uintptr_t address, bool certain) {
    const struct code *code = known(address);
    if (code || (!certain && clock_ns(CLOCK_MONOTONIC) < LOAD(sampling->next_search_ns)))
        return code;
    struct shield shield;
    process_lock(&shield);
    if (!known(address) && !mappings_scan(add_if_it_holds, (void *)address))
        STORE(sampling->next_search_ns, clock_ns(CLOCK_MONOTONIC) + RETRY_NS);
    process_unlock(&shield);
    return known(address);
}

static bool mark_present(const struct mapping *mapping, void *unused) {
    (void)unused;
    for (struct code *code = sampling->code; code; code = code->next)
        code->present |= code->mapping.low == mapping->low && code->mapping.inode == mapping->inode;
    return false;
}

void code_after_unload(void) {
    if (!sampling || !LOAD(sampling->code))
        return;
    struct shield shield;
    process_lock(&shield);
    mappings_scan(mark_present, NULL);
    for (struct code *code = sampling->code; code; code = code->next) {
        if (!code->present)
            STORE(code->loaded, false);
        code->present = false;
    }
    process_unlock(&shield);
}
