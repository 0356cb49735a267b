/* Mutates a profile mostly in place, since an insertion puts every later record out of step. */
#include "folder.h"

#include "base/hash.h"
#include "store/files/pack.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

static uint64_t state;

static uint64_t any(void) {
    return hash_word(hash_word(state += GOLDEN_RATIO));
}

/* A multiple of `step`, by preference beside something that is not zero. */
static size_t place(const uint8_t *bytes, size_t size, size_t step) {
    static const uint8_t zeros[16];
    size_t at = 0;
    for (int tries = 0; tries < 16; tries++) {
        at = any() % (size / RECORD_UNIT * RECORD_UNIT / step) * step;
        if (memcmp(bytes + at / sizeof zeros * sizeof zeros, zeros, sizeof zeros) != 0)
            break;
    }
    return at;
}

static void change_word(uint8_t *bytes, size_t size) {
    size_t width = any() % 2 ? 8 : 4;
    uint8_t *at = bytes + place(bytes, size, width);
    uint64_t old = 0;
    uint64_t other = 0;
    memcpy(&old, at, width);
    memcpy(&other, bytes + place(bytes, size, width), width);
    uint64_t top = UINT64_C(1) << (8 * width - 1);
    uint64_t bit = top >> any() % (8 * width);
    const uint64_t values[] = {0,       any() % 32, old + 1, old - 1,   old + RECORD_UNIT, other,
                               top - 1, top,        ~old,    old ^ bit, UINT64_MAX,        bit};
    memcpy(at, &values[any() % COUNT_OF(values)], width);
}

static void mend_tar_headers(uint8_t *bytes, size_t size) {
    enum {
        SUM = 148,
        MAGIC = 257
    };
    for (uint8_t *header = bytes; header + PACK_BLOCK <= bytes + size; header += RECORD_UNIT) {
        if (header[MAGIC] != 'u' || memcmp(header + MAGIC, "ustar", 5) != 0)
            continue;
        memset(header + SUM, ' ', 8);
        unsigned sum = 0;
        for (size_t i = 0; i < PACK_BLOCK; i++)
            sum += header[i];
        snprintf((char *)header + SUM, 8, "%07o", sum % 01000000);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    state = seed;
    uint64_t kind = any() % 16;
    if (kind == 0 || size < RECORD_UNIT) {
        size = LLVMFuzzerMutate(bytes, size, room);
    } else if (kind == 1) {
        memmove(bytes + place(bytes, size, RECORD_UNIT), bytes + place(bytes, size, RECORD_UNIT),
                RECORD_UNIT);
    } else if (kind < 5) {
        LLVMFuzzerMutate(bytes + place(bytes, size, 16), 16, 16);
    } else {
        for (uint64_t left = 1 + any() % 3; left; left--)
            change_word(bytes, size);
    }
    if (any() % 8)
        mend_tar_headers(bytes, size);
    if (size && (*bytes == EVERY_VIEW || any() % 2))
        *bytes = (uint8_t)(EVERY_VIEW + 1 + any() % 200);
    return size;
}
