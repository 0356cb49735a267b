/* A word may hold a script, a list of settings or JSON. So after the rules have been applied to it,
 * it is split as a shell would split it, and they are applied to the pieces. */
#include "cli/run/secrets.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define MASK "***"
#define SPACES " \t\r\n"
#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"

enum {
    MOST_BYTES = 1 << 16, /* Words that begin later are left out. */
    MOST_NESTING = 8,     /* Words that lie deeper are masked whole. */
    SHORTEST_TOKEN = 20   /* A URL's user name that is this long is taken for a token. */
};

struct word {
    char *text;
    size_t length;
    bool **masked; /* For each byte, the flag of the command's byte that it came from. */
};

struct words {
    struct word *items;
    size_t count;
};

/* `list` has a space after each item. */
static bool is_among(const char *text, size_t length, const char *list) {
    for (size_t size; (size = strcspn(list, " ")); list += size + 1)
        if (size == length && strncasecmp(text, list, size) == 0)
            return true;
    return false;
}

static bool holds(const char *text, size_t length, const char *list) {
    for (size_t size; (size = strcspn(list, " ")); list += size + 1)
        for (size_t at = 0; at + size <= length; at++)
            if (strncasecmp(text + at, list, size) == 0)
                return true;
    return false;
}

static bool ends_in(const char *text, size_t length, const char *end) {
    size_t size = strlen(end);
    return length >= size && strncasecmp(text + length - size, end, size) == 0;
}

static bool is_number(const char *text) {
    return !text[strspn(text, DIGITS)];
}

static bool is_in_name(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

/* The letters up to the next part of a name such as API_KEY, api-key or apiKey. */
static size_t part_length(const char *text, const char *end) {
    size_t length = 0;
    while (text + length < end && isalpha((unsigned char)text[length]) &&
           !(length && isupper((unsigned char)text[length]) &&
             islower((unsigned char)text[length - 1])))
        length++;
    return length;
}

static bool part_says_secret(const char *part, size_t length, bool is_last) {
    if (holds(part, length, "tokeniz tokenis secretar secretion "))
        return false;
    if (ends_in(part, length, "key") || ends_in(part, length, "keys"))
        return !holds(part, length, "monkey donkey turkey hockey jockey hotkey turnkey whiskey ");
    return holds(part, length, "password passwd passphrase passcode token secret credential ") ||
           (is_last && is_among(part, length,
                                "pass sshpass storepass keypass pw pwd cred creds auth "
                                "authorization cookie "));
}

static bool is_secret(const char *name, const char *end, const char *value) {
    bool secret = false;
    bool counts = false; /* As --max-tokens and --key-size do. */
    size_t whole = (size_t)(end - name);
    for (const char *part = name; part < end;) {
        size_t length = part_length(part, end);
        if (length) {
            size_t digits = strspn(part + length, DIGITS);
            secret |= part_says_secret(part, length, part + length + digits >= end);
            counts = is_among(part, length, "tokens keys size length len count bits limit ");
        }
        part += MAX(length, 1);
    }
    return secret && !(counts && is_number(value)) &&
           !(is_among(name, whole, "PWD ") && *value == '/');
}

static const char *name_before(const char *start, const char *end) {
    while (end > start && is_in_name(end[-1]))
        end--;
    return end;
}

/* Quotes that lay between the bytes are masked too. */
static void mask(const struct word *word, const char *from, const char *to) {
    if (from < to)
        for (bool *flag = word->masked[from - word->text];
             flag <= word->masked[to - 1 - word->text]; flag++)
            *flag = true;
}

static void mask_rest(const struct word *word, const char *from) {
    mask(word, from, word->text + word->length);
}

/* `user` follows a URL's two slashes. Returns where its host begins. People leave a password's own
 * slashes and at signs unescaped. */
static const char *mask_in_url(const struct word *word, const char *user) {
    const char *next_url = strstr(user, "://");
    const char *end = next_url ? next_url : word->text + word->length;
    const char *colon = user + strcspn(user, ":/?[" SPACES);
    if (colon < end && *colon == ':') {
        const char *after_port = colon + 1 + strspn(colon + 1, DIGITS);
        const char *at = memrchr(colon, '@', (size_t)(end - colon));
        if (at && (after_port == colon + 1 || !strchr("/?" SPACES, *after_port))) {
            mask(word, colon - user >= SHORTEST_TOKEN ? user : colon + 1, at);
            return at + 1;
        }
    }
    const char *at = memrchr(user, '@', (size_t)(colon - user));
    if (at && at - user >= SHORTEST_TOKEN)
        mask(word, user, at);
    return at ? at + 1 : user;
}

/* NAME=VALUE, NAME:VALUE and URLs, if they begin before the word's first space. */
static void mask_inside(const struct word *word) {
    const char *text = word->text;
    for (const char *at = text; *(at += strcspn(at, "=:" SPACES)) && !strchr(SPACES, *at);) {
        if (strncmp(at, "://", 3) == 0) {
            at = mask_in_url(word, at + 3);
            continue;
        }
        const char *end = at > text && at[-1] == ']' ? at - 1 : at;
        const char *name = name_before(text, end);
        int before = name > text ? (unsigned char)name[-1] : ' ';
        bool is_query = before == '?' || (before == '&' && memchr(text, '?', (size_t)(at - text)));
        bool assigns = *at == '=' || (before != '/' && at[1] != ':');
        at++;
        if (!assigns || !(is_secret(name, end, at) ||
                          (is_query && (ends_in(name, (size_t)(end - name), "signature") ||
                                        is_among(name, (size_t)(end - name), "sig ")))))
            continue;
        const char *value = at;
        at += is_query ? strcspn(at, "&") : strlen(at);
        mask(word, value, at);
    }
}

static bool is_option(const struct word *word, const char *names) {
    size_t dashes = strspn(word->text, "-");
    return is_among(word->text + dashes, word->length - dashes, names);
}

static bool is_long_option(const char *text) {
    return strncmp(text, "--", 2) == 0 && strchr("=", text[strspn(text, LOWER "-")]);
}

/* Whether the words before this one say that it is a secret. */
static bool is_announced(const struct word *words, size_t index) {
    const char *value = words[index].text;
    const struct word *last = &words[index - 1];
    const struct word *earlier = index > 1 ? last - 1 : NULL;
    if (earlier && is_among(last->text, last->length, "= : ")) {
        const char *end =
            earlier->text + earlier->length - ends_in(earlier->text, earlier->length, "]");
        return is_secret(name_before(earlier->text, end), end, value);
    }
    const char *end = last->text + last->length;
    if (ends_in(last->text, last->length, ":"))
        return is_secret(name_before(last->text, end - 1), end - 1, value);
    if (name_before(last->text, end) != last->text)
        return false;
    if (*last->text == '-')
        return strncmp(last->text, "--no-", 5) != 0 && !is_long_option(value) &&
               is_secret(last->text, end, value);
    return is_among(last->text, last->length, "Bearer ") ||
           (earlier && is_option(earlier, "env genv setenv mca gmca var set ") &&
            is_secret(last->text, end, value));
}

/* As in curl's -u USER:PASSWORD, but not a container's -u UID:GID. */
static void mask_login(const struct word *word, const char *login) {
    const char *colon = strchr(login, ':');
    if (colon && !isdigit((unsigned char)*login))
        mask_rest(word, colon + 1);
}

static bool is_shell(const struct word *word) {
    const char *slash = strrchr(word->text, '/');
    const char *name = slash ? slash + 1 : word->text;
    return is_among(name, strlen(name), "sh bash dash ash ksh zsh csh tcsh fish ");
}

static bool is_script(const struct word *words, size_t index) {
    if (index < 2 || *words[index - 1].text != '-' ||
        !ends_in(words[index - 1].text, words[index - 1].length, "c"))
        return false;
    while (--index && *words[index].text == '-')
        ;
    return is_shell(&words[index]);
}

static struct words split(struct arena *arena, const struct word *whole, const char *separators) {
    struct words pieces = {0};
    struct word piece = {arena_alloc(arena, whole->length + 1, 1), 0,
                         arena_alloc(arena, whole->length + 1, sizeof(bool *))};
    char closer = 0;
    for (const char *at = whole->text; at <= whole->text + whole->length; at++) {
        if (!*at || (!closer && strchr(separators, *at))) {
            if (piece.length) {
                *ARRAY_PUSH(arena, pieces) = piece;
                piece =
                    (struct word){piece.text + piece.length + 1, 0, piece.masked + piece.length};
            }
        } else if (*at == closer) {
            closer = 0;
        } else if (!closer && strchr("'\"`", *at)) {
            closer = *at;
        } else if (!closer && strncmp(at, "$(", 2) == 0) {
            closer = ')';
            at++;
        } else if (closer != '\'' && strncmp(at, "\\\n", 2) == 0) {
            at++;
        } else {
            at += *at == '\\' && closer != '\'' && at[1] && (!closer || strchr("\"\\$`", at[1]));
            piece.text[piece.length] = *at;
            piece.masked[piece.length++] = whole->masked[at - whole->text];
        }
    }
    return pieces;
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_NESTING bounds it. */
static void mask_words(struct arena *arena, struct words words, int nesting) {
    for (size_t i = 0; i < words.count; i++) {
        const struct word *word = &words.items[i];
        if (nesting == MOST_NESTING || (i && is_announced(words.items, i)))
            mask_rest(word, word->text);
        if (nesting == MOST_NESTING)
            continue;
        if (i && *word[-1].text == '-' && is_option(word - 1, "u user proxy-user "))
            mask_login(word, word->text);
        if (strncmp(word->text, "--user=", 7) == 0)
            mask_login(word, word->text + 7);
        bool script = is_script(words.items, i);
        if (!script)
            mask_inside(word);
        struct words pieces = split(arena, word, script ? SPACES ";&|" : SPACES);
        if (script || pieces.count > 1 || (pieces.count && pieces.items->length < word->length))
            mask_words(arena, pieces, nesting + 1);
    }
}

static void put(char **line, const char *end, const char *text, size_t length) {
    *line = mempcpy(*line, text, MIN(length, (size_t)(end - *line)));
}

void secrets_mask_command(struct arena *arena, char *const *command, char *line, size_t size) {
    struct words words = {0};
    for (size_t bytes = 0; *command && bytes < MOST_BYTES; command++) {
        size_t length = strlen(*command);
        struct word word = {*command, length, arena_alloc(arena, length + 1, sizeof(bool *))};
        bool *flags = arena_alloc(arena, length + 1, sizeof(bool));
        for (size_t i = 0; i < length; i++)
            word.masked[i] = &flags[i];
        *ARRAY_PUSH(arena, words) = word;
        bytes += length + 1;
    }
    mask_words(arena, words, 0);

    const char *end = line + size - 1;
    for (const struct word *word = words.items; word < words.items + words.count; word++) {
        bool quoted = !word->length || strpbrk(word->text, " \t\n");
        put(&line, end, " ", word != words.items);
        put(&line, end, "'", quoted);
        for (size_t i = 0; i < word->length; i++)
            if (!*word->masked[i])
                put(&line, end, word->text + i, 1);
            else if (!i || !*word->masked[i - 1])
                put(&line, end, MASK, strlen(MASK));
        put(&line, end, "'", quoted);
    }
    *line = 0;
}
