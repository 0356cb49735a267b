/* Names in the profile, and the 64-bit keys that stand for them on the hot path. */
#pragma once

#include "base/hash.h"
#include "store/format.h"

enum {
    LONGEST_NAMESAKE = 512
};

/* The top bits of a key say what it stands for. With none set, it is a function's address. */
#define KEY_CELL (UINT64_C(2) << 61)
#define KEY_LINK (UINT64_C(3) << 61)
#define KEY_OTHER (KEY_LINK | UINT64_C(1) << 60)
#define KEY_TEXT (UINT64_C(1) << 63)

/* The key of a region's name, unless another name has the same hash. */
ALWAYS_INLINE uint64_t key_of_text(const char *text, size_t length) {
    return hash_text(text, length) | KEY_TEXT;
}

/* The key of a counter or a context, spread out so that neighbours do not crowd a hash table. */
ALWAYS_INLINE uint64_t key_of_number(uint64_t kind, uint32_t number) {
    return kind | (uint64_t)(number * 0x9e3779b1U) << 3;
}

ALWAYS_INLINE bool key_is_function(uint64_t key) {
    return key >> 61 == 0;
}

ALWAYS_INLINE bool key_is_cell(uint64_t key) {
    return key >> 61 == KEY_CELL >> 61;
}

ALWAYS_INLINE bool key_is_link(uint64_t key) {
    return key >> 60 == KEY_LINK >> 60;
}

/* A name as users write it in patterns. `room` has DEMANGLED_SIZE bytes. */
const char *name_plain(const struct name_record *name, char *room);

/* The key that a region's name has, or would get. Stores nothing. */
uint64_t name_key(const char *text);

/* The record of a name, stored on first use, or NULL if there is no room. May take the lock. */
const struct name_record *name_intern(const char *text, enum name_flags flags);

/* The same for marks and phases, which make no paths. Past the limit, a new name is "(other)". */
const struct name_record *name_intern_bounded(const char *text, enum name_flags flags);
