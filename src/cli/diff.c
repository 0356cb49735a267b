/* takt diff */
#include "cli/cli.h"
#include "reader/compare/comparison.h"
#include "reader/output/output.h"
#include "reader/topics/list.h"

#include <errno.h>
#include <string.h>

/* What the verdicts use if no gate was asked for. */
enum {
    USUAL_THRESHOLD = 50000
};

struct choices {
    struct gate gate;
    int64_t format;
    int64_t rows;
    int64_t colour;
    int64_t divider;
    const char *table;
    const char *output;
};

#define FIELD(name) offsetof(struct choices, name)

static const struct option_row choices_table[] = {
    {"vs", OPTION_SWITCH, FIELD(divider), .help = "parts the earlier runs from the later ones"},
    {"fail-above", OPTION_PERCENT, FIELD(gate.threshold), "P%",
     .help = "exit with 1 if something is clearly slower by more than this"},
    {"min-share", OPTION_PERCENT, FIELD(gate.least_share), "P%",
     "a change must be this share of the run to count", .initial = "1%", .most = 1000000},
    {"noise", OPTION_PERCENT, FIELD(gate.noise), "P%",
     "the noise to assume, with too few runs to measure it", .initial = "10%"},
    {"relative", OPTION_SWITCH, FIELD(gate.relative),
     .help = "take out what all regions share, such as a slower machine"},
    {"table", OPTION_TEXT, FIELD(table), "NAME",
     .help = "only this table; 'takt report --table list' names them"},
    {"format", OPTION_CHOICE, FIELD(format), "text|csv|json",
     .help = "the output's format: by default that of the file's extension, or text"},
    {"rows", OPTION_COUNT, FIELD(rows), "N", "in text, how many rows of each kind; 0 for all",
     .initial = "15"},
    {"color", OPTION_CHOICE, FIELD(colour), "auto|always|never", "colour in text",
     .initial = "auto"},
    {"output", OPTION_TEXT, FIELD(output), "FILE", "write to this file, not to the standard output",
     .letter = 'o'},
    {0},
};

/* Stands among the operands where --vs stood. */
static char divider[] = "-";

static struct sides part(struct arena *arena, char **operands) {
    struct sides sides = {0};
    size_t dividers = 0;
    for (char **word = operands; *word; word++) {
        if (*word == divider) {
            dividers++;
            continue;
        }
        operands[sides.before + sides.after] = *word;
        ++*(dividers ? &sides.after : &sides.before);
    }
    if (!dividers && sides.before == 2)
        sides = (struct sides){1, 1};
    if (dividers > 1 || !sides.before || !sides.after)
        arena_fail(arena, EINVAL,
                   "write 'takt diff BEFORE AFTER', or for several runs 'takt diff BEFORE... --vs "
                   "AFTER...'");
    return sides;
}

static int diff(struct arena *arena, char **words) {
    struct choices choices = {.gate.threshold = -1, .format = -1};
    for (char **word = words; *word && strcmp(*word, "--") != 0; word++)
        *word = strcasecmp(*word, "--vs") == 0 ? divider : *word;
    const struct flag_section sections[] = {{"Options", choices_table, .target = &choices}, {0}};
    char **operands = flags_parse(arena, &diff_command, sections, words, false);
    if (!operands)
        return 0;
    bool gated = choices.gate.threshold >= 0;
    if (!gated)
        choices.gate.threshold = USUAL_THRESHOLD;
    enum format format = format_for(choices.format, choices.output);
    if (format == FORMAT_HTML)
        arena_fail(arena, EINVAL, "a comparison has no page: name a .txt, .csv or .json file");
    if (choices.table && strcasecmp(choices.table, TABLE_LIST) == 0)
        arena_fail(arena, EINVAL, "'takt report --table list' names a profile's tables");
    struct sides sides = part(arena, operands);
    struct comparison *comparison = comparison_new(arena, sides, choices.table);
    for (size_t run = 0; run < sides.before + sides.after; run++)
        comparison_add(comparison, all_topics, open_named(arena, operands[run], -1));
    if (gated && !comparison_has_verdicts(comparison))
        arena_fail(arena, EINVAL, "--fail-above judges times, and the table '%s' holds none",
                   arena_quote(arena, choices.table));
    comparison_judge(comparison, choices.gate);
    struct output *file = choices.output && strcmp(choices.output, "-") != 0
                              ? output_open(arena, choices.output)
                              : NULL;
    struct terminal terminal =
        terminal_of(file ? file->stream : stdout, (enum colour)choices.colour);
    comparison_write(comparison, format, (size_t)choices.rows, &terminal);
    if (file)
        output_close(arena, file);
    if (format == FORMAT_CSV)
        print_warnings(&comparison->warnings);
    return gated && comparison->regressions;
}

const struct command diff_command = {"diff", "BEFORE AFTER, or BEFORE... --vs AFTER...",
                                     "Compare profiles, and tell a slowdown from noise", diff};
