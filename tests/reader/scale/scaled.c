/* A job whose loss of scaling is known. Its work is sleep, so that ranks need no core each. Each
 * rank prints its microseconds in the serial part and in the sum. */
#include "sample_burn.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROUNDS = 5,
    WORK_US = 200000,
    SERIAL_US = 150000
};

APART void parallel_part(long us) {
    usleep((useconds_t)us);
    STAY();
}

APART void serial_part(long us) {
    usleep((useconds_t)us);
    STAY();
}

int main(int count, char **words) {
    int rank;
    int ranks;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int is_serial = count > 1 && strcmp(words[1], "serial") == 0;
    long serial_us = 0;
    long sum_us = 0;
    for (int i = 0; i < ROUNDS; i++) {
        /* Otherwise the last rank has three quarters of the work, however many others there are. */
        parallel_part(is_serial || ranks == 1 ? WORK_US / ranks
                      : rank == ranks - 1     ? WORK_US * 3 / 4
                                              : WORK_US / 4 / (ranks - 1));
        long began_us = clock_us(CLOCK_MONOTONIC);
        if (is_serial)
            serial_part(SERIAL_US);
        long between_us = clock_us(CLOCK_MONOTONIC);
        MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        serial_us += between_us - began_us;
        sum_us += clock_us(CLOCK_MONOTONIC) - between_us;
    }
    printf("%ld %ld\n", serial_us, sum_us);
    return MPI_Finalize();
}
