"""The tutorial's commands, as they stand in it, give the findings that it shows."""
import os
import re

import pytest

from conftest import CHECKOUT, TAKT, require, unsanitized
from mpi_support import OPENMPI

pytestmark = [pytest.mark.slow, unsanitized("the example is built as a user would build it")]


def test_three_findings_lead_to_three_fixes(takt):
    require("mpirun.openmpi")
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("the tutorial needs the CPUs 0 and 1")
    (takt.folder / "examples").symlink_to(CHECKOUT / "examples")
    page = (CHECKOUT / "docs/tutorial.md").read_text()
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", page))
    takt.execute("bash", "-ec", re.sub(r"\bmpi(cc|run)\b", r"\g<0>.openmpi", script),
                 env={**OPENMPI.env, "PATH": f"{TAKT.parent}:{os.environ['PATH']}"})
    pinned, uneven, writes, fixed = (takt.report(profile=f"{name}.takt")
                                     for name in ("pinned", "uneven", "writes", "fixed"))
    assert pinned["findings"][0]["kind"] == "placement"
    assert "pinned to CPU 0" in pinned["findings"][0]["text"]
    assert any(cause["ranks"] == [1] and cause["path"][-1] == "draw_row"
               for cause in uneven["wait_causes"])
    assert any(each["kind"] == "tiny_io" and "400,000" in each["text"]
               for each in writes["findings"])
    assert not {"tiny_io", "kernel"} & {each["kind"] for each in fixed["findings"]}
    assert (takt.folder / "fixed.html").exists()
