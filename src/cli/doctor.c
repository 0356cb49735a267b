/* takt doctor */
#include "cli/cli.h"

#include "base/event.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/adapters.h"
#include "cli/trials.h"
#include "render/output.h"
#include "render/terminal.h"
#include "trial/trial.h"

#include <errno.h>

enum health {
    WORKS,
    LIMITED,
    FAILS,
    ABSENT /* There is nothing here to use it on. */
};

struct diagnosis {
    enum health health;
    const char *text;
};

#define FOUND(health, ...) ((struct diagnosis){health, job_format(job, __VA_ARGS__)})

struct check {
    const char *name;
    struct diagnosis (*run)(struct job *job, struct trials *trials, const struct check *check);
    const char *adapter;
    const char *trial;
    const char *library; /* The runtime that the trial loads. */
    const char *package; /* What the adapter is built with. */
};

static struct diagnosis broke(struct job *job, struct trial trial) {
    if (trial.status < 0)
        return FOUND(FAILS, "the trial was ended by signal %d (%s)", -trial.status,
                     strsignal(-trial.status));
    if (trial.status == TRIAL_FAILED)
        return FOUND(FAILS, "the runtime itself would not start; try a program without takt");
    return FOUND(FAILS, "the trial exited with %d; see whether 'takt run -- true' works",
                 trial.status);
}

static struct diagnosis check_clock(struct job *job, struct trials *trials,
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

static struct diagnosis check_sampling(struct job *job, struct trials *trials,
                                       const struct check *check) {
    struct trial trial = trial_run(trials, "--sample=always", check->trial, NULL);
    if (trial.status || !trial.profile)
        return broke(job, trial);
    const struct samples *samples = samples_gather(trial.profile);
    if (!samples->run.functions.count)
        return FOUND(FAILS,
                     "no sample came in %d ms; a sandbox may forbid both perf_event and CPU timers",
                     TRIAL_BURN_MS);
    /* The trial may be stripped, and libc's own names are always there. */
    bool named = false;
    FOR_EACH (function, samples->run.functions)
        named |= patterns_match("*libc_start_main*", trial.profile->names.items[function->name]);
    if (!named)
        return FOUND(LIMITED,
                     "samples have no names: install libdw, and build takt with libdw-dev");
    if (samples->account.timer_only)
        return FOUND(LIMITED, "CPU timers only, which tick at most as fast as the kernel; for "
                              "perf_event, set kernel.perf_event_paranoid to 2 or less");
    return FOUND(WORKS, "perf_event gave %zu named samples in %d ms", (size_t)samples->run.samples,
                 TRIAL_BURN_MS);
}

static struct diagnosis check_counters(struct job *job, struct trials *trials,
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

static struct diagnosis not_built(struct job *job, const struct check *check) {
    return FOUND(ABSENT, "this takt has no such adapter; build it with %s", check->package);
}

static struct diagnosis check_gpu(struct job *job, struct trials *trials,
                                  const struct check *check) {
    const char *adapter = adapters_path(job, check->adapter);
    if (!adapter)
        return not_built(job, check);
    struct trial trial = trial_run(trials, "--sample=off", check->trial, adapter);
    if (trial.status == TRIAL_NO_RUNTIME)
        trial.status = FAILS;
    return trial.status >= WORKS && trial.status <= FAILS && *trial.said
               ? (struct diagnosis){(enum health)trial.status, trial.said}
               : broke(job, trial);
}

static struct diagnosis check_adapter(struct job *job, struct trials *trials,
                                      const struct check *check) {
    if (!adapters_path(job, check->adapter))
        return not_built(job, check);
    bool is_heap = strcmp(check->adapter, "heap") == 0;
    struct trial trial =
        trial_run(trials, is_heap ? "--heap" : "--sample=off", check->trial, check->library);
    if (trial.status == TRIAL_NO_RUNTIME)
        return FOUND(ABSENT, "not tried: %s", trial.said);
    if (trial.status || !trial.profile)
        return broke(job, trial);
    struct metrics none = {job, .counters = &trial.profile->counters};
    const struct table *table =
        tables_build(trial.profile, &none, (struct table_request){0}).items[0];
    if (is_heap ? table->rows.items[0].figures.counters.count > 0 : table->rows.count > 1)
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

static const struct check *find_check(struct job *job, const char *name) {
    const char *known = NULL;
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        if (strcasecmp(name, checks[i].name) == 0)
            return &checks[i];
        known = known ? job_format(job, "%s, %s", known, checks[i].name) : checks[i].name;
    }
    job_fail(job, EINVAL, "there is no check '%s'; there are %s", job_quote(job, name), known);
}

static int doctor(struct job *job, char **words) {
    static const char *const verdicts[] = {"works", "limited", "fails", "absent"};
    static const enum paint paints[] = {PAINT_BAR, PAINT_WARNING, PAINT_HOT, PAINT_DIM};
    char **operands = flags_parse(job, &doctor_command, &(struct flag_group){0}, words, false);
    if (!operands)
        return 0;
    ARRAY(const struct check *) chosen = {0};
    for (size_t i = 0; *operands ? operands[i] != NULL : i < COUNT_OF(checks); i++)
        *ARRAY_PUSH(job, chosen) = *operands ? find_check(job, operands[i]) : &checks[i];
    struct terminal terminal = terminal_of(stdout, COLOUR_AUTO);
    struct trials *trials = trials_open(job);
    FOR_EACH (check, chosen) {
        struct diagnosis found = (*check)->run(job, trials, *check);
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
