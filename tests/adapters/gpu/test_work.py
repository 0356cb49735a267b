"""Kernels, copies and memsets in the tree and on the timeline, against the fake CUPTI."""
import collections
import json
import random
import signal

import pytest

from conftest import ADAPTERS, Report, unsanitized
from export_support import TIMELINES, timeline_of
from gpu_support import (GATHER, GATHER_NAME, cuda_fixture, known_layout,  # noqa: F401
                         needs_fake, only_warning, samples, work)

pytestmark = needs_fake

EVERY_KIND = (f"begin setup; upload 4000; memset 500; end; begin solve; repeat 3; begin step; "
              f"launch {GATHER} 100; launch_ex spin 20; end; done; cooperative spin 7; copy 64; "
              f"peer 32; end; bad_launch spin 1; sync; download 8")


@pytest.mark.parametrize("opening, switches", [
    ("", ""), ("runtime; ", ""), ("", "per_thread"), ("runtime; ", "future lazy"),
    ("", "correlation=0xfffffff8"), ("", "injections=3"),
    ("", "early_shutdown"), pytest.param("", "real_walk", marks=known_layout)])
def test_work_is_under_the_region_that_launched_it(cuda, opening, switches):
    report = cuda(opening + EVERY_KIND, switches)
    report.assert_clean()
    assert work(report, "kind", "calls", "total_ns", "bytes") == {
        "setup/copy host to device": ("copy", 1, 4000, 4000),
        "setup/memset": ("memset", 1, 500, 500),
        f"solve/step/{GATHER_NAME}": ("kernel", 3, 300000, 0),
        "solve/step/spin": ("kernel", 3, 60000, 0),
        "solve/spin": ("kernel", 1, 7000, 0),
        "solve/copy device to device": ("copy", 1, 64, 64),
        "solve/copy peer to peer": ("copy", 1, 32, 32),
        "copy device to host": ("copy", 1, 8, 8)}
    totals = {"/".join(row["path"]): row["total_ns"] for row in report["gpu"]["regions"]}
    assert totals == {"setup": 4500, "solve": 367096, "solve/step": 360000}


def test_tracing_alone_neither_samples_nor_waits(cuda):
    assert samples(cuda("repeat 5; launch spin 10; done; stream_sync")) == {}
    assert cuda.counts["cuStreamSynchronize"] == 1
    assert [call for call in cuda.counts if "PCSampling" in call or "CtxSynch" in call] == []


@pytest.mark.parametrize("opening, switches, wanted", [
    ("runtime; ", "", {"cudaMemcpy": 2, "cudaDeviceSynchronize": 1, "cudaStreamSynchronize": 1,
                       "cudaFree": 1}),
    *[("", switches, {"cuMemcpyHtoD": 1, "cuMemcpyDtoH": 1, "cuCtxSynchronize": 1,
                      "cuStreamSynchronize": 1, "cuMemFree": 1}) for switches in ("", "per_thread")]
])
def test_blocking_calls_are_regions_and_takts_own_waits_are_not(cuda, opening, switches, wanted):
    report = cuda(f"{opening}begin r; upload 1; download 1; copy 1; memset 1; start p; "
                  f"launch spin 1; stop; sync; launch spin 1; stream_sync; free; end", switches)
    assert report.calls == {"r": 1, **{f"r/{name}": calls for name, calls in wanted.items()}}


def test_a_graphs_work_belongs_to_its_launch_and_not_to_its_capture(cuda):
    report = cuda("runtime; stream 1; begin build; capture; launch spin 10; launch spin 30; "
                  "memset 5; copy 6; end_capture; end; begin run; repeat 4; graph; done; end; sync")
    report.assert_clean()
    assert work(report, "calls", "graph_calls", "total_ns", "min_ns", "max_ns") == {
        "run/spin": (8, 8, 160000, 10000, 30000), "run/memset": (4, 4, 20, 5, 5),
        "run/copy device to device": (4, 4, 24, 6, 6)}


def spans_of(takt, form="chrome"):
    """The timeline, and the calls of each stream in order. A stream may have several rows."""
    timeline, spans = timeline_of(takt, form), {}
    for thread in timeline.threads.values():
        if (name := thread.name.decode()).startswith("GPU"):
            spans[name] = sorted(spans.get(name, []) + thread.calls, key=lambda call: call.begin)
    return timeline, spans


def test_idle_time_is_the_gaps_and_overlapping_streams_count_once(cuda, takt):
    report = cuda("stream 1; launch spin 20000; stream 2; launch spin 9000; launch spin 4000; "
                  "sync; sleep 3000; launch spin 500; sync; context 1 1; module kernels; "
                  "launch spin 70; sync", flags=["--trace", "--clock=monotonic"])
    first, second = report["gpu"]["devices"]
    assert second == {**second, "id": 1, "busy_ns": 70000, "idle_ns": 0}
    calls = [call for name, calls in spans_of(takt)[1].items() if "GPU 0" in name for call in calls]
    reached, idle = min(call.begin for call in calls), 0
    for call in sorted(calls, key=lambda call: call.begin):
        idle += max(call.begin - reached, 0)
        reached = max(reached, call.end)
    assert first["idle_ns"] >= 2000000 and 20500000 <= first["busy_ns"] <= 33500000
    assert first["idle_ns"] == pytest.approx(idle, rel=0.05)


@pytest.mark.parametrize("form", TIMELINES)
def test_the_timeline_has_a_track_for_each_stream_and_arrows_from_launches(cuda, takt, form):
    cuda("begin a; launch spin 300; end; stream 1; begin b; launch bare 200; memset 1000; end; "
         "sync", flags=["--trace", "--clock=monotonic"]).assert_clean()
    timeline, spans = spans_of(takt, form)
    assert {name: [call.path for call in calls] for name, calls in spans.items()} == {
        "GPU 0 stream 7": [(b"spin",)], "GPU 0 stream 13": [(b"bare",), (b"memset",)]}
    (spin,) = spans["GPU 0 stream 7"]
    assert spin.end - spin.begin == pytest.approx(300000, rel=0.01)
    assert {(start.path, end.path) for start, end in timeline.arrows} == {
        ((b"a",), (b"spin",)), ((b"b",), (b"bare",)), ((b"b",), (b"memset",))}


@pytest.mark.parametrize("seconds", [3600, -3600])
def test_a_step_of_the_real_time_clock_moves_no_work(cuda, takt, seconds):
    report = cuda(f"begin all; launch spin 100; sync; step {seconds}; launch spin 100; sync; end",
                  flags=["--trace"])
    assert work(report) == {"all/spin": (2, 200000)}
    assert report["gpu"]["devices"][0]["idle_ns"] <= report["wall_ns"]
    timeline, spans = spans_of(takt)
    (whole,) = [call for call in timeline.gather("calls") if call.path == (b"all",)]
    slack = 10**9
    assert [whole.begin - slack < call.begin < whole.end + slack
            for call in spans["GPU 0 stream 7"]] == [True, True]


def test_work_is_on_the_timeline_though_recording_is_off_when_it_ends(cuda, takt):
    cuda("launch spin 10; enable 0; launch bare 10; sync", flags=["--trace"])
    assert [call.path for call in spans_of(takt)[1]["GPU 0 stream 7"]] == [(b"spin",)]


def test_threads_launch_under_their_own_regions(cuda):
    report = cuda("begin main; launch spin 1; threads 4; stream 1; begin worker; repeat 100; "
                  "launch spin 2; done; end; stream_sync; done; end; sync",
                  "linger=20")
    report.assert_clean()
    assert work(report) == {"main/spin": (1, 1000), "worker/spin": (400, 800000)}


@pytest.mark.parametrize("count", [3000, pytest.param(100000, marks=pytest.mark.slow)])
def test_a_long_queue_keeps_each_launchs_region(cuda, count):
    report = cuda(f"begin first; launch spin 1; end; begin rest; repeat {count}; memset 1; done; "
                  f"end; sync")
    report.assert_clean()
    assert work(report) == {"first/spin": (1, 1000), "rest/memset": (count, count)}


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_add_up(cuda, seed):
    rng = random.Random(seed)
    steps, path, phase = ["runtime"] * (seed % 2), [], None
    wanted, sampled = collections.defaultdict(list), collections.defaultdict(collections.Counter)
    for _ in range(200):
        choice = rng.random()
        if choice < 0.15:
            path.append(rng.choice("abc"))
            steps.append(f"begin {path[-1]}")
        elif choice < 0.3 and path:
            path.pop()
            steps.append("end")
        elif choice < 0.45:
            phase = rng.choice([None, "p", "q"])
            steps.append(f"stop; start {phase}" if phase else "stop")
        elif choice < 0.65:
            steps.append(rng.choice(["sync", "stream_sync", "settle", "stream 0", "stream 1"]))
        else:
            (name, weight), time = rng.choice([("spin", 7), ("bare", 3)]), rng.randrange(1, 30)
            steps.append(f"{rng.choice(['launch', 'launch_ex', 'cooperative'])} {name} {time}")
            wanted["/".join([*path, name])].append(1000 * time)
            if phase:
                sampled[phase][name] += weight * time
    switches = rng.sample(["late", "batch=1", "future", "other_reasons", "per_thread", "lazy",
                           "withhold_kernels", "enable_ends_tracing"], 4)
    report = cuda("; ".join([*steps, *["end"] * len(path), "sync"]), " ".join(switches))
    report.assert_clean()
    assert work(report, "calls", "total_ns", "min_ns", "max_ns") == {
        key: (len(times), sum(times), min(times), max(times)) for key, times in wanted.items()}
    assert samples(report) == sampled


def test_dropped_and_untimed_records_are_counted(cuda):
    report = cuda("repeat 12; launch spin 10; done; sync", "drop=4 untimed=3")
    assert report.errors == {"gpu_dropped": 3}
    assert work(report, "calls", "untimed_calls", "total_ns", "min_ns") == {
        "spin": (9, 3, 60000, 10000)}
    assert report["gpu"]["devices"][0]["idle_ns"] <= report["wall_ns"]
    only_warning(report, "GPU")


@pytest.mark.parametrize("switches, calls, errors", [
    ("", 3, {}), ("refuse_unfinished", 1, {"gpu_dropped": 2})])
def test_kernels_that_are_still_running_at_exit_are_counted(cuda, switches, calls, errors):
    report = cuda("launch spin 10; sync; launch spin 10; launch spin 10; exit 3", switches,
                  status=3)
    assert (work(report), report.errors) == ({"spin": (calls, 10000)}, errors)


def test_work_that_the_gpu_starts_by_itself_is_not_idle_time(cuda):
    report = cuda("begin r; launch spin 10; child bare 200; migrate 30; end; sync")
    report.assert_clean()
    assert work(report, "kind", "total_ns") == {
        "r/spin": ("kernel", 10000), "r/bare": ("kernel", 200000),
        "migration host to device": ("copy", 30000)}
    assert report["gpu"]["devices"][0]["busy_ns"] == 240000


def test_a_graph_for_the_device_has_graphs_timed_whole(cuda):
    report = cuda("stream 1; capture; launch spin 10; launch spin 20; end_capture; graph; "
                  "capture; launch bare 5; memset 1000; end_capture 4; graph; "
                  "device_graph 70; sync")
    only_warning(report, "launched from the device")
    assert work(report) == {"spin": (2, 30000), "graph": (1, 6000),
                            "graph launched from the device": (1, 70000)}


@pytest.mark.parametrize("flags, sampled", [(["--max-paths=8", "--gpu-sample=off"], {}),
                                            (["--max-stacks=16"], {"p": {"spin": 70}})])
def test_resets_free_their_rows(cuda, flags, sampled):
    report = cuda("repeat 12; reset; start p; launch spin 10; sync; stop; report inside.json; done",
                  flags=flags)
    report.assert_clean()
    assert (work(report), samples(report)) == ({"spin": (1, 10000)}, sampled)


def test_a_capture_can_end_with_a_call_that_is_newer_than_the_headers(cuda):
    report = cuda("stream 1; capture; launch spin 1; end_capture; start p; launch bare 10; sync",
                  "cig")
    assert samples(report) == {"p": {"bare": 30}}


def test_work_from_before_a_reset_or_while_off_does_not_count(cuda):
    report = cuda("start p; launch spin 1; reset; enable 0; launch spin 20; enable 1; start q; "
                  "launch bare 300; sync")
    assert work(report) == {"bare": (1, 300000)}
    assert samples(report) == {"q": {"bare": 900}}
    assert report["gpu"]["devices"][0]["busy_ns"] == 300000


@pytest.mark.parametrize("ending", ["; sync", ""])
def test_a_call_that_a_reset_discarded_gets_no_more_work(cuda, ending):
    report = cuda("begin discarded; launch spin 1; reset; launch bare 300" + ending)
    assert work(report, "calls") == {"bare": (1,)}
    assert "discarded" not in report.rows


def test_a_killed_program_keeps_what_was_flushed(cuda):
    report = cuda("launch spin 10; sync; until records_delivered 1; "
                  "launch bare 10; sync; until records_delivered 2; kill", status=-signal.SIGKILL)
    assert (report["complete"], work(report)["spin"]) == (False, (1, 10000))


@pytest.mark.parametrize("finished", [50, 5000])
def test_a_queued_kernel_hides_no_finished_one_from_a_killed_program(cuda, finished):
    # A task hears of its own work only after a whole flush has been taken in.
    report = cuda(f"repeat {finished - 1}; launch spin 1; done; task; launch spin 1; complete; "
                  f"stream 1; hold 1; repeat 1000; launch bare 1; done; stream 0; stream_sync; "
                  f"response; kill", status=-signal.SIGKILL)
    assert {row["name"] for row in report["gpu"]["work"]} == {"spin"}
    assert sum(row["calls"] for row in report["gpu"]["work"]) == finished
    assert any("last half second" in warning for warning in report["warnings"])


def test_a_program_that_is_killed_before_any_record_says_that_work_is_missing(cuda):
    report = cuda("launch spin 1; kill", status=-signal.SIGKILL)
    assert any("GPU work is missing" in warning for warning in report["warnings"])


@pytest.mark.slow
def test_busy_time_is_exact_when_one_stream_lags_far_behind(cuda):
    report = cuda("stream 1; hold 1; launch bare 3000000; stream 2; repeat 70000; memset 1; done; "
                  "stream_sync; until records_delivered 69000; stream 1; hold 0; sync")
    (device,) = report["gpu"]["devices"]
    assert work(report) == {"bare": (1, 3 * 10**9), "memset": (70000, 70000)}
    assert 3 * 10**9 <= device["busy_ns"] <= 3 * 10**9 + 70000


def test_a_forked_child_leaves_cupti_alone(cuda):
    report = cuda("start p; launch spin 10; fork; launch spin 10; sync; stop")
    assert (work(report), samples(report)) == ({"spin": (2, 20000)}, {"p": {"spin": 140}})


def test_processes_are_merged(cuda, takt):
    command = cuda.command("begin r; start p; launch spin 10; sync; end")
    report = takt.run("sh", "-c", '"$@" && "$@"', "sh", *command, flags=["--sample=off"],
                      env=cuda.environment())
    assert (work(report), samples(report)) == ({"r/spin": (2, 20000)}, {"p": {"spin": 140}})


@pytest.mark.parametrize("injected", [False, True])
def test_a_linked_program_reports_from_inside(cuda, takt, injected):
    script = ("init; context 0 0; module kernels; begin r; start p; launch spin 10; sync; stop; "
              "end; report inside.json")
    more = {"CUDA_INJECTION64_PATH": ADAPTERS / "libtakt-cuda.so"} if injected else {}
    opening = "enable 1; " if injected else "enable 1; attach; "
    command = cuda.command(opening + script, bare=True, link=True)
    process = takt.execute(*command, env=cuda.environment(**more))
    assert (process.stdout, process.stderr) == ("" if injected else "0\n", "")
    report = Report(json.loads((takt.folder / "inside.json").read_text()))
    assert (work(report), samples(report)) == ({"r/spin": (1, 10000)}, {"p": {"spin": 70}})


def test_attaching_under_takt_run_counts_nothing_twice(cuda):
    report = cuda("attach; init; context 0 0; module kernels; attach; launch spin 1; sync",
                  bare=True)
    report.assert_clean()
    assert (work(report), cuda.takt.process.stdout) == ({"spin": (1, 1000)}, "0\n0\n")


@pytest.mark.parametrize("script, flags", [("say hello", []),
                                           ("init; context 0 0; say hello", ["--gpu=0"])])
def test_cupti_is_not_even_loaded_unless_it_is_needed(cuda, takt, script, flags):
    report = cuda(script, flags=flags, bare=True)
    report.assert_clean()
    assert ("gpu" in report, cuda.counts["cupti_loaded"]) == (False, 0)
    assert (takt.process.stdout, takt.process.stderr) == ("hello\n", "")
    assert "GPU" not in takt("report", takt.profile).stdout


@unsanitized("the sanitizer's allocator stands in for the one that --heap counts")
def test_the_cpu_sampler_and_the_heap_work_beside_it(cuda, takt):
    report = takt.run(*cuda.command("start p; launch spin 10; sync"), flags=["--heap"],
                      env=cuda.environment())
    assert (work(report), samples(report)) == ({"spin": (1, 10000)}, {"p": {"spin": 70}})


@pytest.mark.slow
def test_work_that_comes_too_late_for_its_region_is_kept_with_a_warning(cuda):
    report = cuda("begin r; repeat 300000; memset 1; done; end; sync")
    assert sum(calls for calls, _ in work(report).values()) == 300000
    only_warning(report, "region")


@pytest.mark.parametrize("script, switches, least, most", [
    ("launch spin 300; complete; no_response; sync", "", 300000, 300000),
    ("runtime; copy 77; complete; no_response; sync", "", 77, 77),
    ("stream 1; capture; launch spin 10; launch spin 20; end_capture; graph; complete; "
     "no_response; sync", "", 20000, 10**12),
    ("bad_launch spin 1; complete", "", None, None),
    ("launch spin 1; complete; sync", "drop=1", None, None),
    ("launch spin 1; complete; fatal", "", None, None),
], ids=["kernel", "copy", "graph", "refused", "dropped", "fatal"])
def test_a_task_completes_with_its_gpu_work_and_even_if_that_is_lost(cuda, takt, script, switches,
                                                                     least, most):
    cuda(f"task; {script}; response", switches)
    length = takt.process.stdout.strip()
    assert least <= int(length) <= most if least else length == "unset"
