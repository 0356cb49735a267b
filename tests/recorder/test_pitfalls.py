"""What breaks profilers, with samples, the trace, the heap, a budget and the adapters on together.

Each class is one kind of fault. Most of its tests come from the suites that run them with a single
feature on, and get this file's `takt` here.
"""
import inspect
import os
import resource
import subprocess

import pytest

from adapters.gpu import test_faults as gpu
from adapters.openmp import test_openmp as openmp
from cli import test_run as command
from conftest import TAKT, require, unsanitized
from everything_support import Everything
from fortran_support import fortran_flags
from gpu_support import cuda_fixture, needs_fake  # noqa: F401
from mpi_support import each_mpi
from reader.export import test_export as export
from reader.profile import test_reader as reader
from reader.render import test_formats as formats
from reader.symbols import test_symbols as symbols
from reader.topics import test_mpi as report_mpi
from reader.topics import test_ranks as ranks
from recorder import test_settings as settings
from recorder.process import test_host as host
from recorder.process import test_processes as processes
from recorder.regions import test_annotations as annotations
from recorder.regions import test_figures as figures
from recorder.regions import test_instrumented as instrumented
from recorder.regions import test_resources as resources
from recorder.regions import test_threads as threads
from recorder.sample import test_host as sample_host
from recorder.sample import test_stacks as stacks
from recorder.task import test_threads as tasks
from sample_checks import optimised

pytestmark = unsanitized("a sanitizer's allocator stands in the way of --heap")

awkward, simulation = formats.awkward, formats.simulation
awkward_moments, instrument = host.awkward_moments, instrumented.instrument
pairing, run = openmp.pairing, openmp.run
group, plugin, profile, record = ranks.group, sample_host.plugin, processes.profile, export.record
scenario, suffer, whole = tasks.scenario, gpu.suffer, reader.whole


@pytest.fixture
def takt(tmp_path):
    return Everything(tmp_path)


@pytest.fixture
def program(request, build):
    """The one that the test has in its own suite."""
    suite = inspect.getmodule(request.function)
    plain = {processes: "processes.c", settings: "annotations.c", threads: "threads.c",
             resources: "volume.c"}
    sampled = {sample_host: "sample_host.cpp", stacks: "sample_stacks.c", symbols: "sample_plain.c"}
    if suite in plain:
        return build(plain[suite])
    return optimised(build, sampled[suite], link=suite != symbols)


@pytest.fixture(params=["monotonic"])
def replay(replay):
    """A trapped cycle counter cannot be read in a signal handler, as the sampler would."""
    return replay


def borrowing(*tests):
    return type("Borrowed", (), {test.__name__: staticmethod(test) for test in tests})


@pytest.mark.slow
class TestAForksAndExecs(borrowing(
        processes.test_a_forked_child_has_its_own_data_from_the_top,
        processes.test_exec_is_a_normal_end)):

    @pytest.mark.parametrize("way", ["fork", "system call"])
    def test_a_child_inherits_no_lock_from_busy_threads(self, takt, build, way):
        program = build("processes.c")
        processes.test_a_child_inherits_no_lock_from_busy_threads(takt, program, way, 1)

    def test_a_gigabyte_and_every_way_to_start_a_process(self, takt, build):
        sample_host.test_starting_processes_from_a_threaded_one(
            takt, optimised(build, "sample_host.cpp", link=True), "auto", 1024, 6)


class TestBThreads(borrowing(
        threads.test_threads_that_make_the_very_first_call_together_lose_nothing,
        threads.test_a_thread_that_ends_inside_a_region_leaves_it_flagged,
        threads.test_no_annotation_is_a_cancellation_point,
        threads.test_the_main_thread_may_leave_first)):

    def test_a_detached_thread_may_record_through_the_exit(self, takt, build):
        takt.cut_off = 1
        threads.test_a_detached_thread_may_record_through_the_exit(takt, build("threads.c"))

    @pytest.mark.slow
    def test_memory_follows_live_threads(self, takt, build):
        report = takt.run(build("threads.c"), "short_lives")
        report.assert_clean()
        assert (report.calls, report["counters"]["n"]) == ({"work": 10000}, 10000)
        assert int(takt.process.stdout) < 4 << 20
        assert sum(file.stat().st_size for file in takt.profile.glob("*.proc")) < 4 << 20


@pytest.mark.slow
class TestCAwkwardMoments(borrowing(
        host.test_calls_before_and_after_main_are_recorded,
        host.test_wrappers_of_malloc_and_of_what_takt_calls_may_be_regions,
        host.test_a_signal_handlers_regions_are_recorded_or_counted)):

    def test_a_program_built_with_address_sanitizer(self, takt, instrument):
        program = instrument("instrumented.c", "-fsanitize=address", compiler="gcc")
        if subprocess.run([program, "tree"], capture_output=True).returncode:
            pytest.skip("-fsanitize=address does not work on this machine")
        assert (takt.run(program, "tree").calls, takt.process.stderr) == (instrumented.TREE, "")


@pytest.mark.slow
class TestDPlugins(borrowing(
        instrumented.test_a_plugin_at_the_address_of_an_unloaded_one_has_its_own_names,
        symbols.test_plugins_at_one_address)):

    def test_libtakt_itself_may_be_loaded_and_unloaded(self, takt, build):
        """The adapters stay out, as they would hold it in place."""
        takt.settings["LD_PRELOAD"] = ""
        instrumented.test_libtakt_itself_may_be_loaded_and_unloaded(takt, build)


@pytest.mark.slow
class TestEUndisturbed(borrowing(
        sample_host.test_busy_threads_are_undisturbed,
        sample_host.test_the_programs_own_profiling_timer,
        host.test_errno_the_signal_mask_and_floating_point_flags_are_kept)):
    pass


@pytest.mark.slow
class TestFRanks(borrowing(ranks.test_the_default_fold_keeps_the_ten_largest_outliers,
                           ranks.test_one_rank_has_the_serial_layout,
                           ranks.test_killed_and_missing_ranks)):

    def test_different_trees(self, takt, build, group):
        takt.settings["TAKT_HEAP"] = 0  # These ranks add to the heap's counters themselves.
        ranks.test_random_trees_from_a_profile_and_from_a_group(takt, build, group, 7)

    @each_mpi
    @pytest.mark.parametrize("language", ["c", "f90"])
    def test_a_job_with_reports_from_inside_and_after_its_end(self, takt, build, mpi, language):
        """The clock is the real one, since the made-up one cannot be read in a signal handler."""
        barriers = build("mpi_clock.c", "-c", "-fPIC", "-Dclock_gettime=made_up_clock", link=False,
                         compiler=mpi.tool("mpicc"))
        flags, words = (fortran_flags(), "imbalanced") if language == "f90" else ((), "warmed_up")
        report = takt.run(*mpi.launch(4), mpi.build(build, f"mpi_imbalance.{language}", barriers,
                                                    *flags), words, env=mpi.env)
        report.assert_clean()
        for seen in report, *([report_mpi.read(takt, "world.json")] if language == "c" else []):
            assert (seen["ranks"], seen.calls["step/sweep"]) == (4, 20)
            assert (seen["traffic"]["count"], seen["traffic"]["bytes"]) == (20, 5000)


class TestGMismatches(borrowing(
        figures.test_extra_ends_give_one_warning_and_a_count,
        figures.test_an_outer_end_closes_the_regions_inside_it,
        figures.test_crossed_regions_are_one_error_each_time,
        figures.test_a_call_begun_while_on_is_timed_to_its_end,
        figures.test_switching_on_inside_a_region_leaves_later_ones_right,
        annotations.test_longjmp_over_three_levels_is_one_warning_in_the_report,
        annotations.test_an_exception_ends_the_scopes_that_it_leaves,
        processes.test_exit_inside_regions_is_a_normal_end_that_leaves_them_open,
        threads.test_switching_and_resetting_under_busy_threads_leaves_them_sound)):
    pass


@pytest.mark.slow
class TestHRecursion(borrowing(
        instrumented.test_mutual_recursion_counts_the_outermost_call_alone,
        figures.test_recursion_100000_deep_counts_its_time_once,
        formats.test_flat_view_counts_recursion_once,
        stacks.test_recursion_counts_once_for_each_function)):
    pass


@pytest.mark.slow
class TestINames(borrowing(
        formats.test_awkward_names_in_json, formats.test_awkward_names_in_csv,
        formats.test_long_names_stay_distinct, figures.test_null_arguments_are_counted,
        figures.test_longer_names_are_shortened_and_stay_distinct)):

    @pytest.mark.parametrize("form", export.TIMELINES)
    def test_timelines(self, takt, record, form):
        record("names", *export.AWKWARD)
        calls = export.timeline_of(takt, form).gather("calls")
        assert {call.path[-1] for call in calls} >= set(export.AWKWARD)


@pytest.mark.slow
class TestJManyNames:
    def test_three_million_from_one_buffer(self, takt, build):
        report = takt.run(build("volume.c"), "names", 3_000_000, 1, flags=["--max-paths", 10_000])
        assert report.calls == {"all": 1, "all/call": 2000, "all/(other)": 3_000_000 - 9998,
                                **{f"all/name {i}": 1 for i in range(9998)}}
        assert "TAKT_MAX_PATHS" in report["warnings"][0]


@pytest.mark.slow
class TestKScarcity(borrowing(
        resources.test_a_process_that_finds_the_disk_full_is_reported_missing)):

    def test_100_million_regions_under_a_memory_cap(self, takt, build):
        report = takt.record(build("volume.c"), "calls", 10 ** 8, env={"TAKT_MAX_TRACE": "10MB"},
                             **resources.limit(resource.RLIMIT_AS, 32 << 20))
        assert (report.calls, report["counters"]["n"]) == ({"call": 10 ** 8}, 10 ** 8)
        assert report.errors.keys() == {"trace_dropped"} and int(takt.process.stdout) < 2 << 20

    @pytest.mark.parametrize("lack", ["disk", "file size"])
    def test_drops_are_counted(self, takt, build, lack):
        words = build("volume.c"), "names", 5000, 3
        report = (resources.on_small_disk(takt, "700k", *words) if lack == "disk" else
                  takt.record(*words, **resources.limit(resource.RLIMIT_FSIZE, 700_000)))
        report["errors"].pop("trace_dropped")
        resources.assert_drops_are_counted(report, 5000)


class TestLClocks(borrowing(figures.test_a_clock_that_steps_back_gives_a_counted_call_of_no_length,
                            figures.test_a_step_back_never_leaves_a_parent_shorter_than_its_child,
                            threads.test_a_thread_is_not_pinned_and_may_change_cpu)):

    def test_a_kernel_that_distrusts_the_counter(self, takt, build):
        require("unshare")
        sources = "/sys/devices/system/clocksource/clocksource0"
        script = (f"mount -t tmpfs none {sources} && echo hpet >{sources}/current_clocksource && "
                  f'echo hpet acpi_pm >{sources}/available_clocksource && exec "$@"')
        prefix = "unshare", "-rm", "sh", "-c", script, "sh"
        if takt.execute(*prefix, "true", status=None).returncode:
            pytest.skip("cannot hide the kernel's clock sources")
        takt.execute(*prefix, TAKT, "run", "-o", takt.new_profile(), "--",
                     build("threads.c"), "changes_cpu")
        report = takt.report()
        report.assert_clean()
        assert (report["clock"], report.calls) == ("monotonic", {"work": 1, "move": 20})


class TestMDeaths(borrowing(
        processes.test_a_crash_keeps_every_call_and_shows_where_threads_were,
        processes.test_a_profile_can_be_read_live_and_after_a_kill,
        processes.test_a_profile_survives_takt_run_being_killed_too,
        processes.test_one_killed_child_makes_the_run_incomplete)):

    @pytest.mark.slow
    def test_a_profile_cut_anywhere(self, takt, whole):
        reader.test_process_file_cut_anywhere(takt, whole)

    @pytest.mark.slow
    def test_a_trace_cut_anywhere(self, takt, build):
        takt.record(build("sizes.c"), "paths", 300, env={"TAKT_TRACE_BUFFER": "4k"})
        [file] = takt.profile.glob("*.trace")
        later = takt.report("--instances").calls
        for size in range(file.stat().st_size - 1, 0, -1009):
            os.truncate(file, size)
            report = takt.report("--instances")
            finished = {path: calls for path, calls in report.calls.items() if calls}
            assert not report["complete"] and finished.items() <= later.items()
            later = finished
        assert len(later) < 150, "only the last buffer is left"


@pytest.mark.slow
class TestNMovingWork(borrowing(
        threads.test_workers_land_under_the_region_that_started_them,
        tasks.test_each_step_may_come_from_another_thread,
        openmp.test_N_what_is_inside_a_loop_lands_under_the_region_that_holds_it)):
    pass


@pytest.mark.slow
class TestOLargeTraces(borrowing(export.test_time_filters, export.test_ranks)):
    pass


@pytest.mark.slow
@needs_fake
class TestPNoGpu(borrowing(gpu.test_without_cupti_the_cpu_is_still_profiled,
                           gpu.test_a_missing_library_is_named)):

    def test_no_permission(self, suffer):
        gpu.test_without_sampling_timelines_go_on(suffer, "cuptiPCSamplingEnable=35",
                                                  gpu.PERMISSION)


@pytest.mark.slow
class TestQSlips(borrowing(settings.test_a_bad_variable_is_named_and_the_others_hold,
                           settings.test_an_output_that_cannot_be_written_is_one_message,
                           command.test_mistakes_are_refused_before_the_program_starts,
                           formats.test_decimal_comma_changes_nothing)):
    pass
