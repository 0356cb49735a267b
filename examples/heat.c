/* Heat spreading through a square plate, annotated for takt.
 *
 *     cc -O2 -pthread heat.c -o heat $(pkg-config --cflags --libs takt) -lm
 *     takt run -- ./heat
 */
#include <takt/takt.h>

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIZE = 1024,
    INNER = SIZE - 2,
    STEPS = 500,
    CHECK_EVERY = 10,
    WORKERS = 2
};

static double plates[2][SIZE][SIZE];
static double (*now)[SIZE] = plates[0];
static double (*next)[SIZE] = plates[1];

static struct worker {
    pthread_t thread;
    int index;
} workers[WORKERS];
static pthread_barrier_t barrier;
static takt_context context;

static takt_counter *flop;
static takt_counter *cells;

/* Counters are charged to whichever region is open on the calling thread. */
static void count(int64_t cell_count, int64_t flop_per_cell) {
    takt_counter_add(cells, cell_count);
    takt_counter_add(flop, cell_count * flop_per_cell);
}

static void set_up(void) {
    TAKT_FUNCTION();
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            now[y][x] = next[y][x] = 20 + 80 * exp(-hypot(x - SIZE / 2., y - SIZE / 2.) / 50);
}

static void sweep(int first_row, int end_row) {
    TAKT_FUNCTION();
    for (int y = first_row; y < end_row; y++)
        for (int x = 1; x <= INNER; x++)
            next[y][x] = (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]) / 4;
    count((int64_t)(end_row - first_row) * INNER, 4);
}

static void *work(void *argument) {
    int index = ((const struct worker *)argument)->index;
    for (int step = 1; step <= STEPS; step++) {
        pthread_barrier_wait(&barrier);
        /* Without the context, this thread's regions would stand at the top of the tree. */
        takt_context_enter(context);
        sweep(1 + INNER * index / WORKERS, 1 + INNER * (index + 1) / WORKERS);
        takt_context_leave();
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

/* The first wait lets the workers go, and the second ends when they are done. */
static void diffuse(void) {
    TAKT_FUNCTION();
    context = takt_context_get();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

/* No heat leaves the plate: each edge takes the temperature of the cells beside it. */
static void insulate(void) {
    TAKT_FUNCTION();
    for (int i = 1; i <= INNER; i++) {
        next[0][i] = next[1][i];
        next[SIZE - 1][i] = next[INNER][i];
        next[i][0] = next[i][1];
        next[i][SIZE - 1] = next[i][INNER];
    }
    count((int64_t)4 * INNER, 0);
}

static double residual(void) {
    TAKT_FUNCTION();
    double sum = 0;
    for (int y = 1; y <= INNER; y++)
        for (int x = 1; x <= INNER; x++)
            sum += (next[y][x] - now[y][x]) * (next[y][x] - now[y][x]);
    count((int64_t)INNER * INNER, 3);
    return sqrt(sum);
}

static double solve(void) {
    TAKT_FUNCTION();
    double change = 0;
    for (int step = 1; step <= STEPS; step++) {
        TAKT_SCOPE("step");
        diffuse();
        insulate();
        if (step % CHECK_EVERY == 0)
            change = residual();
        now = plates[step % 2];
        next = plates[1 - step % 2];
    }
    return change;
}

int main(void) {
    flop = takt_counter_get("flop");
    cells = takt_counter_get("cells");
    set_up();
    pthread_barrier_init(&barrier, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++) {
        workers[i].index = i;
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) {
            fputs("heat: cannot start a thread\n", stderr);
            return EXIT_FAILURE;
        }
    }
    double change = solve();
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i].thread, NULL);
    printf("After %d steps the centre is at %.1f degrees, and the residual is %.3f.\n", STEPS,
           now[SIZE / 2][SIZE / 2], change);
    return 0;
}
