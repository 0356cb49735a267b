/* takt run */
#include "cli/cli.h"

#include "base/os/family.h"
#include "base/os/launcher.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/run/adapters.h"
#include "cli/run/conclude.h"
#include "cli/run/explain.h"
#include "cli/run/forward.h"
#include "cli/run/launch.h"
#include "cli/run/place.h"
#include "cli/run/preflight.h"
#include "cli/run/rendezvous.h"
#include "cli/run/secrets.h"
#include "cli/run/watch.h"
#include "store/files/folder.h"
#include "store/write/cpu_time.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct choices {
    int64_t force;
    int64_t no_report;
};

static const struct option_row choices_table[] = {
    {"force", OPTION_SWITCH, offsetof(struct choices, force),
     .help = "replace the profile at -o, if there is one", .letter = 'f'},
    {"no-report", OPTION_SWITCH, offsetof(struct choices, no_report), .help = "only record",
     .letter = 'q'},
    {0},
};

static void announce(struct arena *arena, const char *folder) {
    char value[PATH_MAX + 32];
    settings_describe_run(value, sizeof value, true, folder, folder);
    if (setenv("TAKT_OUTPUT", folder, 1) != 0 || setenv(RUN_VARIABLE, value, 1) != 0)
        arena_fail(arena, ENOMEM, "out of memory");
}

/* The program's own processes put these in the profile. */
static void stay_quiet(const char *message) {
    (void)message;
}

static int cannot_run(struct arena *arena, const char *command, int error) {
    fprintf(stderr, "takt: cannot run '%s': %s\n", arena_quote(arena, command),
            explain_exec_error(arena, command, error));
    return error == ENOENT ? 127 : 126;
}

/* With this the reader can tell how much of the run no process has recorded. */
static void note_awaited(const char *folder, struct cpu_time before) {
    folder_note(folder,
                &(struct run_note){.kind = NOTE_AWAITED,
                                   .rank = launcher_ranking().rank,
                                   .used = cpu_time_since(before, cpu_time_of(RUSAGE_CHILDREN))});
}

static int run(struct arena *arena, char **words) {
    if (*words && words[1] && strcmp(*words, AGENT_FLAG) == 0)
        return cannot_run(arena, words[1], forward_start_rank(arena, words + 1));
    if (*words && words[1] && words[2] && strcmp(*words, WATCH_FLAG) == 0)
        return watch_rank(words[1], words[2]);
    rendezvous_setting_up(true);
    if (*words && words[1] && strcmp(*words, SPAWN_FLAG) == 0) {
        words++;
        int error = forward_start_spawned(arena, &words);
        return cannot_run(arena, *words, error);
    }
    struct settings settings = {0};
    struct choices choices = {0};
    struct ending ending = {.query = DEFAULT_QUERY};
    const struct flag_section sections[] = {
        {"Recording (each is also a variable: --max-depth is TAKT_MAX_DEPTH)", settings_table,
         &settings, true},
        {"Running", choices_table, .target = &choices},
        {"Report", query_table, .target = &ending.query},
        {0}};
    char **command = flags_parse(arena, &run_command, sections, words, true);
    if (!command)
        return 0;
    if (!*command)
        arena_fail(arena, EINVAL, "nothing to run: write 'takt run -- COMMAND'");
    conclude_check_query(arena, &ending.query);
    const char *output = settings.output;
    settings_read(&settings, stay_quiet);
    bool supervised;
    if (!output && settings.output && !settings_joined_run(settings.output, &supervised))
        output = arena_format(arena, "%s", settings.output);
    struct run_header header = {.start = file_start_of(RUN_MAGIC, sizeof header),
                                .supervised = true,
                                .clock = clock_choose((enum clock_kind)settings.clock)};
    identity_of(getpid(), &header.owner);
    struct rendezvous *rendezvous = rendezvous_find(arena, &header);
    /* A mistyped command must not cost the profile that --force would replace. */
    int error = choices.force || rendezvous ? preflight_exec_error(arena, *command) : 0;
    if (error)
        return cannot_run(arena, *command, error);
    const char **before = forward_remember(arena);
    adapters_switch_on(arena, &settings);

    secrets_mask_command(arena, command, header.command, sizeof header.command);
    header.began = clock_anchor(header.clock);
    const char *path = rendezvous ? rendezvous_join(rendezvous, output, choices.force, &header)
                                  : place_create(arena, output, *command, choices.force, &header);
    char folder[PATH_MAX];
    error = folder_absolute(folder, path);
    if (error)
        arena_fail(arena, -error, "cannot write a profile to '%s': %s", arena_quote(arena, path),
                   error_text(-error));
    announce(arena, folder);
    watch_announce(arena);
    if (!rendezvous)
        command = forward_arrange(arena, before, command);
    bool may_spawn = forward_offer_to_spawned(arena);
    ending = (struct ending){folder,
                             ending.query,
                             &settings,
                             &header,
                             arena_quote(arena, path),
                             .silent = choices.no_report};
    settings_read(&settings, stay_quiet); /* As the command's processes will. */
    bool has_events = launch_try_events(&settings);
    bool watches = settings.sample == SAMPLE_ALWAYS;
    ending.unprofiled = preflight_preload_problem(arena, *command, watches && has_events);

    header.began = clock_anchor(header.clock);
    struct cpu_time used_before = cpu_time_of(RUSAGE_CHILDREN);
    pid_t child = launch_start(arena, command);
    rendezvous_setting_up(child < 0);
    if (child < 0 && !rendezvous) {
        place_clear(arena, folder);
        rmdir(folder);
        return cannot_run(arena, *command, -child);
    }
    int status =
        child < 0 ? W_EXITCODE(cannot_run(arena, *command, -child), 0)
                  : launch_wait(child, watches ? watcher_start(folder, &settings, child, has_events)
                                               : NULL);
    header.ended = clock_anchor(header.clock);
    ending.awaits_spawned = may_spawn && !status;
    /* Only after a failure, or each of a job's ranks would list the whole folder. */
    if (rendezvous && status)
        conclude_recover(folder);
    if (rendezvous) {
        rendezvous_leave(rendezvous, status != 0, conclude, &ending);
    } else {
        header.child_pid = child;
        header.wait_status = status;
        note_awaited(folder, used_before);
        conclude(&ending, true, true);
    }
    return launch_end_alike(status);
}

const struct command run_command = {
    "run", "-- COMMAND...", "Run a command, record a profile, and report on the standard error",
    run};
