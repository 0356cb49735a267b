/* takt report */
#include "cli/cli.h"

#include "render/output.h"
#include "render/report.h"
#include "timeline/instances.h"

#include <errno.h>
#include <unistd.h>

struct choices {
    const char *output;
    int64_t rank;
    int64_t instances;
};

static const struct option_row choices_table[] = {
    {"output", OPTION_TEXT, offsetof(struct choices, output), "FILE",
     "write to this file, not to the standard output", .letter = 'o'},
    {"rank", OPTION_COUNT, offsetof(struct choices, rank), "N", .help = "only this rank"},
    {"instances", OPTION_SWITCH, offsetof(struct choices, instances),
     .help = "a row for each call of the trace, in the order of their starts"},
    {0},
};

static int report(struct job *job, char **words) {
    struct choices choices = {.rank = -1};
    struct query query = DEFAULT_QUERY;
    struct selection selection = {0};
    const struct flag_group groups[] = {{"Options", choices_table, .target = &choices},
                                        {"Report", query_table, .target = &query},
                                        {"With --instances", selection_table, .target = &selection},
                                        {0}};
    char **operands = flags_parse(job, &report_command, groups, words, false);
    if (!operands)
        return 0;
    if (choices.instances && (query.flat || query.threads || query.samples))
        job_fail(
            job, EINVAL,
            "--instances merges no calls, so it goes with none of --flat, --threads and --samples");
    if (selection_check(job, &selection) && !choices.instances)
        job_fail(job, EINVAL,
                 "--from, --to, --min-duration and --thread choose among the calls of a trace: add "
                 "--instances (or did you mean --threads?)");
    if (query.format == FORMAT_HTML && !choices.output && isatty(STDOUT_FILENO))
        job_fail(job, EINVAL, "a page is for a browser, not a terminal: add -o report.html");
    struct profile *profile = profile_open(job, profile_operand(job, operands), choices.rank);
    struct metrics metrics = {job, .counters = &profile->counters};
    struct report *report = report_plan(&metrics, &query);
    if (choices.instances)
        instances_fill(report, profile, &selection);
    else
        report_fill(report, profile);
    if (choices.output && strcmp(choices.output, "-") != 0)
        report_save(report, choices.output);
    else
        report_write(report, stdout, "the standard output");
    if (query.format == FORMAT_CSV) /* It has no place for them. */
        print_warnings(profile);
    return 0;
}

const struct command report_command = {
    "report", "[PROFILE]", "Report on a profile: by default, the newest one in this folder",
    report};
