/* A small snprintf that is safe in a signal handler, and needs little stack. */
#pragma once

#include "base/compiler.h"

#include <stdarg.h>
#include <stddef.h>

/* Knows %s, %d, %u, %x and %%, the sizes l and z, and a width that is padded with zeros. The text
 * is cut to fit. */
void format_text(char *out, size_t size, const char *format, ...) PRINTF(3, 4);
void format_list(char *out, size_t size, const char *format, va_list arguments) PRINTF(3, 0);
