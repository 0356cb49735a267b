"""Profiles that are made to be costly, and what the fuzzers in tests/fuzz have found."""
import csv
import itertools
import os
import resource
import shutil
import struct

import pytest

from budget_support import LINK, REGION, ROOT, chunk, record
from conftest import BUILD, SANITIZER, TAKT, require
from fuzz_support import HEADER_SIZE, UNIT, response, with_chunks
from report_play import begin, command, play, refusal, region, table

FUZZERS = BUILD / "tests" / "fuzz"
TRACE_SIZE_AT, DEEPEST = 552, 16384
SYMBOLS_START = b"TAKTSYM\n" + struct.pack("<II", 1, 16)

# Of CPU time. What is given this needs a small part of it.
A_MOMENT = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_CPU, (10, 10))}


def packed(kind, form, *fields):
    return record(kind, struct.pack("<" + form, *fields))


def name(number, text, is_symbol=False):
    return packed(1, f"II16xQ{len(text) + 1}s", number, is_symbol, len(text), text)


def node(number, parent, label, kind, total=0):
    return packed(3, "IIIB67xQQ24x", number, parent, label, kind, total, kind == REGION)


def block(size, sequence):
    return struct.pack("<4s5I40x", b"TBLK", size, size, 1, sequence, 0)


@pytest.fixture
def forge(takt, build):
    """Makes a profile of one thread that has a root, node 1, a name "a", and these records."""
    def make(records, trace_size=0):
        play(takt, build, region("a", 1))
        file = next(takt.profile.glob("*.proc"))
        header = bytearray(file.read_bytes()[:HEADER_SIZE])
        struct.pack_into("<QQ", header, TRACE_SIZE_AT, trace_size, trace_size > 0)
        own = packed(2, "IIiIQ", 1, 0, 7, 1, 1) + node(1, 0, 0, ROOT) + name(1, b"a")
        file.write_bytes(with_chunks(header, chunk(1, [own, *records])))
        return file
    return make


def within(megabytes, kind=resource.RLIMIT_AS):
    """A sanitizer reserves far more addresses than that."""
    if SANITIZER and kind == resource.RLIMIT_AS:
        return {}
    return {"preexec_fn": lambda: resource.setrlimit(kind, (megabytes << 20,) * 2)}


def frame(*parts):
    """A zstd frame (RFC 8878) of bytes, and of (byte, count) for a run of 128 KiB blocks."""
    blocks = b"".join(
        (len(part) << 3).to_bytes(3, "little") + part if isinstance(part, bytes)
        else ((128 << 13 | 2).to_bytes(3, "little") + part[0]) * part[1] for part in parts)
    return b"\x28\xb5\x2f\xfd\0\x38" + blocks + b"\1\0\0"


def request(ids, data=b""):
    return struct.pack(f"<24xIiiIII{len(ids)}I", 1, 0, 0, 0, len(ids), len(data), *ids).ljust(
        48 + (4 * len(ids) + 7) // 8 * 8, b"\0") + data


@pytest.mark.parametrize("content", [
    response(struct.pack("<Q912x", 101)), request([2], struct.pack("<QQ", 1, 7)),
    request(range(10001, 10001 + 2**16))], ids=["long_backtrace", "own_backtrace", "many_ids"])
def test_requests_and_responses_keep_the_limits_of_their_header(takt, content):
    """The fuzzer reads what is accepted as a user would, and adds a request's data as a value."""
    (takt.folder / "input").write_bytes(content)
    takt.execute(FUZZERS / "fuzz_request", "input")


def test_a_symbol_that_wraps_around_the_addresses_names_none_below_it(takt):
    takt.execute("cc", "-shared", "-o", "input", "-xassembler", "-", input="""
        .globl wraps; .type wraps, %function; .set wraps, -16; .size wraps, 256
        .section .note.GNU-stack\n""")
    takt.execute(FUZZERS / "fuzz_elf", "input")


def test_a_symbol_that_demangles_to_terabytes_is_left_as_it_is(takt, forge):
    # Each further parameter is a<T, T>, where T is the one before.
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    marks = [*digits, *(f"1{digit}" for digit in digits)]
    symbols = ["_Z1f1aIiiE" + "".join(f"S_IS{mark}_S{mark}_E" for mark in marks[:count])
               for count in (1, 50)]
    forge(name(2 + i, symbol.encode(), True) + node(2 + i, 1, 2 + i, REGION)
          for i, symbol in enumerate(symbols))
    assert set(takt.report().calls) == {"f(a<int, int>, a<a<int, int>, a<int, int> >)", symbols[1]}


@pytest.mark.parametrize("chained", ["parents", "origins"])
def test_a_long_chain_of_contexts_is_not_walked_again_for_each_region(takt, forge, chained):
    """As a program makes that enters contexts and never leaves them."""
    count = 3000 if SANITIZER else 60000
    before = [2, *range(3, 2 * count + 1, 2)]
    forge([node(2, 1, 1, REGION, 5 * count), name(2, b"b"), *(
        node(at, *((last, 2) if chained == "parents" else (2, last)), LINK)
        + node(at + 1, at, 2, REGION, 3) + packed(4, "IIq", at + 1, 1, 2)
        for at, last in zip(itertools.count(3, 2), before))])
    for flags, inner in ([], "a/b"), (["--flat"], "b"):
        text = takt("report", takt.profile, "--format=csv", "--columns=calls,self,a", *flags,
                    **A_MOMENT).stdout
        assert {row["path"]: [int(row[key]) for key in ("calls", "self_ns", "a")]
                for row in csv.DictReader(text.splitlines())} == {
            "a": [1, 2 * count, 2 * count], inner: [count, 3 * count, 2 * count]}


def test_contexts_cannot_hide_a_tree_that_is_too_deep(takt, forge):
    forge(node(at, at - 1, 1, REGION) + node(at + 1, at, 0, LINK)
          for at in range(2, 2 * DEEPEST + 4, 2))
    assert "deeper than any that takt writes" in refusal(takt, "report", takt.profile, "--flat")


def test_times_that_add_up_to_over_63_bits(takt, forge):
    forge([name(2, b"b"), node(2, 1, 1, REGION, 2**63 - 1), node(3, 1, 2, REGION, 2**63 - 1)])
    rows = takt("top", takt.profile).stdout.splitlines()[-2:]
    assert [row.split()[-3] for row in rows] == ["50.0%"] * 2


@pytest.mark.parametrize("count", [64, 65])
def test_an_address_has_only_so_many_inlined_functions(takt, forge, count):
    forge([packed(0x103, "IIQ", 1, 0, 1)])
    (takt.profile / "takt.symbols").write_bytes(
        SYMBOLS_START + struct.pack("<QII8s", 9, 24, 0, b"f") * count)
    result = takt("report", takt.profile, status=2 * (count > 64))
    assert (f"damaged at byte {16 + 64 * 24}" in result.stderr) == (count > 64)


def test_only_plain_files_are_opened_for_their_symbols(takt, forge):
    require("strace")
    os.mkfifo(takt.folder / "pipe")
    (takt.folder / "plain").write_text("no program")
    for path, opened in ("pipe", False), ("plain", True):
        forge([packed(0x101, "I4x56x8s", 1, path.encode()),
               packed(0x102, "Q16x" + "III4xQQ" * 2 + "3936x", 2, 1, 0, 0, 0, 0, 2, 1, 1, 16, 1)])
        result = takt.execute("strace", "-e", "trace=open,openat", TAKT, "report", takt.profile,
                              env={"LSAN_OPTIONS": "detect_leaks=0"})
        assert f"{path}+0x10" in result.stdout
        assert (f'"{path}"' in result.stderr) == (opened and "libdw" not in result.stdout)


def test_a_gpu_has_only_so_many_reasons_to_stall(takt, forge):
    forge(name(at, b"r%d" % at) + packed(0x113, "6I3Q", 0, 0, 1, at, 0, 0, 0, 1, 0)
          for at in range(2, 2000))
    assert "too many reasons" in refusal(takt, "report", takt.profile, "--format=json", "-o", "out")


def test_a_small_trace_cannot_open_calls_without_end(takt, forge):
    require("zstd")
    events = struct.pack("<II", 0, 2) * 2**17
    size = UNIT + len(events)
    file = forge([node(2, 1, 1, REGION)], trace_size=100 * size)
    (takt.folder / "events").write_bytes(events)
    small = takt.execute("zstd", "-c", "events", encoding=None, errors=None).stdout
    file.with_suffix(".trace.zst").write_bytes(b"".join(
        frame(block(size, sequence)) + small for sequence in range(1, 101)))
    result = takt("export", takt.profile, "--format=chrome", "--min-duration=1h", **within(250))
    assert "is cut or damaged" in result.stderr


def test_what_follows_a_trace_is_not_read_to_its_end(takt, forge):
    file = forge([], trace_size=UNIT)
    for blocks, noticed in (1, True), (2000, False):
        content = frame(block(UNIT, 1), (b"x", blocks)) + b"no frame"
        file.with_suffix(".trace.zst").write_bytes(content)
        assert ("damaged" in takt("export", takt.profile, "--format=chrome").stderr) == noticed


@pytest.mark.parametrize("pattern, cause", [
    ("takt.run", "no file name stands here"), ("takt.symbols", "no symbol stands here"),
    ("*.proc", None), ("*.trace", None)])
def test_a_file_that_has_grown_by_gigabytes_of_zeros(takt, forge, pattern, cause):
    file = forge([packed(0x103, "IIQ", 1, 0, 1)], trace_size=UNIT)
    file.with_suffix(".trace").write_bytes(block(UNIT, 1))
    (takt.profile / "takt.symbols").write_bytes(SYMBOLS_START)
    os.truncate(next(takt.profile.glob(pattern)), 64 << 30)
    result = takt("report", takt.profile, "--instances", status=2 if cause else 0, **A_MOMENT)
    assert cause in result.stderr if cause else "damaged" not in result.stdout
    shutil.rmtree(takt.profile)


def test_a_small_bundle_cannot_fill_the_disk(takt):
    (takt.folder / "bomb").write_bytes(frame((b"x", 8192)))
    message = refusal(takt, "report", "bomb", **within(200, resource.RLIMIT_FSIZE))
    assert "grows far more than any profile does" in message


def test_a_bundle_may_be_nearly_all_zeros(takt, build):
    takt.run(*command(takt, build, begin("a")), flags=["--trace", "--trace-buffer=64MiB"])
    before = table(takt)
    takt("pack", takt.profile, "-o", "small")
    takt.profile = takt.folder / "small"
    assert table(takt) == before
