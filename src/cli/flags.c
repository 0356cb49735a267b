/* A command's flags and its help, from the tables of its options. */
#include "cli/cli.h"

#include "base/quantity.h"
#include "base/settings.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    HELP_COLUMN = 30
};

static void print_help(const struct command *command, const struct flag_section *sections) {
    printf("usage: takt %s [OPTIONS] %s\n\n%s.\n", command->name, command->operands,
           command->summary);
    for (; sections->title; sections++) {
        printf("\n%s:\n", sections->title);
        for (const struct option_row *row = sections->table; row->name; row++) {
            int width = printf("  ");
            if (row->letter)
                width += printf("-%c, ", row->letter);
            width +=
                printf("--%s%s%s", row->name, row->value ? " " : "", row->value ? row->value : "");
            if (width >= HELP_COLUMN)
                putchar('\n');
            printf("%*s%s", width < HELP_COLUMN ? HELP_COLUMN - width : HELP_COLUMN, "", row->help);
            if (row->initial)
                printf(" (default %s)", row->initial);
            putchar('\n');
        }
    }
}

struct flag {
    const struct flag_section *section;
    const struct option_row *row;
    const char *value; /* If it was joined to the name. */
};

/* The row that "NAME" or "NAME=VALUE" stands for, in any case and with _ for -. */
static struct flag find_name(struct arena *arena, const struct flag_section *sections,
                             const char *text, struct nearest *nearest) {
    const char *end = strchrnul(text, '=');
    char *name = arena_copy(arena, text, (size_t)(end - text));
    for (char *c = name; (c = strchr(c, '_'));)
        *c = '-';
    *nearest = (struct nearest){.word = name};
    for (; sections->title; sections++) {
        for (const struct option_row *row = sections->table; row->name; row++) {
            if (choice_parse(name, row->name) == 0)
                return (struct flag){sections, row, *end ? end + 1 : NULL};
            nearest_offer(nearest, row->name);
        }
    }
    return (struct flag){0};
}

static struct flag find_letter(const struct flag_section *sections, const char *word) {
    for (; sections->title; sections++)
        for (const struct option_row *row = sections->table; row->name; row++)
            if (word[1] == row->letter)
                return (struct flag){sections, row, word[2] ? word + 2 + (word[2] == '=') : NULL};
    return (struct flag){0};
}

/* The length of the en or em dash into which a word processor has turned "--", or 0. */
static size_t long_dash(const char *word) {
    return strncmp(word, "\xe2\x80", 2) == 0 && (word[2] == '\x93' || word[2] == '\x94') ? 3 : 0;
}

static struct flag find_flag(struct arena *arena, const struct command *command,
                             const struct flag_section *sections, const char *word) {
    size_t dashes = *word == '-' ? 1U + (word[1] == '-') : long_dash(word);
    struct nearest nearest;
    struct flag flag = find_name(arena, sections, word + dashes, &nearest);
    if (flag.row && dashes == 2)
        return flag;
    /* Read as letters, "-format" would force the output into "rmat". */
    const char *meant = flag.row ? flag.row->name : NULL;
    if (!meant && dashes == 1 && (flag = find_letter(sections, word)).row)
        return flag;
    if (!meant && strncasecmp(word + dashes, "no-", 3) == 0) {
        flag = find_name(arena, sections, word + dashes + 3, &(struct nearest){0});
        if (flag.row && (flag.row->type == OPTION_SWITCH ||
                         (flag.row->type == OPTION_CHOICE && strstr(flag.row->value, "|off"))))
            meant = arena_format(arena, "%s=off", flag.row->name);
    }
    if (meant || nearest_is_close(&nearest))
        arena_fail(arena, EINVAL, "unknown option '%s' (did you mean '--%s'?)",
                   arena_quote(arena, word), meant ? meant : nearest.best);
    arena_fail(arena, EINVAL,
               "unknown option '%s'; 'takt %s --help' lists those that this takt has",
               arena_quote(arena, word), command->name);
}

/* Whether the word after a switch is its value, as in "--gpu off", and not an operand. */
static bool is_switch_value(char **words, bool program_follows) {
    int64_t value;
    if (!*words || !switch_parse(*words, &value))
        return false;
    if (!program_follows)
        return access(*words, F_OK) != 0;
    /* Only the last word can be one of the programs with these names. */
    return words[1] || !patterns_match("yes,true,false", *words);
}

/* Gives the flag at `words` its value, and returns the last word that belongs to it. */
static char **take_value(struct arena *arena, struct flag *flag, char **words,
                         bool program_follows) {
    const struct option_row *row = flag->row;
    bool is_switch = row->type == OPTION_SWITCH;
    if (is_switch && (*words)[1] != '-' && isalpha((unsigned char)(*words)[2])) {
        *words = arena_format(arena, "-%s", *words + 2); /* The rest of "-qf" is read next. */
        flag->value = "1";
        return words - 1;
    }
    if (!flag->value)
        flag->value = is_switch && !is_switch_value(words + 1, program_follows) ? "1" : *++words;
    if (!flag->value || !*flag->value || strcmp(flag->value, "--") == 0)
        arena_fail(arena, EINVAL, "--%s needs a value: %s", row->name,
                   row->value ? row->value : "1 or 0");
    if (words[1] && option_takes_unit(row, flag->value, words[1]))
        flag->value = arena_format(arena, "%s %s", flag->value, *++words);
    return words;
}

static void set_flag(struct arena *arena, struct flag flag) {
    const struct option_row *row = flag.row;
    if (row->type == OPTION_LIST || row->type == OPTION_LINES) {
        const char *earlier = *(const char **)((char *)flag.section->target + row->offset);
        if (earlier)
            flag.value = arena_format(arena, "%s%c%s", earlier,
                                      row->type == OPTION_LIST ? ',' : OPTION_LINE_END, flag.value);
    }
    char problem[OPTION_PROBLEM_SIZE];
    if (!option_set(row, flag.section->target, flag.value, problem))
        arena_fail(arena, EINVAL, "bad value '%s' for --%s: %s", arena_quote(arena, flag.value),
                   row->name, problem);
    char variable[VARIABLE_SIZE];
    if (flag.section->exported && setenv(settings_variable(row, variable), flag.value, 1) != 0)
        arena_fail(arena, ENOMEM, "out of memory");
}

/* For the shells' scripts: each flag, a tab, and its choices, "-" for no value, or "*" for any. */
static void print_completions(const struct flag_section *sections) {
    for (; sections->title; sections++)
        for (const struct option_row *row = sections->table; row->name; row++)
            printf("--%s\t%s\t%s\n", row->name,
                   row->type == OPTION_CHOICE   ? row->value
                   : row->type == OPTION_SWITCH ? "-"
                                                : "*",
                   row->help);
}

char **flags_parse(struct arena *arena, const struct command *command,
                   const struct flag_section *sections, char **words, bool program_follows) {
    for (const struct flag_section *section = sections; section->title; section++)
        options_set_defaults(section->table, section->target);
    ARRAY(char *) operands = {0};
    for (bool flags_ended = false; *words; words++) {
        const char *word = *words;
        if (flags_ended || (word[0] != '-' && !long_dash(word)) || !word[1]) {
            *ARRAY_PUSH(arena, operands) = *words;
            flags_ended |= program_follows;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (choice_parse(word, "--help|-help|-h") >= 0) {
            print_help(command, sections);
            return NULL;
        } else if (strcmp(word, "--help=completion") == 0) {
            print_completions(sections);
            return NULL;
        } else if (strcmp(word, "--help=man") == 0) {
            manual_print(command, sections);
            return NULL;
        } else {
            struct flag flag = find_flag(arena, command, sections, word);
            words = take_value(arena, &flag, words, program_follows);
            set_flag(arena, flag);
        }
    }
    *ARRAY_PUSH(arena, operands) = NULL;
    return operands.items;
}
