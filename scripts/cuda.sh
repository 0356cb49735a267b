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
    local folder=$PWD/build/cuda platform=linux-64 skipped="The GPU and NVTX tests will be skipped"
    [[ $(uname -m) == x86_64 ]] || platform=linux-aarch64
    if ! CUDA_HOME=$folder have_cuda; then
        if ! have_command micromamba; then
            echo "$skipped: there is no CUDA toolkit, and no micromamba to fetch its headers." >&2
            return
        fi
        echo "Fetching the CUDA headers from conda-forge into build/cuda" >&2
        rm -rf "$folder"
        if ! quietly micromamba create --yes --prefix "$folder" --override-channels \
            --channel conda-forge cuda-version=13.1 cuda-cupti-dev cuda-nvtx-dev cuda-cudart-dev \
            "cuda-crt-dev_$platform"; then
            rm -rf "$folder"
            echo "$skipped: the CUDA headers could not be fetched." >&2
            return
        fi
    fi
    export CUDA_HOME=$folder
}
