"""PC sampling under the one controller, against the fake CUPTI."""
import re

import pytest

from gpu_support import (GATHER, GATHER_NAME, Pc, cuda_fixture, describe, lines,  # noqa: F401
                         needs_fake, only_warning, samples, work)

pytestmark = needs_fake


def stalls(row):
    return [(stall["name"], stall["samples"], stall["not_issued_samples"])
            for stall in row["stalls"]]


@pytest.mark.parametrize("switches", ["", "other_reasons", "batch=1", "lazy", "last", "cumulative",
                                      "ignore_crc_callback", "early_shutdown"])
def test_S1_15_a_phase_has_functions_lines_and_stalls(cuda, switches):
    report = cuda(f"start p; launch {GATHER} 100; launch lossy 10; launch bare 10; sync; stop",
                  switches)
    report.assert_clean()
    (phase,) = report["gpu"]["phases"]
    assert phase == {**phase, "name": "p", "samples": 1110, "dropped_samples": 20,
                     "non_user_samples": 10, "overflows": 0}
    assert sum(count for _, count, _ in stalls(phase)) == 1080
    gather, lossy, bare = phase["functions"]
    assert (gather["name"], gather["samples"], lossy["samples"]) == (GATHER_NAME, 1000, 50)
    assert stalls(gather)[:2] == [("long_scoreboard", 600, 300), ("lg_throttle", 200, 100)]
    assert [(line["file"], line["line"], line["samples"]) for line in gather["lines"]] == [
        ("/source/gather.cu", 12, 900), ("/source/gather.cu", 15, 100)]
    assert stalls(gather["lines"][1]) == [("wait", 100, 50)]
    assert [(line["line"], line["offset"]) for line in bare["lines"]] == [(None, 0x70)]
    assert report["gpu"]["period_cycles"] == 2**11


def test_the_text_report_says_what_ran_where_and_why_it_stalled(cuda, takt):
    report = cuda(f"begin solve; start p; launch {GATHER} 100; launch lossy 10; upload 2048; sync; "
                  f"stop; end")
    text = " ".join(takt("report", takt.profile).stdout.split())
    meaning = report["gpu"]["stall_reasons"]["long_scoreboard"]
    for words in ["gather", "gather.cu:12", "long_scoreboard", meaning, "dropped", "idle",
                  "copy host to device"]:
        assert words in text
    assert "not_issued" not in text


def test_every_stall_reason_has_a_meaning_and_an_unknown_one_is_kept(cuda, takt):
    known = ("barrier branch_resolving dispatch_stall drain imc_miss lg_throttle long_scoreboard "
             "math_pipe_throttle membar mio_throttle misc no_instructions not_selected selected "
             "short_scoreboard sleeping tex_throttle wait warpgroup_arrive").split()
    describe(takt.folder / "all", [Pc("k", "k.cu", 1, 0, reason, weight + 1)
                                   for weight, reason in enumerate([*known, "novel"])])
    gpu = cuda("module all; start p; launch k 1; sync", "other_reasons")["gpu"]
    assert [name for name, _, _ in stalls(gpu["phases"][0])] == ["novel", *reversed(known)]
    assert len({gpu["stall_reasons"][reason] for reason in known} - {None, ""}) == len(known)


@pytest.mark.parametrize("switches", ["", "late", "last", "per_thread", "cumulative"])
def test_S1_2_a_kernel_belongs_to_the_phase_of_its_launch(cuda, switches):
    report = cuda(f"launch {GATHER} 10; start a; launch spin 10; launch lossy 1; start b; "
                  f"launch bare 10; launch lossy 2; stop; launch {GATHER} 10; start a; "
                  f"launch spin 1; stop; sync", switches)
    wanted = {"a": {"spin": 77, "lossy": 5}, "b": {"bare": 30, "lossy": 10}}
    if switches == "last":  # The buffer that Disable fills holds one range.
        wanted = {"a": {"spin": 77, "lossy": 5}, "b": {"bare": 30}}
    assert samples(report) == wanted
    assert {phase["name"]: phase["dropped_samples"] for phase in report["gpu"]["phases"]} == {
        "a": 2, "b": 4}


def test_more_instructions_than_a_buffer_holds_are_all_drained(cuda, takt):
    describe(takt.folder / "big", [Pc("k", "k.cu", n + 1, 16 * n, "wait", 1) for n in range(300)])
    report = cuda("module big; start p; launch k 2; sync", "batch=7")
    assert samples(report) == {"p": {"k": 600}}
    assert set(lines(report).values()) == {2}


OUTSIDE = "launch bare 5"


@pytest.mark.parametrize("name, opens, closes, flags", [
    ("p", "start_if no; launch bare 1; flag 1; start_if p", "stop", []),
    ("r", "rule r; flag 1; await 1", "flag 0; await 0", []),
    ("Time Window", "window; windows 1; await 1", "windows 0", []),
    ("Region: hot", "begin hot", "end", ["--sample-region=h*"]),
    ("High Performance Period", "reading 0.8 0.6 1", "reading 0.4 0.6 1",
     ["--sample-metrics=0.7,0.5"]),
    ("Low Efficiency Investigation", "reading 0.5 0.1 0.3", "reading 0.1 0.1 1",
     ["--sample-metrics=0.7,0.5"]),
    ("High Performance Period", "utilise 90 60; await 1", "utilise 10 10; await 0",
     ["--sample-metrics=0.7,0.5"]),
], ids=["S1_5", "S1_7", "S1_13", "region", "S1_9", "S1_10", "nvml"])
def test_each_trigger_samples_its_own_kernels_alone(cuda, name, opens, closes, flags):
    report = cuda(f"{OUTSIDE}; {opens}; launch spin 10; launch spin 20; {closes}; {OUTSIDE}; sync",
                  flags=flags)
    report.assert_clean()
    assert samples(report) == {name: {"spin": 210}}


def test_utilisation_alone_opens_no_phase_and_is_not_read_unasked(cuda):
    report = cuda("utilise 90 10; launch spin 1; until nvmlDeviceGetUtilizationRates 2; "
                  "launch spin 1; sync", flags=["--sample-metrics=0.7,0.5"])
    assert report["phases"] == []
    cuda("launch spin 1; sync; until records_delivered 1")
    assert cuda.counts["nvmlInit_v2"] == 0


@pytest.mark.parametrize("opening, flags", [
    ("", ["--sample-kernel=spin,gather"]), ("runtime; ", ["--sample-kernel=s?in,_Z6gather*"]),
    ("target spin; target gather*; ", [])])
def test_S1_11_target_kernels_get_phases_and_counts(cuda, takt, opening, flags):
    report = cuda(f"{opening}{OUTSIDE}; stream 1; launch spin 10; stream 2; launch_ex spin 20; "
                  f"{OUTSIDE}; launch {GATHER} 1; bad_launch spin 1; {OUTSIDE}; sync", flags=flags)
    report.assert_clean()
    assert samples(report) == {"Kernel: spin": {"spin": 210},
                               f"Kernel: {GATHER_NAME}": {GATHER_NAME: 10}}
    assert report["gpu"]["targets"] == [{"name": GATHER_NAME, "count": 1},
                                        {"name": "spin", "count": 2}]


def test_S1_21_a_target_leaves_anothers_phase_alone(cuda):
    report = cuda("start p; launch spin 10; launch bare 1; stop; sync",
                  flags=["--sample-kernel=spin"])
    assert (samples(report), report["gpu"]["targets"]) == ({"p": {"spin": 70, "bare": 3}}, [])


def test_S1_24_overlapping_targets_count_only_when_they_own_a_phase(cuda):
    report = cuda("threads 4; stream 1; repeat 10; launch spin 10; done; stream_sync; done",
                  "linger=20 stop_deadlocks=50", flags=["--sample-kernel=spin"])
    ((phase,), (target,)) = report["phases"], report["gpu"]["targets"]
    assert 1 <= target["count"] == phase["count"] <= 40
    assert samples(report) == {"Kernel: spin": {"spin": cuda.counts["samples_taken"]}}
    assert work(report) == {"spin": (40, 400000)}


def test_S1_24_counts_pass_32_bits(cuda, takt):
    # Each of CUPTI's counts has 32 bits, and holds one launch here.
    describe(takt.folder / "hot", [Pc("k", "k.cu", 1, 0, "wait", 3_000_000)])
    report = cuda("module hot" + "; start p; launch k 1000; sync; stop" * 3)
    report.assert_clean()
    (phase,) = report["gpu"]["phases"]
    assert samples(report) == {"p": {"k": 9 * 10**9}}
    assert lines(report) == {("/source/k.cu", 1): 9 * 10**9}
    assert (phase["samples"], stalls(phase)) == (9 * 10**9, [("wait", 9 * 10**9, 45 * 10**8)])
    assert re.search(r"(?m)^p +9.00 G ", takt("report", takt.profile).stdout)


def test_no_stop_meets_another_threads_launch(cuda):
    report = cuda("threads 3; stream 1; repeat 15; start p; launch spin 5; stop; launch spin 5; "
                  "done; stream_sync; done; sync", "linger=20 stop_deadlocks=100")
    assert sum(samples(report).get("p", {}).values()) == cuda.counts["samples_taken"]
    assert work(report) == {"spin": (90, 450000)}


@pytest.mark.parametrize("mode, wanted", [
    ("always", {None: {"bare": 30}, "p": {"spin": 70}}), ("off", {})])
def test_sampling_always_or_never(cuda, mode, wanted):
    script = f"{OUTSIDE}; start p; launch spin 10; stop; {OUTSIDE}; sync"
    assert samples(cuda(script, flags=[f"--gpu-sample={mode}"])) == wanted
    assert cuda.counts["cuptiPCSamplingEnable"] == len(wanted) // 2


def test_the_period_and_the_buffer_are_set_only_on_request(cuda):
    script = "start p; launch spin 1; sync"
    cuda(script)
    assert (cuda.counts["period_set"], cuda.counts["hardware_size_set"]) == (0, 0)
    report = cuda(script, flags=["--gpu-sample-period=7", "--gpu-sample-buffer=64M"])
    assert (report["gpu"]["period_cycles"], cuda.counts["hardware_size_set"]) == (128, 64 << 20)


@pytest.mark.parametrize("opening, switches", [("runtime; ", ""), ("", "per_thread")])
def test_no_edge_waits_inside_a_capture(cuda, opening, switches):
    report = cuda(f"{opening}bad_capture; stream 1; start a; launch bare 10; capture; start b; "
                  f"launch spin 10; stream 2; stream_sync; stream 1; end_capture; graph; graph; "
                  f"stop; graph; sync", switches, flags=["--sample-kernel=spin"])
    assert samples(report) == {"a": {"bare": 30}, "b": {"spin": 140}}


def test_a_target_in_a_capture_opens_no_phase(cuda):
    report = cuda("stream 1; capture; launch spin 10; end_capture; launch spin 1; sync",
                  flags=["--sample-kernel=spin"])
    assert (report["gpu"]["targets"], len(report["phases"])) == ([{"name": "spin", "count": 1}], 1)


@pytest.mark.parametrize("switches", ["", "lazy"])
def test_modules_whose_crcs_collide_keep_their_own_lines(cuda, takt, switches):
    for number in (1, 2, 3):
        describe(takt.folder / f"m{number}", [Pc("k", f"v{number}.cu", number, 16, "wait", 1)])
    report = cuda("start p; module m1; launch k 10; unload; module m2; launch k 20; module m3; "
                  "launch k 30; sync", switches)
    assert lines(report) == {(f"/source/v{number}.cu", number): 10 * number for number in (1, 2, 3)}


def test_a_destroyed_contexts_samples_are_kept_and_its_address_is_reused(cuda):
    report = cuda("runtime; start p; launch spin 10; destroy; context 0 1; module kernels; "
                  "launch bare 10; destroy; context 0 0; module kernels; launch spin 1; sync")
    report.assert_clean()
    assert samples(report) == {"p": {"spin": 77, "bare": 30}}
    assert [device["busy_ns"] for device in report["gpu"]["devices"]] == [11000, 10000]


def test_two_devices_are_sampled_at_once(cuda):
    report = cuda("context 1 1; module kernels; start p; launch spin 10; context 0; "
                  "launch bare 10; stop; launch spin 1; sync; context 1; launch bare 1; sync")
    report.assert_clean()
    assert samples(report) == {"p": {"spin": 70, "bare": 30}}


def test_two_contexts_on_one_device_take_turns(cuda):
    report = cuda("context 1 0; module kernels; start a; launch spin 10; context 0; launch bare 1; "
                  "stop; start b; launch bare 10; sync; context 1; sync")
    assert samples(report) == {"a": {"spin": 70}, "b": {"bare": 30}}
    only_warning(report, "context")


@pytest.mark.parametrize("switches", ["", "batch=1 late"])
def test_S1_19_serialised_kernels_are_drained_one_by_one(cuda, switches):
    report = cuda("start p; launch bare 10; threads 3; stream 1; repeat 5; launch spin 10; done; "
                  "done; sync; stop", switches, ["--gpu-sample-serial"])
    report.assert_clean()
    assert samples(report) == {"p": {"bare": 30, "spin": 1050}}


def test_a_graph_is_counted_as_unsampled_while_kernels_are_serialised(cuda):
    report = cuda("stream 1; capture; launch spin 10; end_capture; start p; graph; sync; stop",
                  flags=["--gpu-sample-serial"])
    assert (samples(report), report.errors) == ({}, {"gpu_unsampled": 1})
