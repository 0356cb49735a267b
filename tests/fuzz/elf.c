/* An ELF file: its segments, symbols, stubs and unwind tables, and the interpreter in it. */
#include "support.h"

#include "base/elf/sections.h"
#include "base/system.h"
#include "reader/profile/spelling.h"
#include "reader/symbols/plt.h"
#include "unwind/cfi.h"
#include "unwind/python/layout.h"

#include <string.h>

enum {
    MOST_FUNCTIONS = 200
};

static bool peek(struct foreign *foreign, uint64_t address, uint64_t *value) {
    (void)foreign;
    *value = address + 64;
    return address % 4096;
}

static void follow_table(const struct frame_index *index) {
    for (uint32_t i = 0; i < MIN(index->count, MOST_FUNCTIONS); i++) {
        for (uint64_t offset = 0; offset < 64; offset += 7) {
            uint64_t address =
                index->header_address + (uint64_t)index->pairs[2 * (size_t)i] + offset;
            struct frame_rules rules;
            struct machine machine = {.pc = address, .foreign = &(struct foreign){.peek = peek}};
            for (size_t k = 0; k < REGISTERS; k++)
                machine.registers[k] = 0x10008 + 8 * k;
            if (cfi_rules(index, address, &rules))
                cfi_step(index, &rules, &machine);
        }
    }
}

static void read_symbols(struct arena *arena, void *data) {
    const struct elf *elf = data;
    const struct elf_symbols tables[] = {elf_best_symbols(elf, 0),
                                         elf_exported_symbols(elf, 1 << 20)};
    for (const struct elf_symbols *table = tables; table < tables + COUNT_OF(tables); table++) {
        for (size_t i = 0; i < MIN(table->count, MOST_FUNCTIONS); i++) {
            const Elf64_Sym *symbol = elf_function_at(table, table->items[i].st_value);
            EXPECT(!symbol || symbol->st_value <= table->items[i].st_value);
            arena_free(spell_function(arena, elf_symbol_name(table, &table->items[i]), false));
        }
    }
    const Elf64_Shdr *stubs = elf_section(elf, ".plt");
    for (uint64_t offset = 0; stubs && offset < MIN(stubs->sh_size, 256); offset += 5) {
        struct plt_target target = plt_target_of(elf, stubs->sh_addr + offset);
        EXPECT(!target.symbol || strlen(target.symbol) < elf->size);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct elf elf = elf_of_pages(memcpy(pages_get(MAX(size, 1)), bytes, size), MAX(size, 1));
    if (!elf.bytes)
        return 0;
    accepted(read_symbols, &elf);
    python_in(&elf, 0);
    struct frame_index index = elf_frame_index(&elf);
    follow_table(&index);
    for (const char *const *name = (const char *[]){".eh_frame", ".debug_frame", NULL}; *name;
         name++) {
        struct span own = {0};
        index = cfi_index_section(&elf, *name, &own);
        follow_table(&index);
        pages_put(own.bytes, own.size);
    }
    elf_close(&elf);
    return 0;
}
