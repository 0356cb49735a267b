# shellcheck shell=bash
# Sourced by the scripts: moves to the top of the repository, and defines the steps they share.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
source scripts/needs.sh
source scripts/cuda.sh
source scripts/mpis.sh
source scripts/pythons.sh

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || printf '%s\n' "$output" >&2
    return "$status"
}

# fetch_from_conda FOLDER OTHERWISE PACKAGE...: installs from conda-forge in build/FOLDER.
# If it cannot, it says OTHERWISE and why, and fails.
fetch_from_conda() {
    local folder=$PWD/build/$1
    if ! have_command micromamba; then
        echo "$2: there is no micromamba to fetch ${*:3}." >&2
        return 1
    fi
    echo "Fetching ${*:3} from conda-forge into build/$1" >&2
    rm -rf "$folder"
    quietly micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge \
        "${@:3}" && return
    rm -rf "$folder"
    echo "$2: ${*:3} could not be fetched." >&2
    return 1
}

# build FOLDER [CMAKE_OPTION...]
build() {
    echo "Building in $1" >&2
    quietly cmake -S . -B "$@" -DCMAKE_RULE_MESSAGES=OFF &&
        quietly cmake --build "$1" --parallel "$(nproc)"
}

# Installs the npm packages of tests/support/readers in build/readers, unless they are there already.
install_readers() {
    cmp -s tests/support/readers/package-lock.json build/readers/installed.json && return
    mkdir -p build/readers
    cp tests/support/readers/package{,-lock}.json build/readers
    quietly npm ci --prefix build/readers --ignore-scripts --no-audit --no-fund &&
        cp tests/support/readers/package-lock.json build/readers/installed.json
}

# run_tests FOLDER [CTEST_OPTION...]
run_tests() {
    (cd "$1" && ctest --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}")
}
