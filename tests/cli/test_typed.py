"""Options as people type them: each spelling gives the plain one's result, or a clear refusal."""
import json
import os
import re
import shutil

import pytest

from conftest import PREFIX, unsanitized
from job_support import task
from report_play import MS, SIMULATION, command, play, refusal, region

COMMANDS = ["run", "report", "diff", "top", "export", "ctl", "doctor", "compress", "pack"]


def test_every_command_and_flag_in_capitals_and_with_underscores(takt):
    assert set(re.findall(r"^  (\w+) ", takt("HELP").stdout, re.M)) >= set(COMMANDS)
    for name in COMMANDS:
        text = takt(name.upper(), "--HELP").stdout
        flags = re.findall(r"^  (?:-\w, )?--([a-z-]+)", text, re.M)
        # No row takes an empty value, so the refusal names the row that the spelling found.
        for flag in flags:
            spelled = f"--{flag.upper().replace('-', '_')}="
            assert f"--{flag} needs a value" in refusal(takt, name, spelled)
        assert flags or name in ("doctor", "compress")


SPELLINGS = {"TIME": ["20ms", "0.02s", "20 MS", "2e4us", " 20\u00a0msec\r"],
             "SIZE": ["1048576", "1MiB", "1 mb", "1024K", "1m\r"],
             "HZ": ["1000", "1k", "1 kHz", "1000HZ", "1e3"],
             "P%": ["5", "5%", "5 %", "5.0\u202f%", "+5%\r"],
             None: ["0", "OFF", "No", "false", " off\r"]}


@pytest.mark.parametrize("turn", range(5))
def test_every_recording_option_takes_each_spelling_as_a_flag_and_a_variable(takt, build, turn):
    recording = takt("run", "--help").stdout.split("\n\n")[2]
    given = {}
    for flag, value in re.findall(r"^  --([a-z-]+)(?: (\S+))?(?:  |$)", recording, re.M):
        if "|" in value:
            last = value.split("|")[-1]
            given[flag] = [last, last.upper(), last.title(), f" {last} ", f"{last}\r"][turn]
        elif (value or None) in SPELLINGS:
            given[flag] = SPELLINGS[value or None][turn]
    assert len(given) > 25
    words = command(takt, build, SIMULATION)
    flags = [word for flag, value in given.items() for word in (f"--{flag}", value)]
    variables = {f"TAKT_{flag.upper().replace('-', '_')}": value for flag, value in given.items()}
    for report in takt.run(*words, flags=flags), takt.record(*words, env=variables):
        assert not [warning for warning in report["warnings"] if "ignored" in warning]
        assert (report["clock"], report.calls["solve/sweep"]) == ("monotonic", 2)


@pytest.mark.parametrize("least", ["30ms", "0.03s", "30 ms", ["30", "ms"], ["0.03", "s"], "3E7ns"])
def test_a_time_means_the_same_in_any_unit(takt, build, least):
    takt.record(*command(takt, build, region("short", 29 * MS) + region("long", 31 * MS)),
                env={"TAKT_CLOCK": "Monotonic", "TAKT_TRACE": "Yes"})
    words = least if isinstance(least, list) else [least]
    result = takt("export", "--format", "Chrome", "--min-duration", *words, f"{takt.profile}/")
    names = {event["name"] for event in json.loads(result.stdout)["traceEvents"]}
    assert names & {"short", "long"} == {"long"}


def test_a_percentage_means_the_same_however_it_is_spaced(takt, build):
    profiles = []
    for length in 100, 150:
        play(takt, build, region("work", length * MS) * 30)
        profiles.append(f"{takt.profile}/")
    for percent, status in (5, 1), (80, 0):
        for words in [f"{percent}%"], [f"{percent} %"], [percent, "%"], [percent]:
            takt("Diff", "--fail-above", *words, profiles[0], "--VS", profiles[1], status=status)
    assert "0.05% or 5%" in refusal(takt, "diff", *profiles, "--fail-above", "0.05")


def test_a_switch_takes_a_value_only_where_that_cannot_be_the_program(takt):
    def value(*words):
        return takt("run", "-q", *words, "printenv", "TAKT_GPU").stdout

    assert (value("--gpu", "off", "--"), value("--gpu", "--")) == ("off\n", "1\n")
    for word in "0", "1", "off", "on", "no", "yes", "false", "TRUE":
        assert value("--gpu", word) == value("--gpu", word, "--force", "no") == f"{word}\n"
    assert takt("run", "-q", "--gpu", "--", "true", "printenv").stdout == ""
    takt("run", "-q", "--gpu", "false", status=1)
    assert "nothing to run" in refusal(takt, "run", "--gpu", "off")
    assert "cannot run './absent'" in takt("run", "--trace", "true", "./absent", status=127).stderr
    (takt.folder / "m").symlink_to(shutil.which("echo"))
    assert takt("run", "--max-name", "64", "m", "ran",
                env={"PATH": takt.folder}).stdout == "ran\n"


def test_a_switch_of_any_command_takes_a_value_that_names_no_profile(takt, build):
    play(takt, build, SIMULATION)
    tree, flat = (takt("report", *flags, takt.profile).stdout for flags in ([], ["--flat"]))
    assert takt("report", "--flat", "yes", takt.profile).stdout == flat != tree
    assert takt("report", takt.profile, "--flat", "off").stdout == tree
    shutil.copytree(takt.profile, takt.folder / "0")
    assert takt("report", "--flat", "0").stdout == flat


@pytest.mark.parametrize("word, status, cure", [
    ("app", 127, "for the file in this folder, write './app'\n"),
    ("plain.py", 127, "write './plain.py'. Also, it is not executable; use 'chmod +x'"),
    ("./plain.py", 126, "it is not executable; use 'chmod +x'"),
    ("installed.py", 126, "/bin/installed.py', and it is not executable"),
    ("VAR=1", 127, "write it before 'takt run'"),
    ("LD_LIBRARY_PATH=/opt/lib", 127, "write it before 'takt run'"),
    ("./app --size 3", 127, "take the quotes off"),
    ("app|sort", 127, "sh -c"),
    ("~/app", 127, "has not expanded it"),
    ("source", 127, "part of a shell"),
    ("--heap", 127, "go before '--'"),
    ("", 127, "the command is empty"),
    ("bin", 127, "it is a folder"),
    ("./bin", 126, "it is a folder"),
    ("./link", 127, "link to a file that does not exist"),
    ("./orphan", 127, "needs the interpreter '/absent/python': No such file"),
    ("./foreign", 127, "needs the interpreter '/absent/ld.so': No such file"),
    ("./windows", 127, "dos2unix"),
    ("absent", 127, "no such program in PATH"),
    ("./absent", 127, "No such file"),
])
def test_a_program_that_cannot_be_run_gets_the_cause_and_the_cure(takt, word, status, cure):
    (takt.folder / "bin").mkdir()
    (takt.folder / "link").symlink_to("absent")
    for name, text, mode in [("app", "#!/bin/sh\n", 0o755), ("windows", "#!/bin/sh\r\n", 0o755),
                             ("orphan", "#! /absent/python -u\n", 0o755), ("plain.py", "", 0o644),
                             ("bin/installed.py", "", 0o644)]:
        (takt.folder / name).write_bytes(text.encode())
        (takt.folder / name).chmod(mode)
    if word == "./foreign":
        takt.execute("cc", "-xc", "-", "-o", word, "-Wl,--dynamic-linker=/absent/ld.so",
                     input="int main(void) { return 0; }")
    for flags in [], ["--force"]:  # With --force, the command is looked for before it is started.
        result = takt("run", *flags, "--", word, "./app", env={"PATH": takt.folder / "bin"},
                      status=status)
        assert result.stderr.startswith(f"takt: cannot run '{word}': ") and cure in result.stderr
    assert not list(takt.folder.glob("*.takt"))


def test_an_unknown_command_gets_the_one_that_was_meant(takt):
    takt("run", "-qo", "results", "--", "true")
    (takt.folder / "app").symlink_to(shutil.which("true"))
    for word, cure in [
        ("record", "did you mean 'run'?"), ("Profile", "did you mean 'run'?"),
        ("compare", "did you mean 'diff'?"), ("stop", "did you mean 'ctl stop'?"),
        ("-V", "did you mean '--version'?"), ("exprot", "did you mean 'export'?"),
        ("./app", "write 'takt run -- ./app'"), ("app", "write 'takt run -- ./app'"),
        ("cat", "write 'takt run -- cat'"), ("--trace", "a command comes before its options"),
        ("results", "write 'takt report results'"), ("old.takt", "write 'takt report old.takt'"),
        ("frobnicate", "'takt --help' lists the commands"),
    ]:
        assert cure in refusal(takt, word, "./app")


@pytest.mark.parametrize("patterns", ["leaf,tree", " leaf ,\ttree\r", "leaf\r\ntree\r\n",
                                      "\nleaf\n\ntree"])
def test_patterns_may_come_from_a_file(takt, build, patterns):
    program = build("instrumented.c", "-finstrument-functions")
    assert takt.record(program, "tree", env={"TAKT_EXCLUDE": patterns}).calls == {"branch": 3}


def test_slips_are_refused_with_the_cure(takt):
    for flags, cure in [
        (["-format", "json"], "did you mean '--format'?"),
        (["-output=p.takt"], "did you mean '--output'?"),
        (["\u2013trace"], "did you mean '--trace'?"),
        (["\u2014max-depth=3"], "did you mean '--max-depth'?"),
        (["--no-openmp"], "did you mean '--openmp=off'?"),
        (["--no-mpi"], "did you mean '--mpi=off'?"),
        (["--max-paths", "1,000"], "nothing parts the thousands"),
        (["--max-paths", "1.000"], "nothing parts the thousands"),
        (["--sample-delay", "0,5s"], "a point is for decimals"),
        (["--sample-delay", "10"], "with its unit"),
        (["--sample-delay", "1m"], "with its unit"),
        (["--stage-interval", "1us"], "at least 1ms"),
        (["--trace-buffer", "1"], "from 4KiB to 64MiB"),
        (["--budget", "0.00001%"], "the finest step"),
        (["--fold", "0.5"], "0.5% or 50%"),
    ]:
        assert cure in refusal(takt, "run", *flags, "--", "touch", "started")
    assert os.listdir(takt.folder) == []


@pytest.mark.parametrize("by", ["flag", "variable"])
def test_every_command_takes_paths_with_spaces_and_a_trailing_slash(takt, build, by):
    for name in "my runs", "temporary files":
        (takt.folder / name).mkdir()
    env = {"TMPDIR": f"{takt.folder}/temporary files/", "TAKT_CLOCK": "monotonic",
           "TAKT_TRACE": 1, "TAKT_STAGE": "always", "TAKT_SAMPLE": "off"}
    path = "my runs/first run.takt/"
    words = command(takt, build, SIMULATION, "a script")
    if by == "flag":
        takt("run", "-o", path, "--", *words, env=env)
    else:
        takt.execute(*words, env={**env, "TAKT_OUTPUT": path})
        again = takt.execute(*words, env={**env, "TAKT_OUTPUT": path}).stderr
        assert again.endswith("/my runs/first run.2.takt'\n")
    takt("compress", path)
    takt("pack", path, "--trace", "-o", "my runs/one file", env=env)
    for profile in path, "my runs/one file":
        for words in ["report"], ["export", "--format=folded"], ["diff", "--format=csv", path]:
            takt(*words, profile, "-o", "my runs/an output", env=env)
            assert "sweep" in (takt.folder / "my runs/an output").read_text()
        assert "sweep" in takt("top", profile).stdout
    assert "is running" in refusal(takt, "ctl", "START", path)
    assert "Is a directory" in refusal(takt, "report", path, "-o", "my runs/")
    assert os.listdir(takt.folder / "temporary files") == []


def test_ranks_share_a_profile_whether_or_not_its_path_ends_in_a_slash(takt, build):
    words = command(takt, build, region("work", 1))
    for rank, path in enumerate(["a job.takt/", "./a job.takt"]):
        takt.execute(*words, env={"TAKT_OUTPUT": path, **task(rank, 2)})
    assert takt.report(profile="a job.takt").calls == {"work": 2}


@pytest.mark.slow
@unsanitized("the runtimes that it loads are not built for a sanitizer")
def test_every_adapter_works_from_a_prefix_with_a_space(takt):
    moved = shutil.copytree(PREFIX, takt.folder / "my tools", symlinks=True)

    def verdicts(prefix):
        lines = takt.execute(prefix / "bin/takt", "doctor").stdout.splitlines()
        return [line.split()[:2] for line in lines[4:]]

    assert verdicts(moved) == verdicts(PREFIX) != []
    result = takt.execute(moved / "bin/takt", "run", "--", "python3", "-c",
                          "import takt\nwith takt.region('in python'): pass")
    assert "in python" in result.stderr
