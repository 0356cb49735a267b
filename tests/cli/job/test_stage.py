"""A profile on a network file system, for which --stage always stands in."""
import contextlib
import os
import shutil
import signal
import stat
import time

import pytest

from conftest import TAKT, TIMEOUT, require, unsanitized
from job_support import PACK, files, meddler, record_ranks

PATHS = {f"path {i}": 1 for i in range(1000)}
wrapped = unsanitized("a sanitizer stands before takt's wrappers, so takt leaves SIGTERM alone")


@pytest.fixture
def program(build):
    return build("job_cases.c")


@pytest.fixture
def node(takt):
    """The node's temporary folder."""
    (takt.folder / "node").mkdir()
    return takt.folder / "node"


@pytest.fixture
def env(node):
    return {"TAKT_STAGE": "always", "TMPDIR": node}


@contextlib.contextmanager
def waiting(takt, program, env, **options):
    with takt.start(program, "waits", env={"TAKT_OUTPUT": takt.new_profile(), **env},
                    **options) as process:
        assert int(process.stdout.readline()) == process.pid
        yield process


@pytest.mark.parametrize("remote, choice, staged", [
    (True, "auto", True), (False, "auto", False), (True, "never", False), (False, "always", True)])
def test_a_private_file_on_the_node_is_mapped(takt, build, program, node, remote, choice, staged):
    env = meddler(build, REMOTE=takt.folder / "run1.takt" if remote else "", TAKT_STAGE=choice)
    with waiting(takt, program, {**env, "TMPDIR": node}, umask=0) as process:
        with open(f"/proc/{process.pid}/maps") as maps:
            assert (str(takt.profile) not in maps.read()) == staged
        assert [stat.S_IMODE(file.stat().st_mode) for file in node.iterdir()] == [0o600] * staged
        assert takt.report().calls == {**PATHS, "waiting": 0}
        process.communicate("", timeout=TIMEOUT)
    assert takt.report().calls == {**PATHS, "waiting": 1, "late": 1}
    assert os.listdir(node) == []


def test_forks_execs_and_packs_lose_nothing(takt, program, node, env):
    report = record_ranks(takt, program, 2, "multiplies", **env)
    report.assert_clean()
    assert report.calls == {**dict.fromkeys([*PATHS, "before", "child"], 2), "work": 4}
    assert os.listdir(node) == [] and files(takt.profile) == sorted([PACK, "takt.run"])


def test_the_trace_goes_on_through_the_copies(takt, program, env):
    takt.record(program, "calls", 20000, env={**env, "TAKT_STAGE_INTERVAL": "1ms", "TAKT_TRACE": 1,
                                              "TAKT_TRACE_BUFFER": "4k"}).assert_clean()
    assert takt("report", "--instances", "--format", "csv").stdout.count("\n") == 1 + 20000


@wrapped
@pytest.mark.parametrize("way, status, handled", [
    ("default", -signal.SIGTERM, 0), ("raises", -signal.SIGTERM, 1), ("exits", 9, 1),
    ("collects", 0, 0)])
def test_sigterm_saves_all_and_is_handled_as_without_takt(takt, program, node, env, way, status,
                                                          handled):
    takt.execute(program, "terminates", way, status=status)
    report = takt.record(program, "terminates", way, env=env, status=status)
    assert report.calls == {**PATHS, **{"handler": 1 for _ in range(handled)}}
    assert report["complete"] == (status >= 0) and os.listdir(node) == []


def test_an_inherited_ignoring_of_sigterm_holds(takt, program, env):
    with waiting(takt, program, env,
                 preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN)) as process:
        process.terminate()
        process.communicate("", timeout=TIMEOUT)
    assert process.returncode == 0


def test_sigkill_leaves_the_latest_copy(takt, program, node, env):
    with waiting(takt, program, {**env, "TAKT_STAGE_INTERVAL": "20ms"}) as process:
        (staged,) = node.iterdir()
        staged.unlink()
        deadline = time.monotonic() + TIMEOUT
        while "waiting" not in takt.report().calls:
            assert time.monotonic() < deadline
        process.kill()
    report = takt.report()
    assert (report["complete"], report.calls) == (False, {**PATHS, "waiting": 0})
    assert "as it was last copied" in report["warnings"][0]


@wrapped
def test_a_killed_watchers_file_is_fetched_too(takt, node, env):
    deadline = time.monotonic() + TIMEOUT

    def await_sleep(least_ns):
        while (slept := takt.report()["account"]["states"]["sleep"]) < least_ns:
            assert time.monotonic() < deadline
        return slept

    with takt.start(TAKT, "run", "-qo", takt.new_profile(), "--", "sh", "-c", "echo; exec sleep 99",
                    env=env) as run:
        run.stdout.readline()
        await_sleep(1e8)
        takt.profile = takt.profile.rename(takt.folder / "moved.takt")  # So no more is copied.
        copied = await_sleep(0)
        await_sleep(copied + 1e9)
        os.killpg(run.pid, signal.SIGKILL)
        run.communicate()
    while os.listdir(node):  # The kernel may still be ending the command.
        assert time.monotonic() < deadline
        takt("compress", takt.profile)
    assert await_sleep(0) > copied + 2e8


@pytest.mark.parametrize("supervised", [True, False], ids=["takt run", "takt compress"])
def test_after_sigkill_the_nodes_file_is_fetched(takt, program, node, env, supervised):
    (takt.run if supervised else takt.record)(program, "is_killed", env=env, status=-signal.SIGKILL)
    if not supervised:
        assert takt.report().calls == PATHS and len(os.listdir(node)) == 1
        takt("compress", takt.profile)
    assert os.listdir(node) == [] and takt.report().calls == PATHS
    assert "last copied" not in " ".join(takt.report()["warnings"])


@pytest.mark.parametrize("supervised", [True, False], ids=["takt run", "TAKT_OUTPUT"])
def test_a_failed_exec_keeps_the_nodes_file(takt, build, env, supervised):
    report = (takt.run if supervised else takt.record)(build("processes.c"), "exec_fails", env=env,
                                                       status=-signal.SIGKILL)
    assert report.calls == {"before": 1, "after": 1}
    assert "last copied" not in " ".join(report["warnings"])


def test_a_parent_fetches_the_file_of_its_killed_child(takt, build, node, env):
    report = takt.record(build("processes.c"), "child_is_killed", env=env)
    assert report.calls == {"parent": 1, "doomed": 0} and os.listdir(node) == []


@unsanitized("a sanitizer can have threads of its own")
def test_a_staged_process_can_enter_namespaces_and_is_still_copied(takt, build, node, env):
    require("unshare")
    if takt.execute("unshare", "-U", "true", status=None).returncode:
        pytest.skip("user namespaces are not allowed")
    with takt.start(build("processes.c"), "enters_namespaces",
                    env={"TAKT_OUTPUT": takt.new_profile(), "TAKT_STAGE_INTERVAL": "20ms",
                         **env}) as process:
        assert process.stdout.readline() == "entered\n", process.stderr.read()
        (staged,) = node.iterdir()
        staged.unlink()
        deadline = time.monotonic() + TIMEOUT
        while "inside" not in takt.report().calls:
            assert time.monotonic() < deadline


def test_another_file_at_the_nodes_path_is_neither_read_nor_deleted(takt, program, node, env):
    takt.record(program, "calls", 7)
    (other,) = takt.profile.glob("*.proc")
    takt.record(program, "is_killed", env=env, status=-signal.SIGKILL)
    (staged,) = node.iterdir()
    shutil.copy(other, staged)
    takt("compress", takt.profile)
    assert "work" not in takt.report().calls and staged.read_bytes() == other.read_bytes()


def test_a_profile_that_is_moved_meanwhile_can_still_be_completed(takt, program, node, env):
    with waiting(takt, program, env) as process:
        takt.profile = takt.profile.rename(takt.folder / "moved.takt")
        _, message = process.communicate("", timeout=TIMEOUT)
    assert process.returncode == 0 and message.count("cannot copy") == 1
    takt("compress", takt.profile)
    takt.report().assert_clean()
    assert os.listdir(node) == []


@unsanitized("ThreadSanitizer's programs are not sampled", only="thread")
def test_takt_ctl_reaches_a_staged_process(takt, program, env):
    with takt.start(TAKT, "run", "-q", "--sample", "phases", "--", program, "waits",
                    env=env) as process:
        process.stdout.readline()
        assert " of 1 processes" in takt("ctl", "start").stdout
        process.communicate("", timeout=TIMEOUT)
