/* Reports, figures and metrics from inside the program. */
#include "report_clock.h"
#include "scenario.h"

#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <takt/takt.h>

#define OPTIONS(...) (&(takt_report_options){.size = sizeof(takt_report_options), __VA_ARGS__})
#define FAILS(call, code, words) CHECK((call) == -(code) && strstr(takt_error(), words))

enum {
    MS = 1000000
};

static void spend(const char *name, int ms, int cells) {
    takt_begin(name);
    pass((int64_t)ms * MS);
    takt_counter_add(takt_counter_get("cells"), cells);
    takt_end(name);
}

/* The same calls as SIMULATION in report_play.py. */
static void simulate(void) {
    takt_enable(true);
    takt_begin("setup");
    pass(4 * MS);
    spend("io", 1, 0);
    takt_end("setup");
    pass(25 * MS);
    TAKT_SCOPE("solve");
    pass(10 * MS);
    spend("io", 5, 0);
    spend("sweep", 20, 1000);
    spend("sweep", 60, 3000);
}

static bool reports(const takt_report_options *options, const char *expected) {
    char *report = takt_report_string(options);
    CHECK(report);
    bool found = strstr(report, expected);
    free(report);
    return found;
}

static double value_of(const char *region, const char *expression) {
    double value = -1;
    CHECK(takt_metric_value(region, expression, &value) == 0);
    return value;
}

/* The arguments are the format, view, depth, per_thread, reverse, columns, sort and filter. */
static void print(void) {
    const char *texts[3];
    for (int i = 0; i < 3; i++)
        texts[i] = *arguments[5 + i] ? arguments[5 + i] : NULL;
    const takt_report_options *options =
        OPTIONS(.format = (takt_format)number_argument(0), .view = (takt_view)number_argument(1),
                .depth = (int)number_argument(2), .per_thread = number_argument(3),
                .reverse = number_argument(4), .columns = texts[0], .sort = texts[1],
                .filter = texts[2]);
    simulate();
    char *string = takt_report_string(options);
    CHECK(string && fputs(string, stderr) >= 0);
    free(string);
    CHECK(takt_report_print(stdout, options) == 0 && takt_report_write("report", options) == 0);
    _Exit(0); /* The stream must have been flushed. */
}

static void figures(void) {
    simulate();
    takt_figures figures = {.size = sizeof figures};
    CHECK(takt_region_figures("io", &figures) == 0);
    takt_figures io = {sizeof io, 2,      0,      6 * MS, 6 * MS, 1 * MS, 5 * MS,
                       1 * MS,    5 * MS, 5 * MS, 2,      0,      0};
    CHECK(memcmp(&figures, &io, sizeof io) == 0);
    CHECK(takt_region_figures("solve", &figures) == 0 &&
          figures.total_ns - figures.self_ns == 85 * MS);
    CHECK(takt_path_figures((const char *[]){"setup", "io"}, 2, &figures) == 0);
    CHECK(figures.calls == 1 && figures.total_ns == MS);

    FAILS(takt_region_figures("unknown", &figures), ENOENT, "'unknown'");
    FAILS(takt_path_figures((const char *[]){"setup", "sweep"}, 2, &figures), ENOENT, "'sweep'");
    CHECK(!reports(NULL, "unknown") && takt_is_enabled());

    TAKT_SCOPE("open");
    pass(3);
    CHECK(takt_region_figures("open", &figures) == 0);
    CHECK(figures.calls == 0 && figures.open_calls == 1 && figures.total_ns == 3);
    CHECK(figures.min_ns == TAKT_TIME_UNSET && figures.p99_ns == TAKT_TIME_UNSET);
}

static void nothing_recorded(void) {
    double value;
    CHECK(strcmp(takt_error(), "") == 0);
    CHECK(reports(NULL, "No region was recorded."));
    CHECK(reports(OPTIONS(.format = TAKT_FORMAT_JSON, .here = true), "\"regions\": []"));
    CHECK(reports(OPTIONS(.format = TAKT_FORMAT_CSV, .per_thread = true), "pid,tid,"));
    FAILS(takt_region_figures("a", &(takt_figures){.size = sizeof(takt_figures)}), ENOENT, "'a'");
    FAILS(takt_metric_value("a", "t", &value), ENOENT, "'a'");
    CHECK(!takt_is_enabled());
}

static void sized_structs(void) {
    simulate();
    takt_report_options *shorter = OPTIONS(.format = TAKT_FORMAT_CSV, .columns = "nonsense");
    shorter->size = offsetof(takt_report_options, columns);
    CHECK(reports(shorter, "path,name,depth,calls,"));
    struct {
        takt_report_options options;
        int64_t later;
    } longer = {{.size = sizeof longer}, 0};
    CHECK(reports(&longer.options, "sweep"));
    longer.later = 1;
    FAILS(takt_report_print(stdout, &longer.options), ENOTSUP, "lacks");
    FAILS(takt_report_print(stdout, &(takt_report_options){0}), EINVAL, "size");

    takt_figures figures[2] = {{.size = offsetof(takt_figures, total_ns), .total_ns = -7},
                               {.size = 9}};
    CHECK(takt_region_figures("io", figures) == 0 && figures->calls == 2 &&
          figures->total_ns == -7);
    figures->size = sizeof figures;
    CHECK(takt_region_figures("io", figures) == 0 && figures->p99_ns == 5 * MS &&
          figures[1].size == 9);
    FAILS(takt_region_figures("io", &(takt_figures){0}), EINVAL, "size");
}

static double scale(double x, void *factor) {
    return x * *(double *)factor;
}

static double difference(double x, double y, void *data) {
    (void)data;
    return x - y;
}

static void bad_arguments(void) {
    simulate();
    takt_figures figures = {.size = sizeof figures};
    double value;
    errno = EDOM;
    FAILS(takt_report_print(NULL, NULL), EINVAL, "'stream' is NULL");
    FAILS(takt_report_write(NULL, NULL), EINVAL, "'path' is NULL");
    FAILS(takt_region_figures(NULL, &figures), EINVAL, "'name' is NULL");
    FAILS(takt_region_figures("io", NULL), EINVAL, "'figures' is NULL");
    FAILS(takt_path_figures(NULL, 1, &figures), EINVAL, "'path' is NULL");
    FAILS(takt_path_figures((const char *[]){"solve", NULL}, 2, &figures), EINVAL, "NULL");
    FAILS(takt_path_figures((const char *[]){"solve"}, 0, &figures), EINVAL, "at least one");
    FAILS(takt_metric_define(NULL, "t"), EINVAL, "'name' is NULL");
    FAILS(takt_metric_define("x", NULL), EINVAL, "'expression' is NULL");
    FAILS(takt_metric_define("x y", "t"), EINVAL, "no name");
    FAILS(takt_metric_define("x", "t / cels"), EINVAL, "did you mean 'cells'?), at character 5");
    FAILS(takt_metric_unary("x", NULL, NULL), EINVAL, "'function' is NULL");
    FAILS(takt_metric_binary("x", NULL, NULL), EINVAL, "'function' is NULL");
    FAILS(takt_metric_binary(NULL, difference, NULL), EINVAL, "'name' is NULL");
    FAILS(takt_metric_value(NULL, "t", &value), EINVAL, "NULL");
    FAILS(takt_metric_value("io", NULL, &value), EINVAL, "'expression' is NULL");
    FAILS(takt_metric_value("io", "t", NULL), EINVAL, "'value' is NULL");
    FAILS(takt_metric_value("io", "x", &value), EINVAL, "unknown field 'x'");
    FAILS(takt_report_print(stdout, OPTIONS(.format = (takt_format)4)), EINVAL, "range");
    FAILS(takt_report_print(stdout, OPTIONS(.view = (takt_view)-1)), EINVAL, "range");
    FAILS(takt_report_print(stdout, OPTIONS(.depth = -1)), EINVAL, "range");
    FAILS(takt_report_print(stdout, OPTIONS(.fold_percent = NAN)), EINVAL, "range");
    FAILS(takt_report_print(stdout, OPTIONS(.reserved = true)), ENOTSUP, "lacks");
    CHECK(!takt_report_string(OPTIONS(.columns = "t:%s")) && strstr(takt_error(), "bad format"));
    CHECK(errno == EDOM);
}

static void write_failures(void) {
    simulate();
    FAILS(takt_report_write("/dev/full", NULL), ENOSPC, "'/dev/full'");
    FAILS(takt_report_write("no/folder", NULL), ENOENT, "'no/folder'");
    for (int mode = 0; mode < 3; mode++) {
        FILE *full = fopen("/dev/full", "w");
        CHECK(full && setvbuf(full, NULL, (int[]){_IOFBF, _IOLBF, _IONBF}[mode], 0) == 0);
        FAILS(takt_report_print(full, NULL), ENOSPC, "No space left");
        fclose(full);
    }
    FILE *input = fopen("/dev/null", "r");
    FAILS(takt_report_print(input, NULL), EBADF, "cannot write");
    fclose(input);
}

static ssize_t count_write(void *writes, const char *bytes, size_t size) {
    (void)bytes;
    ++*(int *)writes;
    return (ssize_t)size;
}

/* Ranks that share a standard error would otherwise mix their reports letter by letter. */
static void unbuffered_stream(void) {
    simulate();
    int writes = 0;
    FILE *stream = fopencookie(&writes, "w", (cookie_io_functions_t){.write = count_write});
    CHECK(stream && setvbuf(stream, NULL, _IONBF, 0) == 0);
    CHECK(takt_report_print(stream, NULL) == 0 && writes == 1);
    fclose(stream);
}

static void metrics(void) {
    simulate();
    static double two = 2;
    static double ten = 10;
    char name[] = "twice";
    char expression[] = "less(scale(cells), calls) : %.1f!";
    CHECK(takt_metric_unary("scale", scale, &two) == 0);
    CHECK(takt_metric_binary("less", difference, NULL) == 0);
    CHECK(takt_metric_define(name, expression) == 0);
    *name = *expression = '?';
    CHECK(takt_metric_unary("scale", scale, &ten) == 0);
    CHECK(value_of("sweep", "twice") == 7998 && value_of("sweep", "scale(cells)") == 40000);
    CHECK(takt_metric_define("twice", "(") == -EINVAL && reports(NULL, " 7998.0!\n"));
    CHECK(takt_metric_define("later", "twice_max + 1") == 0);
    CHECK(takt_metric_define("twice", "twice / 2") == 0 && takt_metric_define("twice", "1") == 0);
    CHECK(value_of("sweep", "later") == 7999 && value_of("sweep", "twice") == 1);
    CHECK(isnan(value_of("io", "t / cells")));

    takt_counter_get("unused");
    CHECK(value_of("io", "unused") == 0);
    takt_reset();
    spend("again", 1, 5);
    CHECK(value_of("again", "later") == 10);
}

/* Definitions that have been replaced must not count towards the limit on their total size. */
static void redefined_every_step(void) {
    simulate();
    char expression[4096];
    for (int step = 0; step < 600; step++) {
        char *at = expression + sprintf(expression, "%d", step);
        for (int i = 0; i < 1000; i++)
            at = stpcpy(at, "+1");
        CHECK(takt_metric_define("per_step", expression) == 0);
    }
    CHECK(value_of("io", "per_step") == 1599);
}

static void *help(void *context) {
    takt_context_enter(*(takt_context *)context);
    spend("helped", 2, 0);
    takt_context_leave();
    spend("elsewhere", 1, 0);
    return NULL;
}

static void here(void) {
    const takt_report_options *options =
        OPTIONS(.format = TAKT_FORMAT_CSV, .columns = "share,cells", .here = true);
    simulate();
    CHECK(reports(options, "\nsolve/sweep,"));
    TAKT_SCOPE("step");
    spend("io", 6, 3);
    takt_context context = takt_context_get();
    run_thread(help, &context);
    CHECK(takt_report_print(stdout, options) == 0);
}

static void folding(void) {
    simulate();
    CHECK(reports(OPTIONS(.fold_percent = 6), "(2 small rows)"));
    for (char name[] = "A"; *name <= 'z'; ++*name)
        spend(name, 0, 0);
    CHECK(reports(NULL, "(58 small rows)") && !reports(OPTIONS(.fold_percent = -1), "small rows"));
}

static void second_stop(void) {
    const takt_report_options *json = OPTIONS(.format = TAKT_FORMAT_JSON);
    pass(MS);
    simulate();
    takt_enable(false);
    pass(MS);
    CHECK(reports(json, "\"wall_ns\": 125000000,"));
    takt_enable(false);
    pass(MS);
    CHECK(reports(json, "\"wall_ns\": 125000000,"));
}

static void floating_point_traps(void) {
    simulate();
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_UPWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); /* Not every CPU can. */
    int traps = fegetexcept();
    const char *columns = "1/0,sqrt(-1),log(0),1e308*10,1/3,avg(0/0)";
    for (takt_format format = 0; format <= TAKT_FORMAT_JSON; format++)
        CHECK(reports(OPTIONS(.format = format, .columns = columns, .sort = "t/cells"), "sweep"));
    CHECK(reports(OPTIONS(.columns = "1/3"), " 0.3333\n"));
    CHECK(fegetexcept() == traps && fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT));
}

static void decimal_comma(void) {
    CHECK(setlocale(LC_ALL, ""));
    simulate();
    CHECK(takt_metric_define("x", "1.5 * calls : %.2f") == 0 && reports(NULL, "95.0 ms"));
    CHECK(reports(OPTIONS(.format = TAKT_FORMAT_CSV),
                  ",95.0000,10.0000,1,0,0,1,0,0,0,0,4000,1.50\n"));
    CHECK(reports(OPTIONS(.format = TAKT_FORMAT_JSON), "{\"x\": 1.5}"));
    printf("%.1f\n", 1.5);
}

static bool stopping;
static pthread_t recorders[2];
static uint64_t rounds;

static void *keep_recording(void *unused) {
    for (unsigned i = 0; !__atomic_load_n(&stopping, __ATOMIC_RELAXED); i++) {
        char name[16];
        snprintf(name, sizeof name, "name%u", i / 64 % 300);
        TAKT_SCOPE("round");
        spend(name, (int)(i % 7), 1);
        __atomic_fetch_add(&rounds, 1, __ATOMIC_RELAXED);
    }
    return unused;
}

static void start_recorders(void) {
    takt_enable(true);
    spend("round", 1, 0);
    for (int i = 0; i < 2; i++)
        recorders[i] = start_thread(keep_recording, NULL);
}

static void stop_recorders(void) {
    __atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
    for (int i = 0; i < 2; i++)
        pthread_join(recorders[i], NULL);
}

static void beside_threads(void) {
    start_recorders();
    takt_figures figures = {.size = sizeof figures};
    for (int i = 0; i < 20; i++) {
        uint64_t earlier = figures.calls;
        CHECK(takt_region_figures("round", &figures) == 0 && figures.calls >= earlier);
        CHECK(figures.self_ns >= 0 && figures.self_ns <= figures.total_ns);
        CHECK(reports(OPTIONS(.format = (takt_format)(i % 3), .per_thread = i % 2), "round"));
    }
    stop_recorders();
    CHECK(takt_region_figures("round", &figures) == 0 && figures.calls == rounds + 1);
    CHECK(value_of("round", "cells") == (double)rounds);
}

static void record_until_input(void) {
    start_recorders();
    CHECK(puts("recording") >= 0 && fflush(stdout) == 0);
    getchar();
    stop_recorders();
}

static void *fail_elsewhere(void *unused) {
    CHECK(strcmp(takt_error(), "") == 0);
    FAILS(takt_report_write(NULL, NULL), EINVAL, "'path'");
    return unused;
}

static void errors_belong_to_threads(void) {
    FAILS(takt_report_print(NULL, NULL), EINVAL, "'stream'");
    run_thread(fail_elsewhere, NULL);
    CHECK(reports(NULL, "takt") && strstr(takt_error(), "'stream'"));
}

SCENARIOS(SCENARIO(print), SCENARIO(figures), SCENARIO(nothing_recorded), SCENARIO(sized_structs),
          SCENARIO(bad_arguments), SCENARIO(write_failures), SCENARIO(unbuffered_stream),
          SCENARIO(metrics), SCENARIO(redefined_every_step), SCENARIO(here), SCENARIO(folding),
          SCENARIO(second_stop), SCENARIO(floating_point_traps), SCENARIO(decimal_comma),
          SCENARIO(beside_threads), SCENARIO(record_until_input),
          SCENARIO(errors_belong_to_threads))
