/* What the fuzzers share. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define EXPECT(condition) ((condition) ? (void)0 : disappointed(__FILE__, __LINE__, #condition))
_Noreturn void disappointed(const char *file, int line, const char *condition);

/* Runs a job, and returns whether it succeeded. A refusal must come with a printable reason. */
bool accepted(void (*work)(struct arena *arena, void *data), void *data);

/* The input's lines, each in a block of its own size, and then NULL. */
char **lines_of(const uint8_t *bytes, size_t size);
void lines_free(char **lines);

/* Whether this is UTF-8 with no control character but those in `allowed`. */
bool is_printable(const char *text, const char *allowed);
