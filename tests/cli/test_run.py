"""`takt run` as a stand-in for its command, and the way that takt reads its arguments."""
import json
import os
import re
import signal

import pytest

from conftest import LIBRARY, TAKT, TIMEOUT
from report_play import KILL, SIMULATION, command, end, refusal, region


@pytest.fixture
def waits(build):
    return build("report_waits.c", "-finstrument-functions", link=False)


def snapshot(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("status", [0, 1, 2, 127, 255])
def test_exit_status(takt, status):
    takt("run", "--", "sh", "-c", f"exit {status}", status=status)
    assert json.loads(takt("report", "--format", "json").stdout)["complete"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE])
def test_dies_as_the_command_did(takt, number):
    result = takt("run", "--", "sh", "-c", f"kill -{number:d} $$", status=-number)
    assert f"killed by signal {number:d}" in result.stderr


def test_signals_are_passed_on(takt, waits):
    numbers = [int(getattr(signal, f"SIG{name}")) for name in
               "HUP INT QUIT TERM USR1 USR2 ALRM WINCH CONT XCPU RTMIN".split()]
    with takt.start(TAKT, "run", "--", waits, *numbers) as process:
        assert process.stdout.readline() == "ready\n"
        for number in numbers:
            process.send_signal(number)
            assert process.stdout.readline() == f"{number}\n"
        _, report = process.communicate("", timeout=TIMEOUT)
    assert process.returncode == 7 and "wait_for_input" in report


def test_fatal_signal_still_gives_a_report(takt, waits):
    with takt.start(TAKT, "run", "--", waits) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert process.wait(TIMEOUT) == -signal.SIGTERM
        assert "main (open)" in process.stderr.read()


def test_signal_state_and_descriptors_are_inherited(takt):
    def prepare():
        for number in signal.SIGHUP, signal.SIGCHLD:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    for words in ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]:
        assert (takt("run", "--", *words, preexec_fn=prepare).stdout
                == takt.execute(*words, preexec_fn=prepare).stdout)


def test_streams_and_arguments_are_untouched(takt):
    data = bytes(range(256)) * 1000
    result = takt("run", "-q", "sh", "-c", 'cat; printf "[%s]" "$@" >&2', "sh", "--help", "", "--",
                  "a b", input=data, encoding=None, errors=None)
    assert (result.stdout, result.stderr) == (data, b"[--help][][--][a b]")


@pytest.mark.parametrize("redirection", ["<&- >&- 2>&-", "2>/dev/full"])
def test_lost_report_keeps_the_status(takt, redirection):
    takt.execute("sh", "-c", f'"$0" run -o p -- sh -c "exit 5" {redirection}', TAKT, status=5)
    assert takt.report(profile="p")["complete"]


def test_report_goes_to_the_standard_error(takt, build):
    words = command(takt, build, SIMULATION)
    result = takt("run", "--clock", "monotonic", "--flat", "--", *words)
    (profile,) = takt.folder.glob("report_play-*.takt")
    assert result.stdout == ""
    assert result.stderr == takt("report", "--flat").stdout + f"profile: {profile.name}\n"
    result = takt("run", "--clock=monotonic", "--format=json", "--define", "x = cells / 8", *words)
    assert json.loads(result.stderr)["regions"][0]["metrics"] == {"x": 500}


def test_csv_report_comes_with_its_warnings(takt, build):
    words = command(takt, build, region("a", 1) + end("stray") + KILL)
    result = takt("run", "--format", "csv", "--", *words, status=-signal.SIGKILL)
    assert result.stderr.startswith("path,") and "takt: warning: partial profile" in result.stderr


def test_unknown_counter_costs_neither_report_nor_status(takt, build):
    result = takt("run", "--columns", "t/cels", "--", *command(takt, build, SIMULATION))
    assert "did you mean 'cells'?" in result.stderr and "sweep" in result.stderr


def test_commands_that_cannot_run(takt):
    (takt.folder / "data").touch()
    assert "cannot run 'no-such'" in takt("run", "--", "no-such", status=127).stderr
    assert "not executable" in takt("run", "--", "./data", status=126).stderr
    assert os.listdir(takt.folder) == ["data"]


def test_never_overwrites_unasked(takt, waits):
    for _ in range(3):
        takt("run", "--", "true")
    assert len(list(takt.folder.glob("true-*.takt"))) == 3
    takt.run(waits, input="")
    before = snapshot(takt.profile)
    assert "--force" in refusal(takt, "run", "-o", takt.profile, "--", "touch", "started")
    assert "--force" in refusal(takt, "run", "touch", "started", env={"TAKT_OUTPUT": takt.profile})
    assert snapshot(takt.profile) == before and not (takt.folder / "started").exists()


def test_force_deletes_only_its_own_files(takt, build, waits):
    takt.run(waits, input="")
    kept = {"notes.txt": b"mine", ".hidden": b"mine"}
    for name, content in kept.items():
        (takt.profile / name).write_bytes(content)
    takt("run", "--force", "-o", takt.profile, "--", *command(takt, build, region("new", 1)))
    assert takt.report().calls == {"new": 1}
    assert kept.items() <= snapshot(takt.profile).items()


@pytest.mark.parametrize("name", ["notes.txt", "my-own-stored.proc"])
def test_force_leaves_other_folders_and_files_alone(takt, name):
    (takt.folder / name).write_text("mine")
    assert "is not a profile" in refusal(takt, "run", "--force", "-o", ".", "--", "true")
    assert "Not a directory" in refusal(takt, "run", "--force", "-o", name, "--", "true")
    assert snapshot(takt.folder) == {name: b"mine"}


@pytest.mark.parametrize("path", ["a b.takt", "slash/", "./twice//", "é:%s,'", "-dash"])
def test_odd_paths(takt, waits, path):
    takt("run", "-o", path, "--", "sh", "-c", 'cd / && "$0"', waits, input="")
    assert "wait_for_input" in takt("report", "--", path).stdout
    assert "wait_for_input" in takt("report").stdout


def test_users_preload_is_kept(takt, build):
    own = str(build("report_waits.c", "-shared", "-fPIC", link=False, sanitize=False))
    # The preload applies to takt too, which a sanitized takt must be told to accept.
    env = {"LD_PRELOAD": own, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    result = takt("run", "--", "printenv", "LD_PRELOAD", env=env)
    first, second, *_ = result.stdout.strip().split(":")
    # From a path with a space in it, the library goes by its name alone.
    assert first == own and os.path.samefile(LIBRARY.parent / second, LIBRARY)


def test_mistakes_are_refused_before_the_program_starts(takt):
    for flags, cause in [
        (["--colums", "t"], "unknown option '--colums' (did you mean '--columns'?)"),
        (["--xyzzy"], "'takt run --help'"),
        (["--\x1b[2J"], "unknown option '--\\x1b[2J'"),
        (["--format", "jsno"], "did you mean 'json'?"),
        (["--clock", "monotnic"], "did you mean 'monotonic'?"),
        (["--depth", "0"], "bad value '0' for --depth"),
        (["--depth", "1.5"], "a whole number"),
        (["--max-depth", "99999"], "from 1 to 16384"),
        (["--fold", "101%"], "a percentage"),
        (["--fold", "0,5"], "a percentage"),
        (["--flat=maybe"], "expected 1 or 0"),
        (["-o"], "--output needs a value"),
        (["--sort="], "--sort needs a value"),
        (["-o", "no/folder"], "cannot write a profile to 'no/folder'"),
        (["--define", "x = t +"], "at character 4"),
        (["--columns", "t:%s"], "bad format"),
        (["--sort", "sqr(t)"], "did you mean 'sqrt'?"),
    ]:
        assert cause in refusal(takt, "run", *flags, "--", "touch", "started")
    assert os.listdir(takt.folder) == []


def test_usage(takt):
    assert "nothing to run" in refusal(takt, "run", "--")
    assert "did you mean 'report'?" in refusal(takt, "reprot")
    assert "expected one profile" in refusal(takt, "report", "a", "b")
    assert "--rank needs a value" in refusal(takt, "report", "--rank")
    assert takt(status=2).stderr == takt("--help").stdout
    assert re.fullmatch(r"takt \d+\.\d+\.\d+\n", takt("--version").stdout)
    for name in "run", "report":
        assert "--columns" in takt(name, "--help").stdout == takt("help", name).stdout


@pytest.mark.parametrize("command, status", [("no-such-command", 127), ("./no-such-command", 127),
                                             ("./", 126), ("./script", 127)])
def test_force_keeps_the_profile_when_the_command_is_mistyped(takt, command, status):
    (takt.folder / "script").write_text("#!/no-such-interpreter\n")
    (takt.folder / "script").chmod(0o755)
    takt("run", "-o", "kept.takt", "--", "true")
    before = (takt.folder / "kept.takt" / "takt.run").read_bytes()
    takt("run", "--force", "-o", "kept.takt", "--", command, status=status)
    assert (takt.folder / "kept.takt" / "takt.run").read_bytes() == before


def test_letters_can_be_joined(takt):
    takt("run", "-qo", "p.takt", "--", "true")
    assert takt("run", "-qfop.takt", "--", "true").stderr == ""
    assert takt.report(profile="p.takt")["command"] == "true"
