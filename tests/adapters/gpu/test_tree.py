"""GPU work of a program with no marks: in the one tree, in findings, and by device."""
import csv
import json
import re
import sys

import pytest

from account_support import in_the_program
from conftest import unsanitized
from gpu_support import FAKE, cuda_fixture, needs_fake  # noqa: F401

pytestmark = needs_fake


def launched(report):
    """The calls and the GPU's time of each row of GPU work, by the end of its path."""
    return {tuple(row["path"][-2:]): (row["calls"], row["gpu_ns"])
            for row in report["tree"] if row["kind"] == "gpu"}


def findings(report):
    return {finding["kind"]: finding for finding in report["findings"]}


def names_under(lines, name):
    """The rows below one in a tree in text. A sample may have added some beside a kernel's."""
    names, level = [], None
    for found in filter(None, map(re.compile(r"(\W*)(\w+)").match, lines)):
        if level is not None and len(found[1]) > level:
            names.append(found[2])
        else:
            level = len(found[1]) if found[2] == name else None
    return names


def test_a_launch_stands_under_its_function_in_every_output(cuda, takt):
    report = cuda.unmarked("steps")
    report.assert_clean()
    for function, calls in ("predict", 12), ("correct", 20):
        assert launched(report)[function, "spin"] == (calls, pytest.approx(calls * 10**7, rel=1e-3))
    (main,) = [row for row in report["tree"] if row["path"] == ["main"]]
    assert main["gpu_ns"] == sum(row["total_ns"] for row in report["gpu"]["work"])
    assert main["total_ns"] <= report["account"]["thread_time_ns"]

    for flags in [], ["--table=tree"], ["--table=gpu_tree"]:
        lines = takt("report", takt.profile, *flags).stdout.splitlines()
        assert "spin" in names_under(lines, "correct"), flags
    rows = csv.DictReader(takt("report", takt.profile, "--table=tree", "--format=csv")
                          .stdout.splitlines())
    assert [row["calls"] for row in rows if row["path"].endswith("correct/spin")] == ["20"]
    folded = takt("export", takt.profile, "--format=folded", "--table=gpu_tree").stdout
    assert f"steps;correct;spin {launched(report)['correct', 'spin'][1]}\n" in folded
    difference = json.loads(takt("diff", takt.profile, takt.profile, "--format=json").stdout)
    assert ["correct", "spin"] in [row["path"][-2:] for row in difference["gpu_tree"]]


def test_waiting_for_the_gpu_is_a_state_and_the_call_is_a_leaf(cuda):
    report = cuda.unmarked("steps")
    (wait,) = [row for row in report["tree"] if row["path"][-2:] == ["gather", "cuCtxSynchronize"]]
    assert (wait["calls"], wait["self_ns"]) == (4, wait["total_ns"])
    assert wait["states"]["gpu"] + wait["states"].get("ready", 0) == wait["total_ns"]
    assert wait["total_ns"] == pytest.approx(report.rows["cuCtxSynchronize"]["total_ns"], rel=0.2)


@unsanitized("Python is not built with the sanitizer")
def test_a_launch_from_python_stands_under_its_python_function(cuda, takt):
    (takt.folder / "train.py").write_text(f"""
import ctypes
play = ctypes.CDLL("{FAKE}/lib/libfake_player.so").play
def cuda(*steps):
    play((ctypes.c_char_p * (len(steps) + 1))(*map(str.encode, steps)), None)
def forward():
    cuda("launch spin 30")
def backward():
    cuda("launch spin 50")
cuda("init", "context 0 0", "module kernels")
for _ in range(7):
    forward()
    backward()
cuda("sync")
""")
    report = takt.run(sys.executable, "train.py", env=cuda.environment())
    assert {(row["path"][1], row["calls"], row["gpu_ns"]) for row in report["tree"]
            if row["kind"] == "gpu"} == {("forward", 7, 210000), ("backward", 7, 350000)}


@in_the_program
def test_work_stands_under_both_its_functions_and_its_regions(cuda, takt):
    report = takt.run(*cuda.command("begin solve; launch spin 10; upload 64; end; sync"),
                      env=cuda.environment())
    paths = {row["path"][-1]: row["path"] for row in report["tree"] if row["kind"] == "gpu"}
    assert paths["spin"][0] == "main" and "solve" in paths["spin"]
    assert paths["copy host to device"][-2] == "cuMemcpyHtoD"


def test_an_idle_gpu_names_what_the_host_did_meanwhile(cuda):
    found = findings(cuda.unmarked("starved"))
    assert "remesh" in found["idle_gpu"]["path"] and "remesh" in found["idle_gpu"]["text"]
    assert not {"tiny_kernels", "pageable_copies"} & set(found)


def test_tiny_kernels_get_a_finding(cuda):
    report = cuda.unmarked("tiny")
    found = findings(report)
    launching_ns = sum(row["self_ns"] for row in report["tree"]
                       if row["path"][-1] == "cuLaunchKernel")
    assert found["tiny_kernels"]["at_stake_ns"] == pytest.approx(max(launching_ns, 20000 * 5000),
                                                                 rel=0.01)
    assert found["tiny_kernels"]["path"][-2:] == ["correct", "spin"]
    assert "serial" not in found  # CUPTI's threads could take none of the work.


@pytest.mark.parametrize("switches", ["", "pinned"])
def test_copies_get_a_finding_unless_their_memory_is_pinned(cuda, switches):
    found = findings(cuda.unmarked("pageable", switches))
    assert ("pageable_copies" in found) == (not switches)


def test_a_gpu_is_known_by_its_uuid_and_lists_its_ranks(cuda, takt):
    scripts = ["launch spin 300000; sync", "launch spin 1; sync; sleep 600000; memset 1; sync"]
    job = "".join(f"OMPI_COMM_WORLD_RANK={rank} CUDA_VISIBLE_DEVICES={gpu} "
                  + " ".join(f"'{word}'" for word in cuda.command(scripts[gpu])) + " & "
                  for rank, gpu in enumerate([0, 1, 0]))
    report = takt.run("sh", "-c", job + "wait", env=cuda.environment(OMPI_COMM_WORLD_SIZE=3))
    devices = {device["uuid"]: device for device in report["gpu"]["devices"]}
    shared, idle = (devices["GPU-" + "-".join(byte * n for n in (4, 2, 2, 2, 6))]
                    for byte in ("a0", "a1"))
    assert (shared["ranks"], shared["busy_ns"], shared["idle_ns"]) == ([0, 2], 6 * 10**8, 0)
    assert (idle["id"], idle["ranks"], idle["model"]) == (0, [1], "Fake GPU 0")
    assert "GPU-a1a1a1a1 on " in findings(report)["idle_gpu"]["text"]
    assert "ranks 0 and 2, which share it" in takt("report", takt.profile).stdout
