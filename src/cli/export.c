/* takt export */
#include "cli/cli.h"

#include "export/export.h"

#include <errno.h>
#include <unistd.h>

#define FORMAT_NAMES "perfetto|chrome|pprof|folded"

#ifdef HAVE_NANOPB
#define IF_NANOPB(function) function
#else
#define IF_NANOPB(function) NULL
#endif

/* In the order of FORMAT_NAMES. */
static const struct format {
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
};

static const struct option_row choices_table[] = {
    {"format", OPTION_CHOICE, offsetof(struct choices, format), FORMAT_NAMES,
     .help = "the first two are timelines, and the others come from the tree"},
    {"output", OPTION_TEXT, offsetof(struct choices, output), "FILE",
     "write to this file, not to the standard output", .letter = 'o'},
    {"rank", OPTION_COUNT, offsetof(struct choices, rank), "N", .help = "only this rank"},
    {"samples", OPTION_SWITCH, offsetof(struct choices, samples),
     .help = "for pprof and folded: the sampled stacks, even if there are regions"},
    {0},
};

static const struct format *choose_format(struct job *job, int64_t index,
                                          const struct selection *selection) {
    if (index < 0)
        job_fail(job, EINVAL, "choose a format: --format " FORMAT_NAMES);
    const struct format *format = &formats[index];
    if (!format->write)
        job_fail(job, ENOTSUP,
                 "this takt was built without nanopb, which the %s format needs: install it "
                 "(libnanopb-dev on Debian) and build takt again",
                 format->name);
    if (selection_check(job, selection) && !format->timeline)
        job_fail(job, EINVAL,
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

static int export_profile(struct job *job, char **words) {
    struct choices choices = {.format = -1, .rank = -1};
    struct exporter exporter = {.job = job};
    const struct flag_group groups[] = {
        {"Options", choices_table, .target = &choices},
        {"Filters for timelines", selection_table, .target = &exporter.selection},
        {0}};
    char **operands = flags_parse(job, &export_command, groups, words, false);
    if (!operands)
        return 0;
    const struct format *format = choose_format(job, choices.format, &exporter.selection);
    if (choices.samples && format->timeline)
        job_fail(job, EINVAL, "samples have no times, so --samples is for pprof and folded");
    exporter.samples = choices.samples;
    exporter.profile = profile_open(job, profile_operand(job, operands), choices.rank);
    if (format->timeline)
        timeline_require(exporter.profile);

    bool to_file = choices.output && strcmp(choices.output, "-") != 0;
    struct output standard = {stdout, "the standard output"};
    struct output *output = to_file ? output_open(job, choices.output) : &standard;
    bool to_terminal = isatty(fileno(output->stream));
    if (to_terminal && format->binary)
        job_fail(job, EINVAL, "the %s format is binary, and %s is a terminal: name a file with -o",
                 format->name, output->name);
    if (!to_terminal && isatty(STDERR_FILENO))
        exporter.progress = show_progress;

    /* As a resource, the line is also cleared before the message of a failure. */
    void *progress_line = job_resource(job, 0, clear_progress);
    sink_open(&exporter.sink, job, output);
    format->write(&exporter);
    sink_finish(&exporter.sink);
    if (to_file)
        output_close(job, output);
    job_free(progress_line);
    print_warnings(exporter.profile);
    return 0;
}

const struct command export_command = {
    "export", "[PROFILE]", "Write a profile for Perfetto, speedscope, pprof or a flame graph",
    export_profile};
