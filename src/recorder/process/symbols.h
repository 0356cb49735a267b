/* Names for function addresses, from the ELF symbol tables of the files that are mapped.
 * These calls need the process lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SYMBOL_SPARE_SIZE = 96
};

/* The symbol that starts at `address`. Failing that, "module+0xoffset", written in `spare`. */
const char *symbol_at(uintptr_t address, char spare[SYMBOL_SPARE_SIZE]);

/* The same for the function that holds `address`, which takes a search of the whole table. */
const char *symbol_around(uintptr_t address, char spare[SYMBOL_SPARE_SIZE]);

/* The source file of the static function at `address`, if its module has another of that name. */
const char *symbol_file_if_shared(uintptr_t address);

/* Forgets one module that is not mapped any more, and gives the addresses that it had. Returns
 * false if there is none. */
bool symbols_drop_unloaded(uintptr_t *low, uintptr_t *high);
