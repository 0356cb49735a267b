/* takt export */
#include "cli/cli.h"

#include "reader/export/export.h"
#include "reader/export/extrap.h"
#include "reader/topics/list.h"

#include <errno.h>
#include <unistd.h>

#define FORMAT_NAMES "perfetto|chrome|otf2|pprof|folded|hatchet|extrap"

#ifdef HAVE_NANOPB
#define IF_NANOPB(function) function
#else
#define IF_NANOPB(function) NULL
#endif

#ifdef HAVE_OTF2
#define IF_OTF2(function) function
#else
#define IF_OTF2(function) NULL
#endif

#define NANOPB .library = "nanopb", .package = "libnanopb-dev"

/* In the order of FORMAT_NAMES. */
static const struct export_format {
    const char *name;
    void (*write)(struct exporter *exporter);
    bool timeline;
    bool binary;
    bool in_folder;
    bool of_several;     /* Then it has no `write`. */
    const char *library; /* One that it needs. */
    const char *package;
} formats[] = {
    {"perfetto", IF_NANOPB(export_perfetto), .timeline = true, .binary = true, NANOPB},
    {"chrome", export_chrome, .timeline = true},
    {"otf2", IF_OTF2(export_otf2), .timeline = true, .in_folder = true, .library = "OTF2 3",
     "libopen-trace-format2-dev"},
    {"pprof", IF_NANOPB(export_pprof), .binary = true, NANOPB},
    {"folded", .write = export_folded},
    {"hatchet", .write = export_hatchet},
    {"extrap", .of_several = true},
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
     .help = "the first three are timelines, and the others come from the tree"},
    {"output", OPTION_TEXT, offsetof(struct choices, output), "FILE",
     "write to this file, not to the standard output; for otf2, a folder", .letter = 'o'},
    {"rank", OPTION_COUNT, offsetof(struct choices, rank), "N", .help = "only this rank"},
    {"samples", OPTION_SWITCH, offsetof(struct choices, samples),
     .help = "in place of the tree: the sampled stacks, even if there are regions"},
    {"internals", OPTION_SWITCH, offsetof(struct choices, internals),
     .help = "in the tree, keep the frames of start-up, takt, libc, MPI and OpenMP"},
    {"table", OPTION_TEXT, offsetof(struct choices, table), "NAME",
     .help = "in place of the tree: the rows of this table, such as tree or gpu"},
    {0},
};

static const struct export_format *choose_format(struct arena *arena, int64_t index,
                                                 const struct selection *selection) {
    if (index < 0)
        arena_fail(arena, EINVAL, "choose a format: --format " FORMAT_NAMES);
    const struct export_format *format = &formats[index];
    if (!format->write && format->library)
        arena_fail(arena, ENOTSUP,
                   "this takt was built without %s, which the %s format needs: install it "
                   "(%s on Debian) and build takt again",
                   format->library, format->name, format->package);
    if (selection_check(arena, selection) && !format->timeline)
        arena_fail(arena, EINVAL,
                   "the %s format holds the totals of the whole run: --from, --to, --min-duration "
                   "and --thread are for perfetto, chrome and otf2",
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

static void add_to_experiment(const struct report *report, void *experiment) {
    print_warnings(&report->profile->warnings);
    experiment_add(experiment, report, report_set(report, report->main));
}

static void export_experiment(struct arena *arena, char **operands, const struct choices *choices) {
    size_t count = 0;
    while (operands[count])
        count++;
    if (!count || choices->rank >= 0)
        arena_fail(arena, EINVAL,
                   "the extrap format is of whole runs: name several, and no --rank");
    struct experiment *experiment = experiment_new(arena, count);
    struct query query = {FORMAT_JSON, .samples = choices->samples, .internals = choices->internals,
                          .table = choices->table     ? choices->table
                                   : choices->samples ? "regions"
                                                      : "tree"};
    for (; *operands; operands++)
        with_report(arena, *operands, query, add_to_experiment, experiment);
    experiment_finish(experiment);
    if (!table_has_rows(experiment->paths))
        arena_fail(arena, ENOENT, "these runs have no rows in the table '%s': try --table regions",
                   arena_quote(arena, query.table));
    bool to_file = choices->output && strcmp(choices->output, "-") != 0;
    struct output *output = to_file ? output_open(arena, choices->output) : NULL;
    experiment_write(experiment, output ? output->stream : stdout);
    if (output)
        output_close(arena, output);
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
        arena_fail(arena, EINVAL, "--%s is for pprof and folded, and the like: a timeline has %s",
                   choices.table ? "table" : "samples",
                   choices.table ? "no tables" : "the samples of its trace without it");
    bool to_file = choices.output && strcmp(choices.output, "-") != 0;
    if (format->in_folder && !to_file)
        arena_fail(arena, EINVAL, "the %s format is a folder: name one with -o", format->name);
    if (format->of_several) {
        export_experiment(arena, operands, &choices);
        return 0;
    }
    exporter.profile = open_named(arena, profile_operand(arena, operands), choices.rank);
    if (format->timeline)
        timeline_require(exporter.profile);
    else
        choose_set(&exporter, &choices);

    exporter.folder = format->in_folder ? choices.output : NULL;
    to_file &= !format->in_folder;
    struct output standard = {stdout, "the standard output"};
    struct output *output = to_file ? output_open(arena, choices.output) : &standard;
    bool to_terminal = !format->in_folder && isatty(fileno(output->stream));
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
    "export", "[PROFILE...]",
    "Write a profile for Perfetto, Vampir, pprof, Hatchet or another tool", export_profile};
