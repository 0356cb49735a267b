#include "reader/profile/spelling.h"

#include "base/elf/demangle.h"
#include "base/text.h"

#include <setjmp.h>
#include <string.h>

#ifdef HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

/* The demangler takes some 100 bytes of stack for each byte of a symbol, and a short symbol can
 * stand for terabytes. */
enum {
    LONGEST_SYMBOL = 16 << 10,
    LONGEST_NAME = 256 << 10,
};

struct output {
    struct arena *arena;
    ARRAY(char) text;
    jmp_buf full;
};

static void emit(const char *piece, size_t length, void *data) {
    struct output *output = data;
    if (output->text.count + length > LONGEST_NAME)
        longjmp(output->full, 1);
    ARRAY_RESERVE(output->arena, output->text, output->text.count + length + 1);
    memcpy(output->text.items + output->text.count, piece, length);
    output->text.count += length;
}

/* Rust's older scheme is a subset of that of C++. */
static NOINLINE bool expand(const char *symbol, bool is_long, struct output *output) {
    if (setjmp(output->full) != 0)
        return false;
    if (is_long)
        return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                          emit, output);
    return rust_demangle_callback(symbol, 0, emit, output);
}

static char *demangle_further(struct arena *arena, const char *symbol, bool is_long) {
    struct output output = {.arena = arena};
    if (*symbol == '_' && strlen(symbol) <= LONGEST_SYMBOL && expand(symbol, is_long, &output))
        return output.text.items;
    arena_free(output.text.items);
    return NULL;
}
#else
static char *demangle_further(struct arena *arena, const char *symbol, bool is_long) {
    (void)arena, (void)symbol, (void)is_long;
    return NULL;
}
#endif

char *spell_symbol(struct arena *arena, const char *symbol, bool has_stack) {
    char room[DEMANGLED_SIZE];
    char *name = demangle_further(arena, symbol, false);
    const char *plain = name ? NULL : demangle(symbol, room);
    if (plain == symbol && has_stack)
        name = demangle_further(arena, symbol, true);
    return name ? name : arena_copy(arena, plain, strlen(plain));
}

/* Cuts `text` at the first of these marks that it has, and returns what followed that, or NULL. */
static char *cut_at(char *text, const char *const *marks, size_t count) {
    char *rest = NULL;
    for (size_t i = 0; i < count; i++) {
        char *mark = strstr(text, marks[i]);
        if (mark) {
            *mark = 0;
            rest = mark + strlen(marks[i]);
        }
    }
    return rest;
}

/* Flang writes "_QMgridPsolve", and Intel's compilers "grid_mp_solve_". Both use small letters. */
static char *spell_fortran(struct arena *arena, char *symbol) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_";
    if (patterns_match("_QM?*P?*", symbol)) {
        char *module = symbol + 3;
        char *end = module + strspn(module, letters);
        if (*end == 'P' && !end[1 + strspn(end + 1, letters)])
            return arena_format(arena, "%.*s::%s", (int)(end - module), module, end + 1);
    }
    if (*symbol == '_' || !patterns_match("?*_mp_?*_", symbol) || symbol[strspn(symbol, letters)])
        return NULL;
    char *middle = strstr(symbol, "_mp_");
    return arena_format(arena, "%.*s::%.*s", (int)(middle - symbol), symbol,
                        (int)strlen(middle + 4) - 1, middle + 4);
}

char *spell_function(struct arena *arena, const char *symbol, bool has_stack) {
    static const char *const pieces[] = {"@",           ".cold",      ".part.", ".isra.",
                                         ".constprop.", ".lto_priv.", ".llvm.", ".localalias"};
    static const char *const outlined[] = {"._omp_fn.", ".omp_outlined", ".omp_task_entry"};
    char *bare = arena_copy(arena, symbol, strlen(symbol));
    bool is_stub = patterns_match("*@plt", symbol);
    const char *number = cut_at(bare, outlined, COUNT_OF(outlined));
    if (*bare)
        cut_at(bare + 1, pieces, COUNT_OF(pieces));
    char *plain = spell_fortran(arena, bare);
    plain = plain ? plain : spell_symbol(arena, bare, has_stack);
    int digits = 0;
    if (number) {
        number += strcspn(number, "0123456789");
        digits = (int)strspn(number, "0123456789");
    }
    char *name = number ? arena_format(arena, "%s%s(OpenMP body%s%.*s)", plain, *plain ? " " : "",
                                       digits ? " " : "", digits, number)
                        : arena_format(arena, "%s%s", plain, is_stub ? "@plt" : "");
    arena_free(plain);
    arena_free(bare);
    return name;
}
