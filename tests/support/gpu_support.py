"""What the GPU tests share. tests/fake_cupti/README.md describes the fake and its switches."""
import collections
import os
from pathlib import Path

import pytest

from conftest import ADAPTERS, BUILD, SANITIZER

FAKE = BUILD / "tests" / "fake_cupti"
FOUND = (FAKE / "real_cupti").exists()
VERSION, REAL_CUPTI = (FAKE / "real_cupti").read_text().split(" ", 1) if FOUND else (0, None)

needs_fake = pytest.mark.skipif(not FOUND, reason="CUPTI 13 and its headers were not found")

no_driver = pytest.mark.skipif(any(Path("/dev", name).exists() for name in ("nvidiactl", "dxg")),
                               reason="this machine has a GPU driver")

# For "real_walk", where the real library steps through the fake's records.
known_layout = pytest.mark.skipif(int(VERSION) >= 130200,
                                  reason="the fake does not write this CUPTI's kernel records")

GATHER, GATHER_NAME = "_Z6gatherPKfPf", "gather(float const*, float*)"

Pc = collections.namedtuple("Pc", "function file line offset reason weight")

# A kernel gives `weight` samples at an instruction in each microsecond that it runs.
KERNELS = [
    Pc(GATHER, "gather.cu", 12, 0x40, "long_scoreboard", 6),
    Pc(GATHER, "gather.cu", 12, 0x40, "selected", 1),
    Pc(GATHER, "gather.cu", 12, 0x50, "lg_throttle", 2),
    Pc(GATHER, "gather.cu", 15, 0x90, "wait", 1),
    Pc("spin", "spin.cu", 7, 0x10, "math_pipe_throttle", 4),
    Pc("spin", "spin.cu", 8, 0x20, "not_selected", 2),
    Pc("spin", "spin.cu", 9, 0x30, "wait", 1),
    Pc("lossy", "lossy.cu", 3, 0x10, "barrier", 5),
    Pc("lossy", "-", 0, 0, "dropped", 2),
    Pc("lossy", "-", 0, 0, "non_user", 1),
    Pc("bare", "-", 0, 0x70, "membar", 3),
]


def describe(path, pcs):
    path.write_text("".join(" ".join(map(str, pc)) + "\n" for pc in pcs))
    return path


def fake_environment(switches=""):
    path = os.pathsep.join(filter(None, [str(FAKE / "lib"), os.environ.get("LD_LIBRARY_PATH")]))
    return {"LD_LIBRARY_PATH": path, "FAKE_CUDA": switches}


class Cuda:
    """Plays scripts for fake_cupti/player.c, whose steps are parted by "; ".

    Calling it does so under `takt run`, with a context and KERNELS loaded unless `bare` is set.
    Afterwards `counts` holds what the fake counted.
    """

    def __init__(self, takt, build):
        self.takt, self.build = takt, build
        describe(takt.folder / "kernels", KERNELS)

    def command(self, script, bare=False, link=False):
        opening = [] if bare else ["init", "context 0 0", "module kernels"]
        host = self.build("gpu_host.c", "-rdynamic", "-Wl,--no-as-needed", link=link)
        return [host, FAKE / "lib" / "libfake_player.so", *opening, *script.split("; ")]

    def environment(self, switches="", **more):
        (self.takt.folder / "counts").write_text("")
        return {**fake_environment(switches), "FAKE_CUDA_LOG": self.takt.folder / "counts", **more}

    def __call__(self, script, switches="", flags=(), bare=False, **options):
        return self.takt.run(*self.command(script, bare), flags=["--sample=off", *flags],
                             env=self.environment(switches), **options)

    def unmarked(self, scenario, switches="", **options):
        """Runs tests/gpu/unmarked.c, which knows nothing of takt."""
        if SANITIZER:
            pytest.skip("a sanitized libtakt cannot be preloaded")
        return self.takt.run(FAKE / "fake_unmarked", scenario, "kernels",
                             env=self.environment(switches), **options)

    @property
    def counts(self):
        counts = collections.Counter()
        for name, value in map(str.split, (self.takt.folder / "counts").read_text().splitlines()):
            counts[name] += int(value)
        return counts


@pytest.fixture(name="cuda")
def cuda_fixture(takt, build):
    assert (ADAPTERS / "libtakt-cuda.so").exists()
    return Cuda(takt, build)


def work(report, *keys):
    """The calls and nanoseconds, or other figures, of each "path/name" that ran on the GPU."""
    rows = report.get("gpu", {}).get("work", [])
    found = {"/".join([*row["path"], row["name"]]):
             tuple(row[key] for key in keys or ("calls", "total_ns")) for row in rows}
    assert len(found) == len(rows)
    return found


def samples(report):
    """The samples of each function in each phase that has any."""
    return {phase["name"]: {row["name"]: row["samples"] for row in phase["functions"]}
            for phase in report.get("gpu", {}).get("phases", []) if phase["functions"]}


def lines(report):
    """The samples of each source line, over all phases."""
    found = collections.Counter()
    for phase in report["gpu"]["phases"]:
        for function in phase["functions"]:
            for line in function["lines"]:
                found[line["file"], line["line"]] += line["samples"]
    return found


def only_warning(report, *words):
    (warning,) = report["warnings"]
    assert [word for word in words if word not in warning] == [], warning
