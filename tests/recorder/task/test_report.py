"""Life cycles and their report, on a clock that only the script moves."""
import collections
import math
import random
import re
import signal

import pytest

from export_support import timeline_of

INTERNAL, CHILD, CREATE_UNKNOWN, READY_UNKNOWN, DEPENDENCIES_UNKNOWN, EMPTY = 1, 2, 4, 8, 16, 32
STEPS = "create|ready|start|end|complete|after|wait|suspend|resume|join|cancel|fail|work|backdate"


@pytest.fixture
def play(replay):
    """Runs a script in which a step of a task is written without its "task-"."""
    return lambda script, **options: replay(
        re.sub(rf"(^|; )(?={STEPS}|note)(?!end [a-z])", r"\1task-", script), **options)


def body(task, ns):
    return f"ready {task}; start {task}; tick {ns}; end {task}; complete {task}"


def life(kind, task, ns, *after):
    return "; ".join([f"create {kind} {task}", *(f"after {task} {other}" for other in after),
                      body(task, ns)])


def kinds(report, *keys):
    return {kind["name"]: tuple(kind[key] for key in keys) if keys[1:] else kind[keys[0]]
            for kind in report["tasks"]["kinds"]}


def ran(report):
    return {name: phase["total_ns"] for name, phase in kinds(report, "running").items() if phase}


def errors(takt):
    return takt.process.stdout.splitlines()


class Graph:
    """A random run of a random graph, and its figures, worked out in the plainest way."""

    def __init__(self, seed, size, threads, names):
        self.random = random.Random(seed)
        self.script, self.now, self.thread = [], 0, 0
        self.kind, self.needs, self.state = [], [], []
        self.times = collections.defaultdict(dict)
        self.peaks = collections.Counter()
        self.running, self.workers = {}, collections.defaultdict(list)
        while len(self.kind) < size or set(self.state) != {"complete"}:
            self.move(size, threads, names)

    def move(self, size, threads, names):
        if self.random.random() < 0.3:
            self.thread = self.random.randrange(threads)
            self.script.append(f"thread {self.thread}; task-worker w{self.thread} {self.thread}")
        ns = self.random.randrange(1, 10 ** self.random.randint(1, 6))
        self.script.append(f"tick {ns}")
        self.now += ns
        moves = [(step, task) for task, state in enumerate(self.state)
                 for step in self.steps(task, state)]
        if len(self.kind) < size and (not moves or self.random.random() < 0.3):
            task = len(self.kind)
            self.kind.append(self.random.choice(names))
            self.needs.append(self.random.sample(range(task), min(task, self.random.randrange(4))))
            self.state.append(None)
            self.script.append(f"create {self.kind[task]} {task}")
            self.script += [f"after {task} {other}" for other in self.needs[task]]
            self.note("create", task)
        elif moves:
            step, task = self.random.choice(moves)
            self.script.append(f"{step} {task}")
            self.note(step, task)

    def steps(self, task, state):
        if state == "create" and all("end" in self.times[other] for other in self.needs[task]):
            yield "ready"
        if state == "ready" and self.thread not in self.running:
            yield "start"
        if state == "start" and self.running.get(self.thread) == task:
            yield "end"
        if state == "end":
            yield "complete"

    def note(self, step, task):
        self.state[task] = step
        self.times[task][step] = self.now
        if step == "start":
            self.running[self.thread] = task
        if step == "end":
            self.workers[self.thread].append(self.running.pop(self.thread))
        for name in None, self.kind[task]:
            level = sum(state == step and name in (None, kind)
                        for state, kind in zip(self.state, self.kind))
            self.peaks[name, step] = max(self.peaks[name, step], level)

    def took(self, task, first="start", last="end"):
        return self.times[task][last] - self.times[task][first]

    def critical_path(self):
        paths = []
        for task, needs in enumerate(self.needs):
            length, tasks = max((paths[other] for other in needs), default=(0, []))
            paths.append((length + self.took(task), [*tasks, task]))
        return max(paths)


def check_graph(play, graph, **settings):
    report = play("; ".join(graph.script), **settings)
    report.assert_clean()
    tasks = report["tasks"]
    length, path = graph.critical_path()
    assert (tasks["critical_path_ns"], tasks["critical_path_tasks"]) == (length, len(path))
    everything = range(len(graph.kind))
    assert tasks["speedup_limit"] == pytest.approx(sum(map(graph.took, everything)) / length)
    assert {kind["name"] for kind in tasks["kinds"]} == set(graph.kind)
    for row in [tasks, *tasks["kinds"]]:
        name = row.get("name")
        own = [task for task in everything if name in (None, graph.kind[task])]
        assert (row["submitted"], row["executed"], row["unfinished"]) == (len(own), len(own), 0)
        assert row["peak_submitted"] == graph.peaks[name, "create"]
        assert row["peak_ready"] == graph.peaks[name, "ready"]
        assert row["critical_path_ns"] == sum(graph.took(task) for task in path if task in own)
        for phase, *ends in [("waiting", "create", "ready"), ("queued", "ready", "start"),
                             ("running", "start", "end")]:
            times = sorted(graph.took(task, *ends) for task in own)
            assert [row[phase][key] for key in ("count", "total_ns", "max_ns")] == [
                len(times), sum(times), times[-1]]
            for percent in 50, 90, 99:
                assert row[phase][f"p{percent}_ns"] == pytest.approx(
                    times[math.ceil(len(times) * percent / 100) - 1], rel=0.04, abs=1)
    span = max(times["end"] for times in graph.times.values()) - graph.times[0]["create"]
    for worker in tasks["workers"]:
        own = graph.workers[worker["id"]]
        busy = sum(map(graph.took, own))
        assert (worker["executed"], worker["busy_ns"], worker["idle_ns"]) == (
            len(own), busy, span - busy)
    assert sum(worker["executed"] for worker in tasks["workers"]) == len(everything)
    assert {path: row["total_ns"] for path, row in report.rows.items()} == ran(report)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_match_a_reference(play, seed):
    check_graph(play, Graph(seed, 10 + 8 * seed, 1 + seed % 5, "abcde"[:1 + seed % 4]),
                ticks_per_ns=1 + seed % 3)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 130))
def test_more_random_graphs_match_a_reference(play, seed):
    check_graph(play, Graph(seed, 250, 1 + seed % 8, "abcdefghijklmno"[:1 + seed % 15]))


def test_a_running_task_is_a_region_that_owns_what_is_inside(play):
    report = play("begin loop; create a 1; ready 1; start 1; tick 5; begin inner; add flop 7; "
                  "tick 3; end inner; end 1; add flop 1; complete 1; end loop")
    report.assert_clean()
    assert {path: (row["total_ns"], row["counters"]) for path, row in report.rows.items()} == {
        "loop": (8, {"flop": 8}), "loop/a": (8, {"flop": 7}), "loop/a/inner": (3, {"flop": 7})}


def test_a_task_ended_by_another_thread_gives_its_region_up(play):
    report = play("create a 1; ready 1; start 1; tick 10; thread 1; end 1; complete 1; tick 100; "
                  "thread 0; begin later; tick 1; end later; " + life("b", 2, 4, 1))
    report.assert_clean()
    assert {path: row["total_ns"] for path, row in report.rows.items()} == {
        "a": 10, "later": 1, "b": 4}
    assert (ran(report), report["tasks"]["critical_path_ns"]) == ({"a": 10, "b": 4}, 14)


def test_waits_and_nested_tasks_are_not_running_time(play):
    report = play(f"create a 1; ready 1; start 1; tick 1; wait 1; tick 100; {life('b', 2, 20)}; "
                  f"tick 100; resume 1; tick 2; {life('c', 3, 300)}; tick 4; suspend 1; tick 100; "
                  "thread 1; resume 1; tick 8; end 1; complete 1")
    report.assert_clean()
    assert ran(report) == {"a": 15, "b": 20, "c": 300}
    assert report.calls == {"a": 2, "a/b": 1, "a/c": 1}


def test_a_waiting_task_outlives_its_thread(play):
    report = play("thread 1; create a 1; ready 1; start 1; tick 1; wait 1; quit; tick 10; "
                  "thread 2; resume 1; tick 2; end 1; complete 1")
    assert (ran(report), report.errors) == ({"a": 3}, {})


def test_a_task_that_waits_in_place_may_yet_resume_elsewhere(play):
    report = play("create a 1; ready 1; start 1; tick 1; wait 1; tick 10; thread 1; resume 1; "
                  f"tick 2; end 1; complete 1; thread 0; {life('b', 2, 4)}")
    report.assert_clean()
    assert (ran(report), report.calls) == ({"a": 3, "b": 4}, {"a": 2, "b": 1})


def test_tasks_that_overlap_on_one_thread_share_its_time(play):
    report = play("create a 1; create b 2; ready 1; ready 2; start 1; tick 1; start 2; tick 2; "
                  f"end 1; complete 1; tick 4; end 2; complete 2; {life('c', 3, 8)}")
    report.assert_clean()
    assert ran(report) == {"a": 1, "b": 6, "c": 8}
    assert report.calls == {"a": 1, "a/b": 1, "c": 1}


def test_children_and_joins_are_on_the_path(play):
    report = play(f"create p 1; ready 1; start 1; tick 1; create c 2 {CHILD}; tick 2; "
                  f"create c 3 {CHILD}; tick 4; wait 1; thread 1; {body(2, 100)}; {body(3, 50)}; "
                  "thread 0; resume 1; join 1; tick 8; end 1; complete 1")
    report.assert_clean()
    assert kinds(report, "critical_path_ns", "critical_path_tasks") == {"p": (9, 1), "c": (100, 1)}


def test_dependencies_may_be_told_after_the_start(play):
    report = play(f"{life('a', 1, 100)}; create b 2; ready 2; start 2; tick 1; after 2 1; tick 2; "
                  "create c 3; after 2 3; wait 2; thread 1; " + body(3, 1000)
                  + "; thread 0; resume 2; tick 4; end 2; complete 2")
    assert report["tasks"]["critical_path_ns"] == 1000
    assert play(f"{life('a', 1, 100)}; create b 2; ready 2; start 2; tick 1; after 2 1; tick 2; "
                "end 2; complete 2")["tasks"]["critical_path_ns"] == 103


def test_an_empty_task_passes_dependencies_on_and_is_not_counted(play):
    report = play(f"create a 1; create j 2 {EMPTY}; after 2 1; {body(1, 5)}; complete 2; "
                  + life("b", 3, 7, 2))
    report.assert_clean()
    assert kinds(report, "executed", "critical_path_ns") == {"a": (1, 5), "b": (1, 7)}


def test_kinds_past_the_paths_room_are_folded_and_its_length_stays(play, takt):
    report = play("; ".join(life(f"k{i}", i, 100 + i, i - 1) for i in range(1, 31)))
    assert report["tasks"]["critical_path_ns"] == sum(range(101, 131))
    assert {name for name, ns in kinds(report, "critical_path_ns").items() if ns} == {
        f"k{i}" for i in range(16, 31)}
    unnamed = f"{sum(range(101, 116)) / 1000:.2f} us of the path is in kinds that it had no room"
    assert unnamed in takt("report", takt.profile).stdout


def test_how_far_back_a_dependency_reaches(play, takt):
    def script(between):
        return "; ".join([life("old", 1, 1000), "create slow 2", "create waiter 3", "after 3 2",
                          *[life("filler", 4, 0)] * between, body(2, 500), body(3, 7),
                          life("late", 5, 1, 1)])
    report = play(script(1020), task_reach=1024)
    report.assert_clean()
    assert report["tasks"]["critical_path_ns"] == 1001
    report = play(script(2100).replace("tick 500", "tick 5000"), task_reach=1024)
    assert (errors(takt), report.errors) == (["after 5 ERANGE"], {"unknown_dependencies": 1})
    assert report["tasks"]["critical_path_ns"] == 5007
    assert "out of reach" in report["tasks"]["notes"][0]


def test_what_the_runtime_does_not_tell_is_not_guessed(play, takt):
    report = play(f"create blind 1 {READY_UNKNOWN | DEPENDENCIES_UNKNOWN}; tick 9; start 1; "
                  f"tick 1; end 1; complete 1; create late 2 {CREATE_UNKNOWN}; ready 2; tick 2; "
                  f"start 2; end 2; complete 2; {life('told', 3, 1)}; note tags; note tags")
    report.assert_clean()
    assert kinds(report, "peak_submitted", "peak_ready") == {
        "blind": (None, None), "late": (None, 1), "told": (1, 1)}
    assert {name: [phase and phase["total_ns"] for phase in phases]
            for name, phases in kinds(report, "waiting", "queued").items()} == {
        "blind": [None, None], "late": [None, 2], "told": [0, 0]}
    notes = report["tasks"]["notes"]
    assert (notes[0], len(notes), report["tasks"]["peak_ready"]) == ("tags", 4, None)
    text = takt("report", takt.profile).stdout
    assert all(f"note: {note}\n" in text for note in notes)


def test_times_told_afterwards(play):
    report = play(f"tick 1000; create a 1 {READY_UNKNOWN}; start 1; "
                  f"backdate 1 {10**12 + 100} {10**12 + 400}; end 1; complete 1", ticks_per_ns=3)
    waiting, queued = kinds(report, "waiting", "queued")["a"]
    assert (waiting["total_ns"], queued["total_ns"]) == (300, 600)


def test_s2_4_internal_tasks_are_not_submissions(play):
    report = play(f"create a 1 {INTERNAL}; create a 2; {body(1, 1)}; {body(2, 1)}")
    assert kinds(report, "submitted", "internal", "executed", "peak_submitted") == {
        "a": (1, 1, 2, 1)}


@pytest.mark.parametrize("script, refused, executed", [
    ("start 1; end 1; complete 1", "start 1 EPROTO", 1),
    ("ready 1; ready 1; start 1; end 1; complete 1", "ready 1 EPROTO", 1),
    ("ready 1; end 1; start 1; end 1; complete 1", "end 1 EPROTO", 1),
    ("ready 1; start 1; start 1; end 1; complete 1", "start 1 EPROTO", 1),
    ("ready 1; start 1; resume 1; end 1; complete 1", "resume 1 EPROTO", 1),
    ("ready 1; start 1; end 1; end 1; complete 1", "end 1 EPROTO", 1),
    ("ready 1; start 1; worked 1; end 1; complete 1", "worked 1 EPROTO", 1),
    ("ready 1; start 1; complete 1", "complete 1 EPROTO", 1),
    ("ready 1; complete 1", "complete 1 EPROTO", 0),
    (body(1, 1) + "; complete 1", "complete 1 ESTALE", 1),
    (body(1, 1) + "; create a 2; start 1; " + body(2, 1), "start 1 ESTALE", 2)])
def test_a_step_out_of_order_is_an_error_and_a_counted_warning(play, takt, script, refused,
                                                               executed):
    report = play("create a 1; " + script)
    assert (errors(takt), report.errors) == ([refused], {"task_steps_out_of_order": 1})
    assert len(report["warnings"]) == 1 and "takt_task_" in report["warnings"][0]
    assert (report["tasks"]["executed"], report["tasks"]["unfinished"]) == (executed, 0)
    assert not report.open


def test_a_start_before_a_dependency_has_ended_is_warned_of(play):
    report = play(f"create a 1; create b 2; after 2 1; {body(2, 1)}; {body(1, 1)}")
    assert "'b' started before a task that it waits for had ended" in report["warnings"][0]


def test_a_dependency_on_an_unknown_task(play, takt):
    report = play(f"create a 1; after-id 1 12345; after-id 1 {2**62 + 1}; after 1 1; after-id 1 0; "
                  + body(1, 3))
    assert errors(takt) == ["after-id 1 ENOENT"] * 2 + ["after 1 ENOENT"]
    assert (report.errors, report["tasks"]["critical_path_ns"]) == ({"unknown_dependencies": 3}, 3)


@pytest.mark.parametrize("seed", range(6))
def test_steps_in_any_order_leave_the_counts_consistent(play, seed):
    generator = random.Random(seed)
    steps = ["ready", "start", "end", "complete"] * 3 + [
        "wait", "suspend", "resume", "join", "cancel", "fail", "work", "worked", "after"]
    script, count = [], 0
    for _ in range(1500):
        if generator.random() < 0.12 or not count:
            count += 1
            script.append(f"create {generator.choice('ab')} {count} {generator.randrange(32)}")
        task, other = (generator.randint(max(count - 4, 1), count) for _ in range(2))
        script.append(f"{generator.choice(steps)} {task} {other}; tick 3")
        script += generator.choices([[], [f"thread {generator.randrange(3)}"], ["begin r; end r"]],
                                    [8, 2, 1])[0]
    script += [f"complete {task}" + f"; worked {task}" * 12 for task in range(1, count + 1)]
    script += [f"thread {thread}; {life('last', 0, 1)}" for thread in range(3)]
    report = play("; ".join(script))
    tasks = report["tasks"]
    assert (tasks["submitted"] + tasks["internal"], tasks["unfinished"]) == (count + 3, 0)
    assert tasks["executed"] + tasks["cancelled"] == count + 3
    assert tasks["critical_path_ns"] <= tasks["running"]["total_ns"] <= 3 * 3 * 1501
    assert (set(report.errors) - {"unknown_dependencies"}, report.open) == (
        {"task_steps_out_of_order"}, set())
    assert report.calls["last"] == 3


@pytest.mark.parametrize("ending, status", [("", 0), ("; raise 9", -signal.SIGKILL)])
def test_tasks_that_never_finish_are_reported(play, takt, ending, status):
    report = play(f"{life('a', 1, 5)}; create a 2; create a 3; create b 4; ready 4; create b 5; "
                  f"ready 5; thread 1; start 5; tick 1{ending}", status=status)
    assert kinds(report, "executed", "unfinished_waiting", "unfinished_queued",
                 "unfinished_running") == {"a": (1, 2, 0, 0), "b": (0, 0, 1, 1)}
    assert "4 tasks never finished" in report["warnings"]
    titles, first = takt("report", takt.profile).stdout.split("\nkind")[1].splitlines()[:2]
    assert first.startswith("a ") and first[:titles.index("never ready") + 15].endswith(" 2")


def test_failures_and_cancellations_are_counted(play, takt):
    report = play("create a 1; create b 2; after 2 1; create c 3; ready 3; cancel 3; start 3; "
                  "complete 3; ready 1; start 1; fail 1; complete 1; complete 2")
    report.assert_clean()
    assert errors(takt) == ["start 3 ECANCELED"]
    assert kinds(report, "executed", "failed", "cancelled") == {
        "a": (1, 1, 0), "b": (0, 0, 1), "c": (0, 0, 1)}


def test_a_reset_starts_the_figures_again(play):
    report = play("create a 1; create a 2; create a 3; " + "; ".join(
        [body(1, 1000), "thread 1", body(2, 1000), "thread 0", "reset", "tick 1",
         life("b", 4, 5, 1), body(3, 2)]))
    report.assert_clean()
    assert kinds(report, "submitted", "executed", "peak_submitted") == {
        "a": (0, 1, 1), "b": (1, 1, 1)}
    assert (ran(report), report["tasks"]["critical_path_ns"]) == ({"a": 2, "b": 5}, 5)


def test_no_task_is_made_while_recording_is_off_and_those_made_are_followed(play, takt):
    report = play(f"{life('a', 1, 1)}; create a 2; off; {life('a', 3, 10)}; {body(2, 100)}; on")
    report.assert_clean()
    assert (errors(takt), ran(report)) == ([], {"a": 101})


def test_workers_keep_the_runtimes_ids(play, takt):
    report = play("; ".join([life("a", 1, 1), "thread 1", "task-worker cpu 0", life("a", 1, 2),
                             "thread 2", "task-worker thief 0", "thread 1", "quit", "thread 2",
                             "task-worker cpu 0", life("a", 1, 4), "task-worker gpu 7",
                             life("a", 1, 8), "task-worker idle 9"]))
    assert errors(takt) == ["worker thief EBUSY"]
    assert [(worker["id"], worker["name"], worker["busy_ns"])
            for worker in report["tasks"]["workers"]] == [
        (0, "cpu", 6), (1, "replay", 1), (7, "gpu", 8), (9, "idle", 0)]


def test_the_text_report(play, takt):
    play("; ".join([life("load", 1, 1000), life("solve", 2, 3000, 1), life("solve", 3, 2000, 1)]))
    text = takt("report", takt.profile, env={"LC_ALL": "C"}).stdout.replace("#", "")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    for line in ["tasks: 3 submitted, 3 executed; 6.00 us of work in 6.00 us",
                 "solve 2 2 1 1 5.00 us 83.3% 3.00 us",
                 "load 0 ns 0 ns 0 ns 0 ns 1.00 us 1.00 us 1.00 us",
                 "replay 0 3 6.00 us 0 ns 100.0%",
                 "critical path: 4.00 us in 2 tasks, which allows a speed-up of at most 1.5; "
                 "this run's was 1.0"]:
        assert line in lines


def test_the_timeline_has_an_arrow_for_each_dependency(play, takt):
    report = play(f"create a 1; create b 2; after 2 1; {body(1, 5)}; tick 1; thread 1; "
                  f"{body(2, 5)}; tick 1; {life('c', 3, 5, 1, 2)}; create j 4 {EMPTY}; after 4 3; "
                  f"complete 4; tick 1; {life('d', 5, 5, 4)}", trace=1)
    assert report["tasks"]["critical_path_ns"] == 20
    arrows = timeline_of(takt, "chrome").arrows
    assert sorted((start.path, end.path) for start, end in arrows) == [
        ((first.encode(),), (second.encode(),)) for first, second in ["ab", "ac", "bc", "cd"]]


def test_damaged_task_records_never_crash_the_reader(play, takt):
    play("; ".join(Graph(1, 12, 2, "ab").script) + "; note n")
    file = next(takt.profile.glob("*.proc"))
    whole = file.read_bytes()
    records = [at for at in range(0, len(whole), 64)
               if whole[at + 1:at + 4] == b"\1\0\0" and 0x30 <= whole[at] <= 0x34]
    assert {whole[at] for at in records} == set(range(0x30, 0x35))
    generator = random.Random(2)
    for turn in range(40):
        damaged = bytearray(whole)
        for at in generator.sample(records, 3):
            at += 4 * generator.randrange(2, 16 if turn % 4 < 2 else 40)
            damaged[at:at + 8] = generator.choice([b"\xff" * 8, generator.randbytes(8), bytes(8)])
        file.write_bytes(damaged)
        result = takt("report", takt.profile, "--format", ["text", "json"][turn % 2], status=None)
        assert result.returncode == 0 or (result.returncode, file.name in result.stderr) == (
            2, True), result.stderr
