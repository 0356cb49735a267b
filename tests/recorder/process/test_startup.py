"""What takt does to a process before main and after it, counted in system calls."""
import re

import pytest

from conftest import ADAPTERS, TAKT, find_source, require_strace, unsanitized

pytestmark = unsanitized("the sanitizers do not run under ptrace")


@pytest.fixture
def calls(takt, build):
    """The calls of a short annotated program, from when the loader has done its work.

    takt looks at the peak of memory again after 10 ms, so the program has a clock of its own.
    """
    require_strace(takt)

    def run(*variables):
        takt.execute("strace", "-o", "calls", *(f"-E{variable}" for variable in variables),
                     build("annotations.c", find_source("stepped_clock.c")), "scopes")
        lines = (takt.folder / "calls").read_text().splitlines()
        return lines[next(i for i, line in enumerate(lines) if line.startswith("rt_sigprocmask")):]

    return run


def test_a_program_that_is_off_opens_nothing(calls):
    made = calls()
    assert len(made) <= 10 and not [call for call in made if re.match("open|readlink", call)], made


def test_a_recorded_program_reads_each_file_of_the_kernels_once_and_never_waits(calls):
    made = calls("TAKT_OUTPUT=p.takt")
    read = re.findall(r'^open.*"(/(?:proc|sys)/.*?)"', "\n".join(made), re.M)
    assert 0 < len(read) == len(set(read)) <= 6, read
    assert not [call for call in made if re.match(r"clone|\w*sleep|sched_|futex\(.*WAIT", call)]
    assert len(made) < 120, made


def test_takt_run_preloads_two_objects_and_a_linked_adapter_is_no_third(takt, build):
    if not ADAPTERS.exists():
        pytest.skip("the adapters were not built")
    linked = ("-Wl,--no-as-needed", f"-L{ADAPTERS}", f"-Wl,-rpath,{ADAPTERS}", "-ltakt-mpi")
    for nested in (), (TAKT, "run", "-q", "--"):
        takt.run(*nested, build("openmp_host.c", *linked), "lists_objects")
        assert set(re.findall(r"libtakt[\w-]*", takt.process.stdout)) == {
            "libtakt", "libtakt-openmp-mpi"}
