/* Ranks write one dataset through HDF5, or else leave all the writing to the first. */
#include "sample_burn.h"

#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#ifdef WITH_HDF5
#include <hdf5.h>
#endif

enum {
    COUNT = 100000
};

static double values[COUNT];

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#ifdef WITH_HDF5
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate("grid.dat", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t whole = H5Screate_simple(1, (hsize_t[]){2 * COUNT}, NULL);
    hid_t part = H5Screate_simple(1, (hsize_t[]){COUNT}, NULL);
    hid_t set =
        H5Dcreate2(file, "grid", H5T_NATIVE_DOUBLE, whole, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sselect_hyperslab(whole, H5S_SELECT_SET, (hsize_t[]){(hsize_t)rank * COUNT}, NULL,
                        (hsize_t[]){COUNT}, NULL);
    int failed = H5Dwrite(set, H5T_NATIVE_DOUBLE, part, whole, transfer, values) < 0 ||
                 H5Dread(set, H5T_NATIVE_DOUBLE, part, whole, transfer, values) < 0 ||
                 H5Dclose(set) < 0 || H5Fclose(file) < 0;
#else
    int fd = open("grid.dat", O_WRONLY | O_CREAT, 0600);
    int failed = 0;
    FOR_CPU_MS(rank ? 0 : 400)
    failed |= pwrite(fd, values, sizeof values, 0) < 0;
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    MPI_Finalize();
    return failed;
}
