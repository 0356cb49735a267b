/* takt export */
#include "cli/cli.h"

#include "reader/export/export.h"
#include "reader/topics/list.h"

#include <errno.h>
#include <unistd.h>

#define FORMAT_NAMES "perfetto|chrome|pprof|folded"

#ifdef HAVE_NANOPB
#define IF_NANOPB(function) function
#else
#define IF_NANOPB(function) NULL
#endif

/* In the order of FORMAT_NAMES. */
static const struct export_format {
    const char *name;
    void (*write)(struct exporter *exporter);
    bool timeline;
    bool binary;
} formats[] = {
    {"perfetto", IF_NANOPB(export_perfetto), .timeline = true, .binary = true},
    {"chrome", export_chrome, .timeline = true},
    {"pprof", IF_NANOPB(export_pprof), .binary = true},
    {"folded", .write = export_folded},
};

struct choices {
    int64_t format;
    const char *output;
    int64_t rank;
    int64_t samples;
    int64_t internals;
    const char *table;
};

static const struct option_row choices_table[] = {
    {"format", OPTION_CHOICE, offsetof(struct choices, format), FORMAT_NAMES,
     .help = "the first two are timelines, and the others come from the tree"},
    {"output", OPTION_TEXT, offsetof(struct choices, output), "FILE",
     "write to this file, not to the standard output", .letter = 'o'},
    {"rank", OPTION_COUNT, offsetof(struct choices, rank), "N", .help = "only this rank"},
    {"samples", OPTION_SWITCH, offsetof(struct choices, samples),
     .help = "for pprof and folded: the sampled stacks, even if there are regions"},
    {"internals", OPTION_SWITCH, offsetof(struct choices, internals),
     .help = "in the tree, keep the frames of start-up, takt, libc, MPI and OpenMP"},
    {"table", OPTION_TEXT, offsetof(struct choices, table), "NAME",
     .help = "for pprof and folded: the rows of this table, such as tree or gpu"},
    {0},
};

static const struct export_format *choose_format(struct arena *arena, int64_t index,
                                                 const struct selection *selection) {
    if (index < 0)
        arena_fail(arena, EINVAL, "choose a format: --format " FORMAT_NAMES);
    const struct export_format *format = &formats[index];
    if (!format->write)
        arena_fail(arena, ENOTSUP,
                   "this takt was built without nanopb, which the %s format needs: install it "
                   "(libnanopb-dev on Debian) and build takt again",
                   format->name);
    if (selection_check(arena, selection) && !format->timeline)
        arena_fail(arena, EINVAL,
                   "the %s format holds the totals of the whole run: --from, --to, --min-duration "
                   "and --thread are for perfetto and chrome",
                   format->name);
    return format;
}

static int shown_percent = -1;

static void show_progress(double share) {
    int percent = (int)(100 * share);
    if (percent != shown_percent)
        fprintf(stderr, "\rtakt: exporting %3d%%", percent);
    shown_percent = percent;
}

static void clear_progress(void *unused) {
    (void)unused;
    if (shown_percent >= 0)
        fprintf(stderr, "\r%*s\r", (int)strlen("takt: exporting 100%"), "");
}

/* Folded stacks of a program with no regions are in samples, whichever tree they are of. */
static void choose_set(struct exporter *exporter, const struct choices *choices) {
    struct profile *profile = exporter->profile;
    bool is_tree = !choices->table && !choices->samples && profile_prefers_tree(profile);
    const char *table = is_tree ? "tree" : choices->table;
    const struct report *report = report_build(
        all_topics, profile,
        (struct query){FORMAT_JSON, .samples = choices->samples, .internals = choices->internals,
                       .table = table, .one_table = true});
    exporter->set = report_set(report, table ? table : report->main);
    exporter->unit_ns = is_tree && !profile->has_regions ? MAX(profile->period_ns, 1) : 1;
}

static int export_profile(struct arena *arena, char **words) {
    struct choices choices = {.format = -1, .rank = -1};
    struct exporter exporter = {.arena = arena};
    const struct flag_section sections[] = {
        {"Options", choices_table, .target = &choices},
        {"Filters for timelines", selection_table, .target = &exporter.selection},
        {0}};
    char **operands = flags_parse(arena, &export_command, sections, words, false);
    if (!operands)
        return 0;
    const struct export_format *format = choose_format(arena, choices.format, &exporter.selection);
    if ((choices.samples || choices.table) && format->timeline)
        arena_fail(arena, EINVAL, "--%s is for pprof and folded: a timeline has %s",
                   choices.table ? "table" : "samples",
                   choices.table ? "no tables" : "the samples of its trace without it");
    exporter.profile = open_named(arena, profile_operand(arena, operands), choices.rank);
    if (format->timeline)
        timeline_require(exporter.profile);
    else
        choose_set(&exporter, &choices);

    bool to_file = choices.output && strcmp(choices.output, "-") != 0;
    struct output standard = {stdout, "the standard output"};
    struct output *output = to_file ? output_open(arena, choices.output) : &standard;
    bool to_terminal = isatty(fileno(output->stream));
    if (to_terminal && format->binary)
        arena_fail(arena, EINVAL,
                   "the %s format is binary, and %s is a terminal: name a file with -o",
                   format->name, output->name);
    if (!to_terminal && isatty(STDERR_FILENO))
        exporter.progress = show_progress;

    /* As a resource, the line is also cleared before the message of a failure. */
    void *progress_line = arena_resource(arena, 0, clear_progress);
    sink_open(&exporter.sink, arena, output);
    format->write(&exporter);
    sink_finish(&exporter.sink);
    if (to_file)
        output_close(arena, output);
    arena_free(progress_line);
    print_warnings(&exporter.profile->warnings);
    return 0;
}

const struct command export_command = {
    "export", "[PROFILE]", "Write a profile for Perfetto, speedscope, pprof or a flame graph",
    export_profile};
