/* Reports and figures for the calling process. */
#include "api/report.h"
#include "api/call.h"
#include "base/sized.h"
#include "reader/render/render.h"
#include "reader/topics/list.h"
#include "recorder/adapter_api/gpu.h"

#include <stdlib.h>
#include <takt/context.h>

/* A caller built against an older header has a shorter struct, and a newer one a longer. */
static takt_report_options read_options(struct arena *arena, const takt_report_options *given) {
    takt_report_options options = {0};
    if (!given)
        return options;
    if (given->size < sizeof given->size)
        arena_fail(arena, EINVAL, "set the options' size to sizeof(takt_report_options)");
    memcpy(&options, given, MIN(given->size, sizeof options));
    if (sized_asks_more(given, offsetof(takt_report_options, reserved)))
        arena_fail(arena, ENOTSUP, "the options use a field that takt %s lacks", takt_version());
    if ((unsigned)options.format > TAKT_FORMAT_HTML || (unsigned)options.view > TAKT_VIEW_FLAT ||
        options.depth < 0 || !(options.fold_percent <= 100))
        arena_fail(arena, EINVAL,
                   "the options' format, view, depth or fold_percent is out of range");
    return options;
}

struct query request_query(struct arena *arena, const struct request *request) {
    takt_report_options options = read_options(arena, request->options);
    return (struct query){
        .format = options.format,
        .flat = options.view == TAKT_VIEW_FLAT,
        .threads = options.per_thread,
        .depth = options.depth,
        .fold = options.fold_percent == 0 ? DEFAULT_QUERY.fold
                                          : MAX(whole_number(options.fold_percent * 1e4), 0),
        .reverse = options.reverse,
        .predefine = api_define,
        .columns = options.columns,
        .sort = options.sort,
        .filter = options.filter,
        .focus = options.here ? (uint32_t)takt_context_get() : 0, /* Its low half is a node's id. */
    };
}

void request_deliver(struct request *request, struct report *report) {
    if (request->target == TO_PATH) {
        api_require(report->arena, request->path, "path");
        report_save(report, request->path);
        return;
    }
    if (request->target == TO_STRING &&
        !(request->stream = open_memstream(&request->string, &request->length)))
        arena_fail(report->arena, ENOMEM, "out of memory");
    api_require(report->arena, request->stream, "stream");
    report_write(report, request->stream, "the stream");
}

char *request_string(struct request *request, int result) {
    int saved_errno = errno;
    if (request->stream)
        fclose(request->stream);
    if (result)
        free(request->string);
    errno = saved_errno;
    return result ? NULL : request->string;
}

static void report_self(struct arena *arena, void *data) {
    struct query query = request_query(arena, data);
    gpu_catch_up();
    request_deliver(data, report_build(all_topics, api_profile(arena), query));
}

int takt_report_print(FILE *stream, const takt_report_options *options) {
    return api_call(report_self, &(struct request){options, TO_STREAM, .stream = stream});
}

int takt_report_write(const char *path, const takt_report_options *options) {
    return api_call(report_self, &(struct request){options, TO_PATH, .path = path});
}

char *takt_report_string(const takt_report_options *options) {
    struct request request = {options, .target = TO_STRING};
    return request_string(&request, api_call(report_self, &request));
}

struct lookup {
    const char *const *path;
    size_t depth;
    bool flat;
    takt_figures *out;
};

static void look_up(struct arena *arena, void *data) {
    const struct lookup *lookup = data;
    api_require(arena, lookup->path, "path");
    api_require(arena, lookup->out, "figures");
    size_t size = lookup->out->size;
    if (size < sizeof size)
        arena_fail(arena, EINVAL, "set the figures' size to sizeof(takt_figures)");
    const struct report *report = report_build(only_regions, api_profile(arena),
                                               (struct query){FORMAT_JSON, .flat = lookup->flat});
    const struct figures *figures = api_find_region(report, lookup->path, lookup->depth).record;
    const struct histogram *lengths = &figures->lengths;
    bool timed = lengths->count;
    takt_figures found = {
        .size = size,
        .calls = (uint64_t)figures->calls,
        .open_calls = (uint64_t)figures->open_calls,
        .total_ns = figures->total_ns,
        .self_ns = figures->self_ns,
        .min_ns = timed ? lengths->min_ns : TAKT_TIME_UNSET,
        .max_ns = timed ? lengths->max_ns : TAKT_TIME_UNSET,
        .p50_ns = timed ? histogram_percentile(lengths, 50) : TAKT_TIME_UNSET,
        .p90_ns = timed ? histogram_percentile(lengths, 90) : TAKT_TIME_UNSET,
        .p99_ns = timed ? histogram_percentile(lengths, 99) : TAKT_TIME_UNSET,
        .timed_calls = (uint64_t)lengths->count,
        .total_error_ns = error_bar_ns(&figures->total_error),
        .self_error_ns = error_bar_ns(&figures->self_error),
    };
    memcpy(lookup->out, &found, MIN(size, sizeof found));
}

int takt_region_figures(const char *name, takt_figures *figures) {
    return api_call(look_up, &(struct lookup){&name, 1, true, figures});
}

int takt_path_figures(const char *const *path, size_t depth, takt_figures *figures) {
    return api_call(look_up, &(struct lookup){path, depth, false, figures});
}
