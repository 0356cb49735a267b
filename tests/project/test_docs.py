"""Compiles or runs the snippets of the README and the manual, and checks the names that they use.

A source snippet is a whole file. One with a main program is also run, on two ranks if it uses MPI.
"""
import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

from conftest import CHECKOUT, PREFIX, TAKT, find_source, require, unsanitized
from fortran_support import FC, fortran_flags
from mpi_support import OPENMPI

PAGES = {page.name: page.read_text() for page in
         [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]}
FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.M)
SUFFIXES = {"c": ".c", "cpp": ".cpp", "fortran": ".f90"}
ENV = {"PATH": f"{PREFIX}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": PREFIX / "lib/pkgconfig"}

Snippet = namedtuple("Snippet", "page line language text")
SNIPPETS = [Snippet(page, text.count("\n", 0, block.start()) + 1, block[2],
                    re.sub(f"(?m)^{block[1]}", "", block[3]))
            for page, text in PAGES.items() for block in FENCE.finditer(text)]

pytestmark = unsanitized("the manual's commands build without a sanitizer")


def each(*languages):
    return pytest.mark.parametrize(
        "snippet", [snippet for snippet in SNIPPETS if snippet.language in languages],
        ids=lambda snippet: f"{snippet.page}:{snippet.line}")


def test_no_snippet_escapes():
    assert 2 * len(SNIPPETS) == sum(text.count("```") for text in PAGES.values())
    shown = {"", "text", "json"}
    tested = {*SUFFIXES, "python", "cmake", "sh"}
    assert {snippet.language for snippet in SNIPPETS} - shown == tested


def flags_for(text):
    """For the other libraries that a snippet uses."""
    flags = ["-fopenmp"] * bool(re.search(r"(pragma |!\$)omp", text))
    if re.search("<(cuda|nvtx3/)", text):
        require("nvcc")
        flags += ["-isystem", str(Path(shutil.which("nvcc")).resolve().parents[1] / "include")]
    return flags


@each(*SUFFIXES)
def test_source(takt, build, snippet):
    source = takt.folder / f"snippet{SUFFIXES[snippet.language]}"
    source.write_text(snippet.text)
    whole = bool(re.search(r"^(int main\(|program )", snippet.text, re.M))
    flags = flags_for(snippet.text) + ([] if whole else ["-c"])
    flags += ["-std=c++17"] if snippet.language == "cpp" else []
    fortran = snippet.language == "fortran"
    flags += fortran_flags() if fortran else []
    options = dict(link=whole and not fortran)
    if re.search(r"mpi\.h>|use mpi", snippet.text):
        command = [*OPENMPI.launch(2), OPENMPI.build(build, source, *flags, **options)]
    else:
        command = [build(source, *flags, compiler=FC if fortran else None, **options)]
    if whole:
        report = takt.run(*command, env=OPENMPI.env)
        assert report["complete"] and not report.errors


@each("python")
def test_python(takt, snippet):
    report = takt.run(sys.executable, "-B", "-c", snippet.text)
    assert report["regions"] and not report.errors


@pytest.mark.slow
@each("cmake")
def test_cmake(takt, snippet):
    """Fetching and then building takt is in test_packages.py."""
    require("cmake")
    shutil.copy(find_source("docs_app.c"), takt.folder / "app.c")
    (takt.folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user C)\nenable_testing()\n" + snippet.text)
    takt.execute("cmake", "-S.", "-Bbuild", f"-DCMAKE_PREFIX_PATH={PREFIX}",
                 f"-DFETCHCONTENT_SOURCE_DIR_TAKT={CHECKOUT}")
    if "FetchContent" not in snippet.text:
        takt.execute("cmake", "--build", "build")
        assert "sweep" in takt.execute("ctest", "-V", cwd=takt.folder / "build").stdout


def commands_of(line):
    """The words of each command in a line of shell, without its redirections and variables."""
    lexer = shlex.shlex(re.sub(r"\$\([^)]*\)", "", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if word in ("|", "||", "&&", ";", "&"):
            commands.append([])
        elif word in (">", ">>", "<"):
            next(lexer)
        elif commands[-1] or not re.match(r"\w+=", word):
            commands[-1].append(word)
    return [words for words in commands if words]


def lines_of(snippet):
    return [line for line in snippet.text.replace("\\\n", " ").splitlines() if commands_of(line)]


def takt_commands(line):
    """What follows `takt` wherever a line runs it, up to the program that it profiles."""
    for words in commands_of(line):
        words = words[:words.index("--")] if "--" in words else words
        if "takt" in words[:-1]:
            yield words[words.index("takt") + 1:]


@each("sh")
def test_shell_flags_and_their_values(takt, snippet):
    for line in lines_of(snippet):
        for words in takt_commands(line):
            takt(*[word for word in words if not word.startswith("[")], "--help")
        for first, *_ in commands_of(line):
            if first.startswith(("scripts/", "bench/", "tests/")):
                assert os.access(CHECKOUT / first, os.X_OK)


def can_run(line):
    """Leaves out what needs a cluster, a checkout, another tool, a terminal or a running job."""
    tools = {"takt", "cc", "gfortran", "mpicc", "mpirun"}
    if not all(words[0] in tools or words[0].startswith("./") for words in commands_of(line)):
        return False
    ranks = re.search(r"mpirun .*?-np? (\d+)", line)
    return not (ranks and int(ranks[1]) > 4 or re.search(
        r"\[|\.\.\.$|&$|takt (top|ctl|doctor)|\b(srun|examples)\b|--?(host|H )",
        line.partition("#")[0].strip()))


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted({snippet.page for snippet in SNIPPETS if (
    snippet.language == "sh" and any(map(can_run, lines_of(snippet))))}))
def test_shell_lines_run(takt, build, page):
    """Every program and source that a page names is a stand-in, and a traced profile is at hand."""
    app = build("docs_app.c")
    takt.run(app, flags=["--trace"])
    own = [snippet for snippet in SNIPPETS if snippet.page == page]
    for line in [line for snippet in own if snippet.language == "sh"
                 for line in lines_of(snippet) if can_run(line)]:
        env = dict(ENV)
        for word in [word for words in commands_of(line) for word in words]:
            file = takt.folder / word
            if word.startswith("mpi"):
                require(word)
                env.update(OPENMPI.env)
            elif word.endswith(".f90"):
                fortran_flags()
                file.write_text(next(s.text for s in own if s.language == "fortran"))
            elif word.endswith((".py", ".js")):
                require("python3" if word.endswith(".py") else "node")
                file.write_text("1 + 1\n")
            elif word.endswith(".c"):
                shutil.copy(find_source("docs_app.c"), file)
            elif word.startswith("./") and not file.exists():
                shutil.copy(app, file)
            elif word.endswith(".takt") and "takt run" in line:
                shutil.rmtree(file, ignore_errors=True)
            elif word.endswith(".takt") and not file.exists():
                shutil.copytree(takt.profile, file)
        result = takt.execute("bash", "-o", "pipefail", "-c", line, env=env, status=None)
        if "--events" in line and "warning" in result.stderr:
            pytest.skip("the page goes on to use hardware counters, which this machine lacks")
        assert result.returncode in ((0, 1) if "takt diff" in line else (0,)), (line, result.stderr)


@functools.cache
def help_of(command):
    return subprocess.run([TAKT, command, "--help"], capture_output=True, text=True).stdout


@pytest.mark.parametrize("page", PAGES)
def test_names_in_the_text_exist(page):
    text = PAGES[page]
    for command, rest in re.findall(r"`takt ([a-z]+)([^`]*)`", FENCE.sub("", text)):
        assert help_of(command), f"takt {command}"
        for flag in re.findall(r"(?<= )--[a-z-]+", rest.partition(" -- ")[0]):
            assert flag == "--help" or re.search(f" {flag}\\s", help_of(command)), (command, flag)
    assert not set(re.findall(r"\b(?:takt|TAKT)_\w*[^\W_]\b", text)) - known_names()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    here = CHECKOUT / ("" if page == "README.md" else "docs") / page
    prose = FENCE.sub("", PAGES[page])
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = here.parent / path if path else here
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
                              for title in titles], path


@functools.cache
def known_names():
    files = [CHECKOUT / "CMakeLists.txt"] + [
        file for folder in ("include", "src", "adapters", "bindings", "cmake")
        for file in (CHECKOUT / folder).rglob("*") if file.is_file()]
    names = {name for file in files
             for name in re.findall(r"\b(?:takt|TAKT)_\w+", file.read_text(errors="replace"))}
    return names | {"TAKT_" + flag.upper().replace("-", "_")
                    for flag in re.findall(r" --([a-z-]+)", help_of("run"))}
