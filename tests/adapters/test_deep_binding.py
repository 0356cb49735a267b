"""Plugins that are opened with RTLD_DEEPBIND, whose calls pass by whatever is preloaded."""
import ctypes.util
import platform
import shutil
import subprocess
import sys

import pytest
from conftest import ADAPTERS, unsanitized
from mpi_support import each_mpi
from runtime_support import QUIET, total
from adapters.mpi.test_choice import SHARED, on_stubs
from adapters.openmp.test_openmp import USUAL, plugin_of, without_places
from adapters.starpu.test_starpu import pkg_config, variables

pytestmark = [unsanitized("the sanitizers refuse RTLD_DEEPBIND"),
              pytest.mark.skipif(platform.machine() != "x86_64",
                                 reason="takt follows dlopen only on x86-64")]
each_binding = pytest.mark.parametrize("binding", [{}, {"LAZY": 1}], ids=["now", "lazy"])
HEAP = ["--heap", "--sample", "off"]


@pytest.fixture
def host(build):
    return build("deep_host.c")


@pytest.fixture
def plugin(build):
    return build("deep_plugin.cpp", *SHARED, "-fno-builtin", "-O0", link=False)


@each_binding
@pytest.mark.parametrize("allocator", [None, "jemalloc", "tcmalloc_minimal"])
def test_allocations_are_counted(takt, host, plugin, allocator, binding):
    library = allocator and ctypes.util.find_library(allocator)
    if allocator and not library:
        pytest.skip(f"{allocator} is not installed")
    report = takt.run(host, plugin, "forms", "objects", flags=HEAP,
                      env={**binding, "LD_PRELOAD": library or ""})
    report.assert_clean()
    size = int(takt.process.stdout.split()[0].partition("=")[2])
    assert report.rows["forms"]["counters"] == dict(alloc_count=6, free_count=6, alloc_bytes=size,
                                                    free_bytes=size)
    objects = report.rows["objects"]["counters"]
    assert (objects["alloc_count"], objects["free_count"]) == (2, 2)
    assert report.rows["loading"]["counters"]["alloc_bytes"] >= 100 << 16


def test_a_plugin_with_a_malloc_of_its_own_is_a_warning(takt, build, host):
    own = build("heap_own.c", *SHARED, "-fno-builtin", link=False)
    [warning] = takt.run(host, own, "main", flags=HEAP)["warnings"]
    assert "libheap_own.so', which is opened with RTLD_DEEPBIND and has a malloc" in warning


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_the_loader_still_searches_where_the_caller_says(takt, build, plugin, tags):
    """The caller is a library, and only its own run path and $ORIGIN lead to the plugin."""
    caller = build("deep_host.c", *SHARED, "-DLIBRARY", f"-Wl,{tags},-rpath,$ORIGIN/plugins")
    (takt.folder / "lib" / "plugins").mkdir(parents=True)
    caller = shutil.copy(caller, takt.folder / "lib")
    for name in "one.so", "two.so":
        shutil.copy(plugin, takt.folder / "lib" / "plugins" / name)
    words = [b"one.so", b"objects", b"$ORIGIN/plugins/two.so", b"objects", b"none.so", None]
    command = [sys.executable, "-c",
               f"from ctypes import *; CDLL({caller!r}).host((c_char_p * 6)(*{words}))"]
    alone = takt.execute(*command, env={"BACKTRACE": 1}).stdout
    assert alone.startswith("objects=0\nobjects=0\nnone.so: cannot open")
    report = takt.run(*command, flags=["--heap"], env={"BACKTRACE": 1})
    assert takt.process.stdout == alone
    assert report.rows["objects"]["counters"]["alloc_count"] == 4


def test_instrumented_functions_are_timed(takt, build, host):
    timed = build("deep_plugin.cpp", *SHARED, "-finstrument-functions", link=False)
    assert takt.run(host, timed, "objects", flags=QUIET).calls["objects/objects"] == 1


@each_mpi
@each_binding
def test_mpi_calls_are_counted_and_stubs_are_left_alone(takt, build, host, mpi, binding):
    real = mpi.build(build, "mpi_plugin.c", *SHARED, link=False)
    report = takt.run(host, real, "begin", "meet", on_stubs(build, *SHARED), "meet", real, "meet",
                      "end", flags=QUIET, env={**mpi.env, **binding})
    report.assert_clean()
    assert takt.process.stdout == "begin=0\nmeet=0\nmeet=7\nmeet=0\nend=0\n"
    assert {path: calls for path, calls in report.calls.items() if "MPI" in path} == {
        "begin/MPI_Init": 1, "meet/MPI_Barrier": 2, "end/MPI_Finalize": 1}


@each_binding
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_is_seen(takt, build, host, compiler, binding):
    report = takt.run(host, plugin_of(build, compiler), "plugin", flags=QUIET,
                      env={**USUAL, **binding})
    report.assert_clean()
    assert takt.process.stdout == "plugin=7\n"
    assert without_places(report.calls)["plugin/omp parallel"] == total(report, "executed") == 3


@each_binding
def test_a_plugin_keeps_its_own_libgomp_beside_the_programs(takt, build, tmp_path, binding):
    first = plugin_of(build, "gcc", "-Wl,-rpath,$ORIGIN")
    runtime = subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()
    for source, name in [(first, "second.so"), (runtime, "libgimp.so.1")]:
        with open(source, "rb") as file:
            (tmp_path / name).write_bytes(file.read().replace(b"libgomp.so.1", b"libgimp.so.1"))
    report = takt.run(build("deep_host.c", "-Wl,--no-as-needed", runtime), first, "plugin",
                      tmp_path / "second.so", "plugin", flags=QUIET, env={**USUAL, **binding})
    report.assert_clean()
    assert takt.process.stdout == "plugin=7\nplugin=7\n"
    assert without_places(report.calls)["plugin/omp parallel"] == total(report, "executed") == 6


@pytest.mark.skipif(not (ADAPTERS / "libtakt-starpu.so").exists(),
                    reason="takt was built without StarPU")
def test_starpu_tasks_are_seen(takt, build):
    flags = [flag.replace("-I", "-isystem") for flag in pkg_config("--cflags", "--libs")]
    library = str(build("starpu.c", *SHARED, *flags))
    script = (f"from ctypes import *; import os; plugin = CDLL({library!r}, os.RTLD_DEEPBIND)\n"
              "plugin.main(2, (c_char_p * 3)(b'', b'reference', None))")
    report = takt.run(sys.executable, "-c", script, flags=QUIET, env=variables(takt.folder))
    report.assert_clean()
    assert total(report, "executed") == 1000
