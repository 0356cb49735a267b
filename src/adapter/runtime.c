#include "adapter/runtime.h"

#include "base/demangle.h"
#include "base/elf.h"
#include "record/names.h"
#include "record/nest.h"
#include "record/process.h"
#include "record/symbols.h"

#include <inttypes.h>
#include <stdio.h>

uint64_t takt_adapter_ticks(void) {
    return recorder_ticks();
}

void takt_adapter_past(const char *name, uint64_t began, uint64_t ended) {
    struct thread *thread = thread_enter(true);
    if (!thread)
        return;
    nest_past(thread, &(struct label){.key = name_key(name), .text = name}, began, ended);
    thread_leave(thread);
}

/* Moves an address back to the start of its function, if the unwind tables have that. */
static bool find_start(const struct mapping *mapping, void *data) {
    uintptr_t *address = data;
    if (*address < mapping->low || *address >= mapping->high)
        return false;
    struct elf elf = elf_of_mapping(mapping);
    struct frame_index index = elf_frame_index(&elf);
    uintptr_t bias = elf_bias(&elf, mapping);
    uint64_t start;
    if (frame_index_find(&index, *address - bias, &start))
        *address = start + bias;
    elf_close(&elf);
    return true;
}

void takt_adapter_place(const void *address, char *name, size_t size) {
    *name = 0;
    if (!recorder_start())
        return;
    char spare[SYMBOL_SPARE_SIZE];
    char plain[DEMANGLED_SIZE];
    uintptr_t start = (uintptr_t)address;
    struct shield shield;
    process_lock(&shield);
    mappings_scan(find_start, &start);
    const char *symbol = symbol_at(start, spare);
    if (symbol == spare)
        symbol = symbol_at(start = (uintptr_t)address, spare);
    snprintf(name, size, start == (uintptr_t)address ? "%s" : "%s+0x%" PRIxPTR,
             demangle(symbol, plain), (uintptr_t)address - start);
    process_unlock(&shield);
}

uint32_t takt_adapter_unloads(void) {
    return process ? LOAD(process->unloads) : 0;
}
