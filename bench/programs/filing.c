/* Times a small read, the same read past any wrapper, an fputc and the floor. Prints the best of
 * each as JSON. */
#include "floor.h"
#include "gauge.h"

#include <dlfcn.h>
#include <unistd.h>

enum {
    BATCH = 2000,
    BATCHES = 200
};

typedef ssize_t read_call(int fd, void *bytes, size_t size, off_t offset);

static FILE *file;
static read_call *bare_pread;

static void puts_bytes(long count) {
    rewind(file);
    for (long i = 0; i < count; i++)
        fputc('x', file);
}

static void read_with(read_call *call, long count) {
    char bytes[8];
    for (long i = 0; i < count; i++)
        if (call(fileno(file), bytes, sizeof bytes, 0) != sizeof bytes)
            fail("pread", "it was short");
}

static void reads(long count) {
    read_with(pread, count);
}

static void bare_reads(long count) {
    read_with(bare_pread, count);
}

/* Keeps the least time of one turn of the loop. */
static void time_batch(void (*loop)(long count), long count, double *best_ns) {
    long began = now_ns();
    loop(count);
    double took_ns = (double)(now_ns() - began) / (double)count;
    *best_ns = *best_ns > 0 && *best_ns < took_ns ? *best_ns : took_ns;
}

int main(void) {
    if (!(file = fopen("timed.dat", "w+")))
        fail("fopen", "timed.dat");
    if (!(bare_pread = (read_call *)dlsym(dlopen("libc.so.6", RTLD_NOW), "pread")))
        fail("dlsym", "pread");
    double put_ns = 0;
    double read_ns = 0;
    double bare_ns = 0;
    double floor_ns = 0;
    for (int i = 0; i < BATCHES; i++) {
        time_batch(puts_bytes, 10L * BATCH, &put_ns);
        time_batch(reads, BATCH, &read_ns);
        time_batch(bare_reads, BATCH, &bare_ns);
        time_batch(floor_loop, BATCH, &floor_ns);
    }
    printf("{\"reads\": %d, \"put_ns\": %.4f, \"read_ns\": %.4f, \"bare_read_ns\": %.4f, "
           "\"floor_ns\": %.4f}\n",
           BATCH * BATCHES, put_ns, read_ns, bare_ns, floor_ns);
    return 0;
}
