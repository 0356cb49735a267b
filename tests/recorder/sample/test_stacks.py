"""Call stacks, and where their samples stand in the reports and the exports."""
import collections
import json
import platform
import re
import signal

import pytest

from conftest import SANITIZER, find_source, require, unsanitized
from sample_checks import (about, both_samplers, callers, optimised, own, own_ms, prompt_signals,
                           sample, share_under, stacks, total)

pytestmark = prompt_signals
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="has x86-64 machine code")


@pytest.fixture
def program(build):
    return optimised(build, "sample_stacks.c", link=True)


@pytest.mark.parametrize("compiler, sampler", [("gcc", "auto"), ("clang", "auto"),
                                               ("gcc", "timer")])
@pytest.mark.parametrize("chain", [("chain", "middle", "inner"),
                                   ("realigned", "aligned_frame", "inner"),
                                   ("in_handler", "on_signal", "inner")], ids=lambda c: c[0])
def test_stacks_are_whole_without_frame_pointers(takt, build, compiler, sampler, chain):
    if SANITIZER and compiler != "gcc":
        pytest.skip("two compilers' sanitizers do not mix")
    program = optimised(build, "sample_stacks.c", link=True,
                        compiler=None if SANITIZER else compiler)
    report = sample(takt, program, chain[0], sampler=sampler)
    report.assert_clean()
    assert own_ms(report, "leaf") == about(150)
    assert share_under(takt, "_start", "main", *chain, "leaf") > 0.8
    assert total(report)["_start"] >= total(report)[chain[0]] >= own(report)["leaf"]


@pytest.mark.parametrize("scenario, chain", [
    ("on_signal_stack", ("main", "on_signal_stack", "on_signal", "leaf")),
    ("small_signal_stack", ("main", "small_signal_stack", "leaf")),
    ("tiny_stack", ("thread_main", "inner", "leaf"))])
def test_other_stacks(takt, program, scenario, chain):
    sample(takt, program, scenario).assert_clean()
    assert share_under(takt, *chain) > 0.8


def test_plt(takt, program):
    sample(takt, program, "through_plt", rate=10000)
    assert share_under(takt, "main", "through_plt") > 0.9
    stubs = [stack for stack in stacks(takt) if stack[-1].endswith("@plt")]
    assert any(stack[-2] == "through_plt" for stack in stubs)


def test_vdso(takt, program):
    report = sample(takt, program, "in_vdso")
    assert share_under(takt, "main", "in_vdso") > 0.9
    assert any("vdso" in name.replace("in_vdso", "") for name in own(report))


@unsanitized("AddressSanitizer does not follow swapcontext")
def test_makecontext(takt, program):
    report = sample(takt, program, "coroutine")
    assert own_ms(report, "leaf") == about(150)
    assert total(report)["middle"] >= own(report)["leaf"]


@x86_only
@both_samplers
def test_garbage_stacks_keep_their_innermost_frame(takt, program, sampler):
    report = sample(takt, program, "garbage", rate=10000, sampler=sampler)
    assert own_ms(report, "misleading") > 50
    assert report["sampling"]["partial_stacks"] > 0.8 * own(report)["misleading"]


@x86_only
def test_generated_code(takt, program):
    report = sample(takt, program, "generated")
    assert own_ms(report, "(generated code)") == about(200)
    report.assert_clean()


@pytest.mark.parametrize("depth", [10, 100_000])
def test_recursion_counts_once_for_each_function(takt, program, depth):
    report = sample(takt, program, "recursion", depth, rate=1000)
    counts = total(report)
    assert own_ms(report, "leaf") == about(200)
    assert counts["direct"] + counts["ping"] <= report["sampling"]["samples"]
    assert counts["direct"] + counts["ping"] >= own(report)["leaf"]
    assert counts["pong"] == pytest.approx(counts["ping"], abs=3)
    assert callers(report, "direct")["direct"] <= counts["direct"]
    assert (report["sampling"]["partial_stacks"] >= own(report)["leaf"]) == (depth > 10)


def test_the_program_advances_when_a_sample_takes_longer_than_the_period(takt, program):
    seldom, often = (sample(takt, program, "deep_work", rate=rate)["sampling"]
                     for rate in (100, 20000))
    assert often["samples"] > seldom["samples"]
    assert often["user_ns"] < 20 * (seldom["user_ns"] + seldom["system_ns"])


@both_samplers
def test_regions_lines_and_callers(takt, program, sampler):
    report = sample(takt, program, "regions", sampler=sampler)
    regions = {region["name"]: region for region in report["sampled_regions"]}
    ms = report["sampling"]["period_ns"] / 1e6
    assert {name: region["samples"] * ms for name, region in regions.items()} == {
        "outer": about(100), "nested": about(200), "shared": about(100)}
    assert "second_parent" not in total(regions["outer"])
    assert "first_parent" not in total(regions["nested"])
    assert own(regions["shared"])["other_leaf"] == own(report)["other_leaf"]
    assert callers(report, "leaf") == {"first_parent": total(regions["outer"])["leaf"],
                                       "second_parent": total(regions["nested"])["leaf"]}
    source = find_source("sample_stacks.c").read_text().splitlines()
    for line in report["lines"][0], regions["nested"]["lines"][0]:
        assert line["function"] == "leaf" and line["file"].endswith("sample_stacks.c")
        assert "The line of leaf" in source[line["line"] - 1]


def test_max_stacks_loses_no_sample(takt, program):
    report = sample(takt, program, "chain", max_stacks=3)
    assert own_ms(report, "(other)") == about(150)
    assert list(report.errors.values()) == [own(report)["(other)"]]
    assert ["TAKT_MAX_STACKS" in str(warning) for warning in report["warnings"]] == [True]


@both_samplers
def test_samples_survive_sigkill(takt, program, sampler):
    report = sample(takt, program, "killed", sampler=sampler, status=None)
    assert takt.process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert not report["complete"]
    assert own_ms(report, "leaf") == about(150)


def test_reset_drops_earlier_samples(takt, program):
    report = sample(takt, program, "reset")
    assert "other_leaf" not in own(report)
    assert own_ms(report, "leaf") == about(150)
    assert report["sampling"]["user_ns"] / 1e6 == about(150)


def test_a_call_that_a_reset_discarded_gets_no_more_samples(takt, program):
    report = sample(takt, program, "reset_in_region")
    assert report.calls == {"kept": 1}
    assert [region["name"] for region in report["sampled_regions"]] == ["kept"]
    assert (own_ms(report, "leaf"), own_ms(report, "other_leaf")) == (about(100), about(100))


def test_report_from_inside(takt, program):
    after = sample(takt, program, "from_inside")
    inside = json.loads(takt.process.stdout)
    assert own(inside)["leaf"] == own(after)["leaf"]
    assert "other_leaf" not in own(inside)
    assert own_ms(after, "other_leaf") == about(100)


@both_samplers
def test_kernel_time_and_waiting_are_accounted_for(takt, program, sampler):
    account = sample(takt, program, "unseen_time", sampler=sampler)["sampling"]
    assert (account["user_ns"] + account["system_ns"]) / 1e6 == about(400)
    assert min(account["user_ns"], account["system_ns"]) > 60e6
    assert account["waiting_ns"] > 280e6
    assert account["timer_only"] or sampler == "auto"
    assert account["sampled_ns"] / 1e6 == about(400)
    text = takt("report", takt.profile).stdout
    blocked = "not seen" if SANITIZER else "sleeping"  # A linked program has no watcher.
    assert re.search(rf"(?m)^(?=.*kernel \d+%)(?=.*{blocked} \d+%)", text)


def test_views_and_folded_stacks_agree(takt, program):
    report = sample(takt, program, "regions")
    tree = stacks(takt)
    assert sum(tree.values()) == sum(own(report).values()) == report["sampling"]["samples"]
    assert {stack[:2] for stack in tree if "second_parent" in stack} == {("outer", "nested")}
    flat = takt.report("--samples", "--flat").rows
    assert {name: row["self_samples"] for name, row in flat.items()} == own(report)
    assert {name: row["samples"] for name, row in flat.items()} == total(report)
    for flags in [], ["--flat"]:
        assert "second_parent" in takt("report", takt.profile, "--samples", *flags).stdout
    folded = takt("export", takt.profile, "--format", "folded", "--samples").stdout
    lines = [line.rpartition(" ") for line in folded.splitlines()]
    assert {tuple(stack.split(";")): int(value) for stack, _, value in lines} == tree


def test_pprof_agrees(takt, program):
    require("go")
    report = sample(takt, program, "regions")
    takt("export", takt.profile, "--format", "pprof", "--samples", "--internals", "-o",
         "samples.pb")
    top = takt.execute("go", "tool", "pprof", "-top", "-nodefraction=0", "-sample_index=samples",
                       "-symbolize=none", "samples.pb").stdout
    rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$", top, re.M)
    assert collections.Counter({name: int(flat) for flat, _, name in rows}) == collections.Counter(
        own(report))
    assert total(report).items() <= {name: int(cumulative) for _, cumulative, name in rows}.items()
