"""Messages and collectives in OTF2, on the arrows of timelines, and under --instances."""
import collections
import json
import re

import pytest

from conftest import Takt, require
from export_support import decode_packets, export
from mpi_support import MPICH, OPENMPI
from report_play import MS, command, refusal, region, thread

# The sender, the receiver, the tag and the bytes of each message in mpi_traced.c.
MESSAGES = sorted([(rank, (rank + 1) % 4, i, 10 * rank + i) for rank in range(4) for i in range(3)]
                  + [(2, 0, 7, 100), (3, 1, 7, 100)])


@pytest.fixture(scope="module", params=[OPENMPI, MPICH], ids=lambda mpi: mpi.name)
def job(request, tmp_path_factory, build):
    takt, mpi = Takt(tmp_path_factory.mktemp("traced")), request.param
    takt.whole = takt.run(*mpi.launch(4), mpi.build(build, "mpi_traced.c", link=False),
                          env=mpi.env, flags=["--trace"])
    return takt


def archive_of(takt, name, *flags):
    result = takt("export", takt.profile, "--format", "otf2", "-o", name, *flags, status=None)
    if "built without OTF2" in result.stderr:
        pytest.skip("takt was built without OTF2")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    return takt.folder / name / "traces.otf2"


def printed(takt, archive):
    require("otf2-print")
    result = takt.execute("otf2-print", "--warnings-as-errors", archive)
    assert result.stderr == ""
    return result.stdout


def test_otf2_print_finds_the_profiles_counts(job):
    text = printed(job, archive_of(job, "printed"))
    assert collections.Counter(re.findall(r'(?m)^ENTER .*Region: "(.*)"', text)) == job.whole.calls
    events = collections.Counter(re.findall(r"(?m)^(MPI_\w+) ", text))
    counters = job.whole["counters"]
    assert events == {"MPI_SEND": counters["send_count"], "MPI_RECV": counters["recv_count"],
                      "MPI_COLLECTIVE_BEGIN": counters["coll_count"],
                      "MPI_COLLECTIVE_END": counters["coll_count"]}


def rank_at(location):
    return int(re.search(r"rank (\d+)", location.group.name)[1])


def test_python_finds_each_message_and_collective(job):
    otf2 = pytest.importorskip("otf2", reason="python3-otf2 is not installed")
    sent, received, collectives, calls = [], [], [], collections.Counter()
    with otf2.reader.open(str(archive_of(job, "read"))) as trace:
        for location, event in trace.events:
            kind, own = type(event).__name__, rank_at(location)
            members = kind.startswith("Mpi") and kind != "MpiCollectiveBegin" and [
                rank_at(member) for member in event.communicator.group.members]
            if kind == "Enter":
                calls[event.region.name] += 1
            elif kind == "MpiSend":
                sent.append((own, members[event.receiver], event.msg_tag, event.msg_length))
            elif kind == "MpiRecv":
                received.append((members[event.sender], own, event.msg_tag, event.msg_length))
            elif kind == "MpiCollectiveEnd" and event.collective_op == otf2.CollectiveOp.BCAST:
                collectives.append((own, members, members[event.root], event.size_sent,
                                    event.size_received))
    assert sorted(sent) == sorted(received) == MESSAGES and calls == job.whole.calls
    assert sorted(collectives) == [(0, [0, 2], 2, 0, 64), (1, [1, 3], 3, 0, 64),
                                   (2, [0, 2], 2, 64, 0), (3, [1, 3], 3, 64, 0)]


def test_one_rank_alone_is_a_whole_archive(job):
    assert printed(job, archive_of(job, "alone", "--rank", 1)).count("\nMPI_SEND ") == 3


def test_threads_and_odd_names_with_no_mpi(takt, build):
    script = region("größe <1>", MS, region("b", MS)) + thread("other", region("b", MS))
    takt.run(*command(takt, build, script), flags=["--trace", "--clock=monotonic", "--sample=off"])
    text = printed(takt, archive_of(takt, "a/b"))
    assert re.findall(r'(?m)^LEAVE .*Region: "(.*)"', text) == ["b", "größe <1>", "b"]
    for flags, cause in ((["-o", "a/b"], "holds an archive already"), ([], "name one with -o"),
                         (["-o", "/proc/takt"], "cannot write an OTF2 archive in '/proc/takt'")):
        assert cause in refusal(takt, "export", "--format", "otf2", *flags)


def test_instances_have_rank_peer_tag_and_bytes(job):
    rows = collections.defaultdict(list)
    for row in job.report("--instances")["regions"]:
        rows[row["path"][-1]].append(tuple(row[key] for key in ("rank", "peer", "tag", "bytes")))
    assert sorted(rows["MPI_Isend"] + rows["MPI_Send"]) == MESSAGES
    assert sorted((peer, rank, *rest) for rank, peer, *rest in
                  rows["MPI_Waitall"] + rows["MPI_Recv"]) == MESSAGES
    assert sorted(rows["MPI_Bcast"]) == [(rank, 2 + rank % 2, None, 64) for rank in range(4)]
    assert sorted(rows["MPI_Init"]) == [(rank, None, None, None) for rank in range(4)]


def test_arrows_have_their_sizes(job):
    sizes = sorted(message[3] for message in MESSAGES * 2)
    events = json.loads(export(job, "chrome").read_text())["traceEvents"]
    assert sorted(event["args"]["bytes"] for event in events if event["ph"] in "sf") == sizes
    notes = [packet.get("track_event", {}).get("debug_annotations", {})
             for packet in decode_packets(job, export(job, "perfetto"))]
    assert sorted(note["uint_value"] for note in notes if note.get("name") == b"bytes") == sizes
