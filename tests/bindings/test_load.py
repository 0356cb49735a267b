"""Reading profiles from Python, notebooks, and installing with pip."""
import json
import shutil
import sys
import textwrap
import zipfile
from pathlib import Path

import pytest

from conftest import BUILD, CHECKOUT, PREFIX, Takt, require, unsanitized
from html_support import browser_fixture  # noqa: F401
from report_play import SIMULATION, play
from table_support import names_of, table_json

PACKAGES = {"PYTHONPATH": PREFIX / "lib" / "python3" / "dist-packages"}
WHEEL_TOOLS = CHECKOUT / "build" / "wheel-tools" / "bin" / "python"
BUSY = """
import time
def busy():
    end = time.process_time() + 0.3
    while time.process_time() < end:
        sum(range(1000))
"""

pytestmark = unsanitized("the interpreter is not built with the sanitizer")


def python(takt, code, *flags, **options):
    return takt.execute(sys.executable, "-B", *flags, "-c", "import json, takt\n" + BUSY +
                        textwrap.dedent(code), env=PACKAGES, **options)


def test_without_pandas_every_table_is_a_list_of_rows(takt, build):
    play(takt, build, SIMULATION)
    found = json.loads(python(takt, f"print(json.dumps(dict(takt.load('{takt.profile}'))))",
                              "-S").stdout)
    assert found == {name: table_json(takt, takt.profile, name)["rows"]
                     for name in names_of(takt, takt.profile)} and "regions" in found


@pytest.mark.slow
def test_with_pandas_it_is_a_data_frame(takt):
    pytest.importorskip("pandas", reason="pandas is not installed")
    report = takt.run(sys.executable, "-c", BUSY + "busy()")
    assert python(takt, f"""
        tables = dict(takt.load("{takt.profile}"))
        print(*{{type(table).__name__ for table in tables.values()}}, tables["tree"].self_ns.sum(),
              tables["account"].states_user[0])""").stdout.split() == [
        "DataFrame", str(report["account"]["thread_time_ns"]),
        str(report["account"]["states"]["user"])]


@pytest.mark.parametrize("code, error", [
    ("takt.load('lost')", "FileNotFoundError: takt: "), ("takt.load('.')", "ValueError: takt: "),
    ("takt.load('run1.takt')['tre']", "'tre' is not among this profile's tables: regions"),
    ("takt.meta('a=b', 1)", "ValueError: a label needs")])
def test_mistakes_are_named(takt, build, code, error):
    play(takt, build, SIMULATION)
    assert error in python(takt, code, status=1).stderr


def test_a_block_is_profiled_and_nothing_is_left(takt):
    (takt.folder / "scratch").mkdir()
    result = python(takt, """
        import tempfile
        tempfile.tempdir = "scratch"
        with takt.profile() as block:
            busy()
        print(json.dumps([block["tree"], block["processes"]]))""", "-S")
    tree, processes = json.loads(result.stdout)
    assert sum(row["total_ns"] for row in tree if row["path"][-1] == "busy") > 0.25e9
    assert len(processes) == 1 and list((takt.folder / "scratch").iterdir()) == []


@pytest.mark.slow
def test_a_cell_is_profiled_and_shows_its_page(takt, browser):
    pytest.importorskip("IPython", reason="IPython is not installed")
    (takt.folder / "cell.html").write_text(python(takt, """
        import os
        os.environ["IPYTHONDIR"] = os.getcwd()
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance(user_ns={"busy": busy})
        shell.run_line_magic("load_ext", "takt")
        result = shell.run_cell_magic("takt", "kept.takt", "busy()\\nanswer = 42")
        assert shell.user_ns["answer"] == 42
        print(shell.display_formatter.format(result)[0]["text/html"])""").stdout)
    assert "busy" in takt("report", "kept.takt").stdout
    browser.open((takt.folder / "cell.html").as_uri(), "light")
    assert "busy" in browser.evaluateInFrame("""(() => {
        [...document.querySelectorAll("[role=tab]")][2].click();
        return document.querySelector("[aria-label=Account]").textContent; })()""")


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A repository of its own with the checkout's files."""
    require("git")
    if not WHEEL_TOOLS.exists():
        pytest.skip("scikit-build-core is missing: scripts/test --full fetches it")
    maker = Takt(tmp_path_factory.mktemp("pip"))
    shutil.copytree(CHECKOUT, maker.folder / "origin", ignore=lambda folder, names: [
        name for name in names
        if name == ".git" or Path(folder, name) in (CHECKOUT / "build", BUILD, PREFIX)])
    maker.execute("sh", "-ec", "git init -q; git add .; git -c user.name=test -c user.email= "
                  "-c commit.gpgsign=false commit -qm takt", cwd=maker.folder / "origin")
    return maker.folder / "origin"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_the_library_the_command_and_the_module(takt, origin, source):
    """With no index to ask, the back end comes from the interpreter that makes the environment."""
    offline = "--no-build-isolation", "--no-index", "--no-deps"
    env = {"CMAKE_BUILD_PARALLEL_LEVEL": 2}
    if source == "wheel":
        takt.execute(WHEEL_TOOLS, "-m", "pip", "wheel", *offline, origin, env=env)
        wanted, = takt.folder.glob("takt-*-py3-none-linux_*.whl")
        assert "takt/py.typed" in zipfile.ZipFile(wanted).namelist()
        takt.execute(sys.executable, "-m", "venv", "env")
    else:
        wanted = f"git+{origin.as_uri()}"
        takt.execute(WHEEL_TOOLS, "-m", "venv", "--system-site-packages", "env")
    takt.execute("env/bin/pip", "install", *offline, wanted, env=env)
    (takt.folder / "script.py").write_text(
        BUSY + "import takt\nwith takt.region('marked'):\n    busy()\n")
    takt.execute("env/bin/takt", "run", "-o", "p.takt", "--", "env/bin/python", "script.py")
    module, *names = takt.execute("env/bin/python", "-c", """import takt
print(takt.__file__, *[row["name"] for row in takt.load("p.takt")["tree"]])""").stdout.split()
    assert module.startswith(f"{takt.folder}/env/") and {"busy", "marked"} <= set(names)
