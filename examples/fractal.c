/* Draws the Mandelbrot set over MPI, with two common mistakes that docs/tutorial.md finds and
 * fixes. It knows nothing of takt. Each argument switches one fix on: "cyclic" or "buffered". */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    FRAMES = 20,
    SIDE = 200,
    MOST_TURNS = 1000
};

static int pixels[SIDE][SIDE];

/* The upper rows are far from the set, and take only a few turns. */
__attribute__((noinline)) static void draw_row(int row, double zoom) {
    for (int column = 0; column < SIDE; column++) {
        double cx = zoom * (1.2 * column / SIDE - 0.8);
        double cy = zoom * 1.6 * (SIDE - row) / SIDE;
        int turn = 0;
        for (double x = 0, y = 0; x * x + y * y < 4 && turn < MOST_TURNS; turn++) {
            double next = x * x - y * y + cx;
            y = 2 * x * y + cy;
            x = next;
        }
        pixels[row][column] = turn;
    }
}

__attribute__((noinline)) static void save_row(int row, FILE *file) {
    for (int column = 0; column < SIDE; column++)
        fprintf(file, "%d\n", pixels[row][column]);
}

static bool has_argument(char **words, const char *word) {
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank;
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char name[32];
    snprintf(name, sizeof name, "pixels.%d.txt", rank);
    FILE *file = fopen(name, "w");
    if (!file) {
        perror(name);
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    if (!has_argument(argv, "buffered"))
        setvbuf(file, NULL, _IOLBF, 0);
    bool is_cyclic = has_argument(argv, "cyclic");
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int row = 0; row < SIDE; row++) {
            if ((is_cyclic ? row % ranks : row * ranks / SIDE) != rank)
                continue;
            draw_row(row, 1 - 0.002 * frame);
            save_row(row, file);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    int failed = fclose(file);
    MPI_Finalize();
    return failed != 0;
}
