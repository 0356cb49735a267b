/* Times a small read, an fputc and the floor. Prints the best of each as JSON. */
#include "floor.h"
#include "gauge.h"

#include <unistd.h>

enum {
    BATCH = 20000,
    BATCHES = 50
};

static FILE *file;

static void puts_bytes(long count) {
    rewind(file);
    for (long i = 0; i < count; i++)
        fputc('x', file);
}

static void reads(long count) {
    char bytes[8];
    for (long i = 0; i < count; i++)
        if (pread(fileno(file), bytes, sizeof bytes, 0) != sizeof bytes)
            fail("pread", "it was short");
}

static double best_ns(void (*loop)(long count)) {
    long best = 0;
    for (int i = 0; i < BATCHES; i++) {
        long began = now_ns();
        loop(BATCH);
        long took = now_ns() - began;
        best = best && best < took ? best : took;
    }
    return (double)best / BATCH;
}

int main(void) {
    if (!(file = fopen("timed.dat", "w+")))
        fail("fopen", "timed.dat");
    double put_ns = best_ns(puts_bytes);
    printf("{\"reads\": %d, \"put_ns\": %.4f, \"read_ns\": %.4f, \"floor_ns\": %.4f}\n",
           BATCH * BATCHES, put_ns, best_ns(reads), best_ns(floor_loop));
    return 0;
}
