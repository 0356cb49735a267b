"""Spans and arrows on the timeline, and the clocks of several machines."""
import collections
import random
import re

import pytest

from conftest import CHECKOUT, TAKT
from export_support import TIMELINES, export, timeline_of
from hosts_support import Hosts
from mpi_support import each_mpi

each_form = pytest.mark.parametrize("form", TIMELINES)
SOURCES = CHECKOUT / "src"
LAUNCH, DEPENDENCY = 1, 2


@pytest.fixture
def play(takt, build):
    """Runs one script, or one for each rank, in turn."""
    def run(*scripts):
        for rank, script in enumerate(scripts):
            (takt.folder / f"script{rank}").write_text("\n".join(script) + "\n")
        loop = "; ".join(f'PMI_RANK={rank} "$0" <script{rank}' for rank in range(len(scripts)))
        takt.run("sh", "-c", loop, build("arrows.c", f"-I{SOURCES}"),
                 flags=["--trace", "--clock", "monotonic", "--sample", "off"])
    return run


def joined(timeline):
    return sorted((start.name, start.path[-1], end.path[-1]) for start, end in timeline.arrows)


@each_form
def test_an_arrow_goes_to_each_end_and_never_dangles(takt, play, form):
    play([f"end early {DEPENDENCY} 1", f"start a {DEPENDENCY} 1", f"end b {DEPENDENCY} 1",
          f"start lonely {DEPENDENCY} 2", f"end orphan {DEPENDENCY} 3",
          f"start launcher {LAUNCH} 1", "span gpu kernel 100 200 1"],
         [f"end elsewhere {DEPENDENCY} 1"])
    assert joined(timeline_of(takt, form)) == [
        (b"dependency", b"a", b"b"), (b"dependency", b"a", b"early"),
        (b"launch", b"launcher", b"kernel")]


@each_form
@pytest.mark.parametrize("seed", range(3))
def test_spans_in_any_order_keep_their_lengths_and_never_overlap(takt, play, form, seed):
    chance = random.Random(seed)
    spans = [(chance.choice("xy"), f"k{i}", chance.randrange(10**6), chance.randrange(10**5))
             for i in range(60)]
    play([f"span {track} {name} {at} {at + length} 0" for track, name, at, length in spans])
    found = []
    for row in timeline_of(takt, form).threads.values():
        assert all(a.end <= b.begin for a, b in zip(row.calls, row.calls[1:]))
        found += [(row.name.decode(), call.path[0].decode(), call.begin, call.end - call.begin)
                  for call in row.calls]
    origin = min(span[2] for span in found) - min(span[2] for span in spans)
    assert sorted(found) == sorted((*span[:2], span[2] + origin, span[3]) for span in spans)


@pytest.mark.parametrize("seed", range(3))
def test_messages_are_matched_in_order_on_each_channel(takt, play, seed):
    chance = random.Random(seed)
    channels = [chance.randrange(3000) for _ in range(4000)]
    arriving = chance.sample(channels, len(channels))

    def steps(verb, peer, order, unseen):
        seen = collections.Counter()
        for i, channel in enumerate(order):
            seen[channel] += 1
            yield f"enable {int(i not in unseen)}"
            yield f"{verb} {channel}#{seen[channel]} {peer} {channel}"

    play(steps("send", 1, channels, range(100, 200)), steps("receive", 0, arriving, ()))
    arrows = joined(timeline_of(takt, "chrome"))
    assert len(arrows) == 3900
    assert all(name == b"message" and sent == received for name, sent, received in arrows)


@pytest.mark.slow
def test_too_many_arrows_are_thinned_out_with_a_warning(takt, play):
    play(["many 3000000"])
    text = export(takt, "chrome").read_bytes()
    assert "only 1 in 2 is drawn" in takt.warnings
    assert text.count(b'"ph":"s"') == text.count(b'"ph":"f"') == pytest.approx(1.5e6, rel=0.01)


def earliest_arrival(timeline):
    """The least time from a send's begin to its receive's end, by the program's own order."""
    calls = {}
    for (pid, _), thread in timeline.threads.items():
        rank = int(re.search(rb"rank (\d)", timeline.processes[pid])[1])
        for call in thread.calls:
            calls.setdefault((rank, call.path[-1]), []).append(call)
    return min(calls[(rank + (-1) ** i) % 4, b"MPI_Recv"][i].end - send.begin
               for rank in range(4) for i, send in enumerate(calls[rank, b"MPI_Send"]))


@each_mpi
def test_no_message_between_two_hosts_arrives_before_it_was_sent(takt, build, mpi):
    program = mpi.build(build, "mpi_skewed.c", "-rdynamic", link=False)
    hosts = Hosts(takt.folder, mpi, env={"beta": {"SKEW_NS": 1000 * 10**9, "SKEW_DRIFT": 0.01}})
    takt.execute(*hosts.enter(), TAKT, "run", "-o", takt.new_profile(), "--trace", "--clock",
                 "monotonic", "--", *hosts.launch(4), program)
    report = takt.report()
    assert (report["complete"], report["ranks"], report.calls["MPI_Send"]) == (True, 4, 160)

    for form in TIMELINES:
        timeline = timeline_of(takt, form)
        assert {re.search(rb" on (\w+)", name)[1] for name in timeline.processes.values()} == {
            b"alpha", b"beta"}
        assert len(timeline.arrows) == 160
        assert min(end.time - start.time for start, end in timeline.arrows) >= 0
        assert earliest_arrival(timeline) >= 0
        assert "arrive before" not in takt.warnings

    assert earliest_arrival(timeline_of(takt, "chrome", "--no-align")) < 0
    assert "40 messages seem to arrive before they were sent" in takt.warnings
