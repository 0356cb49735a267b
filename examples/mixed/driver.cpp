// Heat flowing round a ring, of which each rank has a part. C++ owns the data and the halos, and
// the Fortran in kernels.f90 does the arithmetic on OpenMP threads.
#include <cstdio>
#include <mpi.h>
#include <takt/takt.hpp>
#include <vector>

extern "C" void relax(double *heat, int cells, int halo);
extern "C" double total_heat(const double *heat, int cells, int halo);

namespace {

constexpr int cells = 100000;
constexpr int halo = 64; // So many sweeps can be made between two exchanges.
constexpr int steps = 10;

std::vector<double> set_up(int rank) {
    TAKT_FUNCTION();
    std::vector<double> heat(cells + 2 * halo);
    heat[halo] = rank + 1;
    return heat;
}

void exchange(std::vector<double> &heat, int left, int right) {
    TAKT_FUNCTION();
    MPI_Sendrecv(&heat[halo], halo, MPI_DOUBLE, left, 0, &heat[halo + cells], halo, MPI_DOUBLE,
                 right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&heat[cells], halo, MPI_DOUBLE, right, 1, &heat[0], halo, MPI_DOUBLE, left, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

} // namespace

int main(int argc, char **argv) {
    int threading = 0;
    int rank = 0;
    int ranks = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    {
        const takt::scope whole("solve");
        std::vector<double> heat = set_up(rank);
        for (int step = 0; step < steps; step++) {
            TAKT_SCOPE("step");
            exchange(heat, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
            relax(heat.data(), cells, halo);
        }
        const double total = total_heat(heat.data(), cells, halo);
        if (rank == 0)
            std::printf("total heat %.6f\n", total);
    }
    MPI_Finalize();
}
