/* gcc's libgomp has no interface for tools, so these stand in for its parallel regions and
 * barriers. Their types are those that gcc's code calls them with. */
#include "openmp/frame.h"
#include "openmp/provider.h"
#include "recorder/adapter_api/adapter.h"
#include "tasking/support.h"

typedef void body_function(void *data);

EXPORT void GOMP_barrier(void);
int omp_get_num_threads(void);
int omp_get_cancellation(void);

struct parallel {
    void *reductions; /* GOMP_parallel_reductions reads the first word of the data. */
    body_function *body;
    void *data;
    struct team team;
};

/* libgomp's closing barrier is out of reach. One more just before it takes over its waiting, but
 * the members of a cancelled team would not all arrive there. */
static void close_region(const struct provider *provider) {
    if (ENTRY(provider, omp_get_num_threads)() == 1)
        return;
    if (ENTRY(provider, omp_get_cancellation)()) {
        static bool told;
        if (!LOAD(told) && !__atomic_test_and_set(&told, __ATOMIC_RELAXED))
            takt_adapter_warn("with OMP_CANCELLATION, libgomp does not tell of the waits at the "
                              "ends of parallel regions, or of the tasks that it discards");
        return;
    }
    closing_begin(false);
    ENTRY(provider, GOMP_barrier)();
    wait_end();
}

static void run_member(void *data) {
    struct parallel *parallel = data;
    struct member member;
    member_begin(&member, &parallel->team);
    parallel->body(parallel->data);
    close_region(parallel->team.provider);
    member_end();
}

static NOINLINE const struct provider *provider_of_body(body_function *body) {
    struct site *site;
    const struct provider *provider = provider_for((const void *)body, SITE_PARALLEL, &site);
    if (!provider->is_watched)
        frame_top()->hint = (const void *)body;
    return provider;
}

static void begin(struct parallel *parallel, const struct provider *provider) {
    team_begin(&parallel->team, site_at((const void *)parallel->body, SITE_PARALLEL));
    parallel->team.provider = provider;
}

/* The watched half is a function of its own, so that the other can be a tail call. */
#define PARALLEL(name, parameters, ...)                                                            \
    static NOINLINE void watch_##name(const struct provider *provider, body_function *body,        \
                                      void *data, LIST parameters);                                \
    EXPORT void name(body_function *body, void *data, LIST parameters);                            \
    void name(body_function *body, void *data, LIST parameters) {                                  \
        const struct provider *provider = provider_of_body(body);                                  \
        if (provider->is_watched)                                                                  \
            watch_##name(provider, body, data, __VA_ARGS__);                                       \
        else                                                                                       \
            ENTRY(provider, name)(body, data, __VA_ARGS__);                                        \
    }                                                                                              \
    static void watch_##name(const struct provider *provider, body_function *body, void *data,     \
                             LIST parameters) {                                                    \
        struct parallel parallel = {.body = body, .data = data};                                   \
        begin(&parallel, provider);                                                                \
        ENTRY(provider, name)(run_member, &parallel, __VA_ARGS__);                                 \
        team_end(&parallel.team);                                                                  \
    }
#define LIST(...) __VA_ARGS__

#define CHUNKED_LOOP(schedule)                                                                     \
    PARALLEL(GOMP_parallel_loop_##schedule,                                                        \
             (unsigned threads, long start, long end, long step, long chunk, unsigned flags),      \
             threads, start, end, step, chunk, flags)
#define RUNTIME_LOOP(schedule)                                                                     \
    PARALLEL(GOMP_parallel_loop_##schedule,                                                        \
             (unsigned threads, long start, long end, long step, unsigned flags), threads, start,  \
             end, step, flags)

PARALLEL(GOMP_parallel, (unsigned threads, unsigned flags), threads, flags)
PARALLEL(GOMP_parallel_sections, (unsigned threads, unsigned count, unsigned flags), threads, count,
         flags)
CHUNKED_LOOP(static)
CHUNKED_LOOP(dynamic)
CHUNKED_LOOP(guided)
CHUNKED_LOOP(nonmonotonic_dynamic)
CHUNKED_LOOP(nonmonotonic_guided)
RUNTIME_LOOP(runtime)
RUNTIME_LOOP(nonmonotonic_runtime)
RUNTIME_LOOP(maybe_nonmonotonic_runtime)

EXPORT unsigned GOMP_parallel_reductions(body_function *body, void *data, unsigned threads,
                                         unsigned flags);
unsigned GOMP_parallel_reductions(body_function *body, void *data, unsigned threads,
                                  unsigned flags) {
    const struct provider *provider = provider_of_body(body);
    if (!provider->is_watched)
        return ENTRY(provider, GOMP_parallel_reductions)(body, data, threads, flags);
    struct parallel parallel = {*(void **)data, body, .data = data};
    begin(&parallel, provider);
    threads = ENTRY(provider, GOMP_parallel_reductions)(run_member, &parallel, threads, flags);
    team_end(&parallel.team);
    return threads;
}

#define BARRIER(name) WAIT_ENTRY(name, wait_begin(BARRIER_NAME), barrier_end())

#define CANCELLABLE_BARRIER(name)                                                                  \
    EXPORT bool name(void);                                                                        \
    bool name(void) {                                                                              \
        const struct provider *provider = provider_at(__builtin_return_address(0));                \
        if (!provider->is_watched)                                                                 \
            return ENTRY(provider, name)();                                                        \
        wait_begin(BARRIER_NAME);                                                                  \
        bool is_cancelled = ENTRY(provider, name)();                                               \
        barrier_end();                                                                             \
        return is_cancelled;                                                                       \
    }

BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)
CANCELLABLE_BARRIER(GOMP_barrier_cancel)
CANCELLABLE_BARRIER(GOMP_loop_end_cancel)
CANCELLABLE_BARRIER(GOMP_sections_end_cancel)
