"""What the GPU tests share. tests/fake_cupti/README.md describes the fake and its switches."""
import collections
import os

import pytest

from conftest import BUILD

FAKE = BUILD / "tests" / "fake_cupti"
FOUND = (FAKE / "real_cupti").exists()
REAL_CUPTI = (FAKE / "real_cupti").read_text() if FOUND else None

needs_fake = pytest.mark.skipif(not FOUND, reason="CUPTI 13 and its headers were not found")

Pc = collections.namedtuple("Pc", "function file line offset reason weight")

# A kernel gives `weight` samples at an instruction in each microsecond that it runs.
KERNELS = [
    Pc("_Z6gatherPKfPf", "gather.cu", 12, 0x40, "long_scoreboard", 6),
    Pc("_Z6gatherPKfPf", "gather.cu", 12, 0x40, "selected", 1),
    Pc("_Z6gatherPKfPf", "gather.cu", 12, 0x50, "lg_throttle", 2),
    Pc("_Z6gatherPKfPf", "gather.cu", 15, 0x90, "wait", 1),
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
