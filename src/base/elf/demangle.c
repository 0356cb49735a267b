#include "base/elf/demangle.h"

#include "base/compiler.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#ifdef HAVE_DEMANGLER
/* GCC's demangler, linked from libsupc++.a. Unlike __cxa_demangle it never calls malloc, so it
 * is safe inside an instrumented allocator, and it needs no C++ library at run time. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __gcclibcxx_demangle_callback(const char *symbol, void (*emit)(const char *, size_t, void *),
                                  void *data);

struct output {
    char *text;
    size_t length;
    jmp_buf full;
};

/* A symbol of a few hundred bytes can stand for terabytes. The demangler keeps all on its stack. */
static void emit(const char *piece, size_t length, void *data) {
    struct output *output = data;
    if (output->length + length >= DEMANGLED_SIZE)
        longjmp(output->full, 1);
    memcpy(output->text + output->length, piece, length);
    output->length += length;
    output->text[output->length] = 0;
}

static NOINLINE bool expand(const char *symbol, struct output *output) {
    if (setjmp(output->full) != 0)
        return false;
    return __gcclibcxx_demangle_callback(symbol, emit, output) == 0 && output->length;
}
#endif

const char *demangle(const char *symbol, char out[DEMANGLED_SIZE]) {
#ifdef HAVE_DEMANGLER
    if (strncmp(symbol, "_Z", 2) == 0 && expand(symbol, &(struct output){.text = out}))
        return out;
#endif
    const char *middle = strncmp(symbol, "__", 2) == 0 ? strstr(symbol + 2, "_MOD_") : NULL;
    if (!middle || strlen(symbol) >= DEMANGLED_SIZE)
        return symbol;
    snprintf(out, DEMANGLED_SIZE, "%.*s::%s", (int)(middle - symbol - 2), symbol + 2, middle + 5);
    return out;
}
