"""takt top, with no terminal and in tmux."""
import re
import shlex
import time

import pytest

from conftest import TAKT, TIMEOUT, require
from report_play import MS, SIMULATION, play, refusal, region

STUCK = (r"exchange > wait for right +[\d.]+ .?s +left \(\d+\)",
         r"exchange > wait for left +[\d.]+ .?s +right \(\d+\)")


@pytest.fixture
def stuck(takt, build):
    with takt.start(build("deadlock.c"), env={"TAKT_OUTPUT": takt.new_profile()}) as process:
        assert process.stdout.readline() == "stuck\n"
        yield process


@pytest.fixture
def tmux(takt):
    """Runs a command of a tmux server that is this test's own."""
    require("tmux")

    def run(*words, status=0):
        return takt.execute("tmux", "-f", "/dev/null", "-S", "socket", *words, status=status).stdout

    run("new-session", "-d", "-x", 80, "-y", 24, "env", "PS1=ready>", "sh")
    yield run
    run("kill-server", status=None)


def await_screen(tmux, *patterns):
    deadline = time.monotonic() + TIMEOUT / 5
    while True:
        screen = tmux("capture-pane", "-p")
        if all(re.search(pattern, screen, re.M) for pattern in patterns):
            return screen
        assert time.monotonic() < deadline, screen
        time.sleep(0.05)


def test_a_snapshot_shows_where_a_deadlock_is_and_what_still_runs(takt, stuck):
    text = takt("top", "--interval", "100ms").stdout
    assert "running for" in text and "\033" not in text
    assert all(re.search(pattern, text) for pattern in STUCK), text
    assert re.search(r"^finished early +0 +0\.0% +0\.0%", text, re.M)
    assert "leaver" not in text
    report = takt.report()
    assert not report["complete"] and "exchange/wait for left" in report.open
    assert stuck.poll() is None


def words_of(text):
    """Without the bars."""
    return " ".join(re.sub("[#▏▎▍▌▋▊▉█]", "", text).split())


def test_a_finished_run_shows_its_whole_figures(takt, build):
    play(takt, build, SIMULATION)
    lines = [words_of(line) for line in takt("top").stdout.splitlines()]
    assert lines[1] == "ended after 125 ms; rates and shares of the whole run"
    assert lines[4:6] == ["solve > sweep 16 80.0% 80.0% 80.0 ms", "solve 8 10.0% 95.0% 95.0 ms"]
    assert "io 16 6.0% 6.0% 6.00 ms" in words_of(takt("top", "--flat").stdout)


def test_a_killed_run_shows_where_it_was(takt, stuck):
    stuck.kill()
    stuck.wait()
    text = takt("top").stdout
    assert "killed after" in text and all(re.search(pattern, text) for pattern in STUCK), text


def test_names_cannot_drive_the_terminal(takt, build):
    play(takt, build, region("\033[2J\n", MS))
    assert "\\x1b[2J\\x0a" in takt("top").stdout


def test_with_no_profile(takt):
    assert "no profile in this folder" in refusal(takt, "top")


@pytest.mark.parametrize("leave", ["q", "C-c"])
def test_in_a_terminal(takt, stuck, tmux, leave):
    command = shlex.join([str(TAKT), "top", str(takt.profile), "--interval", "0.1s"])
    tmux("send-keys", f'clear; was=$(stty -g); {command}; echo "status $?"; '
         '[ "$was" = "$(stty -g)" ] && echo modes" kept"', "Enter")
    await_screen(tmux, *STUCK, r"^main > tick +[1-9]", "of the last", "q: quit")
    tmux("send-keys", "f")
    await_screen(tmux, r"^tick +[1-9]")
    tmux("resize-window", "-x", 50, "-y", 12)
    await_screen(tmux, r"\Atakt top", r"\(. more\)\n\nq: quit", "q: quit")
    tmux("send-keys", leave)
    assert "takt top:" not in await_screen(tmux, "status 0", "modes kept")
    assert stuck.poll() is None
