/* A trace file, plain or compressed, read from start to end. */
#pragma once

#include "reader/profile/profile.h"

struct stream;

/* Returns NULL if the process has no trace, loose or packed. Release it with arena_free. */
struct stream *stream_open(struct profile *profile, const struct source *source);

/* Returns how many bytes it read. Fewer than `size` means the end, or damage. */
size_t stream_read(struct stream *stream, void *bytes, size_t size);

/* Reads to the end. Returns what is wrong with the file, or NULL. */
const char *stream_verdict(struct stream *stream);

/* How much of the file has been read, from 0 to 1. */
double stream_progress(const struct stream *stream);

/* Fails the arena if this takt was built without zstd. */
void stream_require_zstd(struct arena *arena);

/* Write all of a file, compressed or decompressed, and release it. Damage fails the arena. */
struct opened;
struct output;
void stream_encode(struct arena *arena, struct opened *file, struct output *to, int level);
void stream_decode(struct arena *arena, struct opened *file, struct output *to);

/* Replaces a plain trace file with a compressed one. Returns false if there is no such file. If it
 * fails the arena, the plain file is still there. */
bool stream_compress(struct arena *arena, const char *path);
