/* Counts primes over MPI. Large numbers take longer to test, so with the range cut into equal
 * blocks the last rank holds the others up. With any argument the numbers are dealt out in turn.
 *
 *     mpicc -O2 uneven.c -o uneven $(pkg-config --cflags --libs takt)
 *     takt run -- mpirun -n 4 ./uneven      # a report with the MPI calls, and a profile
 *     mpirun -n 4 ./uneven                  # only the program's own report
 */
#include <takt/mpi.h>
#include <takt/takt.h>

enum {
    LIMIT = 3000000,
    CHUNK = 1000
};

static int count_primes(int first, int end) {
    TAKT_FUNCTION();
    int primes = 0;
    for (int n = first; n < end; n++) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor)
            divisor++;
        primes += n > 1 && divisor * divisor > n;
    }
    return primes;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    bool under_takt_run = takt_enable(true);
    int rank;
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int primes = 0;
    for (int chunk = 0; chunk < LIMIT / CHUNK; chunk++)
        if (rank == (argc > 1 ? chunk % ranks : chunk * ranks / (LIMIT / CHUNK)))
            primes += count_primes(chunk * CHUNK, (chunk + 1) * CHUNK);
    int all;
    MPI_Allreduce(&primes, &all, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d primes below %d\n", all, LIMIT);

    if (!under_takt_run && takt_mpi_print(MPI_COMM_WORLD, stdout, NULL) != 0 && rank == 0)
        fprintf(stderr, "no report: %s\n", takt_error());
    MPI_Finalize();
    return 0;
}
