/* A JIT in miniature. It lists its code as its first argument says, and prints that file's path. */
#include "sample_burn.h"
#include "scenario.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Keeps a frame pointer, and calls its second argument after counting its first down. */
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf,
                               0x75, 0xfb, 0xff, 0xd6, 0x5d, 0xc3};

APART static void called_back(void) {
    for (volatile int turn = 0; turn < 100000; turn++)
        continue;
}

static uint8_t *generate(void) {
    uint8_t *at =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(at != MAP_FAILED);
    return memcpy(at, code, sizeof code);
}

APART static void enter(uint8_t *start) {
    FOR_CPU_MS(200)
    ((void (*)(long, void (*)(void)))start)(1000000, called_back);
}

static FILE *create(const char *pattern) {
    char path[64];
    snprintf(path, sizeof path, pattern, getpid());
    puts(path);
    FILE *file = fopen(path, "w+");
    CHECK(file);
    return file;
}

/* Each argument is a name for the same place. */
static void map(void) {
    uint8_t *start = generate();
    FILE *file = create("/tmp/perf-%d.map");
    for (char **name = arguments; *name; name++)
        fprintf(file, "%lx %zx %s\n", (unsigned long)start, sizeof code, *name);
    fclose(file);
    enter(start);
}

static void stale_map(void) {
    char path[64];
    map();
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    CHECK(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0) == 0);
}

static void put(FILE *file, const uint64_t *words, size_t count) {
    CHECK(fwrite(words, sizeof *words, count, file) == count && fflush(file) == 0);
}

static void moved_in_jitdump(void) {
    uint64_t first = (uint64_t)generate();
    uint8_t *second = generate();
    uint64_t name = 0;
    memcpy(&name, "kernel", 6);
    FILE *file = create("jit-%d.dump");
    put(file, (uint64_t[]){0x14a695444, 40, 0, 0, 0}, 5);
    put(file, (uint64_t[]){UINT64_C(64) << 32, 0, 0, first, first, sizeof code, 7, name}, 8);
    put(file,
        (uint64_t[]){UINT64_C(64) << 32 | 1, 0, 0, 0, first, (uint64_t)second, sizeof code, 7}, 8);
    CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) != MAP_FAILED);
    enter(second);
}

SCENARIOS(SCENARIO(map), SCENARIO(stale_map), SCENARIO(moved_in_jitdump))
