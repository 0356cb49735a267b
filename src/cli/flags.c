#include "cli/cli.h"

#include "base/settings.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_COLUMN = 30
};

static void print_help(const struct command *command, const struct flag_group *groups) {
    printf("usage: takt %s [OPTIONS] %s\n\n%s.\n", command->name, command->operands,
           command->summary);
    for (; groups->title; groups++) {
        printf("\n%s:\n", groups->title);
        for (const struct option_row *row = groups->table; row->name; row++) {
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
    const struct flag_group *group;
    const struct option_row *row;
    const char *value; /* If it was joined to the name. */
};

static struct flag find_flag(struct job *job, const struct command *command,
                             const struct flag_group *groups, const char *word) {
    const char *name = word + 1 + (word[1] == '-');
    const char *end = strchrnul(name, '=');
    struct nearest nearest = {.word = job_copy(job, name, (size_t)(end - name))};
    for (; groups->title; groups++) {
        for (const struct option_row *row = groups->table; row->name; row++) {
            if (word[1] == '-' && strcmp(row->name, nearest.word) == 0)
                return (struct flag){groups, row, *end ? end + 1 : NULL};
            if (word[1] == row->letter)
                return (struct flag){groups, row, word[2] ? word + 2 + (word[2] == '=') : NULL};
            nearest_offer(&nearest, row->name);
        }
    }
    if (nearest_is_close(&nearest))
        job_fail(job, EINVAL, "unknown option '%s' (did you mean '--%s'?)", job_quote(job, word),
                 nearest.best);
    job_fail(job, EINVAL, "unknown option '%s'; 'takt %s --help' lists those that this takt has",
             job_quote(job, word), command->name);
}

static void set_flag(struct job *job, struct flag flag) {
    const struct option_row *row = flag.row;
    if (row->type == OPTION_LIST || row->type == OPTION_LINES) {
        const char *earlier = *(const char **)((char *)flag.group->target + row->offset);
        if (earlier)
            flag.value = job_format(job, "%s%c%s", earlier,
                                    row->type == OPTION_LIST ? ',' : OPTION_LINE_END, flag.value);
    }
    char problem[OPTION_PROBLEM_SIZE];
    if (!option_set(row, flag.group->target, flag.value, problem))
        job_fail(job, EINVAL, "bad value '%s' for --%s: %s", job_quote(job, flag.value), row->name,
                 problem);
    char variable[VARIABLE_SIZE];
    if (flag.group->exported && setenv(settings_variable(row, variable), flag.value, 1) != 0)
        job_fail(job, ENOMEM, "out of memory");
}

char **flags_parse(struct job *job, const struct command *command, const struct flag_group *groups,
                   char **words, bool program_follows) {
    for (const struct flag_group *group = groups; group->title; group++)
        options_set_defaults(group->table, group->target);
    ARRAY(char *) operands = {0};
    for (bool flags_ended = false; *words; words++) {
        const char *word = *words;
        if (flags_ended || word[0] != '-' || !word[1]) {
            *ARRAY_PUSH(job, operands) = *words;
            flags_ended |= program_follows;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            print_help(command, groups);
            return NULL;
        } else if (strcmp(word, "--help=man") == 0) {
            manual_print(command, groups);
            return NULL;
        } else {
            struct flag flag = find_flag(job, command, groups, word);
            if (flag.row->type == OPTION_SWITCH && word[1] != '-' &&
                isalpha((unsigned char)word[2])) {
                *words-- = job_format(job, "-%s", word + 2); /* The rest of "-qf" is read next. */
                flag.value = NULL;
            }
            if (!flag.value)
                flag.value = flag.row->type == OPTION_SWITCH ? "1" : *++words;
            if (!flag.value || !*flag.value || strcmp(flag.value, "--") == 0)
                job_fail(job, EINVAL, "--%s needs a value: %s", flag.row->name,
                         flag.row->value ? flag.row->value : "1 or 0");
            set_flag(job, flag);
        }
    }
    *ARRAY_PUSH(job, operands) = NULL;
    return operands.items;
}
