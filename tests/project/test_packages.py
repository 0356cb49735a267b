"""takt at work far from its checkout: from the .deb, the tarball, a moved prefix and FetchContent.

The first three reuse the build, and hide it and the checkout in a mount namespace of their own.
"""
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import (ADAPTERS, BUILD, CC, CHECKOUT, PREFIX, Report, Takt, find_source, require,
                      unsanitized)

UNSHARE = ["unshare", "-m" if os.geteuid() == 0 else "-rm"]

pytestmark = [pytest.mark.slow, unsanitized("packages are made from plain builds")]

MAIN_JOB = """
    cc -g -O1 packaged.c -o packaged $(pkg-config --cflags --libs takt) -ldl
    takt run -o c.takt --trace --sample-rate 2000 -- ./packaged > library.txt 2> c.txt
    takt report c.takt --format json -o c.json
    takt export c.takt --format folded -o c.folded
    takt run -q -- cat /proc/self/maps > maps.txt
    takt run -- python3 -c 'import takt; takt.region("driven")(print)()' 2> python.txt
"""


def check_main_job(takt, root):
    """Checks what MAIN_JOB left, and that all of takt came from under `root`."""
    def read(name):
        return (takt.folder / name).read_text()

    report = Report(json.loads(read("c.json")))
    report.assert_clean()
    assert report.calls == {"solve": 1, "solve/sweep": 3} and report["counters"] == {"flop": 30}
    assert "burn" in {function["name"] for function in report["functions"]}
    assert "sweep" in read("c.txt") and "solve;sweep" in read("c.folded")
    assert "driven" in read("python.txt")
    mapped = {line.split(None, 5)[5] for line in read("maps.txt").splitlines() if "libtakt" in line}
    assert mapped and all(path.startswith(f"{root}/lib/") for path in mapped)
    assert read("library.txt").startswith(f"{root}/")


def run_hidden(takt, script, env=None):
    """Runs a script that finds the checkout, the build folder and the tests' prefix empty."""
    require("unshare")
    if takt.execute(*UNSHARE, "mount", "-t", "tmpfs", "none", takt.folder, status=None).returncode:
        pytest.skip("this machine allows no mount namespace")
    shutil.copy(find_source("packaged.c"), takt.folder)
    hidden = sorted({CHECKOUT, BUILD, PREFIX}, reverse=True)
    hide = "".join(f"mount -t tmpfs none {shlex.quote(str(path))}\n" for path in hidden)
    result = takt.execute(*UNSHARE, "sh", "-ec", hide + script, env=env)
    assert result.stderr == ""
    return result.stdout


def version(takt):
    return takt("--version").stdout.split()[1]


def paths_of(prefix):
    return {"PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    require("cpack")
    maker = Takt(tmp_path_factory.mktemp("packages"))
    maker.execute("cpack", "--config", BUILD / "CPackConfig.cmake")
    assert os.listdir(maker.folder) == []
    return BUILD / "packages"


def test_the_deb(takt, packages):
    require("dpkg-shlibdeps")
    deb, = packages.glob(f"takt_{version(takt)}_*.deb")
    takt.execute("dpkg-deb", "-x", deb, "root")
    assert sorted(os.listdir(takt.folder / "root/usr/lib/takt")) == sorted(os.listdir(ADAPTERS))
    needs = takt.execute("dpkg-deb", "-f", deb, "Depends").stdout.split(", ")
    assert {need.split()[0] for need in needs} <= {"libc6", "libzstd1", "zlib1g", "libgcc-s1"}
    overlay = "mount -t overlay overlay -o lowerdir=root/usr:/usr /usr\n"
    if subprocess.run([*UNSHARE, "sh", "-c", overlay], cwd=takt.folder).returncode:
        pytest.skip("this machine cannot lay the package over /usr")
    script = overlay + MAIN_JOB + "/usr/bin/python3 -c 'import takt; print(takt.__file__)'"
    output = run_hidden(takt, script, {"PATH": "/usr/bin:/bin"})
    assert output.strip() == "/usr/lib/python3/dist-packages/takt/__init__.py"
    check_main_job(takt, "/usr")


def test_the_tarball(takt, packages):
    tarball, = packages.glob(f"takt-{version(takt)}-*.tar.gz")
    takt.execute("tar", "-xf", tarball)
    prefix, = takt.folder.iterdir()
    run_hidden(takt, MAIN_JOB, paths_of(prefix))
    check_main_job(takt, prefix)


def test_a_moved_prefix(takt):
    takt.execute("cmake", "--install", BUILD, "--prefix", takt.folder / "first")
    prefix = (takt.folder / "first").rename(takt.folder / "second")
    run_hidden(takt, MAIN_JOB, paths_of(prefix))
    check_main_job(takt, prefix)


def test_the_module_file_of_a_moved_prefix(takt):
    modules = Path("/usr/share/modules/init/sh")
    if not modules.exists():
        pytest.skip("Environment Modules is not installed")
    takt.execute("cmake", "--install", BUILD, "--prefix", takt.folder / "first")
    prefix = (takt.folder / "first").rename(takt.folder / "second")
    run_hidden(takt, f". {modules}; module use {prefix}/share/modulefiles; module load takt\n"
               + MAIN_JOB, {"PATH": "/usr/bin:/bin"})
    check_main_job(takt, prefix)


def test_a_project_that_fetches_takt(takt):
    require("git")
    origin, project, prefix = (takt.folder / name for name in ("origin", "project", "prefix"))
    shutil.copytree(CHECKOUT, origin, ignore=lambda folder, names: [
        name for name in names
        if name == ".git" or Path(folder, name) in (CHECKOUT / "build", BUILD, PREFIX)])
    takt.execute("sh", "-ec", "git init -q; git add .; git -c user.name=test -c user.email= "
                 "-c commit.gpgsign=false commit -qm takt; git tag fetched", cwd=origin)
    project.mkdir()
    for folder in project, takt.folder:
        shutil.copy(find_source("packaged.c"), folder)
    (project / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        include(CTest)
        include(FetchContent)
        FetchContent_Declare(takt GIT_REPOSITORY {origin.as_uri()} GIT_TAG fetched)
        FetchContent_MakeAvailable(takt)
        add_executable(user packaged.c)
        target_link_libraries(user takt::takt ${{CMAKE_DL_LIBS}})
        set_target_properties(user PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
        install(TARGETS user)
        add_test(NAME profiled COMMAND takt::command run -- $<TARGET_FILE:user>)""")
    takt.execute("cmake", "-Sproject", "-Bbuild", "-DCMAKE_BUILD_TYPE=Debug",
                 "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", env={"CC": CC})
    shutil.rmtree(origin)
    takt.execute("cmake", "--build", "build", "--parallel", "2")
    tested = takt.execute("ctest", "-V", cwd=takt.folder / "build").stdout
    assert "0 tests failed out of 1\n" in tested and "sweep" in tested
    commands = {entry["file"]: entry["command"] for entry in
                json.loads((takt.folder / "build" / "compile_commands.json").read_text())}
    assert not [file for file in commands if "-src/tests/" in file or "-src/adapters/" in file]
    assert " -W" not in commands[str(project / "packaged.c")], "takt's flags have leaked"
    takt.execute("cmake", "--install", "build", "--prefix", prefix)
    shutil.rmtree(takt.folder / "build")
    assert "sweep" in takt.execute(prefix / "bin/takt", "run", "--", prefix / "bin/user").stderr
    takt.execute("sh", "-ec", MAIN_JOB, env=paths_of(prefix))
    check_main_job(takt, prefix)
