"""The metric language, through `takt report`."""
import math
import operator
import random

import pytest

from report_play import MS, S, count, play, refusal, region, table, text, thread

GIB = 2**30
FIELDS = {"t": 2, "f": 6, "f/s": 3, "alloc_count": 7, "alloc_m": 1.5, "free_count": 5,
          "free_m": 2, "m": -0.5, "comm_count": 7, "comm_m": 0.75, "comm_coll_count": 9,
          "comm_coll_m": 4, "custom1": 11, "custom2": 0, "custom3": 0, "custom4": 0, "custom5": -3,
          "comm_size": 1, "0": 0, "calls": 2, "total": 2, "self": 1.5, "min": 0.5, "max": 1.5,
          "mean": 1, "self_mean": 0.75, "p0": 0.5, "p50": 0.5, "p99.9": 1.5, "p100": 1.5,
          "share": 50, "self_share": 37.5, "region_time": 4, "threads": 1, "ranks": 1}


@pytest.fixture
def work(takt, build):
    counters = {"flop": 6 * 10**9, "alloc_count": 7, "alloc_bytes": 3 * GIB // 2, "free_count": 5,
                "free_bytes": 2 * GIB, "send_count": 3, "recv_count": 4, "send_bytes": GIB // 2,
                "recv_bytes": GIB // 4, "coll_count": 9, "coll_bytes": 4 * GIB, "custom1": 11,
                "custom5": -3, "cells": 8, "bytes, read": 12, "it's": 13, "t": 14, "größe": 15}
    inner = region("inner", S // 2, *(count(*item) for item in counters.items()))
    play(takt, build, region("work", S // 2) + region("work", S, inner) + region("idle", 2 * S))


def values(takt, expressions, *flags, row="work"):
    return takt.report("--columns", ",".join(expressions), *flags).rows[row]["metrics"]


def check(takt, expected, *flags, row="work"):
    assert values(takt, expected, *flags, row=row) == pytest.approx(expected, rel=1e-12)


def refused(takt, expression, flag="--columns"):
    return refusal(takt, "report", takt.profile, flag, expression)


def test_fields(takt, work):
    check(takt, FIELDS)


def test_reducing_one_rank_changes_nothing(takt, work):
    check(takt, {name + suffix: FIELDS[name] for name in ("t", "f", "f/s", "m")
                 for suffix in ("_min", "_max", "_avg", "_total")})


def test_across_ranks(takt, build):
    def rank(seconds, gigaflop, gib, *inside):
        return region("work", seconds * S, count("flop", gigaflop * 10**9),
                      count("alloc_bytes", gib * GIB), *inside)

    play(takt, build, rank(1, 8, 3), rank(1, 2, -1, region("rare", 3 * S)),
         region("first", 1) + rank(2, 5, 7))
    check(takt, {"t": 7, "t_min": 1, "t_max": 4, "t_avg": 7 / 3, "comm_size": 3, "ranks": 3,
                 "f": 15, "f_min": 2, "f_max": 8, "f_avg": 5, "f_total": 15,
                 "f/s_min": 0.5, "f/s_max": 8, "f/s_avg": 11 / 3, "f/s_total": 15 / 4,
                 "m_min": -1, "m_max": 7, "m_avg": 3, "t_max / t_avg": 12 / 7,
                 "min(t * f)": 8, "max(t * f)": 10, "sum(t * f)": 26, "avg(t * f)": 26 / 3,
                 "sum(1)": 3, "max(self)": 2})
    check(takt, {"ranks": 1, "t_min": 0, "t_max": 3, "t_avg": 1, "mean_min": 3}, row="work/rare")
    check(takt, {"t_min": 4, "f/s_total": 0.5, "comm_size": 1}, "--rank", "1")
    check(takt, {"t_max": 3, "t_avg": 1}, "--flat", row="rare")


def test_across_threads(takt, build):
    def worker(*times):
        return thread("worker", *(region("work", ms * MS, count("cells", ms)) for ms in times))

    play(takt, build, region("main", MS) + worker(10) + worker(20, 30), worker(90))
    check(takt, {"thread_min(t)": 0.01, "thread_max(t)": 0.09, "thread_sum(t)": 0.15,
                 "thread_avg(t)": 0.05, "thread_max(calls)": 2, "thread_avg(cells / calls)": 125/3,
                 "threads": 3, "min(cells)": 60})


def test_operators_and_functions(takt, work):
    check(takt, {"1 + 2 * 3": 7, "(1+2)*3": 9, "8/4/2": 1, "8-4-2": 2, "-2^2": -4, "2^3^2": 512,
                 "2^-1": 0.5, "1--1": 2, "+t": 2, ".5e1": 5, "abs(m)": 0.5, "sqrt(16)": 4,
                 "exp(1)": math.e, "log(10)": math.log(10), "log2(cells)": 3, "log10(1e3)": 3,
                 "floor(m)": -1, "ceil(1.2)": 2, "round(2.6)": 3, "pow(t, 5)": 32,
                 "min(t, f)": 2, "max(t, f)": 6, "max(max, min)": 1.5,
                 "12 / f/s": 4, "f/self": 4, "f/sqrt(4)": 3, "f/s*t": 6})


def test_quoted_names(takt, work):
    check(takt, {"'bytes, read' / 2": 6, '"it\'s"': 13, "'t'": 14, "t": 2, "größe": 15, "'f/s'": 3})


def test_missing_values(takt, work):
    missing = ["1/0", "0/0", "t/custom2", "0 * (1/0)", "sqrt(-1)", "log(0)", "1e308 * 10",
               "min(1/0, 1)", "pow(1/0, 0)", "avg(1/0)", "thread_max(1/0)"]
    assert values(takt, missing) == dict.fromkeys(missing)
    assert table(takt, "--columns", "1/0:%.2f")[0]["1/0"] == ""
    assert ["work", "-"] in map(str.split, text(takt, "--columns", "1/0:%.2f").splitlines())


def test_definitions_replace_and_capture_by_value(takt, work):
    lines = ["a = cells", "b = a + 1", "a = a * 10", "c=a+b", "f = 100", "d = f + f/s + a_max"]
    flags = [word for line in lines for word in ("--define", line)]
    assert takt.report(*flags).rows["work"]["metrics"] == {
        "a": 80, "b": 9, "c": 89, "f": 100, "d": 183}
    assert list(takt.report(*flags, "--sort=-a").rows)[0] == "idle"


def random_expression(rng, depth):
    """The text, with few brackets, its precedence, and its value or None if that is missing."""
    def apply(function, *operands):
        try:
            value = None if None in operands else float(function(*operands))
        except (ArithmeticError, ValueError):
            return None
        return value if value is not None and math.isfinite(value) else None

    def operand(least):
        words, precedence, value = random_expression(rng, depth - 1)
        return words if precedence >= least else f"({words})", value

    kind = rng.random() if depth else 0
    if kind < 0.15:
        name = rng.choice([*FIELDS, *(f"{rng.uniform(0, 9):.3g}" for _ in range(20))])
        return name, 4, float(FIELDS.get(name, name))
    if kind < 0.25:
        words, value = operand(3)
        return f"-{words}", 3, apply(operator.neg, value)
    if kind < 0.4:
        name, function, arity = rng.choice([("abs", abs, 1), ("sqrt", math.sqrt, 1),
                                            ("floor", math.floor, 1), ("avg", float, 1),
                                            ("min", min, 2), ("max", max, 2)][:3 + 3 * (depth < 2)])
        words, operands = zip(*(operand(0) for _ in range(arity)))
        return f"{name}({', '.join(words)})", 4, apply(function, *operands)
    sign, precedence, function = rng.choice([("+", 1, operator.add), ("-", 1, operator.sub),
                                             ("*", 2, operator.mul), ("/", 2, operator.truediv)])
    (left, x), (right, y) = operand(precedence), operand(precedence + 1)
    return f"{left} {sign} {right}", precedence, apply(function, x, y)


def test_random_expressions_agree_with_python(takt, work):
    rng = random.Random(1)
    made = [random_expression(rng, 5) for _ in range(500)]
    check(takt, {words: value for words, _, value in made})


def test_random_text_is_evaluated_or_refused(takt, work):
    rng = random.Random(2)
    pieces = [*"()+-*/^,:'\"%._ 1e", "t", "f/s", "_max", "min", "p9", "%f", "\x1b", "\udcff"]
    for _ in range(100):
        words = "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        result = takt("report", takt.profile, f"--columns={words}", status=None)
        assert result.returncode in (0, 2) and "\x1b" not in result.stdout + result.stderr


def test_formats(takt, work):
    for form in "%.2f", "%8.3f", "%+.1e", "%G", "%#.0f", "%.1lf%%", "%07.2f GF", "%99.99f":
        cell = table(takt, "--columns", f"f/s:{form}", "--filter", "work")[0]["f/s"]
        assert cell == form % 3
    assert " 3.00 GFLOP/s\n" in text(takt, "--columns", "f/s")
    assert " 3.0 GF\n" in text(takt, "--define", "x = f/s : %.1f GF", "--columns", "x")
    assert " 6.0000\n" in text(takt, "--define", "x = f/s : %.1f GF", "--columns", "2 * x")
    for form in "%s", "%n", "%d", "%f%f", "%*f", "%1$f", "%Lf", "%100f", "%.100f", "%", "%%", "":
        assert "bad format" in refused(takt, f"t:{form}")


def test_mistakes_give_cause_and_place(takt, work):
    for expression, cause, place in [
        ("t +", "expected a number, a name or '('", 4),
        ("(t + 1", "expected an operator or ')'", 7),
        ("t 2", "expected an operator", 3),
        ("t)", "expected an operator", 2),
        ("2 * 'cells", "this quote is never closed", 5),
        ("t / cels", "unknown field 'cels' (did you mean 'cells'?)", 5),
        ("t_mxa", "unknown field 't_mxa' (did you mean 't_max'?)", 1),
        ("1 + sqr(t)", "unknown function 'sqr' (did you mean 'sqrt'?)", 5),
        ("sqrt(1, 2)", "'sqrt' takes one argument", 1),
        ("pow(2)", "'pow' takes two arguments", 1),
        ("1 + avg(t_max)", "a reduction cannot contain another", 5),
        ("größe + $", "expected a number, a name or '('", 9),
    ]:
        message = f'takt: {cause}, at character {place} of "{expression}"\n'
        assert refused(takt, expression) == refused(takt, expression, "--sort") == message
        assert refused(takt, f"x = {expression}", "--define") == message
    assert "unknown field 'x'" in refused(takt, "x = x + 1", "--define")
    assert "has no '='" in refused(takt, "x", "--define")
    for name in "", "2x", "a b", "a-b":
        assert "no name for a metric" in refused(takt, f"{name} = 1", "--define")


def test_length_limit(takt, work):
    longest = "10" + "+1" * 32767
    assert len(longest) == 64 << 10
    check(takt, {"x": 32777}, "--define", f"x = {longest}")
    assert "over 64 KiB" in refused(takt, f"x = {longest}0", "--define")


@pytest.mark.parametrize("before, after", [("(", ")"), ("abs(", ")"), ("-", ""), ("1^", "")])
def test_nesting_limit(takt, work, before, after):
    check(takt, {before * 256 + "1" + after * 256: 1})
    for depth in 257, 12_000:
        assert "nested over 256" in refused(takt, before * depth + "1" + after * depth)


def test_definitions_cannot_double_without_end(takt, work):
    flags = ["--define", "x = t"] + ["--define", "x = x + x"] * 64
    assert "too large" in refusal(takt, "report", takt.profile, *flags)
