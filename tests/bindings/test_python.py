"""The Python module."""
import shutil
import sys
import textwrap

import pytest

from conftest import PREFIX, find_source, require, unsanitized

PACKAGES = PREFIX / "lib" / "python3" / "dist-packages"

pytestmark = unsanitized("the interpreter is not built with the sanitizer")


def python(code):
    return [sys.executable, "-B", "-c", "import takt\n" + textwrap.dedent(code)]


@pytest.fixture
def driver(build):
    return [sys.executable, "-B", find_source("python_driver.py"),
            build("python_library.c", "-shared", "-fPIC")]


def assert_one_tree(report):
    report.assert_clean()
    assert report.calls == {"driver": 1, "driver/step": 4, "driver/step/sweep": 4,
                            "driver/fails": 1, "step": 1, "step/sweep": 1}
    assert [report.rows[path]["counters"]["cells"] for path in
            ("driver/step", "driver/step/sweep", "step")] == [62, 31, 200]
    assert [(phase["name"], phase["count"]) for phase in report["phases"]
            if phase["name"] == "warm up"] == [("warm up", 1)]


@pytest.mark.parametrize("order", ["before", "after"])
def test_both_sides_land_in_one_tree(takt, driver, order):
    assert_one_tree(takt.run(*driver, order))
    assert_one_tree(takt.record(*driver, order, env={"PYTHONPATH": PACKAGES}))


def test_a_copy_of_the_module_uses_the_library_that_is_loaded(takt, driver):
    copy = takt.folder / "a" / "b" / "packages"
    shutil.copytree(PACKAGES, copy)
    assert_one_tree(takt.run(*driver, "after", env={"PYTHONPATH": copy}))
    shutil.copy(PREFIX / "lib" / "libtakt.so.1", takt.folder / "a")
    assert_one_tree(takt.record(*driver, "before", env={"PYTHONPATH": copy}))


def test_switching_on_and_reporting_from_inside(takt):
    result = takt.execute(*python("""
        items = takt.Counter("items")
        with takt.region("off"):
            assert (items.add(), items.add(), takt.is_enabled()) == (0, 0, False)
        assert (takt.enable(), takt.enable(), takt.is_enabled()) == (False, True, True)
        with takt.region("discarded"):
            pass
        takt.reset()
        with takt.region("kept"):
            assert (items.add(2**40), items.add(-1)) == (0, 2**40)
        print(takt.report())"""), env={"PYTHONPATH": PACKAGES})
    assert "\nkept " in result.stdout and "\ndiscarded" not in result.stdout
    assert (result.stderr, list(takt.folder.iterdir())) == ("", [])


def test_decorators_and_odd_names(takt):
    report = takt.run(*python(r"""
        @takt.region("down")
        def down(n):
            "Its text."
            return n and down(n - 1)

        @takt.phase("sampled")
        def fail():
            raise KeyError

        down(1)
        assert (down.__name__, down.__doc__) == ("down", "Its text.")
        for name in "größe", "a\0b", "a\0c", "\udc80":
            with takt.region(name):
                pass
        for _ in range(2):
            try:
                fail()
            except KeyError:
                pass"""), flags=["--sample", "phases"])
    report.assert_clean()
    assert set(report.calls) == {"down", "down/down", "größe", r"a\0b", r"a\0c", r"\udc80"}
    assert [(phase["name"], phase["count"]) for phase in report["phases"]] == [("sampled", 2)]


@pytest.mark.parametrize("code, error", [
    ("takt.region(None)", "TypeError: a name is a str, not NoneType"),
    ("@takt.region\ndef f(): pass", "TypeError: a name is a str, not function"),
    ("@takt.region('x')\ndef f(): yield", "TypeError: a call of a generator or coroutine"),
    ("@takt.phase('x')\nasync def f(): pass", "TypeError: a call of a generator or coroutine"),
    ("takt.Counter('x').add(1.5)", "TypeError"),
    ("takt.Counter('x').add(2**63)", "OverflowError"),
])
def test_mistakes_are_refused(takt, code, error):
    assert error in takt.execute(*python(code), env={"PYTHONPATH": PACKAGES}, status=1).stderr


@pytest.mark.slow
def test_a_decorated_function_keeps_its_type(takt):
    require("mypy")
    (takt.folder / "user.py").write_text(
        'import takt\n@takt.region("x")\ndef f(n: int) -> int: return n\nf("text")\n')
    result = takt.execute("mypy", "--strict", "user.py", env={"PYTHONPATH": PACKAGES}, status=1)
    assert "user.py:4" in result.stdout and "Found 1 error" in result.stdout
