/* Page faults are the known answer. PMU in the environment makes up the hardware's counters:
 *
 *   none     there are none
 *   denied   perf_event is not permitted
 *   faults   each of them counts page faults, but for the TLB's, which are missing
 *   other    as faults, but the TLB's are there and Ice Lake's conditional branches are missing
 *   hosted   as faults, but only with guests left out
 *   blunt    the same, but only with neither guests nor a hypervisor left out
 *   turns    as faults, but each has the hardware for a quarter of the time
 *   starved  the same, but none ever gets its turn */
#include "scenario.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <takt/request.h>
#include <takt/takt.h>
#include <unistd.h>

#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))

static bool pmu_is(const char *kind) {
    const char *pmu = getenv("PMU");
    return pmu && strcmp(pmu, kind) == 0;
}

static int make_up(struct perf_event_attr *attributes) {
    if (pmu_is("denied"))
        return EACCES;
    if (attributes->type == PERF_TYPE_SOFTWARE || !getenv("PMU"))
        return 0;
    uint64_t cache = attributes->type == PERF_TYPE_HW_CACHE ? attributes->config & 0xff : 0;
    bool tlb = cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_DTLB;
    bool conditional = attributes->type == PERF_TYPE_RAW && (attributes->config & 0xffff) == 0x11c4;
    if (pmu_is("none") || (pmu_is("other") ? conditional : tlb))
        return ENOENT;
    if (pmu_is("hosted") && !attributes->exclude_guest)
        return EOPNOTSUPP;
    if (pmu_is("blunt") && (attributes->exclude_guest || attributes->exclude_hv))
        return EPERM;
    attributes->type = PERF_TYPE_SOFTWARE;
    attributes->config = PERF_COUNT_SW_PAGE_FAULTS;
    return 0;
}

/* A page fault takes a microsecond of made-up time, and a reading takes none. */
static void take_turns(uint64_t reading[3]) {
    reading[1] = (reading[0] + 4) * 1000;
    reading[0] = pmu_is("starved") ? 0 : reading[0] / 4 + 1;
    reading[2] = reading[0] * 1000;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
UNCHECKED long syscall(long number, ...) {
    static long (*real)(long, ...);
    if (!real)
        real = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long words[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    int error = number == SYS_perf_event_open ? make_up((struct perf_event_attr *)words[0]) : 0;
    if (error) {
        errno = error;
        return -1;
    }
    long result = real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    if (number == SYS_read && result == 24 && (pmu_is("turns") || pmu_is("starved")))
        take_turns((uint64_t *)words[1]);
    return result;
}

UNCHECKED static void fault(size_t pages) {
    if (!pages)
        return;
    size_t size = pages * (size_t)getpagesize();
    long address = syscall(SYS_mmap, 0L, size, (long)(PROT_READ | PROT_WRITE),
                           (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    CHECK(address != -1);
    syscall(SYS_madvise, address, size, (long)MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += (size_t)getpagesize())
        ((volatile char *)address)[at] = 1;
    syscall(SYS_munmap, address, size);
}

static void region(const char *name, size_t pages) {
    errno = EDOM;
    takt_begin(name);
    CHECK(errno == EDOM);
    fault(pages);
    errno = EDOM;
    takt_end(name);
    CHECK(errno == EDOM);
}

static void probe(void) {
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .exclude_kernel = 1};
    exit(syscall(SYS_perf_event_open, &attributes, 0L, -1L, -1L, 0L) < 0);
}

static void nested(void) {
    fault(900);
    TAKT_BEGIN("outer");
    fault(300);
    for (int i = 0; i < 10; i++)
        region("inner", 100);
    region("idle", 0);
    fault(200);
    TAKT_END("outer");
    fault(900);
    region("last", 400);
}

/* Each argument is a region to begin, "-" to end one, or a number of pages. */
static void script(void) {
    for (char **word = arguments; *word; word++) {
        if (**word == '-')
            takt_end(NULL);
        else if (atoi(*word))
            fault((size_t)atoi(*word));
        else
            takt_begin(*word);
    }
}

static void sleeps(void) {
    TAKT_SCOPE("sleep");
    struct rusage before;
    struct rusage now;
    getrusage(RUSAGE_THREAD, &before);
    do {
        usleep(1000);
        getrusage(RUSAGE_THREAD, &now);
    } while (now.ru_nvcsw < before.ru_nvcsw + 5);
}

static int descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void *help(void *context) {
    takt_context_enter(*(takt_context *)context);
    fault(100);
    region("part", 200);
    takt_context_leave();
    fault(500);
    return NULL;
}

static void threads(void) {
    TAKT_SCOPE("whole");
    takt_context context = takt_context_get();
    int before = descriptors();
    for (int i = 0; i < 10; i++)
        run_thread(help, &context);
    CHECK(descriptors() == before);
}

static void forks(void) {
    region("parent", 300);
    pid_t child = fork();
    region(child ? "parent" : "child", child ? 300 : 2000);
    if (!child)
        exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* Every number that takt may have had becomes a pipe with data in it. */
static void closes(void) {
    int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && write(ends[1], "0123456789", 10) == 10);
    region("before", 300);
    TAKT_BEGIN("during");
    int taken = 0;
    for (int fd = ends[1] + 1; fd < 2048; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            CHECK((taken = dup2(ends[0], fd)) == fd);
    TAKT_END("during");
    region("after", 500);
    char bytes[16];
    CHECK(taken && read(taken, bytes, sizeof bytes) == 10);
}

static void few_descriptors(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, limit.rlim_max}) == 0);
    region("cramped", 100);
    CHECK(dup(0) == 3);
    for (int i = 0; i < 4; i++)
        CHECK(dup(0) >= 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

static void resets(void) {
    region("work", 900);
    takt_reset();
    fault(900);
    region("work", 300);
}

static void *go_on(void *task) {
    fault(2000);
    takt_task_resume(task);
    fault(600);
    if (strcmp(arguments[0], "closes") == 0)
        closefrom(3);
    if (strcmp(arguments[0], "fails") == 0)
        takt_task_fail(task, 1, NULL, 0);
    else
        takt_task_end(task);
    fault(2000);
    return NULL;
}

/* The body faults 1,000 pages in, on two threads. Prints each group that has arrived. */
static void task(void) {
    enum {
        GROUPS = TAKT_MEASURE_BRANCHES - TAKT_MEASURE_CACHE_L1I + 1
    };
    uint32_t ids[GROUPS];
    for (uint32_t i = 0; i < GROUPS; i++)
        ids[i] = TAKT_MEASURE_CACHE_L1I + i;
    takt_requests *set = takt_requests_create();
    takt_request request = {sizeof request, 1, .report_if_empty = true, ids, .id_count = GROUPS};
    CHECK(takt_requests_add(set, &request) == 0 && takt_inbox_open(1, NULL, NULL) == 0);
    takt_task *task = takt_task_create("body");
    CHECK(takt_task_request(task, set) == 0);
    takt_requests_destroy(set);
    takt_task_ready(task);
    takt_task_start(task);
    fault(400);
    takt_task_suspend(task, 0);
    fault(2000);
    run_thread(go_on, task);
    takt_task_complete(task);

    takt_response *response = takt_inbox_take(1);
    CHECK(response);
    for (size_t i = 0, size; i < GROUPS; i++) {
        const int64_t *values = takt_response_peek(response, ids[i], &size);
        for (size_t at = 0; values && at < size / sizeof *values; at++)
            printf("%s%ld", at ? " " : "", (long)values[at]);
        printf("\n");
    }
    takt_response_destroy(response);
}

SCENARIOS(SCENARIO(task), SCENARIO(probe), SCENARIO(nested), SCENARIO(script), SCENARIO(sleeps),
          SCENARIO(threads), SCENARIO(forks), SCENARIO(closes), SCENARIO(few_descriptors),
          SCENARIO(resets))
