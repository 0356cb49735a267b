/* takt run */
#include "cli/cli.h"

#include "base/settings.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/adapters.h"
#include "cli/launch.h"
#include "cli/obstacle.h"
#include "cli/place.h"
#include "render/report.h"
#include "store/folder.h"

#include <errno.h>
#include <stdlib.h>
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

struct ending {
    const char *folder;
    struct query query;
};

static void write_report(struct job *job, void *data) {
    const struct ending *ending = data;
    struct profile *profile = profile_open(job, ending->folder, -1);
    struct metrics metrics = {job, .counters = &profile->counters};
    struct report *report = report_plan(&metrics, &ending->query);
    report_fill(report, profile);
    report_write(report, stderr, "the standard error");
    if (ending->query.format == FORMAT_CSV)
        print_warnings(profile);
}

/* No failure here may change the exit status. */
static void report_on(struct ending ending, const char *shown) {
    static char buffer[1 << 16];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    char message[JOB_MESSAGE_SIZE];
    int error = job_run(write_report, &ending, message);
    if (error)
        fprintf(stderr, "takt: %s\n", message);
    if (error == -EINVAL) { /* A metric names a counter that the program never added to. */
        ending.query.define = ending.query.columns = ending.query.sort = NULL;
        job_run(write_report, &ending, message);
    }
    if (ending.query.format == FORMAT_TEXT)
        fprintf(stderr, "profile: %s\n", shown);
    fflush(stderr);
}

static void compress(struct job *job, void *folder) {
    compress_traces(profile_open(job, folder, -1));
}

static void store_symbols(struct job *job, void *folder) {
    const struct samples *samples = samples_gather(profile_open(job, folder, -1));
    if (samples->symbols)
        symbols_save(samples->symbols);
}

/* Does a job whose failure is only a remark. */
static void try_to(void (*work)(struct job *job, void *folder), char *folder,
                   const char *otherwise) {
    char message[JOB_MESSAGE_SIZE];
    if (job_run(work, folder, message) != 0)
        fprintf(stderr, "takt: %s: %s\n", otherwise, message);
    fflush(stderr);
}

static void describe(struct run_header *run, char **command) {
    for (size_t used = 0; *command && used < sizeof run->command; command++) {
        const char *quote = !**command || strpbrk(*command, " \t\n") ? "'" : "";
        used += (size_t)snprintf(run->command + used, sizeof run->command - used, "%s%s%s%s",
                                 used ? " " : "", quote, *command, quote);
    }
}

static void announce(struct job *job, const char *folder) {
    char value[PATH_MAX + 32];
    settings_describe_run(value, sizeof value, true, folder, folder);
    if (setenv("TAKT_OUTPUT", folder, 1) != 0 || setenv(RUN_VARIABLE, value, 1) != 0)
        job_fail(job, ENOMEM, "out of memory");
}

/* The program's own processes put these in the profile. */
static void stay_quiet(const char *message) {
    (void)message;
}

static int cannot_run(struct job *job, const char *command, int error) {
    fprintf(stderr, "takt: cannot run '%s': %s\n", job_quote(job, command), error_text(error));
    return error == ENOENT ? 127 : 126;
}

static int run(struct job *job, char **words) {
    struct settings settings = {0};
    struct choices choices = {0};
    struct ending ending = {.query = DEFAULT_QUERY};
    const struct flag_group groups[] = {
        {"Recording (each is also a variable: --max-depth is TAKT_MAX_DEPTH)", settings_table,
         &settings, true},
        {"Running", choices_table, .target = &choices},
        {"Report", query_table, .target = &ending.query},
        {0}};
    char **command = flags_parse(job, &run_command, groups, words, true);
    if (!command)
        return 0;
    if (!*command)
        job_fail(job, EINVAL, "nothing to run: write 'takt run -- COMMAND'");
    report_plan(&(struct metrics){job, &profile_of_self(job, NULL)->counters, .any_counter = true},
                &ending.query);
    const char *output = settings.output;
    settings_read(&settings, stay_quiet);
    bool supervised;
    if (!output && settings.output && !settings_joined_run(settings.output, &supervised))
        output = job_format(job, "%s", settings.output);
    /* A mistyped command must not cost the profile that --force would replace. */
    int error = choices.force ? obstacle_to_running(job, *command) : 0;
    if (error)
        return cannot_run(job, *command, error);
    adapters_switch_on(job, &settings);

    struct run_header header = {.start = file_start_of(RUN_MAGIC, sizeof header),
                                .supervised = true,
                                .clock = clock_choose((enum clock_kind)settings.clock)};
    identity_of(getpid(), &header.owner);
    describe(&header, command);
    header.began = clock_anchor(header.clock);
    const char *path = place_create(job, output, *command, choices.force, &header);
    char folder[PATH_MAX];
    error = folder_absolute(folder, path);
    if (error)
        job_fail(job, -error, "cannot write a profile to '%s': %s", job_quote(job, path),
                 error_text(-error));
    announce(job, folder);
    const char *obstacle = obstacle_of(job, *command);
    if (settings.sample != SAMPLE_OFF && settings.sampler != SAMPLER_TIMER)
        launch_warm_up();

    header.began = clock_anchor(header.clock);
    header.child_pid = launch_start(job, command);
    if (header.child_pid < 0) {
        place_clear(folder);
        rmdir(folder);
        return cannot_run(job, *command, -header.child_pid);
    }
    header.wait_status = launch_wait(header.child_pid);
    header.ended = clock_anchor(header.clock);
    folder_update(folder, &header);
    ending.folder = folder;
    if (obstacle)
        fprintf(stderr, "takt: '%s' itself was not profiled: %s\n", job_quote(job, *command),
                obstacle);
    if (settings.sample != SAMPLE_OFF)
        try_to(store_symbols, folder, "the symbols were not stored");
    if (!choices.no_report)
        report_on(ending, job_quote(job, path));
    if (settings.trace && settings.trace_compress)
        try_to(compress, folder, "the trace stays uncompressed");
    return launch_end_alike(header.wait_status);
}

const struct command run_command = {
    "run", "-- COMMAND...", "Run a command, record a profile, and report on the standard error",
    run};
