# shellcheck shell=bash
# Sourced by the scripts. `need GROUP...` makes sure that the groups' packages are there.
#
# Packages have their Debian names, but the checks look for what a package provides, so they also
# pass on other systems and where a tool was installed by hand.

packages_of() {
    case $1 in
    build)
        echo gcc libc6-dev g++ make cmake pkg-config libzstd-dev libnanopb-dev zlib1g-dev \
            libdw-dev libiberty-dev libopen-trace-format2-dev
        ;;
    test)
        echo clang libcmocka-dev python3-pytest valgrind libstb-dev locales util-linux \
            golang-go protobuf-compiler time zstd gfortran binutils strace git groff-base tmux \
            iproute2 procps mount hostname libjemalloc2 libtcmalloc-minimal4 \
            libopenmpi-dev openmpi-bin libmpich-dev mpich libtrilinos-kokkos-dev \
            libstarpu-dev starpu-examples libomp-dev libpfm4-dev abigail-tools gdb lld \
            python3-dev python3-scipy otf2-tools python3-otf2
        ;;
    full)
        echo chromium firefox-esr npm lammps lammps-examples linux-perf hpcc python3-mpi4py \
            dpkg-dev file zsh environment-modules \
            python3-pandas python3-ipython python3-venv rustc heaptrack libhdf5-openmpi-dev \
            slurm-client slurmctld slurmd munge "lib$(basename "$(readlink -f /usr/bin/python3)")-testsuite"
        ;;
    fuzz) echo libclang-rt-dev llvm ;;
    cross) echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user ;;
    lint) echo git clang-format clang-tidy shellcheck flake8 mypy npm ;;
    *) return 1 ;;
    esac
}

have_command() {
    command -v "$1" >/dev/null
}

have_header() {
    [[ -e /usr/include/$1 ]] ||
        printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | cc -E - >/dev/null 2>&1
}

have_library() {
    PATH=$PATH:/sbin ldconfig -p | grep -F "$1" >/dev/null
}

have_package() {
    case $1 in
    libc6-dev) have_header stdio.h ;;
    libzstd-dev) have_header zstd.h ;;
    libnanopb-dev) have_header pb_encode.h || have_header nanopb/pb_encode.h ;;
    zlib1g-dev) have_header zlib.h ;;
    libdw-dev) have_header elfutils/libdwfl.h ;;
    libiberty-dev) have_header libiberty/demangle.h || have_header demangle.h ;;
    libopen-trace-format2-dev) have_header otf2/otf2.h ;;
    otf2-tools) have_command otf2-print ;;
    python3-venv) /usr/bin/python3 -c 'import ensurepip' 2>/dev/null ;;
    python3-ipython) [[ -d /usr/lib/python3/dist-packages/IPython ]] ;;
    golang-go) have_command go ;;
    libclang-rt-dev)
        compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.fuzzer*.a" >/dev/null
        ;;
    llvm) have_command llvm-symbolizer ;;
    abigail-tools) have_command abidiff ;;
    binutils) have_command objcopy ;;
    lammps) have_command lmp ;;
    lammps-examples) [[ -d /usr/share/lammps/examples ]] ;;
    linux-perf) have_command perf ;;
    protobuf-compiler) have_command protoc ;;
    time) type -P time >/dev/null ;;
    libcmocka-dev) have_header cmocka.h ;;
    libstb-dev) have_header stb/stb_image.h ;;
    python3-pytest) have_command pytest-3 ;;
    locales) have_command localedef && [[ -e /usr/share/i18n/locales/de_DE ]] ;;
    util-linux) have_command unshare && have_command setarch ;;
    procps) have_command pkill ;;
    libpython3*-testsuite) compgen -G '/usr/lib/python3*/test/test_os.py' >/dev/null ;;
    groff-base) have_command groff ;;
    iproute2) PATH=$PATH:/sbin have_command ip ;;
    libjemalloc2) have_library libjemalloc.so ;;
    libtcmalloc-minimal4) have_library libtcmalloc_minimal.so ;;
    libopenmpi-dev) pkg-config --exists ompi-c 2>/dev/null ;;
    openmpi-bin) have_command mpirun.openmpi || have_command ompi_info ;;
    libmpich-dev) pkg-config --exists mpich 2>/dev/null ;;
    mpich) have_command mpiexec.hydra ;;
    libtrilinos-kokkos-dev) have_header trilinos/Kokkos_Core.hpp ;;
    libstarpu-dev) pkg-config --exists starpu-1.3 2>/dev/null ;;
    starpu-examples) compgen -G '/usr/lib/*/starpu/examples' >/dev/null ;;
    libomp-dev) echo '#include <omp-tools.h>' | clang -E - >/dev/null 2>&1 ;;
    libpfm4-dev) have_header perfmon/pfmlib.h ;;
    python3-dev) compgen -G '/usr/include/python3*/Python.h' >/dev/null ;;
    python3-*) [[ -d /usr/lib/python3/dist-packages/${1#python3-} ]] ;;
    libhdf5-openmpi-dev) pkg-config --exists hdf5-openmpi 2>/dev/null ;;
    lld) have_command ld.lld ;;
    environment-modules) [[ -e /usr/share/modules/init/sh ]] ;;
    slurm-client) have_command srun ;;
    slurmctld | slurmd) PATH=$PATH:/usr/sbin have_command "$1" ;;
    dpkg-dev) have_command dpkg-shlibdeps ;;
    gcc-aarch64-linux-gnu) have_command aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) [[ -e /usr/aarch64-linux-gnu/include/stdio.h ]] ;;
    qemu-user) have_command qemu-aarch64 ;;
    *) have_command "$1" ;;
    esac
}

missing_packages() {
    local package
    for package in "$@"; do
        have_package "$package" || echo "$package"
    done
}

install_packages() {
    local as_root=() package status=0
    have_command apt-get || return 1
    if ((EUID != 0)); then
        have_command sudo || return 1
        sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; } || return 1
        as_root=(sudo)
    fi
    echo "Installing them with apt-get." >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "$@" >&2 || status=$?
    # Debian starts a new package's daemon, now and at each boot. The tests start their own.
    for package in "$@"; do
        if [[ $package =~ ^(slurmctld|slurmd|munge)$ ]]; then
            "${as_root[@]}" invoke-rc.d "$package" stop >&2 || true
            "${as_root[@]}" update-rc.d "$package" disable >&2 || true
        fi
    done
    return "$status"
}

need() {
    local group names wanted=() missing
    for group in "$@"; do
        read -ra names <<<"$(packages_of "$group")"
        wanted+=("${names[@]}")
    done
    mapfile -t missing < <(missing_packages "${wanted[@]}")
    ((${#missing[@]})) || return 0

    echo "Missing packages: ${missing[*]}" >&2
    if install_packages "${missing[@]}"; then
        mapfile -t missing < <(missing_packages "${missing[@]}")
        ((${#missing[@]})) || return 0
    fi
    {
        echo "They could not be installed from here. On Debian or Ubuntu, run as root:"
        echo "    apt-get update && apt-get install ${missing[*]}"
        echo "Elsewhere, install your system's packages of the same software. Then run this again."
    } >&2
    return 1
}
