// Inlined lambdas, and a function whose symbol is longer than libstdc++ demangles.
#include "sample_burn.h"

#include <utility>

APART static void assemble() {
    [&]() __attribute__((always_inline)) {
        BURN(90);
    }
    ();
}

APART static void factor() {
    [&]() __attribute__((always_inline)) {
        BURN(30);
    }
    ();
}

template <int... numbers> APART void unrolled(std::integer_sequence<int, numbers...>) {
    BURN(60);
}

int main() {
    assemble();
    factor();
    unrolled(std::make_integer_sequence<int, 400>());
}
