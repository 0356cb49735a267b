# shellcheck shell=bash
# Sourced after common.sh. `want_pythons` takes each CPython that takt reads, one that it does not,
# py-spy and the wheel's back end from conda-forge, for the slow tests. If it cannot, their tests
# are skipped.

want_pythons() {
    local version
    for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14; do
        [[ -e build/python$version/bin/python ]] ||
            fetch_from_conda "python$version" "The tests of Python $version will be skipped" \
                "python=$version" || true
    done
    [[ -e build/py-spy/bin/py-spy ]] ||
        fetch_from_conda py-spy "The comparison with py-spy will be skipped" py-spy || true
    [[ -e build/wheel-tools/bin/python ]] ||
        fetch_from_conda wheel-tools "The tests of pip will be skipped" python=3.12 pip \
            scikit-build-core || true
}
