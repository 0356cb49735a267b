#include "base/compiler.h"
#include "base/text.h"
#include "unit.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static void random_text(char *out, const char *const *pieces, size_t count) {
    *out = 0;
    for (size_t length = random_below(8); length--;)
        out = stpcpy(out, pieces[random_below(count)]);
}

/* Writes each character of several bytes as one letter, which fnmatch takes in any locale. */
static const char *narrowed(const char *text, char *out) {
    char *at = out;
    for (; *text; text++)
        if ((*text & 0xc0) != 0x80)
            *at++ = (char)(*text & 0x80 ? 'K' + (*text & 15) : *text);
    *at = 0;
    return out;
}

TEST(patterns_agree_with_fnmatch) {
    static const char *const pieces[] = {"a", "b", "é", "語", "?", "*", "*"};
    for (int i = 0; i < 200000; i++) {
        char pattern[32];
        char name[32];
        char narrow[2][32];
        random_text(pattern, pieces, COUNT_OF(pieces));
        random_text(name, pieces, 4);
        bool expected = fnmatch(narrowed(pattern, narrow[0]), narrowed(name, narrow[1]), 0) == 0;
        if (patterns_match(pattern, name) != expected)
            fail_msg("'%s' and '%s'", pattern, name);
    }
}

TEST(lists_and_parameters) {
    assert_true(patterns_match("io, solve* ,x", "solver"));
    assert_false(patterns_match("io,solve", "solver"));
    assert_true(patterns_match("grid::sweep", "grid::sweep(int (*)(int)) const"));
    assert_true(patterns_match("*operator()", "f::operator()(int)"));
    assert_true(patterns_match("a[0]", "a[0]"));
    assert_true(patterns_match("??", "\xe8\xaa"));
}

static void unescape(const char *text, char *out) {
    while (*text) {
        bool escape = strncmp(text, "\\x", 2) == 0 && strspn(text + 2, "0123456789abcdef") >= 2;
        *out++ = (char)(escape ? strtol((char[]){text[2], text[3], 0}, NULL, 16) : *text);
        text += escape ? 4 : 1;
    }
    *out = 0;
}

TEST(escaped_text_is_safe_and_reversible) {
    static const char *const pieces[] = {"\\",   "\\x",  "x",    "1",    "b",    "\x1b", "\n",
                                         "\x7f", "\x80", "\x9b", "\xae", "\xc2", "\xe2", "\xed",
                                         "\xf0", "\xf4", "\xff", "é",    "🙂"};
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        skip();
    for (int i = 0; i < 100000; i++) {
        char text[32];
        char safe[160];
        char back[160];
        wchar_t wide[160];
        random_text(text, pieces, COUNT_OF(pieces));
        unescape(text_escape(text, safe, sizeof safe), back);
        assert_string_equal(back, text);
        size_t length = mbstowcs(wide, safe, COUNT_OF(wide));
        assert_int_not_equal(length, (size_t)-1);
        while (length--)
            assert_true((wide[length] >= 0x20 && wide[length] < 0x7f) ||
                        (wide[length] >= 0xa0 && wide[length] <= 0x10ffff));
    }
}

TEST(glyphs_agree_with_the_c_library) {
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        skip();
    for (uint32_t code = 1; code <= 0x10ffff; code = code == 0xd7ff ? 0xe000 : code + 1) {
        char text[8] = "";
        size_t length = wcrtomb(text, (wchar_t)code, NULL);
        struct glyph glyph;
        assert_true(glyph_next(text, &glyph) == text + length && glyph.code == code);
        assert_true(glyph.control == (strcmp(glyph.text, text) != 0));
    }
}

TEST(escaping_fits_its_room) {
    for (size_t size = 4; size < 32; size++) {
        char *out = malloc(size);
        assert_in_range(strlen(text_escape("a\x1b語🙂\xff", out, size)), 3, size - 1);
        free(out);
    }
}

TEST(nearest_word) {
    struct nearest nearest = {.word = "Fromat"};
    assert_false(nearest_is_close(&nearest));
    nearest_offer(&nearest, "flat");
    assert_false(nearest_is_close(&nearest));
    nearest_offer(&nearest, "format");
    nearest_offer(&nearest, "force");
    assert_string_equal(nearest.best, "format");
    assert_true(nearest.distance == 1 && nearest_is_close(&nearest));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(patterns_agree_with_fnmatch),
                                       cmocka_unit_test(lists_and_parameters),
                                       cmocka_unit_test(escaped_text_is_safe_and_reversible),
                                       cmocka_unit_test(glyphs_agree_with_the_c_library),
                                       cmocka_unit_test(escaping_fits_its_room),
                                       cmocka_unit_test(nearest_word)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
