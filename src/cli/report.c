/* takt report */
#include "cli/cli.h"

#include "reader/output/output.h"
#include "reader/render/render.h"
#include "reader/table/units.h"
#include "reader/timeline/instances.h"
#include "reader/topics/list.h"

#include <errno.h>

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

static struct stretch stretch_in(struct profile *profile, const struct selection *selection) {
    struct stretch stretch = {selection->from_ns, selection->to_ns
                                                      ? MIN(selection->to_ns, profile->wall_ns)
                                                      : profile->wall_ns};
    if (!profile->has_history)
        arena_fail(profile->arena, ENOENT,
                   "'%s' has no history: it was too short, not sampled throughout, or recorded by "
                   "takt 1.0. For the calls of a trace, add --instances",
                   arena_quote(profile->arena, profile->folder));
    if (stretch.from_ns >= stretch.to_ns)
        arena_fail(profile->arena, EINVAL, "nothing lies between --from and --to in this run of %s",
                   TIME(profile->wall_ns));
    profile->has_regions = profile->has_own_regions = false; /* They have only their totals. */
    return stretch;
}

static int report(struct arena *arena, char **words) {
    struct choices choices = {.rank = -1};
    struct query query = DEFAULT_QUERY;
    struct selection selection = {0};
    const struct flag_section sections[] = {
        {"Options", choices_table, .target = &choices},
        {"Report", query_table, .target = &query},
        {"A part of the run; all but --from and --to need --instances", selection_table,
         .target = &selection},
        {0}};
    char **operands = flags_parse(arena, &report_command, sections, words, false);
    if (!operands)
        return 0;
    if (choices.instances && (query.flat || query.threads || query.samples))
        arena_fail(
            arena, EINVAL,
            "--instances merges no calls, so it goes with none of --flat, --threads and --samples");
    query.is_stretch = selection_check(arena, &selection) && !choices.instances;
    if (query.is_stretch && (selection.least_ns || selection.threads))
        arena_fail(arena, EINVAL,
                   "--min-duration and --thread choose among the calls of a trace: add --instances "
                   "(or did you mean --threads?)");
    query.format = format_for(query.format, choices.output);
    query.instances = choices.instances;
    refuse_page_on_terminal(arena, (enum format)query.format, choices.output);
    struct profile *profile = open_named(arena, profile_operand(arena, operands), choices.rank);
    if (query.is_stretch)
        query.stretch = stretch_in(profile, &selection);
    if (query.is_stretch && !query.table && !query.samples && query.format == FORMAT_CSV)
        query.table = "tree";
    struct report *report = report_plan(all_topics, profile, query);
    report_gather(report);
    if (choices.instances)
        instances_fill(report, &selection);
    report_finish(report);
    if (choices.output && strcmp(choices.output, "-") != 0)
        report_save(report, choices.output);
    else
        report_write(report, stdout, "the standard output");
    if (query.format == FORMAT_CSV) /* It has no place for them. */
        print_warnings(&profile->warnings);
    return 0;
}

const struct command report_command = {
    "report", "[PROFILE]", "Report on a profile: by default, the newest one in this folder",
    report};
