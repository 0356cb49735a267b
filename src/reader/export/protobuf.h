/* Protocol buffers, a field at a time, on nanopb's encoder. */
#pragma once

#include "reader/export/sink.h"

enum {
    VARINT_SIZE = 10
};

/* Set `job`, and leave the rest zero. Each call that reads a message also empties it. */
struct message {
    struct arena *arena;
    ARRAY(uint8_t) bytes;
};

/* For every integer type but the zigzag and fixed ones, and for enums and bools. */
void message_number(struct message *message, uint32_t field, uint64_t value);
void message_fixed(struct message *message, uint32_t field, uint64_t value);
void message_text(struct message *message, uint32_t field, const char *text);
void message_nest(struct message *message, uint32_t field, struct message *inner);

/* A number with no field. A message of these, once nested, is a packed repeated field. */
void message_element(struct message *message, uint64_t value);

/* The start of a field, for a caller that adds its number, or its length and bytes. */
void message_number_tag(struct message *message, uint32_t field);
void message_nest_tag(struct message *message, uint32_t field);

/* Fields that are written one after another make up the file's outermost message. */
void message_write(struct message *message, struct sink *sink);

/* A few fields that are encoded once and copied many times. */
struct piece {
    char bytes[15];
    uint8_t size;
};

struct piece message_piece(struct message *message);

/* Needs room for a whole struct piece, whose fixed size makes the copy two instructions. */
ALWAYS_INLINE char *append_piece(char *at, const struct piece *piece) {
    memcpy(at, piece, sizeof *piece);
    return at + piece->size;
}

/* Writes up to VARINT_SIZE bytes, and returns their end. */
char *append_varint(char *at, uint64_t value);
