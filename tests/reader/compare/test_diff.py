"""takt diff, on runs whose every time is known."""
import csv
import io
import re

import pytest

from conftest import TAKT
from reader.compare.diff_support import diff, verdicts
from report_play import KILL, MS, count, play, refusal, region, thread
from sample_checks import prompt_signals

USUAL = {"read": 100, "solve": 500, "check": 200, "write": 200}


@pytest.fixture
def record(takt, build):
    """Records a run of main, with children that take these milliseconds, and returns its path."""
    def run(times=None, scale=1, extra="", status=0, **changed):
        children = [region(name, round(ms * scale * MS))
                    for name, ms in {**(times or USUAL), **changed}.items() if ms]
        play(takt, build, region("main", 0, *children) + extra, status=status)
        return takt.profile
    return run


def test_rows_are_matched_by_path_with_the_largest_change_first(takt, record):
    result = diff(takt, record(), record(read=0, check=260, solve=250, plot=80))
    assert list(result["rows"])[:4] == ["main/solve", "main/read", "main/plot", "main/check"]
    assert verdicts(result) == {"main": "faster", "main/solve": "faster", "main/read": "gone",
                                "main/plot": "new", "main/check": "slower"}
    assert result["rows"]["main/check"] == dict(
        path=["main", "check"], before=200 * MS, after=260 * MS, change=60 * MS, ratio=1.3,
        self_before=200 * MS, self_after=260 * MS, calls_before=1, calls_after=1, error_before=0,
        error_after=0, self_error_before=0, self_error_after=0, net_ratio=None, p_value=None,
        estimated=False, verdict="slower")
    assert (result["wall"]["before"], result["wall"]["after"]) == (1000 * MS, 790 * MS)


def test_counters_are_compared_and_never_fail_the_gate(takt, record):
    runs = [record(extra=region("tail", 0, count("flop", flop))) for flop in (10, 40)]
    rows = diff(takt, *runs, "--fail-above", "5%")["counters"]
    assert [(row["path"], row["name"], row["change"], row["verdict"]) for row in rows] == [
        ([], "flop", 30, None), (["tail"], "flop", 30, None)]


@pytest.mark.parametrize("changed, flags, verdict", [
    (dict(check=260), [], "slower"),
    (dict(check=260), ["--fail-above", "35 %"], "same"),
    (dict(check=216), [], "noise"),
    (dict(check=216), ["--noise", "2%"], "slower"),
    (dict(check=260), ["--min-share", "10%"], "minor"),
    (dict(check=100), [], "faster"),
])
def test_the_gate_needs_threshold_noise_and_share(takt, record, changed, flags, verdict):
    result = diff(takt, record(), record(**changed), "--fail-above", "6.5%", *flags,
                  status=int(verdict == "slower"))
    assert result["rows"]["main/check"]["verdict"] == verdict


@pytest.mark.parametrize("changed, words", [
    (dict(check=216), "1 row rose"), (dict(check=216, write=216), "2 rows rose"),
    (dict(check=186), None), (dict(check=204), None)])
def test_a_rise_within_the_noise_is_not_passed_in_silence(takt, record, changed, words):
    shown = takt.execute(TAKT, "diff", record(), record(**changed), "--fail-above", "5%").stdout
    assert re.findall(r"^(.*) by more than that, but within the noise", shown, re.MULTILINE) == (
        [words] if words else [])


def test_many_calls_are_no_evidence_and_one_interrupted_call_is_none(takt, record):
    def calls(*lengths):
        return record(extra="".join(region("step", int(ms * MS)) for ms in lengths))

    before = calls(*[1] * 500)
    for after, verdict in ([1.08] * 500, "noise"), ([1] * 499 + [90], "noise"), (
            [1.2] * 500, "slower"):
        assert diff(takt, before, calls(*after))["rows"]["step"]["verdict"] == verdict


def test_a_slower_machine_is_taken_out_on_request(takt, record):
    before, slow, both = record(), record(scale=1.5), record(scale=1.5, solve=600)
    assert len(verdicts(diff(takt, before, slow, "--fail-above", "5%", status=1))) == 5
    result = diff(takt, before, slow, "--fail-above", "5%", "--relative")
    assert (verdicts(result), result["machine_slowdown"]) == ({}, 1.5)
    result = diff(takt, before, both, "--fail-above", "12%", "--relative", status=1)
    assert verdicts(result) == {"main/solve": "slower"}
    alone = record({"all": 100})
    assert "--relative needs 3 regions" in refusal(takt, "diff", alone, alone, "--relative")


def test_runs_that_are_not_alike_are_warned_of(takt, build, record):
    usual = record()
    assert diff(takt, usual, usual)["warnings"] == []
    play(takt, build, region("main", MS), region("main", MS))
    others = {"ranks: 1 and 2": takt.profile,
              "threads: 1 and 2": record(extra=thread("other", region("side", MS))),
              "is a partial profile": record(extra=KILL, status=-9),
              "different machines": record()}
    file, = others["different machines"].glob("*.proc")
    data = bytearray(file.read_bytes())
    data[data.index(file.name.rsplit("-", 2)[0].encode(), 16)] ^= 1
    file.write_bytes(data)
    for cause, other in others.items():
        assert cause in diff(takt, usual, other)["warnings"][0]


def test_the_formats_agree(takt, record):
    runs = record({"a,b": 100, "=x": 50}), record({"a,b": 150, "<b>": 50})
    rows = list(csv.DictReader(io.StringIO(takt("diff", *runs, "--format", "csv").stdout)))
    assert {row["path"]: (float(row["change"]), row["verdict"]) for row in rows[1:]} == {
        path: (row["change"], row["verdict"]) for path, row in diff(takt, *runs)["rows"].items()}
    takt("diff", *runs, "-o", "out.txt", "--rows", 1)
    text = (takt.folder / "out.txt").read_text()
    assert text.startswith("3 rows are slower by more than 5%, in 1 run against 1 before.\n")
    assert "main > a,b 100 ms 150 ms +50.0 ms +50.0% +50.0 ms slower" in " ".join(text.split())
    assert "(1 more)" in text and "--rows 0 shows all" in text


@prompt_signals
def test_an_unannotated_program_is_judged_by_its_functions(takt, build):
    program = build("diff_plain.c", "-O2", "-g", "-Wl,--no-as-needed")
    runs = []
    for second in 50, 400:
        takt.record(program, 100, second, env={"TAKT_SAMPLE": "always", "TAKT_SAMPLE_RATE": 2000})
        runs.append(takt.profile)
    rows = diff(takt, *runs, "--fail-above", "5%", status=1)["functions"]
    assert (rows[0]["name"], rows[0]["verdict"]) == ("second", "slower")


@pytest.mark.parametrize("words", [[], ["a"], ["a", "b", "c"], ["a", "--vs"], ["--vs", "a"],
                                   ["a", "--vs", "b", "--vs", "c"]], ids=" ".join)
def test_bad_usage(takt, words):
    assert "takt diff BEFORE AFTER" in refusal(takt, "diff", *words)


def test_a_missing_profile_is_no_regression(takt, record):
    assert "'lost'" in refusal(takt, "diff", record(), "lost", "--fail-above", "5%")


def test_runs_of_other_sizes_are_compared_for_each_rank_or_thread(takt, build):
    def run(*scripts):
        play(takt, build, *scripts)
        return takt.profile

    def script(init_ms, loop_ms):
        return region("init", init_ms * MS) + region("loop", loop_ms * MS)

    one, two = run(script(200, 1000)), run(script(300, 600), script(400, 600))
    threaded = run(script(200, 600) + thread("other", region("loop", 600 * MS)))
    for later, per, ratios in (two, "rank", [1.75, 0.6]), (threaded, "thread", [1, 0.6]):
        result = diff(takt, one, later)
        assert [result["rows"][name]["ratio"] for name in ("init", "loop")] == ratios
        assert (result["times_per"], result["rows"]["loop"]["verdict"]) == (per, "faster")
    assert takt("diff", one, two).stdout.startswith(
        "The runs differ in size: 1 rank before, and 2 ranks after. Times are for each rank.\n")
    assert diff(takt, two, two)["times_per"] is None


def test_a_row_that_had_next_to_no_time_is_new_and_still_fails_the_gate(takt, record):
    runs = record(plot=0.0001), record(plot=30)
    row = diff(takt, *runs, "--fail-above", "5%", status=1)["rows"]["main/plot"]
    assert (row["verdict"], row["ratio"], row["before"]) == ("new", None, 100)
    assert not re.search(r"\d{4}\.\d%", takt("diff", *runs).stdout)
