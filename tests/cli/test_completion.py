"""The shells' completion, tried in the shells themselves."""
import re

import pytest

from conftest import PREFIX, TAKT, require

CASES = [("takt rep", ["report"]), ("takt report --form", ["--format"]),
         ("takt export --format c", ["chrome"]), ("takt run --gpu-sample p", ["phases"]),
         ("takt run --gpu-sample-s", ["--gpu-sample-serial"])]


def in_bash(takt, *words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _takt "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    return takt.execute("bash", "-c", script, PREFIX / "share/bash-completion/completions/takt",
                        TAKT, *words).stdout.split()


@pytest.mark.parametrize("line, wanted", [
    *CASES, ("takt report --format = j", ["json"]), ("takt run -- ./app --fo", []),
    ("takt report my", [])])
def test_bash(takt, line, wanted):
    assert in_bash(takt, *line.split()[1:]) == wanted


def test_bash_offers_every_flag_of_every_commands_help(takt):
    commands = in_bash(takt, "")
    assert {"run", "report", "scale"} <= set(commands)
    for command in commands:
        listed = re.findall(r"(?m)^ +(?:-\w, )?(--[a-z-]+)", takt(command, "--help").stdout)
        assert set(in_bash(takt, command, "--")) == set(listed) - {"--help"}


@pytest.mark.slow
@pytest.mark.parametrize("line, wanted", CASES)
def test_zsh(takt, line, wanted):
    """It types the line and a tab at a prompt, and then has the line printed."""
    require("zsh")
    script = r"""
        zmodload zsh/zpty; zpty shell zsh -fi
        zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -uD; bindkey -e; echo O''K"
        zpty -r shell seen '*OK*'
        zpty -w shell "$2"$'\t\C-aecho GO""T \C-e E""ND'
        zpty -r shell seen '*GOT*END*'; print -r -- ${seen##*GOT}"""
    typed = takt.execute("zsh", "-fc", script, "zsh", PREFIX / "share/zsh/site-functions", line,
                         env={"PATH": f"{TAKT.parent}:/usr/bin:/bin", "TERM": "vt100"}).stdout
    assert typed.split()[-2].rstrip("=") == wanted[0]
