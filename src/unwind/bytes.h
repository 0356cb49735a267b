/* Reads DWARF's numbers, and never past the end. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

ALWAYS_INLINE const uint8_t *bytes_take(struct bytes *bytes, uint64_t size) {
    const uint8_t *start = bytes->at;
    bool fits = size <= (uint64_t)(bytes->end - start);
    bytes->failed |= !fits;
    bytes->at = fits ? start + size : bytes->end;
    return fits ? start : NULL;
}

ALWAYS_INLINE uint64_t bytes_fixed(struct bytes *bytes, size_t size) {
    uint64_t value = 0;
    const uint8_t *start = bytes_take(bytes, size);
    for (size_t i = 0; start && i < size; i++)
        value |= (uint64_t)start[i] << 8 * i;
    return value;
}

static inline __attribute__((unused)) uint64_t bytes_leb(struct bytes *bytes, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63;) {
        uint64_t byte = bytes_fixed(bytes, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
        if (byte < 0x80)
            return is_signed && (byte & 0x40) ? value | UINT64_MAX << shift : value;
    }
    bytes->failed = true;
    return 0;
}
