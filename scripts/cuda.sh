# shellcheck shell=bash
# Sourced after common.sh. `want_cuda` gets the CUDA headers and CUPTI for the GPU and NVTX tests.
#
# With no toolkit, it takes them from conda-forge into build/cuda. If it cannot, it says why, and
# those tests are skipped.

have_cuda() {
    cmake "-DCMAKE_SYSTEM_PROCESSOR=$(uname -m)" -P cmake/cuda.cmake >/dev/null 2>&1
}

want_cuda() {
    have_cuda && return
    local folder=$PWD/build/cuda platform=linux-64
    [[ $(uname -m) == x86_64 ]] || platform=linux-aarch64
    CUDA_HOME=$folder have_cuda ||
        fetch_from_conda cuda "With no CUDA toolkit, the GPU and NVTX tests will be skipped" \
            cuda-version=13.1 cuda-cupti-dev cuda-nvtx-dev cuda-cudart-dev \
            "cuda-crt-dev_$platform" || return 0
    export CUDA_HOME=$folder
}

# The CUPTI of other CUDA versions, for the slow tests.
want_cuptis() {
    local version
    for version in 12.1 12.8 13.2; do
        [[ -d build/cupti-$version/lib ]] ||
            fetch_from_conda "cupti-$version" "The tests of that CUPTI will be skipped" \
                --no-deps "cuda-cupti=$version" || true
    done
}
