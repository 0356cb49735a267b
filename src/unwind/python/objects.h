/* What a running code object says of itself. Any pointer in it may be stale. */
#pragma once

#include "unwind/python/layout.h"

/* Reads a string as UTF-8. One that is too long loses its beginning. */
bool python_read_text(struct memory_view *view, const struct python *python, uint64_t object,
                      char *text, size_t size);

/* The line of the instruction at this offset in the bytecode. */
uint32_t python_line_of(struct memory_view *view, const struct python *python, uint64_t code,
                        uint32_t first_line, int64_t offset);
