"""Kernels that wait for the host or for a later launch. The fake ends a tool that blocks on one."""
import pytest

from gpu_support import cuda_fixture, needs_fake, samples, work  # noqa: F401

pytestmark = needs_fake

IMPATIENT = "--gpu-wait=2ms"
STUCK = "stream 1; hold 1; launch spin 10; stream 2"
FREED = "stream 1; hold 0; sync"


def assert_gave_up(report, unsampled):
    assert report.errors == ({"gpu_unsampled": unsampled} if unsampled else {})
    assert sum("--gpu-wait" in warning for warning in report["warnings"]) == 1


@pytest.mark.parametrize("opening", ["", "runtime; "])
def test_a_phase_that_opens_beside_one_is_sampled_once_it_has_ended(cuda, opening):
    report = cuda(f"{opening}{STUCK}; start p; repeat 3; launch bare 1; done; {FREED}; "
                  f"launch bare 10; sync", flags=[IMPATIENT])
    assert_gave_up(report, 3)
    assert samples(report) == {"p": {"bare": 30}}
    assert work(report) == {"spin": (1, 10000), "bare": (4, 13000)}


@pytest.mark.parametrize("edge, unsampled", [("stop", 0), ("stop; start b", 1)])
def test_a_phase_that_closes_beside_one_gets_no_later_kernel(cuda, edge, unsampled):
    report = cuda(f"start a; launch spin 1; sync; {STUCK}; {edge}; launch bare 10; {FREED}; stop; "
                  f"start c; launch bare 1; sync", flags=[IMPATIENT])
    assert_gave_up(report, unsampled)
    assert samples(report) == {"a": {"spin": 7}, "c": {"bare": 3}}


def test_a_target_may_wait_for_the_next_launch(cuda):
    report = cuda(f"{STUCK}; launch spin 20; {FREED}; launch spin 1; sync",
                  flags=[IMPATIENT, "--sample-kernel=spin"])
    assert_gave_up(report, 1)
    assert (samples(report), work(report)) == ({"Kernel: spin": {"spin": 7}}, {"spin": (3, 31000)})


def test_the_waits_that_are_given_up_get_shorter(cuda):
    """Looks are a millisecond apart after the first few, so 40 whole waits would take 8,000."""
    cuda(f"repeat 40; {STUCK}; {FREED}; done", flags=["--gpu-wait=200ms", "--sample-kernel=spin"])
    assert cuda.counts["cuEventQuery"] < 4000


def test_a_wait_for_one_stream_does_not_become_a_wait_for_all(cuda):
    report = cuda(f"start p; {STUCK}; stop; stream_sync; {FREED}", flags=["--gpu-wait=3600s"])
    report.assert_clean()
    assert samples(report) == {"p": {"spin": 70}}


@pytest.mark.parametrize("step", ["report now.json", "capture; end_capture; graph",
                                  "context 1 0; module kernels; start q; stream 0; launch bare 1; "
                                  "stop; sync; context 0"], ids=["report", "capture", "rival"])
def test_no_other_step_waits_for_ever(cuda, step):
    report = cuda(f"start p; {STUCK}; stop; {step}; {FREED}", flags=[IMPATIENT])
    assert_gave_up(report, int("start q" in step))
    assert work(report)["spin"] == (1, 10000)


def test_a_program_may_exit_beside_one(cuda):
    report = cuda(f"start p; {STUCK}; stop; launch bare 1; exit 3", flags=[IMPATIENT], status=3)
    assert work(report, "calls", "untimed_calls")["spin"] == (1, 1)


def test_a_driver_that_cannot_follow_a_context_loses_only_the_samples(cuda):
    report = cuda("start p; launch spin 10; launch spin 10; sync", "cuCtxRecordEvent=801")
    assert (report.errors, samples(report)) == ({"gpu_unsampled": 2}, {})
    assert any("801" in warning for warning in report["warnings"])
    assert work(report) == {"spin": (2, 20000)}


@pytest.mark.slow
def test_a_driver_that_blocks_the_wait_until_the_launch_is_given_up(cuda):
    report = cuda("start p; launch spin 10; sync", "events_await_launch")
    assert (report.errors, work(report)) == ({"gpu_unsampled": 1}, {"spin": (1, 10000)})


def test_waits_go_on_after_their_thread_has_been_idle(cuda):
    report = cuda("start a; launch spin 1; stop; sleep 1200000; start b; launch bare 1; sync")
    report.assert_clean()
    assert samples(report) == {"a": {"spin": 7}, "b": {"bare": 3}}


def test_their_thread_does_not_count_as_the_programs(cuda):
    """The program has one thread, which cannot wait for longer than the run lasts."""
    report = cuda("start a; launch spin 1; stop; sleep 500000", flags=["--sample=always"])
    assert 0 < report["sampling"]["waiting_ns"] <= report["wall_ns"]
