"""Calls that do not come straight to takt: through another PMPI tool, the library's own handle, or
a static MPI."""
import subprocess
import sys

import pytest
from conftest import CC, find_source, require, unsanitized
from export_support import timeline_of
from mpi_support import MPICH, OPENMPI, each_mpi
from adapters.mpi.test_choice import ONCE, SHARED, UNSAMPLED, program
from adapters.mpi.test_counts import check_exchange, fortran

SOURCE = find_source("mpi_tool.c")
WAYS = {"PMPI": (), "dlsym PMPI": ('-DBY_NAME="PMPI_"',), "dlsym MPI": ('-DBY_NAME="MPI_"',)}
KEEP = "-Wl,--no-as-needed"
quick_with_mpich = pytest.mark.parametrize(
    "mpi", [pytest.param(OPENMPI, marks=pytest.mark.slow), MPICH], ids=lambda mpi: mpi.name)


def ahead(library):
    """Words that preload a library in front of takt's, as a wrapper script may."""
    return ["sh", "-c", f'LD_PRELOAD={library}:$LD_PRELOAD exec "$@"', "sh"]


def compiled(build, mpi, *flags):
    return mpi.build(build, "mpi_tool.c", *flags, link=False, sanitize=False)


def without_mpi(build, mpi, *flags):
    """The tool as a library that does not name its MPI."""
    shown = subprocess.check_output([mpi.tool("mpicc"), "-show"], text=True).split()
    return build("mpi_tool.c", *SHARED, *flags, *[word for word in shown if word.startswith("-I")],
                 link=False, sanitize=False)


def library_of(mpi):
    name = "libmpi.so.40" if mpi is OPENMPI else "libmpich.so.12"
    return subprocess.check_output([CC, f"-print-file-name={name}"], text=True).strip()


@quick_with_mpich
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("place", ["linked", "linked without MPI", "preloaded", "preloaded ahead",
                                   "in the program"])
def test_the_other_tool_sees_each_call_and_takt_counts_it_once(takt, build, mpi, place, way):
    env = mpi.env
    if place == "in the program":
        command = [program(build, mpi, SOURCE, KEEP, *WAYS[way])]
    elif place == "linked without MPI":
        command = [program(build, mpi, KEEP, without_mpi(build, mpi, *WAYS[way]))]
    else:
        tool = compiled(build, mpi, *SHARED, KEEP, "-DMEETS", *WAYS[way])
        command = ahead(tool) * (place == "preloaded ahead")
        command += [program(build, mpi, *[KEEP, tool] * (place == "linked"))]
    if place == "preloaded":
        env |= {"LD_PRELOAD": tool, "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0"}
    report = takt.run(*command, flags=UNSAMPLED, env=env)
    report.assert_clean()
    assert (takt.process.stdout, report.calls) == ("seen\nseen\n0 0 0\n", ONCE)


@quick_with_mpich
def test_a_tool_that_the_program_does_not_export(takt, build, mpi):
    (takt.folder / "symbols").write_text("{ local: MPI_*; };")
    command = program(build, mpi, SOURCE, f"-Wl,--version-script={takt.folder / 'symbols'}")
    report = takt.run(command, flags=UNSAMPLED, env=mpi.env)
    assert (takt.process.stdout, report.calls) == ("seen\nseen\n0 0 0\n", ONCE)


@quick_with_mpich
@pytest.mark.parametrize("place", ["linked", "preloaded ahead"])
def test_a_tool_with_fortran_wrappers(takt, build, mpi, place):
    tool = compiled(build, mpi, *SHARED, "-DFORTRAN")
    command = ([fortran(mpi, build, 2, tool)] if place == "linked"
               else [*ahead(tool), fortran(mpi, build, 2)])
    report = takt.run(*mpi.launch(2), *command, flags=[*UNSAMPLED, "--trace"], env=mpi.env)
    report.assert_clean()
    check_exchange(report)
    assert takt.process.stdout.count("seen") == 4
    assert len(timeline_of(takt, "chrome").arrows) == 4


@quick_with_mpich
@pytest.mark.parametrize("binding", ["now", "lazy"])
def test_an_mpi_that_is_preloaded_ahead_of_takt(takt, build, mpi, binding):
    report = takt.run(*ahead(library_of(mpi)), program(build, mpi, f"-Wl,-z,{binding}"),
                      flags=UNSAMPLED, env=mpi.env)
    report.assert_clean()
    assert (takt.process.stdout, report.calls) == ("0 0 0\n", ONCE)


@each_mpi
@unsanitized("Python is not built with the sanitizer")
def test_functions_from_the_librarys_own_handle(takt, mpi):
    mpi.tool("mpicc")
    world = ("ctypes.byref(ctypes.c_char.in_dll(mpi, 'ompi_mpi_comm_world'))" if mpi is OPENMPI
             else 0x44000000)
    script = (f"import ctypes; mpi = ctypes.CDLL({library_of(mpi)!r}, ctypes.RTLD_GLOBAL)\n"
              f"print(mpi.MPI_Init(None, None), mpi.MPI_Barrier({world}),\n"
              f"      mpi.MPI_Barrier({world}), mpi.PMPI_Barrier({world}), mpi.MPI_Finalize())")
    report = takt.run(sys.executable, "-c", script, flags=UNSAMPLED, env=mpi.env)
    report.assert_clean()
    assert (takt.process.stdout, report.calls) == ("0 0 0 0 0\n", ONCE)


def test_fortran_bindings_that_are_linked_statically(takt, build):
    command = [*MPICH.launch(2), fortran(MPICH, build, 3, "-l:libmpichfort.a", "-Wl,--as-needed")]
    check_exchange(takt.run(*command, flags=UNSAMPLED, env=MPICH.env))


@pytest.mark.parametrize("flags", [(), ("-s",)], ids=["symbols", "stripped"])
def test_a_static_mpi_is_a_warning(takt, build, flags):
    MPICH.tool("mpicc")
    require("pkg-config")
    words = subprocess.check_output(["pkg-config", "--static", "--cflags", "--libs", "mpich"],
                                    text=True).replace("-lmpich", "-l:libmpich.a").split()
    static = build("mpi_plugin.c", "-DPROGRAM", *flags, *words, link=False)
    for launcher in [], MPICH.launch(1):
        report = takt.run(*launcher, static, flags=UNSAMPLED, env=MPICH.env)
        assert (takt.process.stdout, report.calls) == ("0 0 0\n", {})
        [warning] = report["warnings"]
        assert "MPI calls are not recorded: mpi_plugin is linked with a static MPI" in warning
    takt.run(static, flags=[*UNSAMPLED, "--mpi", "off"], env=MPICH.env).assert_clean()
