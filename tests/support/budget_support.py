"""Writes the bytes of made-up profiles with a budget, as docs/format.md describes them."""
import dataclasses
import struct

FINE = 256  # To a tick.
UNTIMED = -1
BEGAN = 10**9
PAIR = 40  # The ticks of two clock readings.
ROOT, REGION, LINK = range(3)
COUNTER_CLOCK = 1


@dataclasses.dataclass
class Node:
    """The fields of a node's record, in ticks. A link's `name` is the Node that it stands for."""
    name: object
    calls: int = 1
    total: int = 0
    inside: tuple = ()
    stamp: int = 0
    durations: dict = None  # How many timed calls took each time.
    weight: int = 0
    timed: int = 0
    settled: int = 0
    extra: int = 0
    guess: int = 0
    variance: int = 0


def exact(name, total, *inside, calls=1, **fields):
    return Node(name, calls, total, inside, durations={total // max(calls, 1): calls}, **fields)


def estimate(name, total, *inside, calls=1000, timed=10, deviation=0, **fields):
    """A node whose estimate is `total`, with a standard deviation."""
    each = total // calls
    return Node(name, calls, each * timed, inside, weight=100, timed=timed, settled=calls,
                extra=(total - each * timed) * FINE, variance=(deviation * FINE)**2,
                **{"durations": {each: timed}, **fields})


def link(target, *inside):
    return Node(target, 0, inside=inside)


def doubt(calls=1000, timed=10):
    return (calls - timed) * PAIR / 2


def record(kind, body):
    size = (8 + len(body) + 63) // 64 * 64
    return struct.pack("<II", kind, size) + body.ljust(size - 8, b"\0")


def chunk(thread, records):
    body = b"".join(records)
    return record(0x4b4e4843, struct.pack("<II48x", 64 + len(body), thread) + body)


def bucket_of(ticks):
    shift = (ticks + 16).bit_length() - 5
    return shift * 16 + ((ticks + 16) >> shift) - 16


def node_records(node, number, parent, name, kind):
    durations = {ticks: count for ticks, count in (node.durations or {}).items() if count}
    yield record(3, struct.pack(
        "<IIIB3xQQ40xqQQ32xQQQqq16s64x", number, parent, name, kind, min(durations, default=0),
        max(durations, default=0), node.stamp, node.total, node.calls, node.weight, node.timed,
        node.settled, node.extra, node.guess, node.variance.to_bytes(16, "little")))
    dense = [0] * 432
    for ticks, count in durations.items():
        if bucket_of(ticks) < len(dense):
            dense[bucket_of(ticks)] += count
    if any(dense):
        yield record(5, struct.pack("<I116x432H", number, *dense))


def process_bytes(threads, rank, budget, elapsed, ticks_per_ns, ended):
    """Each thread is a list of its outermost nodes. Names that begin with MPI_ are MPI calls."""
    names, numbers, chunks = {}, {}, []

    def walk(node, parent, kind):
        number = numbers[id(node)] = len(numbers) + 1
        name = (numbers[id(node.name)] if kind == LINK
                else names.setdefault(node.name, len(names) + 1))
        yield from node_records(node, number, parent, name, kind)
        for child in node.inside:
            yield from walk(child, number, LINK if isinstance(child.name, Node) else REGION)

    roots = [Node("", 0, inside=nodes) for nodes in threads]
    for tid, root in enumerate(roots, 1):
        thread = record(2, struct.pack("<IIiIQ32s", tid, 0, tid, 0, 1, b"thread%d" % tid))
        chunks.append(chunk(tid, [thread, *walk(root, 0, ROOT)]))
    own = [record(1, struct.pack("<II16xQ", number, 0, len(name)) + name.encode() + b"\0")
           for name, number in names.items()]
    calls = [record(0x121, struct.pack("<II", number, 1))
             for name, number in names.items() if name.startswith("MPI_")]
    life = [record(0x120, struct.pack("<iIQQ", rank, 0, BEGAN, BEGAN + elapsed))] * bool(calls)
    body = b"".join([chunk(0, own + calls + life), *chunks])
    end = BEGAN + elapsed // ticks_per_ns
    header = struct.pack(
        "<8sIIQ" "QQii" "iIIIIi" "Qqq" "Qqq24x" "QQQ" "64s64s528xQ", b"TAKTPRC\n", 1, 1024,
        1024 + len(body), 1, 1, 100 + rank, 1, rank, ended, COUNTER_CLOCK, 0, 0, 0,
        BEGAN, BEGAN, BEGAN, BEGAN + elapsed, end, end, BEGAN, 0, PAIR * FINE, b"node", b"app",
        round(budget * 1e4))
    return header.ljust(1024, b"\0") + body


def forge(takt, *ranks, budget=1, elapsed=10**9, ticks_per_ns=1, ended=True):
    """Writes a profile and returns its Report. Each rank is a list of threads."""
    folder = takt.new_profile()
    folder.mkdir()
    run = struct.pack("<8sII", b"TAKTRUN\n", 1, 1024).ljust(1024, b"\0")
    for rank, threads in enumerate(ranks):
        (folder / f"{rank}.proc").write_bytes(process_bytes(
            threads, rank if len(ranks) > 1 else -1, budget, elapsed, ticks_per_ns, ended))
        run += f"{rank}.proc".encode().ljust(128, b"\0")
    (folder / "takt.run").write_bytes(run)
    return takt.report()
