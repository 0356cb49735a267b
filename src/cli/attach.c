/* takt attach */
#include "cli/cli.h"

#include "base/system.h"
#include "cli/run/conclude.h"
#include "cli/run/place.h"
#include "cli/target.h"
#include "store/files/folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct choices {
    const char *output;
    int64_t duration;
    int64_t force;
    int64_t no_report;
};

#define FIELD(name) offsetof(struct choices, name)

static const struct option_row choices_table[] = {
    {"output", OPTION_TEXT, FIELD(output), "PATH", "the folder to record the profile in",
     .letter = 'o'},
    {"duration", OPTION_DURATION, FIELD(duration), "TIME",
     "stop after this long; otherwise at Ctrl-C, or when the process ends", .least = 1000000,
     .letter = 'd'},
    {"force", OPTION_SWITCH, FIELD(force), .help = "replace the profile at -o, if there is one",
     .letter = 'f'},
    {"no-report", OPTION_SWITCH, FIELD(no_report), .help = "only record", .letter = 'q'},
    {0},
};

static void complain(const char *message) {
    fprintf(stderr, "takt: %s\n", message);
}

static int attach(struct arena *arena, char **words) {
    struct choices choices = {0};
    struct query query = DEFAULT_QUERY;
    const struct flag_section sections[] = {{"Recording", choices_table, .target = &choices},
                                            {"Report", query_table, .target = &query},
                                            {0}};
    char **operands = flags_parse(arena, &attach_command, sections, words, false);
    if (!operands)
        return 0;
    if (!*operands || operands[1])
        arena_fail(arena, EINVAL,
                   "name one process, as in 'takt attach 1234'; its children are profiled too");
    conclude_check_query(arena, &query);
    struct settings settings;
    settings_read(&settings, complain);
    settings.sample = SAMPLE_ALWAYS;
    struct target_process target = target_open(arena, *operands, &settings, false);
    const char *program = arena_copy(arena, target.run.command, strcspn(target.run.command, " "));
    const char *path = place_create(arena, choices.output, program, choices.force, &target.run);
    char folder[PATH_MAX];
    int error = folder_absolute(folder, path);
    if (error)
        place_refuse(arena, path, error);
    watcher_stop(target_watch(arena, &target, folder, &settings, choices.duration));
    target.run.ended = clock_anchor(CLOCK_KIND_MONOTONIC);
    conclude(&(struct ending){folder, query, &settings, &target.run, arena_quote(arena, path),
                              .silent = choices.no_report},
             true, true);
    return 0;
}

const struct command attach_command = {
    "attach", "PID", "Profile a process that is already running, and leave it as it was", attach};
