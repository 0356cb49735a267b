"""Events in regions and tasks. Page faults stand in for the hardware's, which few guests have."""
import collections
import ctypes.util
import platform
import random
import re
import subprocess

import pytest

from conftest import SANITIZER

# The first run of any code, takt's included, faults in a few pages of its own.
SLACK = 400 if SANITIZER else 60


@pytest.fixture(scope="module")
def program(build):
    if not ctypes.util.find_library("pfm"):
        pytest.skip("libpfm4 is not installed")
    program = build("hardware.c")
    if subprocess.run([program, "probe"]).returncode:
        pytest.skip("perf_event is not permitted here")
    return program


@pytest.fixture
def count(takt, program):
    def run(events, *arguments, flags=(), **env):
        return takt.run(program, *arguments, flags=["--sample", "off", "--events", events, *flags],
                        env=env)

    return run


def assert_counts(report, counter, expected, slack=SLACK, short=0):
    found = {path: row["counters"].get(counter, 0) for path, row in report.rows.items()}
    assert found.keys() == expected.keys()
    assert all(-short <= found[path] - pages <= slack for path, pages in expected.items()), found


NESTED = {"outer": 1500, "outer/inner": 1000, "outer/idle": 0, "last": 400}


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_events_are_counters_of_the_regions(count, flags):
    report = count("page-faults,minor-faults:u,page-faults", "nested", flags=flags)
    report.assert_clean()
    assert report["counters"].keys() == {"page_faults", "minor_faults_u"}
    for counter in report["counters"]:
        assert_counts(report, counter, NESTED)
        assert 1900 <= report["counters"][counter] <= 1900 + SLACK


def test_a_linked_program_takes_the_variable_and_metrics_take_the_counter(takt, program):
    report = takt.record(program, "nested", env={"TAKT_EVENTS": "page-faults"})
    assert_counts(report, "page_faults", NESTED)
    assert re.search("calls .* page_faults", takt("report", takt.profile).stdout)
    rows = takt("report", takt.profile, "--format", "csv", "--filter", "inner", "--columns",
                "floor(page_faults / calls / 100)").stdout.splitlines()
    assert rows[-1].endswith(",1")


@pytest.mark.parametrize("seed", range(5))
def test_random_nesting_against_a_plain_count(count, seed):
    """The last regions are left open at exit."""
    chance = random.Random(seed)
    words, path, expected = [], [], collections.Counter()
    for _ in range(30):
        if path and chance.random() < 0.45:
            words.append("-")
            path.pop()
        else:
            path.append(chance.choice("ab"))
            words.append(path[-1])
        words.append(chance.randint(1, 3) * 100)
        for depth in range(len(path)):
            expected["/".join(path[:depth + 1])] += words[-1]
    assert_counts(count("page-faults", "script", *words), "page_faults", expected)


def test_calls_that_are_not_recorded_or_too_deep_lose_nothing(count):
    words = "script a 100 b 200 c 400 - 800 - -".split()
    assert_counts(count("faults", *words, flags=["--record-depth", "2"]), "faults",
                  {"a": 1500, "a/b": 1400})
    assert_counts(count("faults", *words, flags=["--max-depth", "2"]), "faults",
                  {"a": 1500, "a/b": 1000, "a/c": 400})


@pytest.mark.parametrize("name, pmu, cause", [
    ("cycles", "none", "this machine has no such counter"),
    ("cylces", "faults", "libpfm4 knows no such event on this CPU"),
    ("cycles:nonsense", "faults", "invalid event attribute"),
    ("x" * 300, "faults", "its name is too long"),
])
def test_what_is_lacking_is_unavailable_and_never_zero(count, name, pmu, cause):
    report = count(f"{name},page-faults", "nested", PMU=pmu)
    [warning] = report["warnings"]
    assert name[:100] in warning and warning.endswith(f"is unavailable: {cause}")
    assert report["counters"].keys() == {"page_faults"}
    assert_counts(report, "page_faults", NESTED)


def test_no_permission_is_named(count):
    report = count("page-faults", "nested", PMU="denied")
    assert report["counters"] == {} and "perf_event_paranoid" in report["warnings"][0]


def test_an_event_of_the_kernel_counts_there_or_is_unavailable(count):
    report = count("context-switches", "sleeps")
    if report["warnings"]:
        assert report["counters"] == {} and "happens in the kernel" in report["warnings"][0]
    else:
        assert report["counters"]["context_switches"] >= 5


@pytest.mark.parametrize("pmu", ["faults", "hosted", "blunt"])
def test_hardware_events_take_the_same_path(count, pmu):
    report = count("cycles,L1-dcache-load-misses", "nested", PMU=pmu)
    report.assert_clean()
    assert_counts(report, "cycles", NESTED)
    assert_counts(report, "L1_dcache_load_misses", NESTED)


def test_multiplexed_counts_are_scaled_and_flagged(count):
    report = count("cycles", "nested", PMU="turns")
    [warning] = report["warnings"]
    assert "'cycles'" in warning and "scaled" in warning
    assert_counts(report, "cycles", NESTED, slack=SLACK + 60, short=8)


def test_an_event_that_never_has_its_turn_is_not_zero(count):
    report = count("cycles", "nested", PMU="starved")
    assert report["counters"] == {} and "counts are missing" in report["warnings"][0]


def test_workers_count_under_their_context_and_leave_no_descriptors(count):
    report = count("page-faults", "threads")
    report.assert_clean()
    assert_counts(report, "page_faults", {"whole": 3000, "whole/part": 2000}, slack=10 * SLACK)


def test_a_forked_child_counts_for_itself(count):
    report = count("page-faults", "forks")
    report.assert_clean()
    assert_counts(report, "page_faults", {"parent": 600, "child": 2000})


def test_a_descriptor_that_the_program_has_taken_is_left_alone(count):
    report = count("page-faults", "closes")
    [warning] = report["warnings"]
    assert "closed its descriptor" in warning
    assert_counts(report, "page_faults", {"before": 300, "during": 0, "after": 500})


def test_the_program_keeps_half_of_its_descriptors_and_a_long_list_is_cut(count):
    names = [f"{name}{modes}" for modes in ["", ":u", ":u=1", ":k=0:u", ":u:k=0", ":u=1:k=0"]
             for name in ["faults", "page-faults", "minor-faults", "perf::faults", "task-clock",
                          "cpu-clock"]]
    report = count(",".join(names), "few_descriptors")
    assert len(report["counters"]) == 8
    assert sum("ulimit -n" in warning for warning in report["warnings"]) == 24
    assert sum("those after it are ignored" in warning for warning in report["warnings"]) == 1


def test_a_reset_clears_the_counts_and_keeps_the_warning(count):
    report = count("page-faults,cycles", "resets", PMU="none")
    assert_counts(report, "page_faults", {"work": 300})
    assert "'cycles' is unavailable" in report["warnings"][0]


GROUPS = ["l1i", "l1d", "l2", "l3", "instructions", "tlb", "branches"]


@pytest.fixture
def measure(takt, program):
    """The groups that arrive. A field is "y" if it has the body's count, and "-" if it is -1."""

    def run(ending="returns", scaled=0, **env):
        takt.run(program, "task", ending, flags=["--sample", "off"], env=env)
        groups = {}
        for name, line in zip(GROUPS, takt.process.stdout.splitlines(), strict=True):
            if line:
                *fields, flag = map(int, line.split())
                assert flag == scaled
                assert all(count == -1 or 990 <= count <= 1000 + SLACK for count in fields), fields
                groups[name] = "".join("-" if count == -1 else "y" for count in fields)
        return groups

    return run


@pytest.mark.parametrize("pmu", ["faults", "turns"])
def test_S5_22_groups_cover_the_body_on_any_thread(measure, pmu):
    groups = measure(PMU=pmu, scaled=pmu == "turns")
    assert (groups["l1i"], groups["l1d"], groups["l3"]) == ("yy", "yy", "yy")
    assert re.fullmatch("yy...y", groups["instructions"]) and groups["branches"][2] == "y"
    assert "tlb" not in groups


@pytest.mark.skipif(platform.machine() != "x86_64", reason="libpfm4 has only this kind's tables")
@pytest.mark.parametrize("cpu, instructions, branches", [
    ("hsw", "...", "y-y"), ("skx", "yyy", "y-y"), ("icx", "yyy", "yyy"), ("spr", "yyy", "yyy"),
    ("amd64_fam17h_zen2", "---", "y-."), ("amd64_fam19h_zen3", "---", "y-.")])
def test_S5_22_libpfm_knows_the_names_for_each_cpu(measure, cpu, instructions, branches):
    groups = measure(PMU="faults", LIBPFM_FORCE_PMU=cpu)
    assert re.fullmatch(f"..{instructions}.", groups.get("instructions", "------"))
    assert re.fullmatch(branches, groups["branches"]) and groups["l2"] == "yy"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="libpfm4 has only this kind's tables")
def test_S5_22_S5_23_the_tlb_has_a_group_and_the_branch_total_is_of_conditional_ones(measure):
    assert measure(PMU="other")["tlb"] == "yy"
    assert measure(PMU="other", LIBPFM_FORCE_PMU="icx")["branches"] == "-yy"


@pytest.mark.parametrize("pmu, ending", [("none", "returns"), ("denied", "returns"),
                                         ("starved", "returns"), ("faults", "fails"),
                                         ("faults", "closes")])
def test_S5_23_a_group_with_no_available_field_is_absent(measure, pmu, ending):
    assert measure(ending, PMU=pmu) == {}
