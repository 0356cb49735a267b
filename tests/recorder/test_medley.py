"""Whole programs behave the same with and without takt.

TEST_MEDLEY_SECONDS makes the seeded test go on, with further seeds, for that long.
"""
import itertools
import os
import re
import shutil
import time
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest

from conftest import TAKT, unsanitized
from sample_checks import optimised

pytestmark = unsanitized("a sanitized libtakt cannot be preloaded")
FLAGS = [
    [],
    ["--sample-rate=10000"],
    ["--sampler=timer"],
    ["--trace", "--trace-buffer=4KiB"],
    ["--stage=always", "--stage-interval=5ms"],
    ["--sample-window=3ms/7ms"],
    ["--heap", "--io"]]
PYTHON = "/usr/bin/python3"


def test_threads_descriptors_cancellation_fibers_processes_and_signals(takt, build):
    program = optimised(build, "medley.c", "-Wl,-z,now")
    end = time.monotonic() + float(os.environ.get("TEST_MEDLEY_SECONDS", 0))
    env = {"MALLOC_ARENA_MAX": 1}  # Or libc reads a file of the kernel's, at any moment.
    for seed in itertools.takewhile(lambda seed: seed < len(FLAGS) or time.monotonic() < end,
                                    itertools.count()):
        command = program, "run", seed, 30
        alone = takt.execute(*command, env=env)
        assert len(set(re.findall(r"(?m)^\w+", alone.stdout))) > 10
        report = takt.run(*command, flags=FLAGS[seed % len(FLAGS)], env=env)
        assert (takt.process.stdout, takt.process.stderr) == (alone.stdout, alone.stderr), seed
        assert sum(report.calls.values()) == 100 * alone.stdout.count("mark_regions"), seed
        assert (report.errors, report["sampling"]["samples"] > 0) == ({}, True), seed
        shutil.rmtree(takt.profile)
    print(f"{seed + 1} seeds")


def outcomes(takt, suite, *wrapper):
    takt.execute(*wrapper, PYTHON, "-m", "test", "--junit-xml", takt.folder / "results.xml", suite,
                 status=None)
    cases = xml.parse(takt.folder / "results.xml").iter("testcase")
    return {case.get("name"): sorted({part.tag for part in case} - {"system-out", "system-err"})
            for case in cases}


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["test_signal", "test_threading", "test_subprocess", "test_os"])
def test_cpythons_own_tests(takt, suite):
    if not list(Path("/usr/lib").glob(f"python3*/test/{suite}.py")):
        pytest.skip("CPython's tests are not installed")
    alone = outcomes(takt, suite)
    assert len(alone) > 40
    assert outcomes(takt, suite, TAKT, "run", "-q", "--") == alone
