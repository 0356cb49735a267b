"""Programs of both compilers on both OpenMP runtimes, under `takt run`."""
import ctypes.util
import json
import re
import subprocess

import pytest

from conftest import ADAPTERS, SANITIZER, unsanitized
from export_support import timeline_of
from runtime_support import (EXACT, QUIET, WAIT, Step, critical_path, kinds_of, random_steps,
                             script_of, total)

pytestmark = unsanitized("ThreadSanitizer does not see the runtimes' own locks", only="thread")
LLVM = "libomp.so.5"

# Threads that spin would starve each other on a small machine. Neither runtime frees all it has.
USUAL = {"OMP_WAIT_POLICY": "passive", "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0"}


def need_llvm():
    if not ctypes.util.find_library("omp"):
        pytest.skip("LLVM's OpenMP runtime is not installed")
    if b"ompt_start_tool" not in (ADAPTERS / "libtakt-openmp.so").read_bytes():
        pytest.skip("takt was built without omp-tools.h")


def compile_with(build, compiler, source, *flags, **options):
    """A sanitized takt needs gcc's runtime for it, so clang only compiles."""
    if compiler == "gcc":
        return build(source, "-fopenmp", *flags, compiler="gcc", **options)
    need_llvm()
    code = build(source, "-c", "-fopenmp", "-fPIC", "-Qunused-arguments", *flags, link=False,
                 compiler="clang", sanitize=False)
    return build(code, "-Wl,--no-as-needed", f"-l:{LLVM}", *flags, compiler="gcc", **options)


@pytest.fixture(params=["gcc", "clang", "gcc on LLVM"])
def pairing(request):
    return request.param


@pytest.fixture
def run(takt, build, pairing):
    base = dict(USUAL)
    if pairing == "gcc on LLVM":
        need_llvm()
        base["LD_PRELOAD"] = LLVM

    def run_scenario(*arguments, flags=QUIET, env=None, source="openmp.c", **options):
        program = compile_with(build, pairing.split()[0], source)
        return takt.run(program, *arguments, flags=flags, env={**base, **(env or {})}, **options)

    return run_scenario


def without_places(calls):
    """Adds up the rows that differ only in the place of a construct."""
    sums = {}
    for path, count in calls.items():
        path = re.sub(r"(omp (parallel|task|barrier after)) [^/]*", r"\1", path)
        sums[path] = sums.get(path, 0) + count
    return sums


def own_rows(report):
    return {path: calls for path, calls in without_places(report.calls).items()
            if not path.split("/")[-1].startswith("omp ")}


def test_N_what_is_inside_a_loop_lands_under_the_region_that_holds_it(run):
    report = run("loops")
    report.assert_clean()
    holders = [path for path in report.rows if "/" not in path]
    assert len(holders) == 10
    calls = without_places(report.calls)
    for holder in holders:
        items, threads = 2 if holder == "sections" else 30, 1 if holder == "serial" else 3
        assert calls[f"{holder}/item"] == items
        assert calls[f"{holder}/omp parallel"] == threads
        assert calls.get(f"{holder}/omp barrier after", 0) == (threads > 1) * threads
        counters = report.rows[holder]["counters"]
        assert (counters["inside"], counters.get("bare", 0)) == (items, 60 * (items == 30))


def test_each_thread_has_one_call_for_each_barrier(run):
    report = run("barriers", flags=EXACT)
    assert without_places(report.calls) == {
        "holder": 1, "holder/item": 20, "holder/inner": 12, "holder/inner/omp barrier": 12,
        "holder/omp parallel": 12, "holder/omp parallel/omp barrier": 24,
        "holder/omp barrier after": 12}
    [row] = [row for path, row in report.rows.items() if re.fullmatch("holder/omp pa[^/]*", path)]
    assert row["path"][-1].startswith("omp parallel barriers")
    # Its calls last as long as the regions in them, which have that time in rows of their own.
    assert (row["total_ns"], row["self_ns"]) == (0, 0) and row["max_ns"] > 0
    assert sum(row["total_ns"] for row in report["regions"] if len(row["path"]) == 2) == 12000


def test_nested_teams_and_leagues(run):
    report = run("nested")
    report.assert_clean()
    assert own_rows(report) == {"top": 1, "top/middle": 2, "top/middle/item": 4, "top/item": 6}
    assert not any(path.endswith("omp barrier") for path in report.rows)


@pytest.mark.parametrize("flags", [QUIET, [*QUIET, "--trace"]])
def test_an_idle_worker_is_not_waiting_at_a_barrier(takt, run, flags):
    report = run("idles", flags=flags)
    report.assert_clean()
    [row] = [row for path, row in report.rows.items() if "barrier after" in path]
    lasted_ns = 1.1 * int(takt.process.stdout) + 2000
    assert row["calls"] == 3 and row["max_ns"] <= lasted_ns
    assert not any(row["open"] for row in json.loads(takt.process.stderr)["regions"])
    if "--trace" in flags:
        waits = [call for call in timeline_of(takt, "chrome").gather("calls")
                 if b"barrier" in call.path[-1]]
        assert len(waits) == 3 and not any(call.cut for call in waits)
        assert max(call.end - call.begin for call in waits) == pytest.approx(row["max_ns"], abs=2)


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_have_the_critical_path_of_a_plain_calculation(run, seed):
    steps = random_steps(seed)
    tasks = sum(step != WAIT for step in steps)
    report = run("graph", *["barriers"] * (seed % 2), flags=EXACT, input=script_of(steps))
    assert report["tasks"]["critical_path_ns"] == critical_path(steps)
    [kind] = report["tasks"]["kinds"]
    assert (kind["submitted"], kind["executed"]) == (tasks, tasks)
    assert own_rows(report) == {"graph": 1, "graph/omp task/item": tasks}


def test_a_chain_has_one_task_ready_at_a_time_and_an_arrow_for_each_edge(takt, run):
    fan = [Step(1, 0, -1, -1, -1)] * 3
    chain = [Step(1, -1, -1, 0, -1)] * 20
    report = run("graph", input=script_of(chain))
    report.assert_clean()
    assert total(report, "peak_ready") == 1
    run("graph", flags=[*QUIET, "--trace"], input=script_of(chain + fan + chain)).assert_clean()
    assert len(timeline_of(takt, "chrome").arrows) == 19 + 3 + 3 + 19


def test_recursion_stays_flat_and_its_path_runs_through_the_children(run):
    report = run("recursion", flags=EXACT)
    assert (total(report, "submitted"), total(report, "executed")) == (177, 177)
    assert report["tasks"]["critical_path_ns"] == 10 * 100 + 9 * 10
    tasks = [row for row in report["regions"] if row["path"][-1].startswith("omp task ")]
    assert {len(row["path"]) for row in tasks} == {2}
    assert sum(row["total_ns"] for row in tasks) == 177 * 100 + 88 * 10


def test_groups_loops_and_the_ends_of_regions_order_tasks(run):
    report = run("orders", flags=EXACT)
    assert total(report, "executed") == 10
    assert report["tasks"]["critical_path_ns"] == 1000 + 200 + 30 + 4 + 50000
    assert not any("libomp" in name for name in kinds_of(report))


def test_tasks_keep_their_arguments(run, pairing):
    if SANITIZER and pairing == "gcc on LLVM":
        pytest.skip("LLVM 14's GOMP_taskloop reads past gcc's arguments, even without takt")
    report = run("arguments_kept", 9)
    report.assert_clean()
    assert total(report, "executed") == 10


def test_the_report_says_that_it_does_not_follow_a_detached_task(run, pairing):
    if pairing == "gcc on LLVM":
        pytest.skip("gcc's detach crashes on LLVM 14's runtime, even without takt")
    report = run("detached")
    report.assert_clean()
    assert total(report, "executed") == 2 and "detached" in " ".join(report["tasks"]["notes"])


@pytest.mark.parametrize("threads", [1, 3])
def test_untied_tasks(run, threads):
    report = run("untied", threads)
    report.assert_clean()
    assert (total(report, "submitted"), total(report, "executed")) == (800, 800)
    assert report["counters"]["inside"] == 1200


@pytest.mark.parametrize("scenario, afters", [("inside_another", 3), ("in_the_last_barrier", 2)])
def test_a_wait_for_dependencies_ends_wherever_it_is(run, scenario, afters):
    """Active threads: a passive one may sleep through the making of a task."""
    report = run(scenario, source="openmp_waits.c", env={"OMP_WAIT_POLICY": "active"})
    report.assert_clean()
    assert (own_rows(report), report.open) == ({"after": afters}, set())
    assert (total(report, "submitted"), total(report, "executed")) == (6, 6)


def test_the_report_says_that_it_does_not_follow_all_memory(run):
    report = run("all_memory", source="openmp_waits.c")
    assert "omp_all_memory" in " ".join(report["tasks"]["notes"])


def test_cancellation_goes_on_working(run, pairing):
    """LLVM 14 can hang when a team of passive threads is cancelled, even without takt."""
    report = run("cancels", *["team"] * (pairing == "gcc"), env={"OMP_CANCELLATION": "true"})
    assert (total(report, "submitted"), total(report, "executed")) == (2, 1)
    assert not report.open and not report.errors
    if pairing == "gcc":
        assert any("libgomp does not tell" in warning for warning in report["warnings"])
    else:
        assert total(report, "cancelled") == 1


@pytest.mark.slow
def test_an_edge_reaches_any_distance_in_flat_memory(takt, run, pairing):
    """LLVM's runtime itself keeps every reader of a datum."""
    peaks = []
    for count in [300_000, 600_000] if pairing == "gcc" else [70_000]:
        report = run("many", count, flags=EXACT)
        assert report["tasks"]["critical_path_ns"] == 5300
        peaks.append(int(takt.process.stdout))
    assert SANITIZER or peaks[-1] < peaks[0] + (4 << 20)


def test_a_forked_child_has_its_own_teams(run):
    report = run("forks")
    report.assert_clean()
    assert own_rows(report) == {"omp task/item": 1, "after": 2, "after/omp task/item": 4}


def test_it_can_be_switched_off(run):
    report = run("barriers", flags=[*QUIET, "--openmp=0"])
    assert not any("omp" in path for path in report.rows) and report.calls["inner"] == 8


def plugin_of(build, compiler, *flags):
    return compile_with(build, compiler, "openmp_plugin.c", "-shared", "-fPIC", *flags, link=False)


def load(takt, build, *plugins):
    return takt.run(build("openmp_host.c", link=False), "loads", *plugins, flags=QUIET, env=USUAL)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_runtime_that_comes_by_dlopen_and_runs_in_a_constructor(takt, build, compiler):
    report = load(takt, build, plugin_of(build, compiler, "-DEARLY"))
    report.assert_clean()
    assert without_places(report.calls)["omp parallel"] == 6 and total(report, "executed") == 6


def test_each_plugin_keeps_its_own_copy_of_libgomp(takt, build, tmp_path):
    """As Python's packages do, the second plugin brings the runtime under another name."""
    first = plugin_of(build, "gcc", "-Wl,-rpath,$ORIGIN")
    runtime = subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()
    for source, name in [(first, "second.so"), (runtime, "libgimp.so.1")]:
        with open(source, "rb") as file:
            (tmp_path / name).write_bytes(file.read().replace(b"libgomp.so.1", b"libgimp.so.1"))
    report = load(takt, build, first, tmp_path / "second.so")
    report.assert_clean()
    assert without_places(report.calls)["omp parallel"] == 6 and total(report, "executed") == 6


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD", "linked"])
def test_the_users_own_tool_comes_first(takt, build, variable):
    tool = build("openmp_tool.c", "-shared", "-fPIC", link=False)
    program = compile_with(build, "clang", "openmp.c", *[tool] * (variable == "linked"))
    env = {**USUAL, variable: tool}
    report = takt.run(program, "barriers", flags=QUIET, env=env)
    assert takt.process.stdout == "the other tool has the runtime\n"
    assert not any("omp" in path for path in report.rows)
    assert "another OMPT tool" in report["warnings"][0]
    report = takt.run(program, "barriers", flags=QUIET, env={**env, "DECLINE": 1})
    report.assert_clean()
    assert without_places(report.calls)["holder/omp parallel"] == 12


def test_a_runtime_that_the_user_preloads(takt, build):
    report = takt.run(compile_with(build, "gcc", "openmp.c"), "barriers", flags=QUIET,
                      env={**USUAL, "LD_PRELOAD": "libgomp.so.1"})
    assert without_places(report.calls)["holder/omp parallel"] == 12


def test_a_program_without_a_runtime_is_given_none(takt, build):
    report = takt.run(build("openmp_host.c", link=False), "lists_objects", flags=QUIET)
    assert "libtakt-openmp" in takt.process.stdout
    assert not re.search("libg?omp|libstarpu|libpfm", takt.process.stdout)
    assert (report["regions"], report["warnings"]) == ([], [])
