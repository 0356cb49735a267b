"""What the tests share: an installed takt, programs built against it, and their reports.

TEST_PREFIX     the installed takt, with bin/takt, lib/libtakt.so and include/
TEST_BUILD      the folder that it was built in, which also holds the fakes
TEST_CC         the C compiler for the test programs (default cc)
TEST_CXX        the C++ compiler (default c++)
TEST_SANITIZER  the value of -fsanitize= that takt was built with, if any
TEST_FULL       1 to run the tests marked slow as well
"""
import contextlib
import functools
import json
import os
import platform
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PREFIX = Path(os.environ.get("TEST_PREFIX", "")).resolve()
TAKT = PREFIX / "bin" / "takt"
LIBRARY = PREFIX / "lib" / "libtakt.so"
ADAPTERS = PREFIX / "lib" / "takt"
BUILD = Path(os.environ.get("TEST_BUILD", "")).resolve()
CC = os.environ.get("TEST_CC") or "cc"
CXX = os.environ.get("TEST_CXX") or "c++"
SANITIZER = os.environ.get("TEST_SANITIZER", "")
TESTS = Path(__file__).resolve().parent
CHECKOUT = TESTS.parent
PROGRAMS = TESTS / "programs"  # Those that several folders use, and the headers that they share.
sys.path.insert(0, str(TESTS / "support"))
pytest.register_assert_rewrite(*(file.stem for file in (TESTS / "support").glob("*.py")))

# Only a hang reaches this many seconds.
TIMEOUT = 300


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only when TEST_FULL=1")
    if not TAKT.is_file():
        raise pytest.UsageError(f"{TAKT} is missing: set TEST_PREFIX to an installed takt")
    for name in [name for name in os.environ if name.startswith("TAKT_")]:
        del os.environ[name]
    if SANITIZER:
        # The tests crash programs on purpose, and want to see the signal itself.
        common = "handle_segv=0:handle_abort=0:halt_on_error=1"
        # Its guess at the layout of a loaded library's thread-local block can crash the leak check.
        os.environ.setdefault("ASAN_OPTIONS", common + ":intercept_tls_get_addr=0")
        os.environ.setdefault("UBSAN_OPTIONS", common + ":print_stacktrace=1")
        os.environ.setdefault("TSAN_OPTIONS", common + ":atexit_sleep_ms=0:die_after_fork=0")
    if "thread" in SANITIZER:
        # Given a folder, it maps a file of its own, and dies if a test limits the size of files.
        os.environ.pop("TMPDIR", None)
        os.environ["TEST_TMPDIR"] = os.devnull
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and os.environ.get("TEST_FULL") != "1":
        pytest.skip("slow: set TEST_FULL=1 to run it")


def unsanitized(reason, only=""):
    """Skips a test that cannot work under a sanitizer, or `only` under the one named."""
    return pytest.mark.skipif(bool(SANITIZER) and only in SANITIZER, reason=reason)


def require(program):
    """Skips the running test unless `program` is installed."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def require_strace(takt):
    """Skips the running test unless strace can trace a program here."""
    require("strace")
    if takt.execute("strace", "true", status=None).returncode:
        pytest.skip("ptrace is not allowed")


@functools.cache
def find_source(name):
    """The program of this name, in whichever folder of tests/ it is."""
    found = list(TESTS.rglob(name))
    assert len(found) == 1, f"tests/ must have one file named {name}, and has {found}"
    return found[0]


class Report(dict):
    """A JSON report. Paths are written with slashes, as in "solve/sweep"."""

    @functools.cached_property
    def rows(self):
        rows = {"/".join(row["path"]): row for row in self["regions"]}
        assert len(rows) == len(self["regions"]), "two rows have the same path"
        return rows

    @functools.cached_property
    def calls(self):
        """The number of finished calls of every path."""
        return {path: row["calls"] for path, row in self.rows.items()}

    @property
    def open(self):
        """The paths that have a call that never ended."""
        return {path for path, row in self.rows.items() if row["open"]}

    @property
    def errors(self):
        """The error counts that are not zero."""
        return {kind: count for kind, count in self["errors"].items() if count}

    def assert_clean(self):
        """Checks that the run ended normally, and that takt has nothing to complain of."""
        assert (self["complete"], self.errors, self["warnings"]) == (True, {}, [])


class Takt:
    """Runs commands in one test's folder. Calling it runs the `takt` command.

    Every way of running takes `env` (variables to add), `status` (the exit status to insist on:
    negative for a signal, None for any), `input` and the other arguments of subprocess.Popen.
    """

    def __init__(self, folder):
        self.folder = folder
        self.profile = None  # Of the latest run() or record(), as is `process`.
        self.process = None
        self.minds_neighbours = False  # Tests run side by side, and takt rightly finds that.
        self._runs = 0

    def __call__(self, *arguments, **options):
        return self.execute(TAKT, *arguments, **options)

    @contextlib.contextmanager
    def start(self, *command, env=None, **options):
        """Starts any command, and kills it and its children if they outlive the block."""
        defaults = dict(cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE, encoding="utf-8", errors="surrogateescape",
                        start_new_session=True)
        environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        with subprocess.Popen(words, env=environment, **{**defaults, **options}) as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def execute(self, *command, status=0, input=None, **options):
        """Runs any command to its end, and returns a subprocess.CompletedProcess."""
        with self.start(*command, **options) as process:
            out, err = process.communicate(input, timeout=TIMEOUT)
        assert status is None or process.returncode == status, f"{command}\n{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def new_profile(self):
        self._runs += 1
        self.profile = self.folder / f"run{self._runs}.takt"
        return self.profile

    def run(self, *command, flags=(), **options):
        """Runs a command under `takt run`, with `flags` for takt, and returns its Report."""
        self.process = self("run", "-o", self.new_profile(), "--no-report", *flags, "--",
                            *command, **options)
        return self.report()

    def record(self, *command, env=None, **options):
        """Runs a linked program by itself with TAKT_OUTPUT set, and returns its Report."""
        env = {"TAKT_OUTPUT": self.new_profile(), **(env or {})}
        self.process = self.execute(*command, env=env, **options)
        return self.report()

    def report(self, *flags, profile=None):
        """The JSON report of `profile`, or of the latest run."""
        result = self("report", profile or self.profile, "--format", "json", *flags)
        report = Report(json.loads(result.stdout))
        if "findings" in report and not self.minds_neighbours:
            report["findings"] = [finding for finding in report["findings"]
                                  if not finding["text"].startswith("Other processes use")]
        return report


@pytest.fixture
def takt(tmp_path):
    return Takt(tmp_path)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("name.c", *flags) compiles a program, once, and returns the result.

    It takes a name for find_source(), or an absolute path.
    `link=False` leaves libtakt out, `compiler` replaces TEST_CC or TEST_CXX, and `sanitize=False`
    leaves TEST_SANITIZER out. Pass "-shared", "-fPIC" for a library.
    """

    @functools.lru_cache(maxsize=None)
    def compile_once(source, *flags, link=True, compiler=None, sanitize=True):
        source = Path(source) if os.path.isabs(source) else find_source(source)
        command = shlex.split(compiler or (CXX if source.suffix == ".cpp" else CC))
        require(command[0])
        name = f"lib{source.stem}.so" if "-shared" in flags else source.stem
        output = tmp_path_factory.mktemp("build") / name
        if SANITIZER and sanitize:
            command += ["-g", f"-fsanitize={SANITIZER}"]
        command += ["-O1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread",
                    f"-I{PREFIX / 'include'}", f"-I{PROGRAMS}", "-o", output, source, *flags]
        if link:
            command += [f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-ltakt"]
        result = subprocess.run([*command, "-lm", "-ldl"], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return output

    return compile_once


@pytest.fixture(params=["monotonic", "counter"])
def replay(request, takt, build):
    """Runs a script for programs/replay.c, whose steps are parted by "; ".

    Keywords set TAKT_* variables. Each test runs on the monotonic clock and on the counter.
    """
    clock = request.param
    if clock == "counter" and platform.machine() != "x86_64":
        pytest.skip("only x86-64 lets a program trap the cycle counter")
    if clock == "counter" and SANITIZER == "thread":
        pytest.skip("ThreadSanitizer reads the cycle counter with signals blocked")

    def run(script, status=0, ticks_per_ns=1, **settings):
        env = {f"TAKT_{name.upper()}": value for name, value in settings.items()}
        report = takt.record(build("replay.c"), *[ticks_per_ns] * (clock == "counter"),
                             input=script.replace("; ", "\n") + "\n", status=status,
                             env={"TAKT_CLOCK": clock, **env})
        assert report["clock"] == clock
        return report

    return run
