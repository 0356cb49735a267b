"""An installed takt, moved to another place, and what its library needs and offers."""
import platform
import re
import shlex
import shutil

import pytest

from conftest import CC, LIBRARY, PREFIX, SANITIZER, find_source, require, unsanitized
from fortran_support import FC, fortran_flags

FLAGS = [f"-fsanitize={SANITIZER}"] if SANITIZER else []
HOOKS = {"__cyg_profile_func_enter", "__cyg_profile_func_exit", "_exit", "_Exit", "daemon",
         "dlclose", "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve",
         "execveat", "kill", "killpg", "wait", "waitpid", "wait3", "wait4", "waitid",
         "unshare", "setns",
         "pthread_create", "thrd_create", "sigaction", "signal", "pthread_cancel",
         "sigaltstack", "__longjmp_chk", "prctl", "syscall"}


@pytest.fixture(params=["moved", "moved with spaces"])
def prefix(request, takt):
    """A copy of takt's own files, as the prefix may be one that it shares."""
    moved = takt.folder / request.param
    for pattern in ("bin/takt", "include/takt/*", "lib/libtakt*", "lib/pkgconfig/takt*",
                    "lib/cmake/takt/*", "lib/takt/*", "lib/fortran/takt/*"):
        for file in PREFIX.glob(pattern):
            target = moved / file.relative_to(PREFIX)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target, follow_symlinks=False)
    return moved


def assert_uses(takt, prefix, program):
    """Checks that report_installed.c records, with the library of this prefix."""
    library, report = takt.execute(program).stdout.split("\n", 1)
    assert (prefix / "lib" / "libtakt.so").samefile(library) and "installed" in report


def test_run(takt, build, prefix):
    program = build("report_waits.c", "-finstrument-functions", link=False)
    link = takt.folder / "link"
    link.symlink_to(prefix / "bin" / "takt")
    for command in prefix / "bin" / "takt", link:
        assert "wait_for_input" in takt.execute(command, "run", "--", program, input="").stderr
    assert str(prefix) in takt.execute(link, "run", "--", "cat", "/proc/self/maps").stdout
    shutil.rmtree(prefix / "lib")
    assert "cannot find libtakt" in takt.execute(link, "run", "--", "true", status=2).stderr


def test_pkg_config(takt, prefix):
    require("pkg-config")
    env = {"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}
    flags = takt.execute("pkg-config", "--cflags", "--libs", "takt", env=env).stdout
    takt.execute(*shlex.split(CC), *FLAGS, find_source("report_installed.c"), *shlex.split(flags),
                 "-ldl")
    assert_uses(takt, prefix, "./a.out")
    version = takt.execute("pkg-config", "--modversion", "takt", env=env).stdout
    assert takt("--version").stdout == f"takt {version}"


@pytest.mark.slow
@unsanitized("the C and the Fortran compiler may have different runtimes")
def test_fortran_through_pkg_config_and_find_package(takt, prefix):
    require("cmake")
    fortran_flags()
    (takt.folder / "user.f90").write_text(
        'use takt\ncall takt_begin("x")\ncall takt_end("x")\nend\n')
    flags = takt.execute("pkg-config", "--cflags", "--libs", "takt-fortran",
                         env={"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}).stdout
    takt.execute(FC, "user.f90", *shlex.split(flags))
    (takt.folder / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(user Fortran)
        find_package(takt REQUIRED)
        add_executable(user user.f90)
        target_link_libraries(user takt::fortran)""")
    takt.execute("cmake", "-S.", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", env={"FC": FC})
    takt.execute("cmake", "--build", "build")
    for program in "./a.out", "build/user":
        assert takt.record(program).calls == {"x": 1}
        assert str(prefix) in takt.execute("ldd", program).stdout


def test_find_package(takt, prefix):
    require("cmake")
    shutil.copy(find_source("report_installed.c"), takt.folder / "user.c")
    (takt.folder / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(takt 1.0 REQUIRED)
        add_executable(user user.c)
        target_link_libraries(user takt::takt ${CMAKE_DL_LIBS})""")
    takt.execute("cmake", "-S.", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}",
                 env={"CC": CC, "CFLAGS": " ".join(FLAGS)})
    takt.execute("cmake", "--build", "build")
    assert_uses(takt, prefix, "build/user")


@unsanitized("a sanitizer adds its own library")
def test_library_needs_only_the_c_library(takt):
    require("readelf")
    needed = re.findall(r"\(NEEDED\).*\[(.*?)\.so", takt.execute("readelf", "-d", LIBRARY).stdout)
    assert "libc" in needed
    # Before glibc 2.34, threads and dlsym had files of their own.
    assert {name for name in needed if not name.startswith("ld-linux")} <= {
        "libc", "libpthread", "libdl"}


def declared_calls():
    headers = "".join(file.read_text() for file in (PREFIX / "include" / "takt").glob("*.h"))
    return set(re.findall(r"^TAKT_API_ [^(]*?(takt_\w+)\(", headers, re.M))


@unsanitized("a sanitizer adds its own symbols")
def test_library_exports_only_its_names_and_hooks(takt):
    require("nm")
    lines = takt.execute("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()
    names = {line.split()[-1].split("@")[0] for line in lines if " A " not in line}
    names -= {"dlopen"} if platform.machine() == "x86_64" else set()
    assert {name for name in names - HOOKS
            if not name.startswith("takt_adapter_")} == declared_calls() | {"takt_bound_"}


def test_every_call_compiles_away(takt):
    calls = [name for name in declared_calls() if not name.endswith("_")]
    assert len(calls) > 100
    table = ", ".join(f"(void (*)(void)){name}" for name in calls)
    takt.execute(*shlex.split(CC), "-DTAKT_DISABLE", "-Wall", "-Werror", f"-I{PREFIX / 'include'}",
                 "-x", "c", "-", input="#include <takt/takt.h>\n"
                 f"void (*all[])(void) = {{{table}}};\nint main(void) {{ return 0; }}\n")
    takt.execute("./a.out")


@unsanitized("a sanitized build makes no man pages")
def test_man_pages_say_all_that_the_help_does(takt):
    require("groff")

    def words_of(page):
        result = takt.execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=1000n",
                              PREFIX / "share" / "man" / "man1" / f"{page}.1")
        assert result.stderr == ""
        return " ".join(result.stdout.split())

    commands = re.findall(r"^  (\w+) +(.*)", takt("--help").stdout, re.M)
    overview = words_of("takt")
    assert len(commands) >= 5
    for name, summary in commands:
        assert f"takt-{name}(1) {summary}" in overview
        page = words_of(f"takt-{name}")
        for line in takt(name, "--help").stdout.removeprefix("usage:").splitlines():
            assert " ".join(line.split()).rstrip(".:") in page
    assert "Variable: TAKT_MAX_DEPTH" in words_of("takt-run")


@unsanitized("a sanitizer adds tables of its own")
def test_the_loader_has_few_pages_to_write_in_each_process(takt):
    require("readelf")
    if "clang" in takt.execute("readelf", "-p", ".comment", LIBRARY).stdout:
        pytest.skip("clang turns the tables' columns back into constant arrays")
    segments = takt.execute("readelf", "-lW", LIBRARY).stdout.splitlines()
    relocated, = [line.split() for line in segments if "GNU_RELRO" in line]
    assert int(relocated[5], 16) <= 12 * 4096
