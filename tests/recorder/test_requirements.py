"""Lines of the requirements that the suites of single features leave out."""
import array
import json
import os
import re
import shlex

import pytest

from conftest import CXX, PREFIX, TIMEOUT, Report, unsanitized
from gpu_support import GATHER, GATHER_NAME, cuda_fixture, needs_fake  # noqa: F401
from job_support import task
from report_play import MS, S, WAIT, command, count, play, refusal, region, text


@pytest.fixture
def scenario(takt, build):
    return lambda name, **env: takt.record(build("requirements.c"), name,
                                           env={"TAKT_CLOCK": "monotonic", **env})


def test_s1_6_s1_7_every_rule_is_polled_each_10_ms_and_each_transition_is_logged(takt, scenario):
    scenario("rules", TAKT_SAMPLE="off", TAKT_SAMPLE_LOG=1).assert_clean()
    assert re.findall(r"'rule' (\w+) at (\d+)\.000 ms", takt.process.stderr) == [
        ("starts", "10"), ("stops", "20")]


def test_s1_8_readings_are_stamped_and_trigger_nothing_by_default(scenario):
    assert scenario("readings")["phases"] == []


@needs_fake
def test_s1_12_the_text_lists_sampled_kernels_by_name(cuda, takt):
    cuda(f"launch spin 10; sync; launch spin 10; sync; launch {GATHER} 1; launch bare 1; sync",
         flags=["--sample-kernel=spin,gather,never"])
    block = text(takt).split("\ntarget kernel ")[1].split("\n\n")[0].splitlines()[1:]
    assert [line.rsplit(None, 1) for line in block] == [[GATHER_NAME, "1"], ["spin", "2"]]


@unsanitized("ThreadSanitizer holds signals back until its next call", "thread")
def test_s1_14_a_phase_shows_its_rate_and_its_five_hottest_functions(takt, scenario):
    [phase] = [phase for phase in scenario("seven_functions")["phases"] if phase["name"] == "wide"]
    own = {function["name"]: function["self_samples"] for function in phase["functions"]}
    assert sum(map(bool, own.values())) > 5
    title, *lines = text(takt).split("\nwide ")[1].splitlines()
    samples = phase["samples"]
    assert title.split() == ["1", "40.0", "ms", f"{samples / 40:.4f}", f"{samples:,}"]
    shown = [(line[2:].split()[0], line.split()[2]) for line in lines[:5]]
    assert [own[name] for name, _ in shown] == sorted(own.values(), reverse=True)[:5]
    assert all(share == f"{100 * own[name] / samples:.1f}%" for name, share in shown)
    assert not re.match(r"..\w+  ", lines[5])


@pytest.mark.parametrize("period", [4, 32])
def test_s1_19_the_period_is_from_5_to_31(takt, period):
    assert "from 5 to 31" in refusal(takt, "run", "--gpu-sample-period", period, "--", "true")


def test_s3_3_a_reset_and_a_switch_start_afresh_and_stopping_ends_the_time(takt, scenario):
    scenario("restart")
    report = Report(json.loads(takt.process.stdout))
    assert (report.calls, report.errors, report["wall_ns"]) == ({"later": 1}, {}, 4 * MS)


def test_s3_12_neither_loading_nor_a_timing_error_pins_the_program(takt, scenario):
    """The clock stands still while takt loads, so a wait for it would never end."""
    assert scenario("timing_errors").errors == {"clock_steps": 3}
    assert int(takt.process.stdout) == len(os.sched_getaffinity(0))


@pytest.mark.parametrize("clock", ["monotonic", "counter"])
def test_s3_14_a_count_of_calls_passes_32_bits(takt, build, clock):
    """The file is the memory, so the test can stand in for the first four billion calls."""
    calls = "".join(region("a", ns) for ns in range(100))
    words = command(takt, build, (calls + WAIT) * 2 + calls)
    with takt.start(*words, env={"TAKT_OUTPUT": takt.new_profile(), "TAKT_CLOCK": clock,
                                 "TAKT_STAGE": "never"}) as process:
        looks = []
        for go_on in "\n", "":
            assert process.stdout.readline() == "waiting\n"
            [file] = takt.profile.glob("*.proc")
            looks.append(array.array("Q", file.read_bytes()))
            print(go_on, end="", file=process.stdin, flush=True)
        with open(file, "r+b") as data:
            data.seek(8 * list(zip(*looks)).index((100, 200)))
            data.write(array.array("Q", [2**32 - 5]))
        process.communicate("\n", timeout=TIMEOUT)
    assert takt.report().calls == {"a": 2**32 + 95}


def test_s4_1_a_scope_cannot_be_copied(takt):
    takt.execute(*shlex.split(CXX), "-std=c++17", "-fsyntax-only", f"-I{PREFIX / 'include'}",
                 "-x", "c++", "-", input="""#include <takt/takt.hpp>
        static_assert(std::is_constructible_v<takt::scope, const char *>);
        static_assert(!std::is_copy_constructible_v<takt::scope>);
        static_assert(!std::is_copy_assignable_v<takt::scope>);""")


def test_s4_8_only_rank_0_echoes(takt, build):
    words = command(takt, build, region("a", 1))
    env = {"TAKT_OUTPUT": takt.new_profile(), "TAKT_ECHO": 1}
    assert [takt.execute(*words, env={**env, **task(rank, 2)}).stderr
            for rank in range(2)] == ["a {\n}\n", ""]


def test_s4_14_one_rank_shows_time_flops_their_rate_and_memory(takt, build):
    play(takt, build, region("work", 2 * S, count("flop", 6 * 10**9), count("alloc_bytes", 3 << 30),
                             count("free_bytes", 1 << 30)))
    titles, row = text(takt).split("\nregion ")[1].splitlines()[:2]

    def under(title):
        return row[:len("region ") + f" {titles} ".index(f" {title} ") + len(title)].split("  ")[-1]

    assert [under(title).strip() for title in ("total", "flop", "f/s", "m")] == [
        "2.00 s", "6.00 G", "3.00 GFLOP/s", "2.00 GiB"]
