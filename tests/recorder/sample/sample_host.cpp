/* Threads, processes and signals that the sampler must follow and leave alone. */
#include "sample_burn.h"
#include "scenario.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <dlfcn.h>
#include <execinfo.h>
#include <poll.h>
#include <semaphore.h>
#include <stdexcept>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <takt/takt.h>
#include <threads.h>
#include <unistd.h>
#include <vector>

extern "C" {
APART void in_main(long ms) {
    BURN(ms);
}
APART void in_thread(long ms) {
    BURN(ms);
}
APART void in_c11_thread(long ms) {
    BURN(ms);
}
APART void in_child(long ms) {
    BURN(ms);
}
APART void in_new_image(long ms) {
    BURN(ms);
}
}

static std::atomic<bool> done;

static void *burn_thread(void *ms) {
    in_thread((long)ms);
    return nullptr;
}

static void later_threads() {
    in_main(100);
    pthread_t thread = start_thread(burn_thread, (void *)200);
    thrd_t c11;
    auto work = [](void *) { return in_c11_thread(150), -7; };
    int result = 0;
    CHECK(thrd_create(&c11, work, nullptr) == thrd_success);
    CHECK(thrd_join(c11, &result) == thrd_success && result == -7);
    CHECK(pthread_join(thread, nullptr) == 0);
}

static void short_threads() {
    for (int i = 0; i < 500; i++)
        run_thread(burn_thread, (void *)1);
}

static sigset_t block_all() {
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_SETMASK, &all, nullptr) == 0);
    return all;
}

static void blocked() {
    block_all();
    auto work = [](void *) {
        sigset_t mask;
        CHECK(sigprocmask(SIG_BLOCK, nullptr, &mask) == 0 && sigismember(&mask, SIGURG));
        return burn_thread((void *)150);
    };
    run_thread(work, nullptr);
    in_main(150);
}

static void waits_for_signals() {
    sigset_t all = block_all();
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    struct timespec no_time = {};
    struct signalfd_siginfo info;
    FOR_CPU_MS(200) {
        CHECK(sigtimedwait(&all, nullptr, &no_time) == -1 && errno == EAGAIN);
        CHECK(read(fd, &info, sizeof info) == -1 && errno == EAGAIN);
    }
    in_main(100);
    int number = 0;
    CHECK(kill(getpid(), SIGWINCH) == 0 && sigwait(&all, &number) == 0 && number == SIGWINCH);
}

static void expect_exit(pid_t child, int code) {
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == code);
}

static void new_image() {
    in_new_image(number_argument(0));
}

static void become_new_image(const char *ms) {
    execl("/proc/self/exe", "sample_host", "new_image", ms, nullptr);
    _exit(98);
}

static void children() {
    in_main(150);
    pid_t child = fork();
    if (child == 0) {
        in_child(150);
        become_new_image("150");
    }
    expect_exit(child, 0);
}

static void *keep_busy(void *) {
    while (!done)
        in_thread(1);
    return nullptr;
}

static void run_by_vfork() {
    pid_t child = vfork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", "exit 5", nullptr);
        _exit(98);
    }
    expect_exit(child, 5);
}

/* Arguments: the mebibytes to touch, and the rounds. */
static void spawning() {
    size_t size = (size_t)number_argument(0) << 20;
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    memset(memory, 1, size);
    start_thread(keep_busy, nullptr);
    start_thread(keep_busy, nullptr);
    for (long round = 0; round < number_argument(1); round++) {
        in_main(20);
        pid_t child = fork();
        if (child == 0) {
            in_child(20);
            if (round % 3 == 0)
                become_new_image("0");
            round % 3 == 1 ? exit(0) : _exit(0);
        }
        expect_exit(child, 0);
        run_by_vfork();
        CHECK(system("exit 3") == 3 << 8);
        FILE *pipe = popen("echo hello", "r");
        char line[16];
        CHECK(pipe && fgets(line, sizeof line, pipe) && !strcmp(line, "hello\n") && !pclose(pipe));
    }
    become_new_image("100");
}

static void load_and_unload() {
    void *plugin = dlopen(arguments[0], RTLD_NOW);
    CHECK(plugin);
    ((void (*)(long))dlsym(plugin, "plugin_run"))(0);
    CHECK(dlclose(plugin) == 0);
}

static void throw_and_catch() {
    try {
        throw std::runtime_error("thrown");
    } catch (const std::runtime_error &error) {
        CHECK(strcmp(error.what(), "thrown") == 0);
    }
}

static void allocate() {
    for (size_t size = 8; size < 1 << 20; size *= 2) {
        void *volatile memory = malloc(size);
        free(memory);
    }
}

static void trace_back() {
    void *frames[32];
    CHECK(backtrace(frames, 32) > 1);
}

static void keep_errno() {
    errno = EDOM;
    for (int i = 0; i < 100000; i++)
        CHECK(*(volatile int *)&errno == EDOM);
}

static void wait_in_every_way() {
    static int epoll = epoll_create1(0);
    struct timespec pause = {0, 1000000};
    struct timeval timeout = {0, 1000};
    struct epoll_event event;
    long start = clock_us(CLOCK_MONOTONIC);
    CHECK(nanosleep(&pause, nullptr) == 0);
    CHECK(poll(nullptr, 0, 1) == 0);
    CHECK(select(0, nullptr, nullptr, nullptr, &timeout) == 0);
    CHECK(epoll_wait(epoll, &event, 1, 1) == 0);
    CHECK(clock_us(CLOCK_MONOTONIC) - start >= 4000);
    sem_t never;
    struct timespec limit;
    CHECK(sem_init(&never, 0, 0) == 0 && clock_gettime(CLOCK_REALTIME, &limit) == 0);
    limit.tv_nsec = std::min(limit.tv_nsec + 200000, 999999999L);
    CHECK(sem_timedwait(&never, &limit) == -1 && errno == ETIMEDOUT);
    keep_errno();
}

static void *repeat(void *step) {
    while (!done)
        ((void (*)())step)();
    return nullptr;
}

/* Arguments: a plugin, the least milliseconds to last, and the phases to start and stop. */
static void busy() {
    std::vector<pthread_t> threads;
    for (auto step : {load_and_unload, load_and_unload, throw_and_catch, allocate, trace_back,
                      keep_errno, wait_in_every_way, wait_in_every_way})
        threads.push_back(start_thread(repeat, (void *)step));
    for (long i = number_argument(2); i > 0; i--) {
        takt_sample_start("brief");
        takt_sample_stop();
    }
    takt_sample_start("long");
    for (long end = clock_us(CLOCK_PROCESS_CPUTIME_ID) + number_argument(1) * 1000;
         clock_us(CLOCK_PROCESS_CPUTIME_ID) < end;)
        wait_in_every_way();
    takt_sample_stop();
    done = true;
    for (pthread_t thread : threads)
        CHECK(pthread_join(thread, nullptr) == 0);
}

static std::atomic<int> signals_seen;

static void count_signal(int) {
    signals_seen++;
}

static void own_profiler() {
    CHECK(signal(SIGPROF, count_signal) == SIG_DFL);
    struct itimerval every = {{0, 10000}, {0, 10000}};
    CHECK(setitimer(ITIMER_PROF, &every, nullptr) == 0);
    in_main(200);
    CHECK(signal(SIGPROF, SIG_IGN) == count_signal);
    CHECK(signals_seen >= 5 && signals_seen <= 40);
}

static void takes_sigurg() {
    pthread_t thread = start_thread(keep_busy, nullptr);
    in_main(100);
    CHECK(signal(SIGURG, count_signal) == SIG_DFL);
    in_child(50);
    CHECK(signals_seen == 0 && raise(SIGURG) == 0 && signals_seen == 1);
    done = true;
    CHECK(pthread_join(thread, nullptr) == 0);
}

/* As a daemon does. */
static void closes_descriptors() {
    static pthread_barrier_t barrier;
    CHECK(pthread_barrier_init(&barrier, nullptr, 2) == 0);
    takt_sample_start("before");
    auto work = [](void *) { return pthread_barrier_wait(&barrier), burn_thread((void *)150); };
    pthread_t thread = start_thread(work, nullptr);
    in_child(50);
    takt_sample_stop();
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    takt_sample_start("after");
    pthread_barrier_wait(&barrier);
    in_main(150);
    CHECK(pthread_join(thread, nullptr) == 0);
    takt_sample_stop();
}

SCENARIOS(SCENARIO(later_threads), SCENARIO(short_threads), SCENARIO(blocked),
          SCENARIO(waits_for_signals), SCENARIO(new_image), SCENARIO(children), SCENARIO(spawning),
          SCENARIO(busy), SCENARIO(own_profiler), SCENARIO(takes_sigurg),
          SCENARIO(closes_descriptors))
