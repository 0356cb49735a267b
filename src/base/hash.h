/* Hashing and comparing short texts, inline because run-time region names pay for it. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

ALWAYS_INLINE uint64_t fold_product(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE uint64_t hash_word(uint64_t word) {
    return fold_product(word, GOLDEN_RATIO);
}

ALWAYS_INLINE uint64_t load_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* A text of under 8 bytes as one number. Texts of equal length get equal numbers only if equal. */
ALWAYS_INLINE uint64_t load_short(const char *text, size_t length) {
    if (length >= 4) {
        uint32_t head;
        uint32_t tail;
        memcpy(&head, text, 4);
        memcpy(&tail, text + length - 4, 4);
        return (uint64_t)head << 32 | tail;
    }
    const unsigned char *b = (const unsigned char *)text;
    return length ? (uint64_t)b[0] << 16 | (uint64_t)b[length / 2] << 8 | b[length - 1] : 0;
}

ALWAYS_INLINE uint64_t hash_text(const char *text, size_t length) {
    uint64_t hash = length * 0x5bd1e995;
    if (length < 8)
        return hash_word(hash_word(load_short(text, length)) ^ hash);
    for (size_t at = 0; at < length - 8; at += 8)
        hash = hash_word(hash ^ load_word(text + at));
    /* Names often differ only in a final number. A product that is linear in it would crowd them.
     */
    uint64_t last = load_word(text + length - 8);
    return fold_product(hash ^ last, last ^ GOLDEN_RATIO);
}

ALWAYS_INLINE bool same_bytes(const char *a, const char *b, size_t length) {
    if (length < 8)
        return load_short(a, length) == load_short(b, length);
    for (size_t at = 0; at < length - 8; at += 8)
        if (load_word(a + at) != load_word(b + at))
            return false;
    return load_word(a + length - 8) == load_word(b + length - 8);
}
