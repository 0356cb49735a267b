"""What a profile gives away, who may read its files, and what other users cannot do to a run."""
import os
import shutil
import stat
import time
from pathlib import Path

import pytest

from conftest import TAKT, TIMEOUT, unsanitized
from job_support import task
from report_play import SIMULATION, WAIT, command, refusal, region

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
NOBODY = 65534
SECRET = "s3cr3t"
# More events than a small buffer holds, so that the trace gets a file of its own.
LONG = SIMULATION + region("step", 1) * 1000
SPILL = ["--trace", "--trace-buffer=4K"]


def entries(folder):
    return [folder, *folder.rglob("*")]


def everything_in(folder):
    return b"".join(os.fsencode(path.name) + (path.read_bytes() if path.is_file() else b"")
                    for path in entries(folder))


@pytest.fixture
def secrets():
    """A marker in variables that takt reads, that it passes on, and that it does not know."""
    names = ("API_TOKEN HOME USER LOGNAME TERM LANG CUDA_HOME CONDA_PREFIX LD_LIBRARY_PATH "
             "PYTHONPATH PMIX_NAMESPACE PMI_JOBID OMPI_MCA_orte_precondition_transports "
             "SLURM_CLUSTER_NAME SLURM_RESTART_COUNT TAKT_TOKEN TAKT_ROOT TAKT_EXCLUDE TAKT_CUPTI")
    # Long, so that a copy of any stale piece of the environment would hold the marker.
    return {name: f"/{SECRET}" * 40 for name in names.split()}


@pytest.mark.parametrize("way", ["takt run", "linked", "Slurm", "Open MPI"])
def test_a_profile_holds_no_value_of_the_environment(takt, build, secrets, way):
    words = command(takt, build, LONG)
    env = {**secrets, "TAKT_TRACE": 1, "TAKT_TRACE_BUFFER": "4K", "TAKT_TRACE_COMPRESS": 0,
           "TAKT_SAMPLE": "always", "TMPDIR": takt.folder / SECRET, "TAKT_STAGE": "never"}
    (takt.folder / SECRET).mkdir()
    ranks = {"Slurm": [task(rank, 2) for rank in range(2)],
             "Open MPI": [{"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 2}
                          for rank in range(2)]}
    if way == "takt run":
        takt("run", "-o", takt.new_profile(), "--format", "html", "--", *words, env=env)
    else:
        env["TAKT_OUTPUT"] = takt.new_profile()
        for rank in ranks.get(way, [{}]):
            # The shell stays as the parent, whose variables takt looks through.
            takt.execute("sh", "-c", '"$@"; exit $?', "sh", *words, env={**env, **rank})
    assert takt.report().calls["solve"] == len(ranks.get(way, [{}]))
    data = everything_in(takt.profile)
    assert b"sweep" in data and SECRET.encode() not in data


def test_the_values_that_the_manual_lists_are_stored_and_a_packed_profile_drops_one(takt, build):
    node = takt.folder / SECRET
    node.mkdir()
    takt.record(*command(takt, build, SIMULATION),
                env={"TMPDIR": node, "TAKT_STAGE": "always", "TAKT_LEVEL": "mistyped"})
    assert all(value in everything_in(takt.profile) for value in (bytes(node), b"mistyped"))
    if not shutil.which("zstd"):
        pytest.skip("zstd is not installed")
    takt("pack", takt.profile, "-o", "packed")
    data = takt.execute("zstd", "-dc", "packed").stdout
    assert "sweep" in data and SECRET not in data


@pytest.mark.parametrize("umask", [0o077, 0o027, 0o002])
def test_files_follow_the_umask(takt, build, umask):
    words = command(takt, build, LONG)
    made = takt.folder / "made"
    takt.execute("mkdir", made, umask=umask)
    for flags in (["-o", "made/a", *SPILL, "--format", "html"],
                  ["-o", "made/b", "--stage=always", *SPILL, "--trace-compress=0"]):
        takt("run", *flags, "--", *words, umask=umask)
    with takt.start(*command(takt, build, WAIT, "waits"), umask=umask,
                    env={"TAKT_OUTPUT": "made/c", "TAKT_SAMPLE": "phases"}) as process:
        deadline = time.monotonic() + TIMEOUT
        while not (made / "c/takt.control").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.communicate("", timeout=TIMEOUT)
    for rank in range(2):
        takt.execute(*words, env={"TAKT_OUTPUT": "made/d", **task(rank, 2)}, umask=umask)
    for number, line in enumerate([["report"], ["export", "--format", "chrome"], ["pack"],
                                   ["diff", "made/b"]]):
        takt(*line, "made/a", "-o", f"made/{number}", umask=umask)
    assert {path.suffix for path in entries(made)} >= {
        ".run", ".proc", ".trace", ".zst", ".html", ".tar", ".control"}
    for path in entries(made):
        most = 0o777 if path.is_dir() else 0o600 if path.suffix == ".control" else 0o666
        assert stat.S_IMODE(path.stat().st_mode) == most & ~umask, path


def test_no_link_in_a_profile_is_written_through(takt, build):
    """The program stands for a member of the group, who may add to the profile's folder."""
    (takt.folder / "precious").write_text("kept")
    script = """ "$@"; for file in p/*.proc; do stem=${file%.proc}
                           ln -s ../precious $stem.trace.zst; done
                 ln -s ../precious p/takt.html; ln -s ../precious p/takt.symbols"""
    takt("run", "-o", "p", *SPILL, "--format", "html", "--", "sh", "-c", script, "sh",
         *command(takt, build, LONG))
    assert (takt.folder / "precious").read_text() == "kept"
    assert "sweep" in (takt.folder / "p" / "takt.html").read_text()
    assert "sweep" in takt("export", "p", "--format", "chrome").stdout
    assert not list((takt.folder / "p").glob("*.trace"))


@pytest.fixture(params=["folder", "link"])
def planted(takt, request):
    """A name that another user has taken, in a folder like /tmp. Returns where it leads."""
    takt.folder.chmod(0o1777)
    name = takt.folder / "slurm-4711.0.takt"
    target = name if request.param == "folder" else takt.folder / "elsewhere"
    target.mkdir()
    if target != name:
        name.symlink_to(target)
    os.lchown(name, NOBODY, NOBODY)
    return target


@needs_root
def test_a_name_that_another_user_took_in_a_public_folder_is_not_used(takt, build, planted):
    words = command(takt, build, SIMULATION)
    for path, env in ("slurm-4711.0.takt/", {}), ("slurm-4711.0.takt", task(0, 2)):
        assert "another user" in refusal(takt, "run", "-f", "-o", path, "--", *words, env=env)
    result = takt.execute(*words, env={"TAKT_OUTPUT": "slurm-4711.0.takt"})
    assert "belongs to another user" in result.stderr
    assert takt.report(profile="slurm-4711.0.2.takt").calls["solve"] == 1
    with takt.start(TAKT, "run", "-q", "--", *words, env=task(1, 2)) as other:
        takt("run", "-q", "--", *words, env=task(0, 2))
        other.communicate()
    assert takt.report(profile="slurm-4711.0_2.takt").calls["solve"] == 2
    assert os.listdir(planted) == []


@needs_root
def test_a_colleagues_folder_in_a_shared_one_may_be_used(takt, build):
    (takt.folder / "theirs").mkdir()
    os.chown(takt.folder / "theirs", NOBODY, NOBODY)
    takt("run", "-o", "theirs", "--", *command(takt, build, SIMULATION))
    assert takt.report(profile="theirs").calls["solve"] == 1


@needs_root
@unsanitized("a sanitizer cannot read its own process in a program that changes its identity")
def test_a_privileged_program_ignores_every_variable(takt, build):
    if os.statvfs(takt.folder).f_flag & os.ST_NOSUID or (
            "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()):
        pytest.skip("the setuid bit has no effect here")
    program = shutil.copy(build("annotations.c"), takt.folder)
    env = {"TAKT_OUTPUT": "p.takt", "TAKT_ECHO": 1, "TAKT_LEVL": 1, "TAKT_TRACE": 1}
    assert "TAKT_LEVL" in takt.execute(program, "levels", env=env).stderr
    shutil.rmtree(takt.folder / "p.takt")
    # The kernel treats the two bits alike, and with this one the library stays within reach.
    os.chown(program, 0, NOBODY)
    os.chmod(program, 0o2755)
    for scenario in "levels", "in_memory":
        result = takt.execute(program, scenario, env={**env, "TAKT_LEVEL": 0, **task(0, 2)})
        assert (result.stderr, os.listdir(takt.folder)) == ("", ["annotations"])
    takt.run(program, "levels", flags=["--sample", "off"])
    assert takt.report().calls == {}
