"""Reading exported timelines back, with readers that share no code with takt."""
import codecs
import collections
import dataclasses
import decimal
import json
import os
import re
from pathlib import Path

import pytest

from conftest import CHECKOUT, require

READERS = Path(__file__).resolve().parent / "readers"
INSTALLED = Path(os.environ.get("TEST_READERS") or CHECKOUT / "build" / "readers")
TIMELINES = ["perfetto", "chrome"]


def raw(name):
    """The bytes that a name in a report or an export stands for."""
    return re.sub(rb"\\x([0-9a-f]{2})", lambda match: bytes([int(match[1], 16)]),
                  name.encode()).replace(b"\0", b"")


def export(takt, form, *flags):
    path = takt.folder / f"out.{form}"
    result = takt("export", takt.profile, "--format", form, "-o", path, *flags, status=None)
    if "built without nanopb" in result.stderr:
        pytest.skip("takt was built without nanopb")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    takt.warnings = result.stderr
    return path


Call = collections.namedtuple("Call", "path begin end cut")

# An end of an arrow: its kind, its thread, the calls that were open there, and its time.
Tip = collections.namedtuple("Tip", "name thread path time")


@dataclasses.dataclass
class Thread:
    name: bytes = b""
    stack: list = dataclasses.field(default_factory=list)
    calls: list = dataclasses.field(default_factory=list)
    marks: list = dataclasses.field(default_factory=list)
    counters: dict = dataclasses.field(default_factory=dict)

    def end(self, time, cut):
        path = tuple(name for name, _ in self.stack)
        self.calls.append(Call(path, self.stack.pop()[1], time, cut))


class Timeline:
    """Processes' names by pid, threads by pid and tid, and the tracks of their samples."""

    def __init__(self):
        self.processes = {}
        self.threads = {}
        self.sampled = []
        self.starts, self.ends = {}, {}

    def add_tip(self, starts, number, name, thread, time):
        tips = self.starts if starts else self.ends
        assert number not in tips
        tips[number] = Tip(name, thread, tuple(name for name, _ in thread.stack), time)

    @property
    def arrows(self):
        assert self.starts.keys() == self.ends.keys()
        return [(start, self.ends[number]) for number, start in self.starts.items()]

    def gather(self, what):
        return [item for thread in self.threads.values() for item in getattr(thread, what)]


def read_chrome(takt, path):
    timeline = Timeline()
    for event in json.loads(path.read_text("utf-8"), parse_float=decimal.Decimal)["traceEvents"]:
        key, name, kind = (event["pid"], event["tid"]), raw(event["name"]), event["ph"]
        if (kind, name) == ("M", b"process_name"):
            assert event["pid"] not in timeline.processes
            timeline.processes[event["pid"]] = raw(event["args"]["name"])
            continue
        if (kind, name) == ("M", b"thread_name"):
            timeline.threads.setdefault(key, Thread()).name = raw(event["args"]["name"])
            continue
        assert event["ts"].as_tuple().exponent == -3
        thread, time = timeline.threads[key], int(event["ts"] * 1000)
        if kind == "B":
            thread.stack.append((name, time))
        elif kind == "E":
            assert thread.stack[-1][0] == name
            thread.end(time, event.get("args") == {"cut": True})
        elif kind == "C":
            assert event["id"] == str(event["tid"])
            thread.counters.setdefault(name, []).append(event["args"]["total"])
        elif kind in "sf":
            assert (event["bp"], event["cat"]) == ("e", "arrow")
            timeline.add_tip(kind == "s", event["id"], name, thread, time)
        else:
            assert (kind, event["s"]) == ("i", "t")
            thread.marks.append((name, time))
    return timeline


def decode_packets(takt, path):
    """The packets, from protoc's text. No field but the packet repeats in takt's messages."""
    require("protoc")
    with path.open("rb") as file:
        text = takt.execute("protoc", f"-I{READERS}", "--decode=Trace", "trace.proto",
                            stdin=file).stdout
    packets, stack = [], []
    for line in text.splitlines():
        field, _, value = line.strip().partition(" ")
        assert not field[0].isdigit(), f"unknown field: {line}"
        if field == "}":
            stack.pop()
        elif field == "packet":
            packets.append({})
            stack.append(packets[-1])
        elif value == "{":
            stack.append(stack[-1].setdefault(field, {}))
        elif value[0] == '"':
            stack[-1][field[:-1]] = raw(codecs.escape_decode(value[1:-1])[0].decode("utf-8"))
        else:
            stack[-1][field[:-1]] = int(value) if value[-1].isdigit() else value
    return packets


def add_perfetto_track(timeline, tracks, track):
    if "process" in track:
        assert track["process"]["pid"] not in timeline.processes
        timeline.processes[track["process"]["pid"]] = track["process"]["process_name"]
        target = track
    elif "thread" in track:
        key = track["thread"]["pid"], track["thread"]["tid"]
        assert (key in timeline.threads) == (track["uuid"] in tracks)
        target = timeline.threads.setdefault(key, Thread())
        target.name = track["thread"]["thread_name"]
    else:
        assert (track["counter"]["unit"] == "UNIT_SIZE_BYTES") == track["name"].endswith(b"_bytes")
        counters = tracks[track["parent_uuid"]].counters
        assert track["name"] not in counters
        target = counters[track["name"]] = []
    assert tracks.setdefault(track["uuid"], target) is target


def read_perfetto(takt, path):
    timeline, tracks, names = Timeline(), {}, {}
    packets = decode_packets(takt, path)
    assert packets[0]["sequence_flags"] == 1
    assert {packet["trusted_packet_sequence_id"] for packet in packets} == {1}
    for packet in packets[1:]:
        if "track_descriptor" in packet:
            add_perfetto_track(timeline, tracks, packet["track_descriptor"])
            continue
        assert packet["sequence_flags"] == 2
        if "interned_data" in packet:
            entry = packet["interned_data"]["event_names"]
            assert entry["iid"] > 0 and entry["iid"] not in names
            names[entry["iid"]] = entry["name"]
            continue
        event, time = packet["track_event"], packet["timestamp"]
        track = tracks[event["track_uuid"]]
        if event["type"] == "TYPE_SLICE_BEGIN":
            track.stack.append((names[event["name_iid"]], time))
        elif event["type"] == "TYPE_SLICE_END":
            track.end(time, event.get("debug_annotations") == dict(name=b"cut", bool_value="true"))
        elif event["type"] == "TYPE_COUNTER":
            track.append(event["counter_value"])
        elif flow := event.get("flow_ids") or event.get("terminating_flow_ids"):
            timeline.add_tip("flow_ids" in event, flow, names[event["name_iid"]], track, time)
        else:
            track.marks.append((names[event["name_iid"]], time))
    return timeline


def timeline_of(takt, form, *flags):
    read = read_perfetto if form == "perfetto" else read_chrome
    timeline = read(takt, export(takt, form, *flags))
    assert timeline.gather("stack") == []
    assert {pid for pid, _ in timeline.threads} == set(timeline.processes)
    assert len({tid for _, tid in timeline.threads}) == len(timeline.threads)
    timeline.sampled = [timeline.threads.pop(key) for key, thread in list(timeline.threads.items())
                        if thread.name.startswith(b"samples of thread")]
    return timeline
