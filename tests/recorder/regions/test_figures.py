"""Exact figures: scripts of calls run on a made-up clock, and are compared with a reference.

programs/replay.c lists the verbs of a script. Every test runs through the general code, which
reads the monotonic clock, and through the short paths, which read the cycle counter.
"""
import collections
import math
import random
import signal

import pytest

FIGURES = ("calls", "total_ns", "self_ns", "min_ns", "max_ns")


def times(report):
    """The calls, total time and self time of every path."""
    return {path: (row["calls"], row["total_ns"], row["self_ns"])
            for path, row in report.rows.items()}


def earlier_totals(takt):
    """What each takt_counter_add of the latest script returned."""
    return [int(line) for line in takt.process.stdout.split()]


def nonzero(counters):
    return {name: value for name, value in counters.items() if value}


def assert_percentiles(row, durations):
    ordered = sorted(durations)
    for percent in (50, 99):
        exact = ordered[math.ceil(len(ordered) * percent / 100) - 1]
        assert row[f"p{percent}_ns"] == pytest.approx(exact, rel=0.05, abs=1), (row, percent)
        assert row["min_ns"] <= row[f"p{percent}_ns"] <= row["max_ns"]


class Row:
    """What the reference knows of a path, or of a name."""

    def __init__(self):
        self.durations = []
        self.total = 0
        self.own = 0
        self.counters = collections.Counter()

    def check(self, row):
        wanted = (len(self.durations), self.total, self.own, min(self.durations),
                  max(self.durations))
        assert {key: row[key] for key in FIGURES} == dict(zip(FIGURES, wanted)), row["path"]
        assert nonzero(row["counters"]) == nonzero(self.counters), row["path"]
        assert not row["open"]
        assert_percentiles(row, self.durations)


class Frame:
    """An open region, or an entered context, which has no start."""

    def __init__(self, path, ending, start=None):
        self.path, self.ending, self.start = path, ending, start
        self.inner = 0


class RandomProgram:
    """Writes a random script, and works out from the definitions what its report must say."""

    def __init__(self, seed, steps):
        self.random = random.Random(seed)
        self.script = []
        self.now = 0
        self.thread = 0
        self.stacks = collections.defaultdict(list)
        self.added = collections.defaultdict(collections.Counter)
        self.contexts = {0: ()}
        self.tree = collections.defaultdict(Row)
        self.flat = collections.defaultdict(Row)
        self.counters = collections.Counter()
        self.returned = []
        # A shallow program repeats its paths, and so takes the short paths. A deep one does not.
        self.deepest = self.random.choice([2, 3, 12])
        self.longest = self.random.choice([6, 16, 34])
        actions = {self.begin: 30, self.end: 32, self.tick: 40, self.add: 10}
        if seed % 4 >= 1:
            actions.update({self.switch: 3, self.quit: 0.2})
        if seed % 4 >= 2:
            actions.update({self.get_context: 2, self.enter_context: 2})
        for action in self.random.choices(list(actions), list(actions.values()), k=steps):
            action()
        for thread in sorted(self.stacks, reverse=True):
            self.switch(thread)
            self.quit()

    @property
    def stack(self):
        return self.stacks[self.thread]

    @property
    def path(self):
        return self.stack[-1].path if self.stack else ()

    def tick(self):
        ticks = int(2 ** self.random.uniform(-1, self.longest))
        self.script.append(f"tick {ticks}")
        self.now += ticks

    def begin(self):
        if len(self.stack) >= self.deepest or len(self.path) >= 40:
            return
        name = self.random.choice("aaabbcd")
        if self.random.random() < 0.2:
            beginning, endings = "call", [f"return {name}"]
        else:
            beginning = self.random.choice(["BEGIN", "begin"])
            endings = [f"END {name}", f"end {name}", "end"]
        if self.random.random() < 0.1:
            name = "long_" * self.random.randrange(9) + "name"
            beginning, endings = "begin", [f"end {name}", "end"]
        self.script.append(f"{beginning} {name}")
        self.stack.append(Frame(self.path + (name,), self.random.choice(endings), self.now))

    def end(self):
        if not self.stack:
            return
        frame = self.stack.pop()
        self.script.append(frame.ending)
        duration = frame.inner if frame.start is None else self.now - frame.start
        if self.stack:
            self.stack[-1].inner += duration
        if frame.start is None:
            return
        name = frame.path[-1]
        for row in (self.tree["/".join(frame.path)], self.flat[name]):
            row.durations.append(duration)
            row.own += duration - frame.inner
        self.tree["/".join(frame.path)].total += duration
        # A worker's time is its own, so only a call on the same thread makes this one recursive.
        if not any(outer.start is not None and outer.path[-1] == name for outer in self.stack):
            self.flat[name].total += duration

    def add(self):
        name = self.random.choice(["flop", "cells", "a"])
        amount = self.random.randint(-1000, 2 ** self.random.randrange(40))
        self.script.append(f"add {name} {amount}")
        self.returned.append(self.added[self.thread][name])
        self.added[self.thread][name] += amount
        self.counters[name] += amount
        for depth in range(len(self.path)):
            self.tree["/".join(self.path[:depth + 1])].counters[name] += amount
        for region in set(self.path):
            self.flat[region].counters[name] += amount

    def switch(self, thread=None):
        self.thread = self.random.randrange(4) if thread is None else thread
        self.script.append(f"thread {self.thread}")

    def quit(self):
        while self.stack:
            self.end()
        if self.thread:
            self.script.append("quit")
            self.added.pop(self.thread, None)
            self.thread = 0

    def get_context(self):
        slot = self.random.randrange(1, 4)
        self.script.append(f"get {slot}")
        self.contexts[slot] = self.path

    def enter_context(self):
        slot = self.random.choice(list(self.contexts))
        self.script.append(f"enter {slot}")
        self.stack.append(Frame(self.contexts[slot], "leave"))


@pytest.mark.parametrize("seed", range(24))
def test_random_programs_agree_with_the_reference(replay, takt, seed):
    program = RandomProgram(seed, steps=6000)
    report = replay("; ".join(program.script))
    report.assert_clean()
    assert earlier_totals(takt) == program.returned
    assert nonzero(report["counters"]) == nonzero(program.counters)
    assert report["time_in_regions_ns"] == sum(row.own for row in program.tree.values())
    for view, reference in ((report, program.tree), (takt.report("--flat"), program.flat)):
        assert view.rows.keys() == reference.keys()
        for path, row in view.rows.items():
            reference[path].check(row)


@pytest.mark.parametrize("runs", [
    [(1, 0)],
    [(1, 77), (1, 1000)],
    [(65535, 100), (700, 9000)],
    [(65537, 100), (700, 9000)],
    [(1, 1), (1, 10 ** 6), (140000, 100), (70000, 9000)],
    [(3, 2 ** 31 - 18), (3, 2 ** 31 - 17), (3, 2 ** 31 - 16), (3, 2 ** 31), (3, 2 ** 32 + 5)],
    [(50, 10), (1, 2 ** 32 + 10), (48, 10), (1, 2 ** 33 + 10)],
    [(10, 2 ** 30), (10, 2 ** 30 + 1)],
    [(3, int(2 ** (31 + step / 3))) for step in range(45)],
], ids=["zero", "two calls", "bucket nearly wraps", "bucket wraps", "buckets wrap again",
        "around 2^31 ticks", "2^32 ticks more than usual", "total over 2^32", "many long calls"])
def test_no_count_or_duration_wraps(replay, runs):
    reference = Row()
    reference.durations = [duration for calls, duration in runs for _ in range(calls)]
    reference.total = reference.own = sum(reference.durations)
    report = replay("tick 1000; " + "; ".join(f"repeat a {n} {ticks}" for n, ticks in runs))
    report.assert_clean()
    reference.check(report.rows["a"])


def test_percentiles_are_close_at_every_scale(replay):
    durations = [*range(70), *(int(1.13 ** power) for power in range(35, 240))]
    call = "begin {0}; tick {1}; end".format
    report = replay("; ".join(call(middle, ticks) for middle in durations
                              for ticks in (0, middle, middle, middle, 2 * middle + 9)))
    for middle in durations:
        assert report.rows[str(middle)]["p50_ns"] == pytest.approx(middle, rel=0.05, abs=1)


def test_ticks_become_nanoseconds(replay):
    report = replay("tick 5000000; repeat a 10 1000000; tick 5000000", ticks_per_ns=3)
    assert times(report) == {"a": (10, 10000000, 10000000)}
    assert report["wall_ns"] == 20000000


def test_a_clock_that_steps_back_gives_a_counted_call_of_no_length(replay):
    report = replay("tick 9000; repeat a 5 100; repeat a 2 -300; repeat a 5 100; tick 9000")
    row = report.rows["a"]
    assert [row[key] for key in FIGURES] == [12, 1000, 1000, 0, 100]
    assert report.errors == {"clock_steps": 2}


def test_a_step_back_never_leaves_a_parent_shorter_than_its_child(replay):
    report = replay("tick 9000; BEGIN a; repeat b 1 500; tick -400; END a; tick 9000")
    assert times(report) == {"a": (1, 500, 0), "a/b": (1, 500, 500)}


def test_open_calls_show_their_time_so_far(replay):
    report = replay("repeat a 2 10; BEGIN a; tick 100; BEGIN b; tick 1000")
    assert times(report) == {"a": (2, 1120, 120), "a/b": (0, 1000, 1000)}
    assert report.open == {"a", "a/b"}
    assert report.rows["a"]["max_ns"] == 10
    assert [report.rows["a/b"][f"{key}_ns"] for key in ("min", "max", "p50", "p99")] == [None] * 4


def test_after_a_kill_open_calls_end_at_the_latest_timestamp(replay):
    report = replay("tick 1000000; BEGIN a; repeat b 3 100; thread 1; repeat c 1 50; tick 999; "
                    f"raise {signal.SIGKILL:d}", status=-signal.SIGKILL)
    assert times(report) == {"a": (0, 350, 50), "a/b": (3, 300, 300), "c": (1, 50, 50)}
    assert (report["complete"], report.open) == (False, {"a"})


def test_a_thread_that_ends_in_a_region_stops_its_time(replay):
    report = replay("thread 1; BEGIN a; tick 70; quit; tick 1000; thread 1; repeat b 1 5; quit")
    assert times(report) == {"a": (0, 70, 70), "b": (1, 5, 5)}
    assert report.open == {"a"}


# Mismatched ends


def test_extra_ends_give_one_warning_and_a_count(replay, takt):
    report = replay("BEGIN a; tick 5; END b; end c; tick 5; END a; END a; end; leave; repeat d 1 7")
    assert times(report) == {"a": (1, 10, 10), "d": (1, 7, 7)}
    assert report.errors == {"stray_ends": 5}
    [warning] = report["warnings"]
    assert "'a'" in warning and "'b'" in warning
    [line] = takt.process.stderr.splitlines()
    assert line.startswith("takt: ") and "'a'" in line and "'b'" in line


def test_an_outer_end_closes_the_regions_inside_it(replay):
    report = replay("BEGIN a; tick 1; BEGIN b; tick 2; begin c; tick 4; END a; repeat d 1 7")
    assert times(report) == {"a": (1, 7, 1), "a/b": (1, 6, 2), "a/b/c": (1, 4, 4), "d": (1, 7, 7)}
    assert report.errors == {"missing_ends": 2}
    [warning] = report["warnings"]
    assert "'a'" in warning and "'c'" in warning


def test_crossed_regions_are_one_error_each_time(replay):
    report = replay("BEGIN a; BEGIN b; tick 3; END a; tick 4; END b; " * 20 + "repeat d 1 7")
    assert times(report) == {"a": (20, 60, 0), "a/b": (20, 60, 60), "d": (1, 7, 7)}
    assert report.errors == {"missing_ends": 20}
    assert len(report["warnings"]) == 1


def test_an_end_on_another_thread_closes_nothing(replay):
    report = replay("BEGIN a; thread 1; tick 3; END a; quit; tick 4; END a")
    assert times(report) == {"a": (1, 7, 7)}
    assert report.errors == {"stray_ends": 1}


def test_null_arguments_are_counted(replay):
    report = replay("begin; tick 3; add; end")
    assert times(report) == {"(null)": (1, 3, 3)}
    assert report.errors == {"bad_arguments": 2}


# Switching, resetting and filtering


def test_a_pause_keeps_the_data_and_records_nothing(replay, takt):
    report = replay("repeat a 3 10; add n 5; off; repeat a 4 10; repeat b 1 1; begin c; end c; "
                    "call d; return d; add n 100; on; repeat a 1 10; add n 1")
    report.assert_clean()
    assert times(report) == {"a": (4, 40, 40)}
    assert (report["counters"]["n"], earlier_totals(takt)) == (6, [0, 0, 5])


def test_a_call_begun_while_on_is_timed_to_its_end(replay):
    report = replay("BEGIN a; tick 1; off; repeat a 2 10; add n 1; tick 2; END a; tick 50; on; "
                    "repeat b 1 7")
    report.assert_clean()
    assert times(report) == {"a": (1, 23, 23), "b": (1, 7, 7)}
    assert not nonzero(report["counters"])


def test_a_call_begun_in_a_pause_does_not_end_its_namesake(replay):
    report = replay("BEGIN a; off; BEGIN a; tick 1; on; repeat b 1 2; END a; tick 4; END a")
    report.assert_clean()
    assert times(report) == {"a": (1, 7, 5), "a/b": (1, 2, 2)}


def test_a_pause_waits_for_the_calls_of_other_threads(replay):
    report = replay("thread 1; BEGIN a; thread 0; off; tick 9; thread 1; END a; quit; on")
    report.assert_clean()
    assert times(report) == {"a": (1, 9, 9)}


def test_switching_on_inside_a_region_leaves_later_ones_right(replay):
    report = replay("off; BEGIN a; on; repeat b 1 2; END a; repeat a 1 7")
    assert times(report) == {"b": (1, 2, 2), "a": (1, 7, 7)}
    assert report.errors == {"stray_ends": 1}


def test_reset_clears_figures_counters_and_errors(replay, takt):
    report = replay("repeat a 66000 900; repeat a 1 5000000000; repeat b 1 1; add n 5; end; reset; "
                    "repeat a 1 10; repeat a 2 20; repeat a 1 50; add n 1")
    report.assert_clean()
    assert times(report) == {"a": (4, 100, 100)}
    assert (report.rows["a"]["min_ns"], report.rows["a"]["max_ns"]) == (10, 50)
    assert_percentiles(report.rows["a"], [10, 20, 20, 50])
    assert (report["counters"]["n"], earlier_totals(takt)) == (1, [0, 0])


def test_reset_discards_open_calls_and_forgives_their_ends(replay):
    report = replay("BEGIN a; begin b; tick 9; reset; repeat c 1 2; end b; END a; repeat a 1 7")
    report.assert_clean()
    assert times(report) == {"c": (1, 2, 2), "a": (1, 7, 7)}


def test_reset_reaches_idle_busy_and_ended_threads(replay):
    report = replay("thread 1; repeat a 1 1; add n 1; thread 2; BEGIN b; thread 3; repeat c 1 1; "
                    "quit; reset; thread 2; END b; repeat d 1 7; quit")
    report.assert_clean()
    assert times(report) == {"d": (1, 7, 7)}
    assert not nonzero(report["counters"])


def test_record_depth_gives_deeper_time_and_counters_to_the_last_level(replay):
    report = replay("BEGIN a; BEGIN b; BEGIN b; add n 3; repeat c 2 5; END b; tick 1; END b; "
                    "END a; repeat d 1 7", record_depth=2)
    report.assert_clean()
    assert times(report) == {"a": (1, 11, 0), "a/b": (1, 11, 11), "d": (1, 7, 7)}
    assert report.rows["a/b"]["counters"]["n"] == 3


def test_echo_shows_regions_as_they_happen(replay, takt):
    report = replay("BEGIN a; repeat b 2 1; call c; return c; END a", echo=1)
    assert takt.process.stderr == "a {\n    b {\n    }\n    b {\n    }\n    c {\n    }\n}\n"
    assert report.calls == {"a": 1, "a/b": 2, "a/c": 1}


# Counters and contexts


def test_any_number_of_counters(replay, takt):
    adds = "; ".join(f"add c{i} {i + 1}" for i in range(700))
    report = replay(f"BEGIN a; {adds}; BEGIN b; {adds}; END b; {adds}; END a; reset; "
                    f"BEGIN a; {adds}; BEGIN b; {adds}; END b; END a; {adds}")
    report.assert_clean()
    assert earlier_totals(takt) == [n * (i + 1) for n in (0, 1, 2) for i in range(700)] * 2
    for n, row in enumerate((report.rows["a/b"], report.rows["a"], report), 1):
        assert nonzero(row["counters"]) == {f"c{i}": n * (i + 1) for i in range(700)}


def test_counters_keep_all_64_bits(replay):
    report = replay(f"BEGIN a; add up {2 ** 63 - 2}; add up 1; add down {1 - 2 ** 63}; END a")
    assert nonzero(report.rows["a"]["counters"]) == {"up": 2 ** 63 - 1, "down": 1 - 2 ** 63}


def test_workers_may_add_up_to_more_than_their_parent(replay):
    report = replay("BEGIN a; get 1; thread 1; enter 1; BEGIN b; thread 2; enter 1; add n 4; "
                    "BEGIN b; tick 10; END b; leave; quit; thread 1; END b; leave; quit; END a")
    report.assert_clean()
    assert times(report) == {"a": (1, 10, 10), "a/b": (2, 20, 20)}
    assert report.rows["a"]["counters"]["n"] == 4


def test_a_thread_may_enter_its_own_context(replay):
    report = replay("BEGIN a; get 1; tick 1; enter 1; repeat b 1 10; leave; repeat b 1 10; END a")
    report.assert_clean()
    assert times(report) == {"a": (1, 21, 1), "a/b": (2, 20, 20)}


def test_a_context_outlives_its_region_its_thread_and_a_reset(replay):
    report = replay("thread 1; BEGIN a; get 1; END a; quit; reset; enter 1; repeat b 1 10; leave")
    report.assert_clean()
    assert times(report) == {"a": (0, 0, 0), "a/b": (1, 10, 10)}


def test_a_made_up_context_is_counted_and_means_the_top(replay):
    report = replay("forge 1 123456789; enter 1; repeat b 1 10; leave")
    assert times(report) == {"b": (1, 10, 10)}
    assert report.errors == {"bad_arguments": 1}


# Limits


def test_nesting_up_to_the_limit_is_kept(replay):
    report = replay("BEGIN a; tick 1; " * 1024 + "END a; " * 1023 + "END a")
    report.assert_clean()
    assert times(report) == {"/".join("a" * depth): (1, 1025 - depth, 1)
                             for depth in range(1, 1025)}


def test_one_call_past_the_depth_limit_is_counted(replay):
    report = replay("BEGIN a; " * 1024 + "repeat b 1 5; " + "END a; " * 1023 + "END a")
    assert times(report)["a/" * 1023 + "b"] == (1, 5, 5)
    assert report.errors == {"too_deep": 1}
    assert "TAKT_MAX_DEPTH" in report["warnings"][0]


def test_calls_past_the_depth_limit_are_siblings_with_exclusive_time(replay):
    report = replay("BEGIN a; tick 1; BEGIN b; tick 2; BEGIN c; tick 4; BEGIN b; tick 8; END b; "
                    "tick 16; END c; tick 32; END b; END a; repeat d 1 7", max_depth=2)
    assert times(report) == {"a": (1, 63, 1), "a/b": (2, 42, 42), "a/c": (1, 20, 20),
                             "d": (1, 7, 7)}
    assert report.errors == {"too_deep": 2}


def test_recursion_100000_deep_counts_its_time_once(replay, takt):
    report = replay("BEGIN a; tick 1; " * 100000 + "END a; " * 100000 + "repeat d 1 7")
    assert report.errors == {"too_deep": 100000 - 1024}
    assert times(takt.report("--flat")) == {"a": (100000, 100000, 100000), "d": (1, 7, 7)}


def test_paths_up_to_the_limit_are_kept(replay):
    report = replay("BEGIN a; repeat b 2 1; repeat c 2 1; END a", max_paths=3)
    report.assert_clean()
    assert report.calls == {"a": 1, "a/b": 2, "a/c": 2}


def test_paths_past_the_limit_go_to_other_and_totals_add_up(replay):
    report = replay("BEGIN a; repeat b 1 1; repeat c 2 2; begin x; add n 3; repeat d 1 8; end x; "
                    "repeat b 1 1; END a", max_paths=2)
    assert times(report) == {"a": (1, 14, 0), "a/b": (2, 2, 2), "a/(other)": (3, 12, 12)}
    assert report.rows["a/(other)"]["counters"]["n"] == 3
    assert report.errors == {"too_many_paths": 4}
    assert "TAKT_MAX_PATHS" in report["warnings"][0]


def test_a_name_up_to_the_limit_is_kept_whole(replay):
    name = "x" * 4096
    report = replay(f"begin {name}; tick 1; end {name}")
    report.assert_clean()
    assert report.calls == {name: 1}


def test_longer_names_are_shortened_and_stay_distinct(replay):
    names = ["x" * 4096 + "1", "x" * 4096 + "2", "x" * 65536, "x" + "\N{EURO SIGN}" * 2000]
    report = replay("; ".join(f"begin {name}; tick 1; end {name}"
                              for calls, name in enumerate(names, 1) for _ in range(calls)))
    assert sorted(report.calls.values()) == [1, 2, 3, 4]
    assert all(4000 < len(name.encode()) <= 4096 and "\\x" not in name for name in report.rows)
    assert report.errors == {"long_names": 4}
