/* takt scale */
#include "cli/cli.h"

#include "reader/output/output.h"
#include "reader/scale/study.h"

#include <string.h>

struct choices {
    const char *by;
    int64_t weak;
    int64_t any_program;
    int64_t format;
    int64_t table;
    int64_t rows;
    int64_t colour;
    const char *output;
};

#define FIELD(name) offsetof(struct choices, name)

static const struct option_row choices_table[] = {
    {"by", OPTION_TEXT, FIELD(by), "KEY",
     .help = "the size: ranks, threads, nodes, cores or a label (default: what differs)"},
    {"weak", OPTION_SWITCH, FIELD(weak),
     .help = "the problem grows with the size, so the ideal time stays the same"},
    {"any-program", OPTION_SWITCH, FIELD(any_program),
     .help = "compare runs whose programs have different names"},
    {"format", OPTION_CHOICE, FIELD(format), REPORT_FORMATS,
     .help = "the output's format: by default that of the file's extension, or text"},
    {"table", OPTION_CHOICE, FIELD(table), "runs|losses", "the table that CSV has",
     .initial = "runs"},
    {"rows", OPTION_COUNT, FIELD(rows), "N", "in text, how many paths; 0 for all", .initial = "10"},
    {"color", OPTION_CHOICE, FIELD(colour), "auto|always|never", "colour in text",
     .initial = "auto"},
    {"output", OPTION_TEXT, FIELD(output), "FILE", "write to this file, not to the standard output",
     .letter = 'o'},
    {0},
};

static void read_tree(struct arena *arena, const char *path,
                      void (*use)(const struct report *report, void *data), void *data) {
    with_report(arena, path, (struct query){FORMAT_JSON, .table = "tree"}, use, data);
}

static int scale(struct arena *arena, char **words) {
    struct choices choices = {.format = -1};
    const struct flag_section sections[] = {{"Options", choices_table, .target = &choices}, {0}};
    char **operands = flags_parse(arena, &scale_command, sections, words, false);
    if (!operands)
        return 0;
    enum format format = format_for(choices.format, choices.output);
    refuse_page_on_terminal(arena, format, choices.output);
    struct study study = {arena, choices.by, choices.weak, choices.any_program, .read = read_tree};
    for (; *operands; operands++)
        study_add(&study, *operands);
    study_finish(&study);
    struct output *file = choices.output && strcmp(choices.output, "-") != 0
                              ? output_open(arena, choices.output)
                              : NULL;
    struct terminal terminal =
        terminal_of(file ? file->stream : stdout, (enum colour)choices.colour);
    study_write(&study, format, choices.table ? "losses" : "runs", (size_t)choices.rows, &terminal);
    if (file)
        output_close(arena, file);
    if (format == FORMAT_CSV)
        print_warnings(&study.warnings);
    return 0;
}

const struct command scale_command = {
    "scale", "PROFILE...", "Study runs of several sizes, and find the code that stops scaling",
    scale};
