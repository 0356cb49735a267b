"""Which wrappers a process gets, and that one with no MPI, or with stubs, is left as it was."""
import os
import shutil
import subprocess
import sys

import pytest
from conftest import PREFIX, require, unsanitized
from mpi_support import MPICH, OPENMPI, each_mpi

UNSAMPLED = ["--sample", "off"]
SHARED = "-shared", "-fPIC", "-O2"
ENTRIES = PREFIX / "lib" / "takt" / "libtakt-mpi.so"
ONCE = {"MPI_Init": 1, "MPI_Barrier": 2, "MPI_Finalize": 1}
STUB_OUTPUT = "3 123456789.5\n11 14 13\n"


def program(build, mpi, *flags):
    return mpi.build(build, "mpi_plugin.c", "-DPROGRAM", *flags, link=False)


def on_stubs(build, *flags, stubs=()):
    return build("mpi_plugin.c", "-DSTUBS", *flags,
                 build("mpi_stubs.c", *SHARED, *stubs, link=False), link=False)


def test_the_preloaded_object_needs_no_mpi():
    require("readelf")
    dynamic = subprocess.check_output(["readelf", "-d", ENTRIES], text=True)
    needed = [line for line in dynamic.splitlines() if "NEEDED" in line]
    assert needed and not [line for line in needed if "mpi" in line.rpartition("[")[2]]


@pytest.mark.parametrize("flags", [(), ("-no-pie", "-Wl,-z,now")], ids=str)
def test_stubs_are_called_as_they_were(takt, build, flags):
    report = takt.run(on_stubs(build, "-DPROGRAM", *flags), flags=UNSAMPLED)
    report.assert_clean()
    assert (takt.process.stdout, takt.process.stderr, report.calls) == (STUB_OUTPUT, "", {})


def test_a_weak_name_stays_null_and_a_name_with_nothing_behind_it_fails(takt, build):
    plugin = build("mpi_plugin.c", "-DSTUBS", *SHARED, link=False)
    report = takt.run(build("mpi_host.c", link=False), plugin, "meet", flags=UNSAMPLED)
    assert takt.process.stdout == "meet=16\n"
    assert "MPI_Barrier was called, but no library has it" in report["warnings"][0]


@unsanitized("Python is not built with the sanitizer")
def test_dlsym_finds_an_mpi_name_only_where_it_would_without_takt(takt, build):
    stubs = str(build("mpi_stubs.c", *SHARED, link=False))
    script = ("from ctypes import *\n"
              "def look(*handles):\n"
              "    for handle in handles:\n"
              "        library = CDLL(None, handle=handle)\n"
              "        print([hasattr(library, name) for name in ('MPI_Init', 'mpi_barrier_',\n"
              "                                                   'MPI_Send')])\n"
              "look(0, -1, None)\n"
              f"look(CDLL({stubs!r})._handle, 0, -1, None)\n"
              f"look(CDLL({stubs!r}, RTLD_GLOBAL)._handle, 0, None)\n"
              "print(CDLL(None).MPI_Barrier(5))")
    alone = takt.execute(sys.executable, "-c", script).stdout
    assert alone.startswith("[False, False, False]") and alone.endswith("True, False]\n5\n")
    takt.run(sys.executable, "-c", script, flags=UNSAMPLED).assert_clean()
    assert takt.process.stdout == alone


@pytest.mark.parametrize("choice", ["auto", "mpich", "openmpi"])
@pytest.mark.parametrize("translates", [False, True])
def test_an_unknown_mpi_is_named_and_left_alone(takt, build, choice, translates):
    """One that translates to MPICH has all that the wrappers look for, but other handles."""
    MPICH.tool("mpicc")
    stubs = ["-DUNKNOWN", *["-Wl,--no-as-needed", "-lmpich"] * translates]
    report = takt.run(on_stubs(build, "-DPROGRAM", stubs=stubs),
                      flags=[*UNSAMPLED, "--mpi", choice], env=MPICH.env)
    assert (takt.process.stdout, report.calls) == (STUB_OUTPUT, {})
    [warning] = report["warnings"]
    assert "libmpi_stubs.so' is neither Open MPI nor MPICH" in warning


@each_mpi
def test_the_option_never_loads_the_wrong_wrappers(takt, build, mpi):
    def run(choice):
        report = takt.run("sh", "-c", program(build, mpi), env=mpi.env,
                          flags=[*UNSAMPLED, "--mpi", choice])
        assert takt.process.stdout == "0 0 0\n"
        return report.calls, report["warnings"]

    assert run(mpi.name) == (ONCE, [])
    calls, [warning] = run((MPICH if mpi is OPENMPI else OPENMPI).name)
    assert calls == {} and "MPI calls are not recorded: --mpi asks for" in warning


@pytest.mark.slow
def test_a_missing_adapter_is_named(takt, build, tmp_path):
    for folder in "bin", "lib":
        shutil.copytree(PREFIX / folder, tmp_path / "moved" / folder, symlinks=True,
                        ignore=shutil.ignore_patterns("libtakt-mpi-mpich.so"))
    done = takt.execute(tmp_path / "moved" / "bin" / "takt", "run", "--", program(build, MPICH),
                        env=MPICH.env)
    assert done.stdout == "0 0 0\n"
    assert "this takt has no adapter for MPICH" in " ".join(done.stderr.split())


@each_mpi
@pytest.mark.parametrize("env", [{}, pytest.param({"LAZY": 1}, marks=pytest.mark.slow)], ids=str)
def test_plugins_each_keep_their_own_mpi(takt, build, mpi, env):
    stubbed = on_stubs(build, *SHARED)
    real = mpi.build(build, "mpi_plugin.c", *SHARED, link=False)
    report = takt.run(build("mpi_host.c", link=False), stubbed, "meet", "close", stubbed, "begin",
                      real, "begin", "meet", stubbed, "meet", real, "meet", "end",
                      flags=UNSAMPLED, env={**mpi.env, **env})
    report.assert_clean()
    assert takt.process.stdout == "meet=7\nbegin=11\nbegin=0\nmeet=0\nmeet=7\nmeet=0\nend=0\n"
    assert report.calls == ONCE


@pytest.mark.slow
def test_a_plugin_does_not_find_a_call_that_its_mpi_lacks(takt, build):
    command = [build("mpi_host.c", link=False),
               OPENMPI.build(build, "mpi_plugin.c", *SHARED, "-DNEWER", link=False),
               "begin", "has_newer", "end"]
    takt.run(*command, flags=UNSAMPLED, env=OPENMPI.env)
    assert takt.process.stdout == takt.execute(*command, env=OPENMPI.env).stdout


@each_mpi
def test_linked(takt, build, mpi):
    require("pkg-config")
    flags = subprocess.check_output(
        ["pkg-config", "--libs", "takt-mpi"], text=True,
        env={**os.environ, "PKG_CONFIG_PATH": str(PREFIX / "lib" / "pkgconfig")})
    linked = program(build, mpi, *flags.split())
    assert takt.record(linked, env=mpi.env).calls == ONCE
    assert takt.run(linked, flags=UNSAMPLED, env=mpi.env).calls == ONCE
    assert takt.run(linked, flags=[*UNSAMPLED, "--mpi", "off"], env=mpi.env).calls == {}
    before = set(takt.folder.iterdir())
    assert takt.execute(linked, env=mpi.env).stdout == "0 0 0\n"
    assert set(takt.folder.iterdir()) == before


@pytest.mark.slow
@unsanitized("Python is not built with the sanitizer")
def test_mpi4py(takt):
    python = "/usr/bin/python3"
    require(python)
    if takt.execute(python, "-c", "import mpi4py", status=None).returncode:
        pytest.skip("python3-mpi4py is not installed")
    script = ("from mpi4py import MPI; world = MPI.COMM_WORLD; other = 1 - world.rank\n"
              "world.Sendrecv(bytearray(100), other, 0, bytearray(200))\n")
    report = takt.run(*OPENMPI.launch(2), python, "-c", script, flags=UNSAMPLED, env=OPENMPI.env)
    assert report.rows["MPI_Sendrecv"]["counters"] == dict(send_count=2, send_bytes=200,
                                                           recv_count=2, recv_bytes=200)
