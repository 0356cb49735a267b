/* takt doctor */
#include "cli/cli.h"

#include "base/perf/event.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/doctor/trial/trial.h"
#include "cli/doctor/trials.h"
#include "cli/run/adapters.h"
#include "reader/output/output.h"
#include "reader/topics/list.h"
#include "reader/topics/samples/samples.h"

#include <errno.h>

enum health {
    WORKS,
    LIMITED,
    FAILS,
    UNTRIED /* There is nothing here to use it on. */
};

struct diagnosis {
    enum health health;
    const char *text;
};

#define FOUND(health, ...) ((struct diagnosis){health, arena_format(arena, __VA_ARGS__)})

struct check {
    const char *name;
    struct diagnosis (*run)(struct arena *arena, struct trials *trials, const struct check *check);
    const char *adapter;
    const char *trial;
    const char *library; /* The runtime that the trial loads. */
    const char *package; /* What the adapter is built with. */
};

static struct diagnosis broke(struct arena *arena, struct trial trial) {
    if (trial.status < 0)
        return FOUND(FAILS, "the trial was ended by signal %d (%s)", -trial.status,
                     strsignal(-trial.status));
    if (trial.status == TRIAL_FAILED)
        return FOUND(FAILS, "the runtime itself would not start; try a program without takt");
    return FOUND(FAILS, "the trial exited with %d; see whether 'takt run -- true' works",
                 trial.status);
}

static struct diagnosis check_clock(struct arena *arena, struct trials *trials,
                                    const struct check *check) {
    (void)trials;
    (void)check;
    enum clock_kind kind = clock_choose(CLOCK_KIND_AUTO);
    struct anchor marks[3];
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        nanosleep(&(struct timespec){0, i ? 20000000 : 0}, NULL);
        marks[i] = clock_anchor(kind);
    }
    double rates[2];
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        rates[i] = (double)(int64_t)(marks[i + 1].ticks - marks[i].ticks) /
                   (double)(marks[i + 1].monotonic_ns - marks[i].monotonic_ns);
    if (!(rates[0] > 0.99 * rates[1] && rates[1] > 0.99 * rates[0]))
        return FOUND(FAILS, "the cycle counter does not keep a steady rate; use --clock monotonic");
    double reading_ns = (double)clock_pair_cost(kind) / 512 / rates[1];
    if (kind == CLOCK_KIND_COUNTER)
        return FOUND(WORKS, "the cycle counter, at %.2f GHz and %.0f ns a reading", rates[1],
                     reading_ns);
    return FOUND(LIMITED,
                 "the monotonic clock, at %.0f ns a reading, since the kernel does not trust the "
                 "cycle counter; if you do, use --clock counter",
                 reading_ns);
}

static struct diagnosis check_sampling(struct arena *arena, struct trials *trials,
                                       const struct check *check) {
    struct trial trial = trial_run(trials, "--sample=always", check->trial, NULL);
    if (trial.status || !trial.profile)
        return broke(arena, trial);
    const struct samples *samples =
        report_state(report_build(all_topics, trial.profile, (struct query){.format = FORMAT_JSON}),
                     &samples_topic);
    const struct table *functions = samples->functions.table;
    const struct sampling *sum = table_record(samples->summary, 0);
    if (!table_has_rows(functions))
        return FOUND(FAILS,
                     "no sample came in %d ms; a sandbox may forbid both perf_event and CPU timers",
                     TRIAL_BURN_MS);
    /* The trial may be stripped, and libc's own names are always there. */
    bool named = false;
    for (uint32_t row = 1; row < functions->rows.count; row++)
        named |= patterns_match("*libc_start_main*", table_label(functions, row));
    if (!named)
        return FOUND(LIMITED,
                     "samples have no names: install libdw, and build takt with libdw-dev");
    if (sum->timer_only)
        return FOUND(LIMITED, "CPU timers only, which tick at most as fast as the kernel; for "
                              "perf_event, set kernel.perf_event_paranoid to 2 or less");
    return FOUND(WORKS, "perf_event gave %zu named samples in %d ms", (size_t)sum->samples,
                 TRIAL_BURN_MS);
}

static struct diagnosis check_counters(struct arena *arena, struct trials *trials,
                                       const struct check *check) {
    (void)trials;
    (void)check;
    const char *hardware = event_probe("cycles");
    const char *kernel = event_probe("page-faults");
    if (kernel)
        return FOUND(FAILS, "%s", kernel);
    if (hardware)
        return FOUND(LIMITED,
                     "only the kernel's events, such as page-faults; for cycles, %s (a virtual "
                     "machine needs its host to pass the counters through)",
                     hardware);
    return FOUND(WORKS, "cycles and page-faults can be counted with --events");
}

static struct diagnosis not_built(struct arena *arena, const struct check *check) {
    return FOUND(UNTRIED, "this takt has no such adapter; build it with %s", check->package);
}

static struct diagnosis check_gpu(struct arena *arena, struct trials *trials,
                                  const struct check *check) {
    const char *adapter = adapters_path(arena, check->adapter);
    if (!adapter)
        return not_built(arena, check);
    struct trial trial = trial_run(trials, "--sample=off", check->trial, adapter);
    if (trial.status == TRIAL_NO_RUNTIME)
        trial.status = FAILS;
    return trial.status >= WORKS && trial.status <= FAILS && *trial.said
               ? (struct diagnosis){(enum health)trial.status, trial.said}
               : broke(arena, trial);
}

static struct diagnosis check_adapter(struct arena *arena, struct trials *trials,
                                      const struct check *check) {
    if (!adapters_path(arena, check->adapter))
        return not_built(arena, check);
    bool is_heap = strcmp(check->adapter, "heap") == 0;
    struct trial trial =
        trial_run(trials, is_heap ? "--heap" : "--sample=off", check->trial, check->library);
    if (trial.status == TRIAL_NO_RUNTIME)
        return FOUND(UNTRIED, "not tried: %s", trial.said);
    if (trial.status || !trial.profile)
        return broke(arena, trial);
    const struct table *table =
        regions_of(report_build(only_regions, trial.profile, (struct query){.format = FORMAT_JSON}))
            ->shown;
    if (is_heap ? figures_at(table, 0)->counters.count > 0 : table_has_rows(table))
        return FOUND(WORKS, "a trial%s%s was recorded", check->library ? " with " : "",
                     check->library ? check->library : "");
    return FOUND(FAILS, "nothing of a trial was recorded: %s",
                 trial.profile->warnings.count
                     ? trial.profile->warnings.items[0]
                     : "see whether a TAKT_* variable switches it off, or another tool is loaded");
}

static const struct check checks[] = {
    {"clock", .run = check_clock},
    {"sampling", check_sampling, .trial = "burn"},
    {"counters", .run = check_counters},
    {"gpu", check_gpu, "cuda", "gpu", NULL, "the CUDA toolkit"},
    {"nvtx", check_adapter, "nvtx", "nvtx", NULL, "the CUDA toolkit"},
    {"openmpi", check_adapter, "mpi-openmpi", "mpi", "libmpi.so.40", "libopenmpi-dev"},
    {"mpich", check_adapter, "mpi-mpich", "mpi", "libmpich.so.12", "libmpich-dev"},
    {"libgomp", check_adapter, "openmp", "openmp", "libgomp.so.1", "-DTAKT_ADAPTERS=ON"},
    {"libomp", check_adapter, "openmp", "openmp", "libomp.so.5", "libomp-dev"},
    {"starpu", check_adapter, "starpu", "starpu", "libstarpu-1.3.so.9", "libstarpu-dev"},
    {"kokkos", check_adapter, "kokkos", "kokkos", NULL, "-DTAKT_ADAPTERS=ON"},
    {"heap", check_adapter, "heap", "heap", NULL, "-DTAKT_ADAPTERS=ON"},
};

static const struct check *find_check(struct arena *arena, const char *name) {
    const char *known = NULL;
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        if (strcasecmp(name, checks[i].name) == 0)
            return &checks[i];
        known = known ? arena_format(arena, "%s, %s", known, checks[i].name) : checks[i].name;
    }
    arena_fail(arena, EINVAL, "there is no check '%s'; there are %s", arena_quote(arena, name),
               known);
}

static int doctor(struct arena *arena, char **words) {
    static const char *const verdicts[] = {"works", "limited", "fails", "absent"};
    static const enum paint paints[] = {PAINT_BAR, PAINT_WARNING, PAINT_HOT, PAINT_DIM};
    char **operands = flags_parse(arena, &doctor_command, &(struct flag_section){0}, words, false);
    if (!operands)
        return 0;
    ARRAY(const struct check *) chosen = {0};
    for (size_t i = 0; *operands ? operands[i] != NULL : i < COUNT_OF(checks); i++)
        *ARRAY_PUSH(arena, chosen) = *operands ? find_check(arena, operands[i]) : &checks[i];
    struct terminal terminal = terminal_of(stdout, COLOUR_AUTO);
    struct trials *trials = trials_open(arena);
    FOR_EACH (check, chosen) {
        struct diagnosis found = (*check)->run(arena, trials, *check);
        printf("%-9s", (*check)->name);
        terminal_paint(&terminal, paints[found.health]);
        printf(" %-8s", verdicts[found.health]);
        terminal_paint(&terminal, PAINT_NONE);
        putchar(' ');
        put_message(stdout, found.text);
        putchar('\n');
        fflush(stdout);
    }
    return 0;
}

const struct command doctor_command = {
    "doctor", "[CHECK...]", "Try each feature on this machine, and say how to mend what fails",
    doctor};
