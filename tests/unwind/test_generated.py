"""A JIT's code has the names that it lists, and stacks go through it."""
import platform
from pathlib import Path

import pytest

from conftest import require, unsanitized
from sample_checks import optimised, own, share_under

pytestmark = unsanitized("a sanitized libtakt cannot be preloaded")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is x86's")
@pytest.mark.parametrize("words, name", [
    (["map", "hot loop"], "hot loop"), (["map", "first", "second", "first"], "first or second"),
    (["map", "JS:~relax /a b/c.js:3:1", "JS:*relax /a b/c.js:3:1"], "relax"),
    (["map"], "(generated code)"), (["stale_map", "old"], "(generated code)"),
    (["moved_in_jitdump"], "kernel")])
def test_listed_code(takt, build, words, name):
    takt.run(optimised(build, "generator.c"), *words, flags=["--sample-rate=2000"])
    (takt.folder / takt.process.stdout.strip()).unlink()
    report = takt.report()
    report.assert_clean()
    assert set(name.split(" or ")) == set(max(own(report), key=own(report).get).split(" or "))
    assert share_under(takt, "main", "enter") > 0.9
    assert share_under(takt, "enter", "called_back") > 0.05
    advised = "have its JIT write a perf map" in takt("report", takt.profile).stdout
    assert advised == (name == "(generated code)")


SCRIPT = """
function relax(a) {
  let s = 0;
  for (let i = 0; i < a.length; i++) s += Math.sqrt(a[i] + i);
  return s;
}
const a = new Float64Array(1e6);
while (process.cpuUsage().user < 1e6) relax(a);
console.log(process.pid);
"""


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(takt, flag):
    require("node")
    (takt.folder / "grid.js").write_text(SCRIPT)
    report = takt.run("node", flag, "--no-turbo-inlining", "grid.js")
    Path(f"/tmp/perf-{int(takt.process.stdout)}.map").unlink(missing_ok=True)
    assert report["functions"][0]["name"] == "relax"
    assert Path(report["lines"][0]["file"]).name == "grid.js"
    assert share_under(takt, "node::Start(int, char**)", "relax") > 0.5
