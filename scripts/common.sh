# shellcheck shell=bash
# Sourced by the scripts: moves to the top of the repository, and defines the steps they share.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
source scripts/needs.sh
source scripts/cuda.sh

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || printf '%s\n' "$output" >&2
    return "$status"
}

# build FOLDER [CMAKE_OPTION...]
build() {
    echo "Building in $1" >&2
    quietly cmake -S . -B "$@" && quietly cmake --build "$1" --parallel "$(nproc)"
}

# Installs the npm packages of tests/readers in build/readers, unless they are there already.
install_readers() {
    cmp -s tests/readers/package-lock.json build/readers/installed.json && return
    mkdir -p build/readers
    cp tests/readers/package{,-lock}.json build/readers
    quietly npm ci --prefix build/readers --ignore-scripts --no-audit --no-fund &&
        cp tests/readers/package-lock.json build/readers/installed.json
}

# run_tests FOLDER [CTEST_OPTION...]
run_tests() {
    (cd "$1" && ctest --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}")
}
