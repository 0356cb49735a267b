/* Wraps malloc, and some of the calls that takt itself makes, in regions. */
#include "scenario.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <takt/takt.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

void *malloc(size_t size) {
    TAKT_FUNCTION();
    takt_counter_add(takt_counter_get("bytes"), (int64_t)size);
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    TAKT_FUNCTION();
    return __libc_calloc(count, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    TAKT_FUNCTION();
    takt_counter_add(takt_counter_get("mappings"), 1);
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

ssize_t write(int fd, const void *bytes, size_t size) {
    TAKT_FUNCTION();
    return syscall(SYS_write, fd, bytes, size);
}

static void *allocate(void *unused) {
    for (int i = 0; i < 1000; i++) {
        char name[16];
        snprintf(name, sizeof name, "step %d", i);
        takt_begin(name);
        void *volatile memory = malloc(10);
        free(memory);
        takt_end(name);
    }
    takt_end("stray");
    return unused;
}

int main(void) {
    allocate(NULL);
    run_thread(allocate, NULL);
    return 0;
}
