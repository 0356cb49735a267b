/* nanopb's calls fail only when their stream does, and these streams grow or fail the arena. */
#include "reader/export/protobuf.h"

#include <errno.h>
#include <pb_encode.h>

static bool grow(pb_ostream_t *stream, const pb_byte_t *bytes, size_t size) {
    struct message *message = stream->state;
    ARRAY_RESERVE(message->arena, message->bytes, message->bytes.count + size);
    memcpy(message->bytes.items + message->bytes.count, bytes, size);
    message->bytes.count += size;
    return true;
}

#define STREAM(message) (&(pb_ostream_t){grow, message, .max_size = SIZE_MAX})

void message_element(struct message *message, uint64_t value) {
    pb_encode_varint(STREAM(message), value);
}

void message_number_tag(struct message *message, uint32_t field) {
    pb_encode_tag(STREAM(message), PB_WT_VARINT, field);
}

void message_nest_tag(struct message *message, uint32_t field) {
    pb_encode_tag(STREAM(message), PB_WT_STRING, field);
}

void message_number(struct message *message, uint32_t field, uint64_t value) {
    message_number_tag(message, field);
    message_element(message, value);
}

void message_fixed(struct message *message, uint32_t field, uint64_t value) {
    pb_encode_tag(STREAM(message), PB_WT_64BIT, field);
    pb_encode_fixed64(STREAM(message), &value);
}

void message_text(struct message *message, uint32_t field, const char *text) {
    message_nest_tag(message, field);
    pb_encode_string(STREAM(message), (const pb_byte_t *)text, strlen(text));
}

void message_nest(struct message *message, uint32_t field, struct message *inner) {
    message_nest_tag(message, field);
    if (inner->bytes.count)
        pb_encode_string(STREAM(message), inner->bytes.items, inner->bytes.count);
    else
        message_element(message, 0);
    inner->bytes.count = 0;
}

void message_write(struct message *message, struct sink *sink) {
    if (message->bytes.count)
        sink_write(sink, message->bytes.items, message->bytes.count);
    message->bytes.count = 0;
}

struct piece message_piece(struct message *message) {
    struct piece piece = {.size = (uint8_t)message->bytes.count};
    if (message->bytes.count > sizeof piece.bytes)
        arena_fail(message->arena, EOVERFLOW, "internal error: too many fields for one piece");
    memcpy(piece.bytes, message->bytes.items, piece.size);
    message->bytes.count = 0;
    return piece;
}

char *append_varint(char *at, uint64_t value) {
    pb_ostream_t stream = pb_ostream_from_buffer((pb_byte_t *)at, VARINT_SIZE);
    pb_encode_varint(&stream, value);
    return at + stream.bytes_written;
}
