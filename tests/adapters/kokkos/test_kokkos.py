"""The Kokkos adapter, with Debian's Kokkos."""
import json
from pathlib import Path

import pytest

from conftest import ADAPTERS

HEADERS = Path("/usr/include/trilinos")
ADAPTER = ADAPTERS / "libtakt-kokkos.so"
VARIABLES = ["KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS"]
CALLS = {"solve": 1, "solve/fill": 3, "solve/deep_copy b <- a": 1, "solve/sum": 1,
         "solve/prefix": 1}

pytestmark = pytest.mark.skipif(not ADAPTER.exists(), reason="takt was built without adapters")


@pytest.fixture
def program(build):
    if not (HEADERS / "Kokkos_Core.hpp").exists():
        pytest.skip("Kokkos (libtrilinos-kokkos-dev) is not installed")
    return build("kokkos_kernels.cpp", "-O0", "-isystem", str(HEADERS), "-ltrilinos_kokkoscore",
                 link=False)


def test_kernels_show_under_their_labels(takt, program):
    report = takt.run(program, flags=["--trace"])
    report.assert_clean()
    assert (takt.process.stdout, takt.process.stderr) == ("499500\n", "")
    assert report.calls == CALLS
    assert report.rows["solve/deep_copy b <- a"]["counters"]["kokkos_copy_bytes"] == 8000
    counters = report.rows["solve"]["counters"]
    assert (counters["kokkos_free_count"], counters["kokkos_free_bytes"]) == (2, 16000)
    # The first reduction also allocates the scratch space that Kokkos keeps.
    scratch = report.rows["solve/sum"]["counters"]
    assert counters["kokkos_alloc_count"] - scratch["kokkos_alloc_count"] == 2
    assert counters["kokkos_alloc_bytes"] - scratch["kokkos_alloc_bytes"] == 16000
    assert report["counters"]["kokkos_alloc_bytes"] == report["counters"]["kokkos_free_bytes"]
    events = json.loads(takt("export", takt.profile, "--format", "chrome", "-o", "-").stdout)
    assert "copied" in {event.get("name") for event in events["traceEvents"]}


def test_sections_may_overlap(takt, program):
    report = takt.run(program, "second")
    report.assert_clean()
    assert report.calls == {**CALLS, "first": 2, "second": 2}


def test_a_tool_on_the_command_line_is_kept(takt, program):
    report = takt.run("sh", "-c", f"{program} --kokkos-tools-library=libm.so.6")
    assert takt.process.stdout.endswith("499500\n") and report.calls == {}
    assert "left to the tool that the command line names" in report["warnings"][0]


def test_without_takt_run(takt, program):
    assert takt.record(program, env={VARIABLES[0]: ADAPTER}).calls == CALLS


def test_switched_off(takt, program):
    assert takt.run(program, flags=["--kokkos=0"]).calls == {}


def test_both_variables_name_the_adapter(takt):
    takt.run("printenv", *VARIABLES)
    assert takt.process.stdout.splitlines() == [str(ADAPTER)] * 2


@pytest.mark.parametrize("variable", VARIABLES)
def test_the_users_own_tool_is_kept(takt, variable):
    takt.run("printenv", *VARIABLES, env={variable: "mine.so"}, status=1)
    assert takt.process.stdout == "mine.so\n" and variable in takt.process.stderr
