/* Knows nothing of takt, and uses files in many ways. */
#include "sample_burn.h"
#include "scenario.h"

#include <aio.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

static char buffer[100000];

static int create(const char *path) {
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(fd >= 0);
    return fd;
}

static void put(int fd, size_t size) {
    CHECK(write(fd, buffer, size) == (ssize_t)size);
}

static void *put_often(void *fd) {
    for (int i = 0; i < 500; i++)
        put(*(int *)fd, 7);
    return NULL;
}

static void use_calls(void) {
    int fd = create("calls.dat");
    put(fd, 10);
    put(fd, 5000);
    CHECK(pwrite(fd, buffer, 100, 9000) == 100 && fsync(fd) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    CHECK(readv(fd, (struct iovec[]){{buffer, 30}, {buffer, 40}}, 2) == 70);
    CHECK(read(fd, buffer, sizeof buffer) == 9030 && read(fd, buffer, 1) == 0);
    struct stat status;
    CHECK(stat("./none/../calls.dat", &status) != 0 && errno == ENOENT);
    CHECK(stat("./calls.dat", &status) == 0);
    CHECK(access((const char *)8, F_OK) != 0 && errno == EFAULT);
    int copy = create("copy.dat");
    CHECK(sendfile(copy, fd, &(off_t){0}, 600) == 600 && close(fd) == 0);
    struct aiocb request = {.aio_fildes = copy, .aio_buf = buffer, .aio_nbytes = 333};
    CHECK(aio_write(&request) == 0);
    while (aio_error(&request) == EINPROGRESS)
        usleep(100);
    CHECK(aio_return(&request) == 333);
    pthread_t other = start_thread(put_often, &copy);
    put_often(&copy);
    CHECK(pthread_join(other, NULL) == 0);
    if (!fork()) {
        put(copy, 11);
        _exit(0);
    }
    CHECK(wait(NULL) > 0 && close(copy) == 0);
}

static void use_streams(void) {
    FILE *file = fopen("stdio.dat", "w+");
    for (int i = 0; i < 30000; i++)
        fputc_unlocked('x', file);
    fprintf(file, "%d\n", 12345);
    CHECK(fwrite(buffer, 1, sizeof buffer, file) == sizeof buffer && fseek(file, 0, SEEK_SET) == 0);
    CHECK(fgetc(file) == 'x' && fread(buffer, 1, 50000, file) == 50000);
    CHECK(freopen("again.dat", "w", file) && fputs("again", file) >= 0 && fclose(file) == 0);
    CHECK((file = fopen("wide.dat", "w")) && fputws(L"wide", file) >= 0); /* Exit flushes it. */
}

/* Each number is used for one thing after another. */
static void reuse_descriptors(void) {
    int ends[2];
    int first = create("first.dat");
    put(first, 1);
    CHECK(dup2(create("second.dat"), first) == first && unlink("second.dat") == 0);
    put(first, 2);
    CHECK(close(first) == 0 && closedir(fdopendir(open(".", O_RDONLY))) == 0 && pipe(ends) == 0);
    put(ends[1], 4);
    CHECK(read(ends[0], buffer, 4) == 4);
}

static void every_way(void) {
    use_calls();
    use_streams();
    reuse_descriptors();
}

static void many_files(void) {
    CHECK(mkdir("out", 0700) == 0);
    for (long i = 0; i < number_argument(0); i++) {
        char path[32];
        snprintf(path, sizeof path, "out/%ld", i % 50);
        int fd = open(path, O_WRONLY | O_CREAT, 0600);
        put(fd, i < 50 ? 1000 : 0);
        close(fd);
    }
}

static void tiny_writes(void) {
    int fd = create("tiny.dat");
    FOR_CPU_MS(100)
    put(fd, 8);
}

static void syncs(void) {
    int fd = create("synced.dat");
    for (long end = clock_us(CLOCK_MONOTONIC) + 100000, count = 0;
         count < 30 || clock_us(CLOCK_MONOTONIC) < end; count++)
        CHECK(fsync(fd) == 0);
}

static void large_writes(void) {
    int fd = create("large.dat");
    FOR_CPU_MS(100)
    CHECK(pwrite(fd, buffer, sizeof buffer, 0) > 0);
}

SCENARIOS(SCENARIO(every_way), SCENARIO(many_files), SCENARIO(tiny_writes), SCENARIO(syncs),
          SCENARIO(large_writes))
