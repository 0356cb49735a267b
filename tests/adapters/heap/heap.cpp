// Allocations whose number is known. The first argument names the scenario.
#include <takt/takt.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <new>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static size_t usable;

static void check(bool holds) {
    if (!holds)
        _exit(3);
}

static void *kept(void *block) {
    check(block != nullptr);
    usable += malloc_usable_size(block);
    return block;
}

// Each form is a region with `count` allocations and frees. Prints the bytes of each.
template <typename Body> static void form(const char *name, Body body) {
    body();
    usable = 0;
    takt_begin(name);
    for (int i = 0; i < 5; i++)
        body();
    takt_end(name);
    printf("%s %zu\n", name, usable);
}

static void forms() {
    constexpr std::align_val_t line{256};
    form("malloc", [] { free(kept(malloc(100))); });
    form("malloc(0)", [] { free(kept(malloc(0))); }); // NOLINT(*UnixAPI)
    form("mapped", [] { free(kept(malloc(40 << 20))); });
    form("calloc", [] { free(kept(calloc(30, 40))); });
    form("realloc(NULL)", [] { free(kept(realloc(nullptr, 70))); });
    form("aligned_alloc", [] { free(kept(aligned_alloc(64, 640))); });
    form("memalign", [] { free(kept(memalign(128, 10))); });
    form("valloc", [] { free(kept(valloc(10))); });
    form("strdup", [] { free(kept(strdup("text"))); });
    form("posix_memalign", [] {
        void *block;
        check(posix_memalign(&block, 4096, 5000) == 0);
        free(kept(block));
    });
    form("new", [] { operator delete(kept(operator new(24))); });
    form("new[]", [] { operator delete[](kept(operator new[](24))); });
    form("nothrow", [] { operator delete(kept(operator new(8, std::nothrow)), std::nothrow); });
    form("sized", [] { operator delete(kept(operator new(300)), 300); });
    form("aligned", [] { operator delete(kept(operator new(512, line)), line); });
    form("aligned[]", [] { operator delete[](kept(operator new[](512, line)), 512, line); });
    form("twice:realloc", [] { free(kept(realloc(kept(malloc(10)), 100000))); });
    form("twice:reallocarray", [] { free(kept(reallocarray(kept(malloc(10)), 10, 10))); });
    form("none:failure", [] {
        volatile size_t huge = SIZE_MAX / 2;
        errno = 0;
        void *block = malloc(huge);
        check(!block && errno == ENOMEM);
        free(block);
    });
}

extern "C" int throws_bad_alloc() {
    volatile size_t huge = SIZE_MAX / 2;
    operator delete(operator new(24));
    try {
        operator delete(operator new(huge));
    } catch (const std::bad_alloc &) {
        return operator new(huge, std::nothrow) == nullptr; // NOLINT(*NewDeleteLeaks)
    }
    return 0;
}

static void keeps_dlerror() {
    check(!dlopen("/no/such/library", RTLD_NOW));
    operator delete[](operator new[](8, std::nothrow), std::nothrow);
    free(valloc(8));
    check(dlerror() != nullptr);
}

static void hold(size_t count, size_t size) {
    static thread_local void *blocks[20000];
    for (size_t i = 0; i < count; i++)
        blocks[i] = malloc(size);
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
}

static void peak() {
    TAKT_SCOPE("run");
    for (size_t count : {3000, 20000, 5000}) {
        takt_begin(count == 20000 ? "large" : "small");
        hold(count, 1000);
        takt_end(nullptr);
    }
}

static void threads() {
    for (int round = 0; round < 100; round++) {
        std::vector<std::thread> pool;
        pool.reserve(4);
        for (int i = 0; i < 4; i++)
            pool.emplace_back([] {
                TAKT_SCOPE("worker");
                hold(200, 50);
            });
        for (std::thread &thread : pool)
            thread.join();
    }
}

static void forks() {
    TAKT_SCOPE("parent");
    hold(3, 10);
    if (fork() == 0) {
        takt_begin("child");
        hold(7, 10);
        takt_end("child");
        _exit(0);
    }
    check(wait(nullptr) > 0);
    hold(2, 10);
}

static void reports() {
    TAKT_SCOPE("quiet");
    takt_figures stats = {};
    stats.size = sizeof stats;
    check(takt_region_figures("quiet", &stats) == 0 && takt_region_figures("none", &stats) < 0);
    check(takt_metric_define("twice", "2 * t") == 0 && takt_sample_region("nothing") == 0);
    check(takt_report_write("/dev/null", nullptr) == 0);
}

int main(int count, char **words) {
    const char *name = count > 1 ? words[1] : "";
    if (strcmp(name, "forms") == 0)
        forms();
    else if (strcmp(name, "throws") == 0)
        check(throws_bad_alloc());
    else if (strcmp(name, "dlerror") == 0)
        keeps_dlerror();
    else if (strcmp(name, "peak") == 0)
        peak();
    else if (strcmp(name, "threads") == 0)
        threads();
    else if (strcmp(name, "forks") == 0)
        forks();
    else if (strcmp(name, "reports") == 0)
        reports();
    else
        return 2;
    return 0;
}
