#include "base/settings.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/quantity.h"
#include "base/syntax/labels.h"
#include "base/syntax/schedule.h"
#include "base/syntax/slow_rules.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PREFIX "TAKT_"
#define FIELD(name) offsetof(struct settings, name)

const struct option_row settings_table[] = {
    {"output", OPTION_TEXT, FIELD(output), "PATH", "the folder to record the profile in",
     .letter = 'o'},
    {"meta", OPTION_LIST, FIELD(meta), "KEY=VALUE", "a label for the run, such as its problem size",
     .valid = labels_valid, .expected = "KEY=VALUE, at most 64 times, with " LABEL_RULE},
    {"include", OPTION_LIST, FIELD(include), "PATTERNS",
     .help = "record only the instrumented functions that match"},
    {"exclude", OPTION_LIST, FIELD(exclude), "PATTERNS",
     .help = "leave out the instrumented functions that match"},
    {"level", OPTION_COUNT, FIELD(level), "N", "record only regions of at most this level",
     .initial = "1M", .most = 1000000},
    {"record-depth", OPTION_COUNT, FIELD(record_depth), "N",
     .help = "record only this many levels of nesting; 0 for all"},
    {"budget", OPTION_PERCENT, FIELD(budget), "P%",
     "time only a share of the calls, where timing all would cost more than this", .most = 1000000},
    {"clock", OPTION_CHOICE, FIELD(clock), "auto|counter|monotonic", "the clock to read",
     .initial = "auto"},
    {"echo", OPTION_SWITCH, FIELD(echo),
     .help = "print each begin and end to stderr as it happens"},
    {"trace", OPTION_SWITCH, FIELD(trace), .help = "record every event, for a timeline"},
    {"flight-recorder", OPTION_SWITCH, FIELD(flight_recorder),
     .help = "trace, but keep only the latest events and those that are saved"},
    {"save-slow", OPTION_LIST, FIELD(save_slow), "'NAME > TIME'",
     "use the flight recorder, and save when such a region takes longer", .valid = slow_rules_valid,
     .expected = "NAME > TIME, as in 'step > 10ms'"},
    {"trace-buffer", OPTION_BYTES, FIELD(trace_buffer), "SIZE", "each thread's room for events",
     .initial = "256KiB", .least = 4 << 10, .most = 64 << 20},
    {"trace-compress", OPTION_SWITCH, FIELD(trace_compress),
     .help = "let takt run compress the trace at the end", .initial = "1"},
    {"max-trace", OPTION_BYTES, FIELD(max_trace), "SIZE", "drop a process's events past this size",
     .initial = "4GiB"},
    {"sample", OPTION_CHOICE, FIELD(sample), "always|phases|off",
     .help = "when to sample the CPU (default always, or phases with a trigger)"},
    {"sample-rate", OPTION_RATE, FIELD(sample_rate), "HZ",
     "samples for each second of CPU time; unless this is given, the rate falls as a run grows",
     .initial = "499", .least = 1, .most = 20000},
    {"sampler", OPTION_CHOICE, FIELD(sampler), "auto|timer", "timer never uses perf_event",
     .initial = "auto"},
    {"sample-region", OPTION_LIST, FIELD(sample_region), "PATTERNS",
     .help = "a phase for each call of these regions"},
    {"sample-window", OPTION_LIST, FIELD(sample_window), "TIME/TIME",
     "a phase of this length at this interval", .valid = windows_valid,
     .expected = "a duration, and an interval at least as long, as in 10ms/1s"},
    {"sample-metrics", OPTION_TEXT, FIELD(sample_metrics), "U,B",
     "phases when the program's readings pass these thresholds", .valid = thresholds_valid,
     .expected = "two thresholds from 0 to 1, as in 0.7,0.5 or 70%,50%"},
    {"sample-delay", OPTION_DURATION, FIELD(sample_delay), "TIME",
     .help = "one phase that starts after this time"},
    {"sample-duration", OPTION_DURATION, FIELD(sample_duration), "TIME",
     "one phase that lasts this long", .least = 1},
    {"sample-log", OPTION_SWITCH, FIELD(sample_log),
     .help = "print each phase's start and stop to stderr"},
    {"events", OPTION_LIST, FIELD(events), "LIST",
     .help = "count these hardware or kernel events in each region"},
    {"heap", OPTION_SWITCH, FIELD(heap),
     .help = "count allocations, and find who holds the memory"},
    {"io", OPTION_SWITCH, FIELD(io), .help = "count each file's calls, bytes and time"},
    {"mpi", OPTION_CHOICE, FIELD(mpi), "auto|openmpi|mpich|off", "which MPI's calls to record",
     .initial = "auto"},
    {"openmp", OPTION_SWITCH, FIELD(openmp), .help = "record OpenMP's regions and tasks",
     .initial = "1"},
    {"starpu", OPTION_SWITCH, FIELD(starpu), .help = "record StarPU's tasks", .initial = "1"},
    {"kokkos", OPTION_SWITCH, FIELD(kokkos), .help = "record Kokkos's regions and kernels",
     .initial = "1"},
    {"nvtx", OPTION_SWITCH, FIELD(nvtx), .help = "record NVTX's ranges and marks", .initial = "1"},
    {"gpu", OPTION_SWITCH, FIELD(gpu), .help = "record CUDA's kernels and copies", .initial = "1"},
    {"gpu-sample", OPTION_CHOICE, FIELD(gpu_sample), "always|phases|off", "when to sample the GPU",
     .initial = "phases"},
    {"sample-kernel", OPTION_LIST, FIELD(sample_kernel), "PATTERNS",
     .help = "a phase for each launch of these GPU kernels"},
    {"gpu-sample-serial", OPTION_SWITCH, FIELD(gpu_sample_serial),
     .help = "run sampled GPU kernels one at a time"},
    {"gpu-sample-period", OPTION_COUNT, FIELD(gpu_sample_period), "N",
     "sample the GPU every 2^N cycles (default: CUPTI's choice)", .least = 5, .most = 31},
    {"gpu-sample-buffer", OPTION_BYTES, FIELD(gpu_sample_buffer), "SIZE",
     "GPU memory for samples (default: CUPTI's choice)", .least = 1 << 20},
    {"gpu-wait", OPTION_DURATION, FIELD(gpu_wait), "TIME",
     "the longest wait for kernels at a phase's edge", .initial = "10s", .least = 1000000},
    {"cupti", OPTION_TEXT, FIELD(cupti), "PATH", .help = "the CUPTI library to load"},
    {"task-stats", OPTION_SWITCH, FIELD(task_stats),
     .help = "collect live task statistics from the start"},
    {"task-reach", OPTION_COUNT, FIELD(task_reach), "N",
     "how many tasks back a dependency can reach", .initial = "65536", .least = 1024,
     .most = 16777216},
    {"pack-ranks", OPTION_SWITCH, FIELD(pack_ranks),
     .help = "pack a job's finished processes into one file for each node", .initial = "1"},
    {"stage", OPTION_CHOICE, FIELD(stage), "auto|always|never",
     "record on the node and copy to the profile; auto on a network file system",
     .initial = "auto"},
    {"stage-interval", OPTION_DURATION, FIELD(stage_interval), "TIME",
     "the longest time between those copies", .initial = "20s", .least = 1000000},
    {"max-stacks", OPTION_COUNT, FIELD(max_stacks), "N",
     "put samples with further frames under (other)", .initial = "1M", .least = 1,
     .most = 1000000000},
    {"max-files", OPTION_COUNT, FIELD(max_files), "N", "merge a process's further files by folder",
     .initial = "1024", .least = 1, .most = 1000000},
    {"max-phases", OPTION_COUNT, FIELD(max_phases), "N",
     "keep further phases only as sums for each name", .initial = "100k"},
    {"max-name", OPTION_BYTES, FIELD(max_name), "SIZE", "shorten names that are longer",
     .initial = "4KiB", .least = 32, .most = 1 << 20},
    {"max-depth", OPTION_COUNT, FIELD(max_depth), "N", "count deeper calls at this depth",
     .initial = "1024", .least = 1, .most = 16384},
    {"max-paths", OPTION_COUNT, FIELD(max_paths), "N", "put further paths in rows named (other)",
     .initial = "1M", .least = 1, .most = 100000000},
    {0},
};

char *settings_variable(const struct option_row *row, char out[VARIABLE_SIZE]) {
    char *at = stpcpy(out, PREFIX);
    for (const char *c = row->name; *c; c++)
        *at++ = (char)(*c == '-' ? '_' : *c - 'a' + 'A');
    *at = 0;
    return out;
}

/* Module systems and build scripts describe an installation in variables such as TAKT_ROOT. */
static bool describes_installation(const char *name) {
    return patterns_match("*ROOT,*DIR,*HOME,*PREFIX,*PATH,*VERSION,*BIN,*LIB,*LIBS,*INC,*FLAGS",
                          name);
}

static bool has_prefix(const char *entry) {
    size_t length = 0;
    while (length < strlen(PREFIX) && (entry[length] & ~0x20) == PREFIX[length])
        length++;
    return length == strlen(PREFIX);
}

/* In any case. `name` is what follows the prefix. */
static const struct option_row *find_row(const char *name) {
    char variable[VARIABLE_SIZE];
    for (const struct option_row *row = settings_table; row->name; row++)
        if (*row->name - 'a' == (*name & ~0x20) - 'A' &&
            choice_parse(name, settings_variable(row, variable) + strlen(PREFIX)) == 0)
            return row;
    return NULL;
}

static void explain_unknown(const char *name, void (*complain)(const char *message)) {
    char variables[COUNT_OF(settings_table)][VARIABLE_SIZE];
    struct nearest nearest = {.word = name + strlen(PREFIX)};
    for (size_t i = 0; settings_table[i].name; i++)
        nearest_offer(&nearest,
                      settings_variable(&settings_table[i], variables[i]) + strlen(PREFIX));
    char shown[96];
    char message[256];
    text_escape(name, shown, sizeof shown);
    if (nearest_is_close(&nearest))
        snprintf(message, sizeof message, "%s is ignored: did you mean " PREFIX "%s?", shown,
                 nearest.best);
    else if (secure_getenv(PREFIX "OUTPUT") && !describes_installation(name))
        snprintf(message, sizeof message, "%s is ignored: this takt has no such option", shown);
    else
        return;
    complain(message);
}

static void read_variable(struct settings *settings, const char *entry,
                          void (*complain)(const char *message)) {
    char name[VARIABLE_SIZE];
    char proper[VARIABLE_SIZE];
    const char *value = strchrnul(entry, '=');
    text_copy(name, MIN(sizeof name, (size_t)(value - entry) + 1), entry);
    if (!*value++ || !*value || strncmp(name, PREFIX "JOIN_", strlen(PREFIX "JOIN_")) == 0)
        return;
    const struct option_row *row = find_row(name + strlen(PREFIX));
    char problem[OPTION_PROBLEM_SIZE];
    if (!row || strcmp(name, settings_variable(row, proper)) != 0) {
        /* In small letters, only an option's very name is likely to be meant for takt. */
        if (row || strncmp(name, PREFIX, strlen(PREFIX)) == 0)
            explain_unknown(name, complain);
    } else if (!option_set(row, settings, value, problem)) {
        char shown[96];
        char message[OPTION_PROBLEM_SIZE + 256];
        snprintf(message, sizeof message, "%s=%s is ignored: %s", name,
                 text_escape(value, shown, sizeof shown), problem);
        complain(message);
    }
}

void settings_read(struct settings *settings, void (*complain)(const char *message)) {
    *settings = (struct settings){.sample = SAMPLE_DEFAULT};
    options_set_defaults(settings_table, settings);
    if (getauxval(AT_SECURE))
        return;
    int64_t usual_rate = settings->sample_rate;
    settings->sample_rate = 0;
    for (char **entry = environ; entry && *entry; entry++)
        if (has_prefix(*entry))
            read_variable(settings, *entry, complain);
    settings->sample_rate_falls = !settings->sample_rate;
    if (settings->sample_rate_falls)
        settings->sample_rate = usual_rate;
    const char *tried = settings->output ? getenv(TRIED_FILTERS_VARIABLE) : NULL;
    settings->tried_filters = tried ? (int64_t)digits_read(tried) : 0;
    settings->flight_recorder |= settings->save_slow != NULL;
    settings->trace |= settings->flight_recorder;
    bool supervised = false;
    if (settings->output)
        settings_joined_run(settings->output, &supervised);
    settings->sample_implied = supervised && settings->sample == SAMPLE_DEFAULT;
    if (settings->sample_implied)
        settings->sample = settings_have_trigger(settings) ? SAMPLE_PHASES : SAMPLE_ALWAYS;
}

int64_t settings_sample_period(const struct settings *settings, struct run_size size) {
    const int64_t second_ns = 1000000000;
    int64_t period_ns = second_ns / settings->sample_rate;
    if (!settings->sample_rate_falls || settings->sample != SAMPLE_ALWAYS)
        return period_ns;
    /* A process that has mostly waited still needs its first few thousand samples. */
    bool has_enough = size.sampled_ns >= 6 * second_ns;
    if (has_enough && size.age_ns >= 120 * second_ns)
        return 20 * period_ns;
    bool is_large = (has_enough && size.age_ns >= 8 * second_ns) || size.processes >= 500;
    /* Ranks add their samples up, and an interruption of one holds the others up. */
    bool is_job = size.ranks > 1 && size.sampled_ns >= 2 * second_ns;
    return is_large ? 10 * period_ns : is_job ? 4 * period_ns : period_ns;
}

bool settings_have_trigger(const struct settings *settings) {
    return settings->sample_region || settings->sample_window || settings->sample_metrics ||
           settings->sample_delay || settings->sample_duration || settings->sample_kernel;
}

bool settings_describe_run(char *out, size_t size, bool supervised, const char *output,
                           const char *folder) {
    if (size <= strlen("R:0123456789abcdef:") + strlen(folder))
        return false;
    out = digits_put_hex(stpcpy(out, supervised ? "R:" : "L:"), hash_text(output, strlen(output)));
    stpcpy(stpcpy(out, ":"), folder);
    return true;
}

const char *settings_joined_run(const char *output, bool *supervised) {
    const char *value = secure_getenv(RUN_VARIABLE);
    char expected[32];
    if (!value)
        return NULL;
    settings_describe_run(expected, sizeof expected, *value == 'R', output, "");
    if (strncmp(value, expected, strlen(expected)) != 0)
        return NULL;
    *supervised = *value == 'R';
    return value + strlen(expected);
}
