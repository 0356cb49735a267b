/* A command's manual page, from the tables that give its help. */
#include "cli/cli.h"

#include "base/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <takt/common.h>

/* roff would set hyphens and quotes as typography, which cannot be pasted into a shell. */
static void print_roff(const char *before, const char *text, const char *after) {
    printf("%s\\&", before);
    for (; *text; text++) {
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else
            putchar(*text);
    }
    fputs(after, stdout);
}

static void print_option(const struct option_row *row, bool has_variable) {
    puts(".TP");
    if (row->letter)
        printf("\\fB\\-%c\\fR, ", row->letter);
    print_roff("\\fB\\-\\-", row->name, "\\fR");
    if (row->value)
        print_roff(" \\fI", row->value, "\\fR");
    print_roff("\n", row->help, "");
    if (row->initial)
        print_roff(" (default ", row->initial, ")");
    char variable[VARIABLE_SIZE];
    if (has_variable)
        printf("\n.br\nVariable: \\fB%s\\fR", settings_variable(row, variable));
    putchar('\n');
}

void manual_print(const struct command *command, const struct flag_section *sections) {
    fputs(".TH TAKT\\-", stdout);
    for (const char *c = command->name; *c; c++)
        putchar(toupper((unsigned char)*c));
    printf(" 1 \"\" \"takt %d.%d.%d\" \"takt manual\"\n.nh\n.ad l\n", TAKT_VERSION_MAJOR,
           TAKT_VERSION_MINOR, TAKT_VERSION_PATCH);
    printf(".SH NAME\ntakt\\-%s \\- ", command->name);
    print_roff("", command->summary, "\n");
    printf(".SH SYNOPSIS\n\\fBtakt %s\\fR [OPTIONS] ", command->name);
    print_roff("", command->operands, "\n");
    if (sections->title)
        puts(".SH OPTIONS");
    for (; sections->title; sections++) {
        print_roff(".SS ", sections->title, "\n");
        for (const struct option_row *row = sections->table; row->name; row++)
            print_option(row, sections->exported);
    }
    puts(".SH SEE ALSO\n.BR takt (1)");
}
