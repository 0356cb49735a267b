/* Switches, counts and breaches. */
#include "fake.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

_Thread_local enum fake_inside fake_inside;
const struct fake_tool *_Atomic fake_tool;

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t count_lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t first_process;
static atomic_uint utilisation;

static struct figure {
    const char *name;
    uint64_t value;
} figures[256];

void fake_breach(const char *rule, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "fake CUPTI: breach of %s: %s\n", rule, text);
    _exit(FAKE_BREACH_STATUS);
}

const char *fake_switch(const char *name) {
    size_t length = strlen(name);
    for (const char *at = getenv("FAKE_CUDA"); at && *at; at += strspn(at, " ")) {
        if (strcspn(at, "= ") == length && !memcmp(at, name, length))
            return at[length] == '=' ? at + length + 1 : "1";
        at += strcspn(at, " ");
    }
    return NULL;
}

uint64_t fake_number(const char *name, uint64_t otherwise) {
    const char *text = fake_switch(name);
    return text ? strtoull(text, NULL, 0) : otherwise;
}

static struct figure *find_figure(const char *name) {
    struct figure *figure = figures;
    while (figure->name && strcmp(figure->name, name) != 0)
        figure++;
    return figure;
}

uint64_t fake_count(const char *name, uint64_t amount) {
    pthread_mutex_lock(&count_lock);
    struct figure *figure = find_figure(name);
    figure->name = name;
    uint64_t sum = figure->value += amount;
    pthread_mutex_unlock(&count_lock);
    return sum;
}

uint64_t fake_counted(const char *name) {
    pthread_mutex_lock(&count_lock);
    uint64_t value = find_figure(name)->value;
    pthread_mutex_unlock(&count_lock);
    return value;
}

int fake_fault(const char *call) {
    uint64_t number = fake_count(call, 1);
    const char *text = fake_switch(call);
    if (!text)
        return 0;
    char *rest;
    int error = (int)strtol(text, &rest, 10);
    if (*rest != '@')
        return error;
    uint64_t from = strtoull(rest + 1, &rest, 10);
    return number == from || (number > from && *rest == '+') ? error : 0;
}

void fake_lock(void) {
    pthread_mutex_lock(&state_lock);
}

void fake_unlock(void) {
    pthread_mutex_unlock(&state_lock);
}

void *fake_allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

void fake_poison(void *memory, size_t size) {
    memset(memory, FAKE_POISON, size);
    __asm__ volatile("" : : "r"(memory) : "memory");
}

int64_t fake_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void fake_sleep(int64_t ns) {
    for (int64_t end = fake_now() + ns; ns > 0; ns = end - fake_now())
        nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

bool fake_forked(void) {
    return getpid() != first_process;
}

void fake_utilise(unsigned gpu, unsigned memory) {
    utilisation = gpu << 8 | memory;
}

void fake_utilisation(unsigned *gpu, unsigned *memory) {
    unsigned both = utilisation;
    *gpu = both >> 8;
    *memory = both & 0xff;
}

bool fake_read_pc(const char **text, struct fake_pc *pc) {
    int used = 0;
    if (sscanf(*text, "%255s %255s %u %u %63s %u%n", pc->function, pc->file, &pc->line, &pc->offset,
               pc->reason, &pc->weight, &used) != 6)
        return false;
    *text += used;
    return true;
}

__attribute__((constructor)) static void begin(void) {
    first_process = getpid();
    fake_utilise((unsigned)fake_number("busy", 0), (unsigned)fake_number("busy", 0));
}

__attribute__((destructor)) static void finish(void) {
    if (fake_forked())
        return;
    if (fake_tool)
        fake_tool->exiting();
    const char *path = getenv("FAKE_CUDA_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log)
        return;
    pthread_mutex_lock(&count_lock);
    for (const struct figure *figure = figures; figure->name; figure++)
        fprintf(log, "%s %llu\n", figure->name, (unsigned long long)figure->value);
    pthread_mutex_unlock(&count_lock);
    fclose(log);
}
