"""Pitfall P: each fault gives one message with its cause and cure, and harms nothing else."""
import pytest

from gpu_support import cuda_fixture, needs_fake, only_warning, samples, work  # noqa: F401

pytestmark = needs_fake

SCRIPT = ("runtime; begin r; repeat 3; start p; launch spin 10; stop; launch bare 10; sync; done; "
          "end; say fine; exit 7")
ALL_WORK = {"r/spin": (3, 30000), "r/bare": (3, 30000)}


@pytest.fixture
def suffer(cuda, takt):
    def run(switches, flags=(), script=SCRIPT):
        report = cuda(script, switches, flags, status=7)
        assert (takt.process.stdout, takt.process.stderr) == ("fine\n", "")
        assert (report["complete"], report.calls["r"]) == (True, 1)
        return report
    return run


@pytest.mark.parametrize("switches, words", [
    ("everything=999", ["999", "driver"]),
    ("everything=15", ["15", "driver"]),
    ("taken", ["39", "another tool", "Other Profiler"]),
    ("version=17", ["too old"]),
    ("cuptiActivityRegisterCallbacks=999", ["999"]),
    ("cuptiActivityEnable=41", ["41", "onfidential"]),
    ("cuptiActivityEnable=27@3", ["27"]),
])
def test_without_cupti_the_cpu_is_still_profiled(suffer, switches, words):
    report = suffer(switches)
    only_warning(report, "GPU work is not recorded", *words)
    assert (work(report), report["phases"][0]["count"]) == ({}, 3)


def test_a_missing_library_is_named(suffer):
    only_warning(suffer("", ["--cupti=/no/such/libcupti.so"]), "/no/such/libcupti.so", "--cupti")


def test_a_library_that_is_not_cupti_is_refused(suffer):
    only_warning(suffer("", ["--cupti=libm.so.6"]), "GPU work is not recorded", "cupti")


PERMISSION = ["35", "NVreg_RestrictProfilingToAdminUsers"]


@pytest.mark.parametrize("switches, words", [
    *[(f"cuptiPCSampling{call}=35", PERMISSION) for call in
      ["Enable", "GetNumStallReasons", "GetStallReasons", "SetConfigurationAttribute", "Start"]],
    ("cuptiPCSamplingEnable=26", ["26", "dcgmi"]),
    ("cuptiPCSamplingEnable=27", ["27", "capability 7.0"]),
    ("cuptiPCSamplingEnable=43", ["43", "MIG"]),
    ("cuptiPCSamplingEnable=999", ["999", "another process"]),
    ("reasons=0", ["older than the driver"]),
    ("version=21", ["too old"]),
    ("version=24", ["too old"]),
    ("version=26 cuptiPCSamplingEnable=14", ["too old", "Update 1"]),
    ("refuse_attribute=6", ["7"]),
    ("refuse_attribute=8", ["7"]),
    ("enable_ends_tracing cuptiPCSamplingGetStallReasons=35", PERMISSION),
])
def test_without_sampling_timelines_go_on(suffer, switches, words):
    report = suffer(switches)
    only_warning(report, "the GPU is not sampled", *words)
    assert (work(report), samples(report)) == (ALL_WORK, {})


@pytest.mark.parametrize("switches", ["cuptiPCSamplingStart=35@2+", "cuptiPCSamplingGetData=35"])
def test_a_refusal_that_comes_later_keeps_the_earlier_samples(suffer, switches):
    report = suffer(switches)
    only_warning(report, *PERMISSION)
    assert (work(report), samples(report)) == (ALL_WORK, {"p": {"spin": 70}})


def test_no_permission_is_no_news_to_a_run_that_does_not_sample(suffer):
    suffer("cuptiPCSamplingEnable=35", ["--gpu-sample=off"]).assert_clean()


def test_S1_20_a_full_buffer_loses_one_range_and_sampling_recovers(suffer):
    report = suffer("overflow=2")
    only_warning(report, "8", "--gpu-sample-period")
    assert (work(report), samples(report)) == (ALL_WORK, {"p": {"spin": 140}})
    assert report["gpu"]["phases"][0]["overflows"] == 1


@pytest.mark.parametrize("switches", ["stop_fails_in_callbacks", "cuptiPCSamplingStop=999",
                                      "cuptiPCSamplingStop=999@2"])
def test_a_failed_stop_misplaces_no_sample(suffer, switches):
    report = suffer(switches)
    only_warning(report, "999", "another process")
    assert (work(report), samples(report)) == (ALL_WORK, {"p": {"spin": 210}})


def test_ranks_that_share_a_gpu_can_sample_it_by_turns(suffer, cuda):
    report = suffer("cuptiPCSamplingGetData=999@1")
    only_warning(report, "999", "another process", "rank")
    assert samples(report)["p"]["spin"] >= 140
    assert (cuda.counts["cuptiPCSamplingEnable"], cuda.counts["cuptiPCSamplingDisable"]) == (3, 3)


@pytest.mark.parametrize("switches", ["withhold_kernels", "enable_ends_tracing", "lazy late"])
def test_quirks_of_some_drivers_lose_nothing(suffer, switches):
    report = suffer(switches)
    report.assert_clean()
    assert (work(report), samples(report)) == (ALL_WORK, {"p": {"spin": 210}})


@pytest.mark.parametrize("call", ["cuptiRegisterComputeCrcCallback",
                                  "cuptiPCSamplingGetConfigurationAttribute",
                                  "cuptiGetSassToSourceCorrelation",
                                  "cuptiActivityGetNumDroppedRecords",
                                  "cuptiActivityConfigureUnifiedMemoryCounter",
                                  "cuptiActivityEnableDeviceGraph"])
def test_a_lesser_call_may_fail(suffer, call):
    report = suffer(f"{call}=999")
    assert (work(report), samples(report)) == (ALL_WORK, {"p": {"spin": 210}})
    assert len(report["warnings"]) <= 1


def test_a_context_that_cannot_be_disabled_is_not_enabled_again(suffer):
    report = suffer("cuptiPCSamplingDisable=999")
    only_warning(report, "later phases")
    assert (work(report), samples(report)) == (ALL_WORK, {"p": {"spin": 70}})


@pytest.mark.parametrize("call", ["cuptiActivityFlushAll", "cuptiEnableCallback"])
def test_no_loss_is_silent(suffer, call):
    only_warning(suffer(f"{call}=999"), "999")


def test_a_fatal_error_keeps_what_came_before_it(suffer):
    report = suffer("", script="begin r; start p; launch spin 10; stop; sync; "
                               "until records_delivered 1; start q; launch bare 1; fatal; "
                               "launch bare 1; sync; stop; end; say fine; exit 7")
    only_warning(report, "the fake gave up")
    assert (work(report), samples(report)) == ({"r/spin": (1, 10000)}, {"p": {"spin": 70}})


@pytest.mark.parametrize("call, error", [("nvmlInit_v2", 9), ("nvmlDeviceGetUtilizationRates", 3),
                                         ("nvmlDeviceGetHandleByPciBusId_v2", 4)])
def test_without_nvml_the_metric_trigger_says_so(suffer, call, error):
    report = suffer(f"{call}={error}", ["--sample-metrics=0.7,0.5"],
                    f"begin r; launch spin 1; until {call} 1; launch spin 1; sync; "
                    f"until records_delivered 2; end; say fine; exit 7")
    only_warning(report, "NVML")


def test_a_linked_program_is_told_once(cuda, takt):
    process = takt.execute(*cuda.command("enable 1; attach; attach", bare=True, link=True),
                           env=cuda.environment("everything=999"))
    assert (process.stdout, process.stderr.count("driver") > 0) == ("-19\n-19\n", True)
    assert len(process.stderr.splitlines()) == 1


@pytest.mark.parametrize("switches, health, words", [
    ("", "works", "Fake GPU 0"),
    ("cuptiPCSamplingEnable=35", "limited", "NVreg_RestrictProfilingToAdminUsers"),
    ("cuptiPCSamplingGetData=26", "limited", "dcgmi"),
    ("taken", None, "Other Profiler"),
    ("cuInit=100", None, "no GPU"),
    ("everything=999", None, "driver"),
])
def test_the_doctor_tries_the_gpu(cuda, takt, switches, health, words):
    result = takt("doctor", "gpu", env=cuda.environment(switches), status=None)
    name, found, text = result.stdout.split(maxsplit=2)
    assert (name, result.stderr, words in text) == ("gpu", "", True), text
    assert found == health if health else found not in ("works", "limited")
