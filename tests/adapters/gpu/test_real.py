"""The real CUPTI and nvcc, where they work with no GPU, and the checks of tests/gpu/run."""
import ctypes
import re
import subprocess

import pytest

from account_support import in_the_program
from conftest import CHECKOUT, TAKT, require, unsanitized
from gpu_support import (FAKE, KERNELS, REAL_CUPTI, Pc, cuda_fixture, describe,  # noqa: F401
                         fake_environment, lines, needs_fake, no_driver)

pytestmark = needs_fake

CHECKS = CHECKOUT / "tests" / "gpu"
SOURCE = CHECKS / "kernels.cu"


def compile_cubin(source, cubin):
    """Returns the first offset of each source line, as readelf decodes them."""
    require("nvcc")
    subprocess.run(["nvcc", "-cubin", "-lineinfo", "-arch=sm_90", "-o", cubin, source], check=True)
    table = subprocess.run(["readelf", "--wide", "--debug-dump=decodedline", cubin],
                           capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^\S+\.cu +(\d+) +(\w+)", table, re.MULTILINE)
    return {int(line): int(offset, 16) for line, offset in reversed(rows)}


def line_of(words):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
                if words in line)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    cubin = tmp_path_factory.mktemp("cubin") / "kernels.cubin"
    return cubin.read_bytes, compile_cubin(SOURCE, cubin)


@pytest.fixture
def cubin(compiled, takt):
    """cubin(kernel=(words of its hot line, stall reason)) writes the cubin and its description."""
    read, offsets = compiled

    def write(chase=("HOT chase", "long_scoreboard"), spin=("HOT spin", "not_selected")):
        path = takt.folder / "kernels.cubin"
        path.write_bytes(read())
        describe(takt.folder / "kernels.cubin.pcs", [
            Pc(name, "-", 0, offsets[line_of(words)], reason, 1)
            for name, (words, reason) in dict(chase=chase, spin=spin).items()])
        return path
    return write


def test_lines_in_a_cubin_from_nvcc(cuda, cubin):
    report = cuda(f"module {cubin()}; start p; launch chase 10; launch spin 20; sync")
    report.assert_clean()
    assert lines(report) == {(str(SOURCE), line_of("HOT chase")): 10,
                             (str(SOURCE), line_of("HOT spin")): 20}


def test_cubins_that_the_real_library_confuses_keep_their_own_lines(cuda, takt):
    class Crc(ctypes.Structure):
        _fields_ = [("size", ctypes.c_size_t), ("length", ctypes.c_size_t),
                    ("cubin", ctypes.c_char_p), ("crc", ctypes.c_uint64)]

    def crc(cubin):
        call = Crc(ctypes.sizeof(Crc), len(cubin), cubin)
        assert ctypes.CDLL(REAL_CUPTI).cuptiGetCubinCrc(ctypes.byref(call)) == 0
        return call.crc

    source = takt.folder / "twin_a.cu"
    source.write_text('extern "C" __global__ void k(int *p) {\n    *p = 1;\n}\n')
    offset = compile_cubin(source, takt.folder / "a")[2]
    first = (takt.folder / "a").read_bytes()
    twins = (first.replace(b"twin_a.cu", name) for name in (b"twin_b.cu", b"twim_a.cu"))
    second = next(twin for twin in twins if crc(twin) == crc(first))
    (takt.folder / "b").write_bytes(second)
    for name in "ab":
        describe(takt.folder / f"{name}.pcs", [Pc("k", "-", 0, offset, "wait", 1)])
    found = lines(cuda("start p; module a; launch k 10; module b; launch k 20; sync"))
    assert found.pop((str(source), 2)) == 10
    assert list(found.values()) == [20]


@pytest.fixture
def check(takt):
    """Runs checks of check.cmake against the fake. Returns its lines that say ok, and the rest."""
    def run(names, cubin, switches="", workload=FAKE / "fake_workload", plain=None, **env):
        result = takt.execute(
            "cmake", f"-DTAKT={TAKT}", f"-DFOLDER={takt.folder}", f"-DWORKLOAD={workload}",
            f"-DUNMARKED={FAKE}/fake_unmarked", f"-DPLAIN={plain}",
            f"-DCUBIN={cubin}", f"-DCHECKS={names}", "-Dlaunches=20", "-P", CHECKS / "check.cmake",
            env={**fake_environment(switches), **env}, status=None)
        passed, failed = (re.findall(rf"^-- {word} +(.*)", result.stdout, re.MULTILINE)
                          for word in ("ok", "FAILED"))
        assert (result.returncode != 0) == bool(failed), result.stdout + result.stderr
        return passed, failed
    return run


def script(takt, text):
    path = takt.folder / "script"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_the_checks_pass_on_a_gpu_that_behaves(check, cubin):
    passed, failed = check("stalls;triggers;times", cubin(), "busy=90")
    assert (len(passed), failed) == (11, [])


@in_the_program
def test_the_checks_of_an_unmarked_program_pass_too(check, cubin):
    passed, failed = check("tree;kill;own;serial;launch", cubin())
    assert (len(passed), failed) == (12, [])


@pytest.mark.parametrize("name, switches", [
    ("tree", "drop=1"), ("kill", "drop=2"), ("own", "cuptiUnsubscribe=999"),
    ("serial", "refuse_attribute=5")])
def test_the_checks_go_on_past_one_that_fails(check, cubin, name, switches):
    passed, failed = check(f"{name};times", cubin(), switches)
    assert [line for line in failed if "kernel times" not in line]
    assert "kernel times" in "".join(passed + failed)


@pytest.mark.parametrize("change, words", [
    (dict(chase=("if (at == rounds)", "long_scoreboard")), "chase is hottest"),
    (dict(spin=("HOT spin", "long_scoreboard")), "leading stalls"),
    (dict(chase=("HOT chase", "wait")), "leading stalls")])
def test_the_checks_notice_a_wrong_line_or_stall(check, cubin, change, words):
    (failure,) = check("stalls", cubin(**change))[1]
    assert words in failure


@pytest.mark.parametrize("held", [1, 0])
def test_the_checks_see_whether_a_wait_is_given_up(check, cuda, takt, held):
    command = cuda.command(f"stream 1; hold {held}; launch spin 10; start p; launch spin 1; "
                           f"hold 0; sync")
    workload = script(takt, "exec " + " ".join(f"'{word}'" for word in command))
    assert tuple(map(len, check("waits", None, workload=workload))) == (held, 1 - held)


def test_the_checks_notice_wrong_times(check, cubin):
    (failure,) = check("times", cubin(), "untimed=10")[1]
    assert re.search(r"\(-(9.9|10.0)%\)", failure)


@pytest.mark.slow
@pytest.mark.parametrize("switches, env", [("", {"TAKT_GPU_SAMPLE": "always"}),
                                           ("cuptiPCSamplingEnable=35", {})])
def test_the_checks_notice_stray_or_missing_samples(check, cubin, switches, env):
    passed, failed = check("triggers", cubin(), f"busy=90 {switches}", **env)
    assert (passed, len(failed)) == ([], 7)


@pytest.mark.parametrize("time, switches, percent, passes", [
    (1003, "", "0.3%", True), (1049, "", "4.9%", True), (1051, "", "5.1%", False),
    (990, "drop=2", "-1.0%", False)])
def test_the_checks_judge_the_slowdown(check, takt, time, switches, percent, passes):
    workload = script(takt, f'"{FAKE}/fake_workload" "$@" >out || exit\n'
                            f'[ "$1" = size ] && exec cat out\n'
                            f'[ "$CUDA_INJECTION64_PATH" ] && echo {time} || echo 1000')
    passed, failed = check("speed", describe(takt.folder / "module", KERNELS), switches, workload)
    assert [f": {percent} " in line for line in (passed if passes else failed)] == [True, True]


@pytest.mark.parametrize("launches", [3, 2])
def test_the_checks_count_the_plain_programs_work(check, cuda, takt, launches):
    command = cuda.command(f"runtime; memset 1048576; upload 4096; repeat {launches}; "
                           f"launch spin 1; done; sync")
    plain = script(takt, "exec " + " ".join(f"'{word}'" for word in command))
    assert len(check("plain", None, plain=plain)[0]) == (launches == 3)


@pytest.mark.parametrize("question, switches, answer", [
    ("permitted", "", "permitted: yes, with 160000 samples in 20 ms\nThe default period: 2^11"),
    ("callback", "", "callback: yes"), ("callback", "stop_fails_in_callbacks", "callback: no"),
    ("thread", "", "amid launches: yes"),
    ("waits", "", "Stop waits for a running kernel: "),
    ("started", "", "started: yes"), ("started", "cuptiPCSamplingGetData=7@2", "started: no"),
    ("late", "", "complete: yes"), ("late", "last", "complete: no"),
    ("drops", "", "per call"), ("drops", "cumulative", "are: cumulative"),
    ("tracing", "", "started: yes"), ("tracing", "withhold_kernels", "no (0 of 2, and 2 after"),
    ("graphs", "", "sampled: yes"),
    ("hash", "", "records: yes"), ("hash", "ignore_crc_callback", "records: no"),
    ("permitted", "cuptiPCSamplingEnable=35", "gave 35 (CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)")])
def test_the_questions_find_out_how_the_fake_was_set(takt, question, switches, answer):
    module = describe(takt.folder / "module",
                      [pc._replace(function="spin") for pc in KERNELS if pc.function == "lossy"])
    result = takt.execute(FAKE / "fake_questions", question, module, env=fake_environment(switches),
                          status=int("gave" in answer))
    assert answer in result.stdout


@pytest.mark.slow
@no_driver
@unsanitized("it builds a takt of its own")
def test_the_gpu_script_compiles_everything_and_says_why_it_skips(takt):
    require("nvcc")
    result = takt.execute(CHECKS / "run", takt.folder / "build", status=77)
    assert re.match(r"skipped: everything compiled, .*\(CUDA error \d+\)", result.stdout)
