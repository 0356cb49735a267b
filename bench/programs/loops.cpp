// The loops of the C++ header.
#include "loops.h"

#include <takt/takt.hpp>

static void flat(long rounds) {
    for (long i = 0; i < rounds; i++) {
        TAKT_SCOPE("flat");
        KEEP();
    }
}

static void named(long rounds) {
    std::string_view name = "assemble_element";
    // Hides the text and its length from the compiler.
    __asm__ volatile("" : "+m"(name));
    for (long i = 0; i < rounds; i++) {
        const takt::scope scope(name);
        KEEP();
    }
}

const struct loop loops[] = {{"flat", flat, 1, false}, {"named", named, 1, false}, {}};

void loops_set_up() {
}
