/* Programs that rely on their descriptors and their limits. */
#include "bystander.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <takt/takt.h>

static atomic_int running;

/* Makes the profile and the trace grow, and is sampled. */
static void *record_much(void *unused) {
    for (int i = 0; i < 30000; i++) {
        char name[16];
        snprintf(name, sizeof name, "name %d", i);
        takt_begin(name);
        takt_end(name);
    }
    work(60);
    running--;
    return unused;
}

static void beside_recording(void (*step)(void)) {
    running = 2;
    pthread_t threads[] = {start_thread(record_much, NULL), start_thread(record_much, NULL)};
    while (running)
        step();
    for (int i = 0; i < 2; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static int kept;

static void put_file_on_low_numbers(void) {
    for (int fd = 3; fd < 6; fd++)
        CHECK(dup2(kept, fd) == fd);
    sched_yield();
    for (int fd = 3; fd < 6; fd++)
        CHECK(close(fd) == 0);
    sched_yield();
}

static void reuses_descriptors(void) {
    int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(write(fd, "mine", 4) == 4 && (kept = fcntl(fd, F_DUPFD, 50)) >= 0 && close(fd) == 0);
    beside_recording(put_file_on_low_numbers);
    char text[8] = "";
    CHECK(pread(kept, text, sizeof text, 0) == 4 && strcmp(text, "mine") == 0);
}

static void open_lowest(void) {
    CHECK(dup(0) == 3 && close(3) == 0);
}

static void expects_lowest_descriptor(void) {
    beside_recording(open_lowest);
}

static int count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(folder))
        count++;
    CHECK(closedir(folder) == 0);
    return count;
}

static pthread_barrier_t counted;

static void *work_and_stay(void *unused) {
    work(30);
    pthread_barrier_wait(&counted);
    pthread_barrier_wait(&counted);
    return unused;
}

static void counts_descriptors(void) {
    pthread_t threads[4];
    int before = count_descriptors();
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}) == 0);
    CHECK(pthread_barrier_init(&counted, NULL, 5) == 0);
    takt_sample_start("counted");
    for (int i = 0; i < 4; i++)
        threads[i] = start_thread(work_and_stay, NULL);
    pthread_barrier_wait(&counted);
    CHECK(count_descriptors() == before);
    pthread_barrier_wait(&counted);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    takt_sample_stop();
}

static void has_no_free_descriptor(void) {
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
    pid_t child = fork();
    if (child == 0) {
        work(150);
        _exit(0);
    }
    expect_success(child);
    _exit(0); /* A leak check would need descriptors. */
}

static void *stay(void *unused) {
    pthread_barrier_wait(&counted);
    pause();
    return unused;
}

static void start_idle_threads(unsigned count) {
    pthread_attr_t small;
    pthread_t thread;
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 1 << 17) == 0);
    CHECK(pthread_barrier_init(&counted, NULL, count + 1) == 0);
    while (count--)
        CHECK(pthread_create(&thread, &small, stay, NULL) == 0);
    pthread_barrier_wait(&counted);
}

static void needs_little_address_space(void) {
    long before = memory_figure("VmSize:");
    start_idle_threads(16);
    CHECK(memory_figure("VmSize:") - before < 16 << 20);
    work(150);
}

static void needs_queued_signals(void) {
    timer_t timer;
    (void)unshare(CLONE_NEWUSER); /* The user's other processes then do not share the queue. */
    rlim_t limit = (rlim_t)memory_figure("SigQ:") / 1024 * 2 + 200;
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){limit, limit}) == 0);
    start_idle_threads((unsigned)limit);
    CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
    work(150);
}

SCENARIOS(SCENARIO(reuses_descriptors), SCENARIO(expects_lowest_descriptor),
          SCENARIO(counts_descriptors), SCENARIO(has_no_free_descriptor),
          SCENARIO(needs_little_address_space), SCENARIO(needs_queued_signals))
