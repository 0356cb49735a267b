#include "recorder/adapter_api/runtime.h"

#include "base/elf/demangle.h"
#include "base/elf/elf.h"
#include "base/system.h"
#include "base/text.h"
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/symbols.h"
#include "recorder/regions/enter.h"
#include "recorder/regions/nest.h"
#include "unwind/guess.h"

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

/* A function that ends in a construct may jump to the runtime, which then sees the return address
 * of that function's caller. Returns that function, or 0. */
static uintptr_t tail_caller(uintptr_t address) {
    uint8_t before[8];
    char spare[SYMBOL_SPARE_SIZE];
    if (!memory_is_readable(address - sizeof before))
        return 0;
    memcpy(before, (const void *)(address - sizeof before), sizeof before);
    uintptr_t callee = direct_call_in(before, address);
    const char *symbol = callee ? symbol_at(callee, spare) : spare;
    return symbol == spare || patterns_match("__kmp*,GOMP_*,*$plt*,*Thunk*,*veneer*", symbol)
               ? 0
               : callee;
}

void takt_adapter_place(const void *address, char *name, size_t size) {
    *name = 0;
    if (!recorder_start())
        return;
    char spare[SYMBOL_SPARE_SIZE];
    char plain[DEMANGLED_SIZE];
    uintptr_t start = (uintptr_t)address;
    struct signal_guard guard;
    process_lock(&guard);
    mappings_scan(find_start, &start);
    uintptr_t callee = start == (uintptr_t)address ? 0 : tail_caller((uintptr_t)address);
    if (callee)
        address = (const void *)(start = callee);
    const char *symbol = symbol_at(start, spare);
    if (symbol == spare)
        symbol = symbol_at(start = (uintptr_t)address, spare);
    snprintf(name, size, start == (uintptr_t)address ? "%s" : "%s+0x%" PRIxPTR,
             demangle(symbol, plain), (uintptr_t)address - start);
    process_unlock(&guard);
}

uint32_t takt_adapter_unloads(void) {
    return process ? LOAD(process->unloads) : 0;
}
