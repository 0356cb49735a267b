"""Two jobs never share a profile, and no job is stopped because takt cannot tell which it is."""
import contextlib
import json

import pytest

from cli.job.launcher_support import INTEL, offline
from conftest import TAKT, TIMEOUT, Report, unsanitized
from hosts_support import Hosts
from job_support import assert_whole, each_order, task, under_takt
from mpi_support import MPICH

RUN = [TAKT, "run", "-q", "--sample", "off"]
ONE_PORT = "MPIEXEC_PORT_RANGE=23000:23000"  # Each use of Hosts has a network of its own.


@pytest.fixture
def program(build):
    return build("job_cases.c")


def work_in_each(takt, region="work"):
    """The calls in each of the folder's profiles, from the fewest."""
    return sorted(takt.report(profile=path).calls.get(region, 0)
                  for path in takt.folder.glob("*.takt"))


def apart(takt, **options):
    """Two hosts, of which beta cannot see the launcher's process."""
    hidden = ["unshare", "--pid", "--fork", "--mount-proc"]
    return Hosts(takt.folder, MPICH, prefix={"beta": hidden}, **options)


def launch_on(takt, hosts, way, first, second):
    """Runs a command on each host. Those that are None are `true`, and not under takt."""
    before = [*RUN, "-o", "p.takt", "--"] if way == "inside" else ["env", "TAKT_OUTPUT=p.takt"]
    first, second = ([*before, *words] if words else ["true"] for words in (first, second))
    return takt.execute(*hosts.enter(), "env", ONE_PORT, *hosts.launch(2)[:-1], 1, *first, ":",
                        "-n", 1, *second)


def test_linked_jobs_on_two_hosts_with_one_port_stay_apart(takt, program):
    hosts = apart(takt)
    for calls in 1, 10:
        launch_on(takt, hosts, "linked", *[[program, "calls", calls]] * 2)
    assert work_in_each(takt) == [2, 20]
    takt.report(profile="p.2.takt").assert_clean()


@pytest.mark.slow
@pytest.mark.parametrize("way", ["linked", "inside"])
def test_a_later_job_does_not_fill_in_for_a_missing_rank(takt, program, way):
    hosts = apart(takt)
    launch_on(takt, hosts, way, [program, "calls", 1], None)
    assert "p.2.takt" in launch_on(takt, hosts, way, None, [program, "calls", 10]).stderr
    assert work_in_each(takt) == [1, 10]


@pytest.mark.slow
@unsanitized("a sanitizer must come before any library that stands in for libc's calls")
@pytest.mark.parametrize("way", ["linked", "inside"])
def test_hosts_that_share_no_locks_get_a_profile_each(takt, build, program, way):
    lockless = {"LD_PRELOAD": build("job_lockless.c", "-shared", "-fPIC", link=False)}
    hosts = apart(takt, env={"alpha": lockless, "beta": lockless})
    launch_on(takt, hosts, way, [program, "calls", 1], [program, "calls", 10])
    assert work_in_each(takt) == [1, 10]


def test_force_replaces_the_profile_of_a_job_with_the_same_port(takt, program):
    hosts = apart(takt)
    for calls in 1, 10:
        takt.execute(*hosts.enter(), "env", ONE_PORT, *hosts.launch(2), *RUN, "--force",
                     "-o", "p.takt", "--", program, "calls", calls)
    assert work_in_each(takt) == [20]


def together(takt, program, flags, environments):
    """Runs a `takt run` for each, all at once. Returns what they printed."""
    with contextlib.ExitStack() as stack:
        command = [*RUN, *flags, "-o", "p.takt", "--", program, "waits"]
        runs = [stack.enter_context(takt.start(*command, env=env)) for env in environments]
        for run in runs:
            assert run.stdout.readline(), run.stderr.read()
        texts = [run.communicate("", timeout=TIMEOUT)[1] for run in runs]
        assert [run.returncode for run in runs] == [0] * len(runs)
    return texts


@pytest.mark.parametrize("flags", [[], ["--force"]], ids=["plain", "force"])
def test_ranks_of_an_unknown_launcher_all_run(takt, program, flags):
    if flags:
        takt.execute(*RUN, "-o", "p.takt", "--", program, "calls", 1)
    texts = together(takt, program, flags, [{}] * 6)
    assert work_in_each(takt, "waiting") == [1] * 6
    assert sum("so this is recorded in 'p." in text for text in texts) == 5


@pytest.mark.parametrize("flags", [[], ["--force"]], ids=["plain", "force"])
@pytest.mark.parametrize("variable, size", [("PMI_RANK", "PMI_SIZE"), ("PMI_ID", "UNKNOWN")])
def test_a_rank_of_a_nameless_job_keeps_one_that_has_ended(takt, program, variable, size, flags):
    for rank in range(3):  # All within one task of Slurm, which is not their job.
        takt.execute(*RUN, *flags, "-o", "p.takt", "--", program, "calls", rank + 1,
                     env={variable: rank, size: 3, **task(5, 8)})
    assert work_in_each(takt) == [1, 2, 3]


def test_a_variable_that_looks_like_a_rank_averts_a_refusal(takt, program):
    for rank in range(2):
        takt.execute(*RUN, "-o", "p.takt", "--", program, "calls", rank + 1,
                     env={"PALS_RANKID": rank})
    assert work_in_each(takt) == [1, 2]


@pytest.mark.parametrize("flags", [[], ["--force"]], ids=["plain", "force"])
def test_jobs_that_run_at_once_get_a_profile_each(takt, program, flags):
    together(takt, program, flags, [task(rank, ranks, step=ranks) for rank in range(4)
                                    for ranks in (2, 3, 4) if rank < ranks])
    assert work_in_each(takt, "waiting") == [2, 3, 4]


@pytest.mark.parametrize("others", [
    lambda rank: {}, lambda rank: {"PMI_RANK": rank, "PMI_SIZE": 3},
    lambda rank: {"PMIX_RANK": rank, **task(0, 3)}], ids=["plain", "PMI", "PMIx under Slurm"])
def test_flux_names_its_jobs(takt, program, others):
    """With the variables that its shell gives a task. No Flux runs here."""
    together(takt, program, [], [
        {"FLUX_JOB_ID": job, "FLUX_JOB_ID_PATH": f"{above}/{job}", "FLUX_TASK_RANK": rank,
         "FLUX_JOB_SIZE": 3, **others(rank)}
        for above, job in [("", "ƒ2a"), ("", "ƒ2b"), ("/ƒ9", "ƒ2a")] for rank in range(3)])
    assert work_in_each(takt, "waiting") == [3] * 3
    takt.report(profile="p.takt").assert_clean()


@unsanitized("preloads takt into the launcher")
def test_a_job_of_which_takt_reached_no_rank_is_not_complete(takt, program):
    hosts = Hosts(takt.folder, MPICH)
    takt.execute(*hosts.enter(), *RUN, "-o", takt.new_profile(), "--", "env", *hosts.launch(2)[:-3],
                 "beta:2", "-genvnone", program, "calls", 1)
    report = takt.report()
    assert not report["complete"] and "no rank was recorded" in report["warnings"][0]
    takt.run("env", MPICH.tool("mpirun"), "--version").assert_clean()
    takt.run("env", *MPICH.launch(1), "true").assert_clean()


@pytest.mark.slow
@each_order
@pytest.mark.parametrize("flags", [
    "", "-launcher fork -hosts localhost,127.0.0.1 -ppn 2",
    "-genvlist FI_PROVIDER,FI_PROVIDER_PATH,I_MPI_ROOT,ASAN_OPTIONS"],
    ids=["one node", "two nodes", "-genvlist"])
def test_intels_launcher(takt, build, order, flags):
    program = INTEL.build(build, "mpi_job.c")
    launch = [INTEL.tool("mpirun"), *flags.split(), "-n", 4]
    for output in [], ["-o", "p.takt"], ["-o", "p.takt", "--force"]:
        words = under_takt(order, launch, "--format", "json", *output)
        result = takt.execute(*offline(), *words, program, "ends", env=INTEL.env)
        assert_whole(Report(json.loads(result.stderr)), 4)
    assert work_in_each(takt) == [10, 10]
