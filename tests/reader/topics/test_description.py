"""What a run says of itself."""
import re
import sys
from pathlib import Path

import pytest

from account_support import in_the_program
from conftest import CC, unsanitized
from fortran_support import FC, fortran_flags
from mpi_support import each_mpi
from report_play import refusal


def labels_of(takt, *command, **options):
    return takt.run(*command, **options)["description"]["meta"]


@each_mpi
@in_the_program
def test_a_job_describes_itself(takt, build, mpi):
    report = takt.run(*mpi.launch(2), mpi.build(build, "scaled.c", "-g", link=False),
                      env={**mpi.env, "PRIVATE": "not-for-takt"}, flags=["--meta", "n=5"])
    found = report["description"]
    assert [found[key] for key in ("program", "ranks", "threads", "nodes", "meta")] == [
        "scaled", 2, 1, 1, {"n": "5"}]
    version = re.search(r"\d+\.\d+\.\d+", takt.execute(mpi.tool("mpirun"), "--version",
                                                       env=mpi.env).stdout)[0]
    assert [version in name for name in found["mpi"]] == [True]
    assert takt.execute(CC, "-dumpfullversion").stdout.strip() in " ".join(found["compilers"])
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    assert not model or found["cpus"] == [model[1].strip()]
    assert not any(b"not-for-takt" in file.read_bytes() for file in takt.profile.iterdir()
                   if file.is_file())


@pytest.mark.parametrize("words, labels", [
    (["a=1", "b=2", "a=3"], {"a": "3", "b": "2"}),
    (["a=1,b=2"], {"a": "1", "b": "2"}),
    (["a=1 \r\nb=2,\n\nc=3\rd=4, \n"], {"a": "1", "b": "2", "c": "3", "d": "4"}),
    (["grid=2,4", "flags=-DX=1"], {"grid": "2,4", "flags": "-DX=1"}),
    ([" größe = a \"b\" \r"], {"größe": 'a "b"'}),
    (["empty="], {"empty": ""}),
    (["k" * 47 + "=" + "v" * 255], {"k" * 47: "v" * 255}),
])
def test_labels_as_users_type_them(takt, words, labels):
    assert labels_of(takt, "true", flags=[f"--meta={word}" for word in words]) == labels


@pytest.mark.parametrize("word", ["size", "=1", "k" * 48 + "=1", "k=" + "v" * 256,
                                  ",".join(f"k{i}=1" for i in range(65))], ids=len)
def test_a_bad_label_is_refused_before_the_run(takt, word):
    assert "KEY=VALUE" in refusal(takt, "run", "--meta", word, "--", "touch", "ran")
    assert list(takt.folder.iterdir()) == []


def test_the_program_outranks_the_option_and_its_last_word_counts(takt, build):
    assert labels_of(takt, build("labelled.c"), *["a", "0"] * 100, "a", "2", "b=", "1",
                     flags=["--meta", "a=1,c=3"]) == {"a": "2", "c": "3"}
    assert takt.process.stdout.splitlines()[-1].startswith("a label needs a key of 1 to 47")


def test_a_process_sets_64_keys(takt, build):
    words = [word for i in range(65) for word in (f"k{i}", i)]
    assert len(takt.record(build("labelled.c"), *words)["description"]["meta"]) == 64
    assert takt.process.stdout.endswith("set\na process can set at most 64 labels\n")


@unsanitized("a sanitizer's programs are never static")
def test_a_static_program_has_its_labels(takt, build):
    program = build("scaled_threads.c", "-static", link=False)
    assert labels_of(takt, program, 8, flags=["--meta", "n=1"]) == {"n": "1"}


@unsanitized("the interpreter and the Fortran module are not built with the sanitizer")
def test_each_language_has_a_call(takt, build):
    (takt.folder / "a.cpp").write_text(
        '#include <takt/takt.hpp>\nint main() { return takt::meta(std::string("n"), "7"); }\n')
    (takt.folder / "b.f90").write_text('use takt\ncall takt_meta_set("n  ", "7  ")\nend\n')
    for command in ([sys.executable, "-B", "-c", "import takt; takt.meta('n', 7)"],
                    [build(takt.folder / "a.cpp", "-std=c++17")],
                    [build(takt.folder / "b.f90", *fortran_flags(), compiler=FC, link=False)]):
        assert labels_of(takt, *command) == {"n": "7"}
