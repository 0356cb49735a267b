"""Reports from inside the program. Most of the checks are in report_api.c."""
import json
import re

import pytest

from report_play import SIMULATION, comma_locale, play, text


@pytest.fixture
def scenario(takt, build):
    def run(*arguments, **env):
        env = {"TAKT_CLOCK": "monotonic", "LC_ALL": "C", **env}
        return takt.execute(build("report_api.c"), *arguments, env=env)

    return run


@pytest.mark.parametrize("name", [
    "figures", "nothing_recorded", "sized_structs", "bad_arguments", "write_failures",
    "unbuffered_stream", "metrics", "redefined_every_step", "folding", "second_stop",
    "floating_point_traps", "beside_threads", "errors_belong_to_threads"])
def test_scenario(takt, scenario, name):
    result = scenario(name)
    assert (result.stdout, result.stderr, list(takt.folder.iterdir())) == ("", "", [])


@pytest.mark.parametrize("options, flags", [
    ((0, 0, 0, 0, "", "", ""), ""),
    ((1, 0, 0, 1, "calls,t:%.2f", "name", "s*"),
     "--flat --reverse --columns calls,t:%.2f --sort name --filter s*"),
    ((0, 1, 1, 0, "", "", ""), "--depth 1 --threads")])
def test_reports_equal_the_command(takt, build, scenario, options, flags):
    def comparable(form, report):
        if form == "json":
            return {key: json.loads(report)[key] for key in ("regions", "wall_ns", "counters")}
        return re.sub(r"report_(api|play)|[pt]id \d+|^\d+,\d+", "", report, flags=re.M)

    play(takt, build, SIMULATION)
    for number, form in enumerate(["text", "csv", "json"]):
        (takt.folder / "report").write_text("x" * 100_000)
        result = scenario("print", number, *options)
        assert result.stdout == result.stderr == (takt.folder / "report").read_text()
        assert comparable(form, result.stdout) == comparable(
            form, text(takt, "--format", form, *flags.split()))


def test_here(scenario):
    assert scenario("here").stdout.split() == [
        "path,name,depth,share,cells", "io,io,1,75,3", "helped,helped,1,25,0"]


def test_decimal_comma(takt, scenario):
    assert scenario("decimal_comma", **comma_locale(takt.folder)).stdout == "1,5\n"
