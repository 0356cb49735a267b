# shellcheck shell=bash
# Sourced after common.sh. `want_mpis` takes the MPIs that Debian lacks from conda-forge, for the
# slow tests. If it cannot, it says why, and their tests are skipped.

# want_mpi FOLDER PACKAGE
want_mpi() {
    [[ -e build/$1/lib/libmpi.so.12 ]] ||
        fetch_from_conda "$1" "The tests of $2 will be skipped" "$2" || true
}

want_mpis() {
    want_mpi mpich5 'mpich>=5'
    want_mpi impi impi_rt
}
