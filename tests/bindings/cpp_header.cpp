// Scenarios for <takt/takt.hpp>. It also compiles as CUDA, and with TAKT_DISABLE.
#include <takt/request.h>
#include <takt/takt.hpp>

#include "scenario.h"

#include <cmath>
#include <semaphore.h>
#include <stdexcept>
#include <thread>

template <class Function> static bool throws(Function function) {
    try {
        function();
    } catch (...) {
        return true;
    }
    return false;
}

#ifdef __CUDACC__
__global__ void kernel(int *out) {
    *out = 1;
}
#endif

static void scopes() {
    const takt::scope outer(std::string("a name that is freed before ") + "the end");
    const std::string_view words = "left right";
    for (int i = 0; i < 3; i++) {
        CHECK(throws([&] {
            TAKT_SCOPE("literal");
            const takt::scope inner(words.substr(0, 4));
            takt::counter(words.substr(5, 3)).add(7);
            throw std::runtime_error("through both");
        }));
        const takt::scope detail("detail", 2);
        takt::begin(words.substr(5));
        takt::end("right");
    }
    const takt_context place = takt_context_get();
    std::thread([place] {
        const takt::context under(place);
        const takt::scope empty{std::string_view()};
        takt::counter(std::string(300, 'c')).add();
    }).join();
}

static void unended() {
    CHECK(throws([] {
        const takt::scope outer("outer");
        takt::begin("skipped end");
        throw 1;
    }));
    const takt::scope later("later");
}

static void switching() {
    takt_enable(false);
    {
        const takt::scope off("begun off");
        takt_enable(true);
    }
    for (int i = 0; i < 2; i++) {
        const takt::scope on("begun on");
        takt_enable(false);
        { const takt::scope paused("paused"); }
        takt_enable(true);
    }
}

static void phases() {
    CHECK(throws([] {
        const takt::phase phase(std::string_view("thrown away").substr(0, 6));
        throw 1;
    }));
    CHECK(!takt_sample_is_active() && !takt::sample_start_if("never", [] { return false; }));
    CHECK(takt::sample_start_if("asked", [] { return true; }) && takt_sample_is_active());
    CHECK(takt::sample_stop_if([] { return true; }) && !takt_sample_is_active());

    static sem_t stopping;
    sem_init(&stopping, 0, 0);
    auto start = [polls = std::make_unique<int>()] {
        if (++*polls == 1)
            throw std::runtime_error("counts as false");
        return *polls == 2;
    };
    CHECK(takt::sample_rule("rule", std::move(start), [] { return sem_post(&stopping) == 0; }) ==
          0);
    CHECK(takt_sample_monitor(true) == 0);
    while (sem_wait(&stopping) != 0)
        continue;
    CHECK(takt_sample_monitor(false) == 0);
}

static void metrics() {
    { const takt::scope work("work"); }
    const auto factor = std::make_shared<double>(5);
    CHECK(takt::metric_function("scaled", [factor](double x) { return *factor * x; }) == 0);
    CHECK(takt::metric_function("minus", [](double x, double y) { return x - y; }) == 0);
    CHECK(takt::metric_function("fails", [](double) -> double { throw 1; }) == 0);
    CHECK(takt::metric_function("bad name", [factor](double x) { return x; }) < 0);
    CHECK(factor.use_count() == 2);
    double value = 0;
    CHECK(takt_metric_value("work", "minus(scaled(calls), 2)", &value) == 0 && value == 3);
    CHECK(takt_metric_value("work", "fails(calls)", &value) == 0 && std::isnan(value));
    takt_report_options options = {};
    CHECK(takt::report().value_or("").find("\nwork ") != std::string::npos);
    options.columns = "no_such_column";
    CHECK(!takt::report(options) && strstr(takt_error(), "no_such_column"));
}

// Prints the status of each task, as takt itself reports it.
static takt::task watched(const char *kind) {
    takt::task task(kind);
    const uint32_t id = TAKT_MEASURE_STATUS;
    takt_request request = {};
    request.size = sizeof request;
    request.inbox = 1;
    request.ids = &id;
    request.id_count = 1;
    request.data = kind;
    request.data_size = strlen(kind) + 1;
    takt_requests *set = takt_requests_create();
    CHECK(takt_requests_add(set, &request) == 0 && takt_task_request(task.get(), set) == 0);
    takt_requests_destroy(set);
    return task;
}

static void print_status(const takt_response *response, void *) {
    size_t size = 0;
    const auto *status = static_cast<const takt_status_value *>(
        takt_response_peek(response, TAKT_MEASURE_STATUS, &size));
    CHECK(status);
    printf("%s %d %d %.*s\n", static_cast<const char *>(takt_response_data(response, nullptr)),
           static_cast<int>(status->result), static_cast<int>(status->code),
           static_cast<int>(size - sizeof *status), reinterpret_cast<const char *>(status + 1));
}

static void tasks() {
    CHECK(takt_inbox_open(1, print_status, nullptr) == 0);
    uint64_t first;
    {
        takt::task good = watched("good");
        first = good.id();
        std::thread([moved = std::move(good)]() mutable {
            CHECK(moved.run([] { return 42; }) == 42);
        }).join();
    }
    CHECK(throws([&] {
        takt::task bad = watched("bad");
        CHECK(bad.after(first) == 0 && bad.ready() == 0);
        bad.run([] { throw std::runtime_error("diverged"); });
    }));
    CHECK(throws([] {
        takt::task block = watched("block");
        const takt::task::body body(block);
        const takt::scope inside("inside");
        throw 1;
    }));
    CHECK(throws([] {
        const takt::task dropped = watched("dropped");
        throw 1;
    }));
}

static void listeners() {
    takt_stats_resume();
    const auto executed = std::make_shared<int64_t>();
    int submissions = 0;
    int bodies = 0;
    {
        takt::listener kind(TAKT_PER_KIND, {"total_executed", "cumul_execution_time"},
                            [executed](const takt::snapshot &now) {
                                *executed = now.get<int64_t>("total_executed").value_or(-1);
                                CHECK(now.get<double>("cumul_execution_time"));
                                CHECK(!now.get<int64_t>("peak_ready"));
                            });
        takt::listener all(TAKT_PER_PROCESS, {"total_submitted"},
                           [&](const takt::snapshot &) { throw ++submissions; });
        takt::listener workers(TAKT_PER_WORKER, {}, [&](const takt::snapshot &now) {
            bodies += now.target->worker == takt_worker_id();
        });
        CHECK(kind.attach_kind("heard") == 0 && all.attach() == 0);
        CHECK(workers.attach_worker(TAKT_ALL_WORKERS) == 0);
        CHECK(!takt::listener(TAKT_PER_KIND, {"unknown"}, [executed](const takt::snapshot &) {}));
        for (const char *name : {"heard", "other", "heard"})
            takt::task(name).run([] {});
    }
    takt::task("heard").run([] {});
    CHECK(*executed == 2 && submissions == 3 && bodies == 3 && executed.use_count() == 1);
}

SCENARIOS(SCENARIO(scopes), SCENARIO(unended), SCENARIO(switching), SCENARIO(phases),
          SCENARIO(metrics), SCENARIO(tasks), SCENARIO(listeners))
