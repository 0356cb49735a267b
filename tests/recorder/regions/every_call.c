/* Uses every macro and the core's calls, in the part of C that is also C++. Prints whether
 * recording is on. */
#include <stdlib.h>
#include <takt/takt.h>

static double twice(double x, void *data) {
    (void)data;
    return 2 * x;
}

static double sum(double x, double y, void *data) {
    (void)data;
    return x + y;
}

static void annotate(const char *name, int level) {
    TAKT_FUNCTION();
    TAKT_FUNCTION_AT(level);
    TAKT_SCOPE("scope");
    TAKT_SCOPE_AT(1, "detail");
    takt_counter *counter = takt_counter_get("flop");
    takt_context context = takt_context_get();
    takt_context_enter(context);
    if (level)
        TAKT_BEGIN("edge");
    else
        TAKT_BEGIN_AT(1, "edge");
    takt_begin(name);
    takt_begin_at(level, name);
    takt_counter_add(counter, 42);
    takt_end_at(level, name);
    takt_end(name);
    if (level)
        TAKT_END("edge");
    else
        TAKT_END_AT(1, "edge");
    takt_context_leave();
}

static void ask(void) {
    static takt_report_options options;
    static takt_figures stats;
    const char *const path[] = {"annotate"};
    double value;
    options.size = sizeof options;
    stats.size = sizeof stats;
    takt_metric_unary("twice", twice, &value);
    takt_metric_binary("plus", sum, &value);
    takt_metric_define("double_time", "twice(t)");
    takt_metric_value("scope", "t", &value);
    takt_region_figures("scope", &stats);
    takt_path_figures(path, 1, &stats);
    takt_report_print(stderr, &options);
    takt_report_write("report.txt", &options);
    free(takt_report_string(&options));
}

static bool never(void *data) {
    return data != NULL;
}

static void sample(void) {
    takt_reading reading;
    takt_sample_start("phase");
    takt_sample_start_if("conditional", never, NULL);
    takt_sample_stop_if(never, NULL);
    if (takt_sample_is_active())
        takt_sample_stop();
    takt_sample_add_rule("rule", never, never, NULL);
    takt_sample_monitor(true);
    takt_sample_monitor(false);
    takt_sample_add_window(1000000, 2000000);
    takt_sample_windows(true);
    takt_sample_windows(false);
    takt_sample_region("scope");
    takt_sample_metric_trigger(true, TAKT_DEFAULT_UTILISATION, TAKT_DEFAULT_BANDWIDTH);
    takt_sample_reading(0.1, 0.1, 0.9);
    takt_sample_history(&reading, 1);
}

int main(void) {
    void (*twin)(const char *) = takt_begin;
    takt_enable(true);
    takt_set_level(5);
    twin("discarded");
    takt_begin_n("sized", 4);
    takt_end_n("sized", 4);
    takt_mark("mark");
    takt_trace_save();
    takt_reset();
    sample();
    annotate("named", 2);
    ask();
    printf("%d\n", takt_is_enabled());
    return !takt_version() || !takt_error();
}
