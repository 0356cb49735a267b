"""Listeners (S2) and measurement requests (S5), line by line.

S2.18 is out of scope. S5.22 and S5.23 are with the tests of hardware counters.
"""
import random
import re
import struct

import pytest

from conftest import find_source

SOURCES = ["task_listeners.c", "task_requests.c", "task_measurements.c"]
LINES = {name: source for source in SOURCES
         for name in re.findall(r"SCENARIO\((s\d_\w+)\)", find_source(source).read_text())}
DROPPED = {"s5_9_inboxes": {"bad_arguments": 1}}


@pytest.fixture
def scenario(takt, build):
    return lambda name, source=None, stats=True, **options: takt.record(
        build(source or LINES[name]), name, **options,
        env={"TAKT_CLOCK": "monotonic", **({"TAKT_TASK_STATS": 1} if stats else {})})


@pytest.mark.parametrize("name", LINES)
def test_line(scenario, name):
    assert scenario(name).errors == DROPPED.get(name, {})


def test_s2_3_names_and_types(scenario, takt):
    scenario("s2_2_listing")
    submission = ["total_submitted int64", "peak_submitted int64", "peak_ready int64"]
    execution = ["total_executed int64", "cumul_execution_time double"]
    assert takt.process.stdout.splitlines() == [
        f"{scope} {stat}" for scope, stats in [("global", submission), ("per_worker", execution),
                                               ("per_kind", submission + execution)]
        for stat in stats]


def test_s2_15_collection_starts_paused_and_the_report_counts_every_task(scenario):
    assert scenario("s2_15_pausing", stats=False)["tasks"]["executed"] == 6


def test_s2_16_an_unnamed_kind_is_shown_by_its_address(scenario):
    assert scenario("s2_16_teardown_and_unnamed_kinds").calls == {"0xabc0": 2, "a": 1}


def test_s5_20_copies_are_in_the_report(scenario):
    tasks = scenario("s5_20_processor_and_memory_usage")["tasks"]
    assert (tasks["copies"], tasks["internal"]) == ({"count": 1, "bytes": 4096}, 1)


def test_s5_29_failures_that_nobody_asked_about_are_in_the_report(scenario, takt):
    tasks = scenario("s5_29_nothing_aborts")["tasks"]
    assert tasks["allocations"] == {"count": 2, "bytes": 200, "failed": 2, "destroyed": 0}
    assert tasks["failed"] == 2
    assert "allocations: 2, of 200 B in all, 2 failed\n" in takt("report", takt.profile).stdout


def sealed(magic, body):
    checksum = 0xcbf29ce484222325
    for byte in body:
        checksum = (checksum ^ byte) * 0x100000001b3 % 2**64
    return magic + struct.pack("<IQQ", 1, 24 + len(body), checksum) + body


USER = 10001
REQUESTS = struct.pack("<IiiIII3I4x8s24x", 1, -7, 9, 1, 3, 3, 21, USER, USER + 1, b"abc")
RESPONSE = struct.pack("<QiiII" + "IIQ" * 3 + "Q8s16s8s", 0, -7, 9, 3, 3, 21, 8, 96, USER, 5, 104,
                       USER + 1, 9, 112, 77, b"value", b"123456789", b"abc")


def test_s5_28_bytes_are_little_endian_and_padded_with_zeros(scenario, takt):
    scenario("print_bytes", "task_requests.c")
    assert takt.process.stdout.split() == [sealed(b"TKRQ", REQUESTS).hex(),
                                           sealed(b"TKRS", RESPONSE).hex()]


def test_s5_28_bytes_are_checked_beyond_their_checksum(scenario, takt):
    generator = random.Random(3)
    cases = [(sealed(b"TKRQ", REQUESTS), "set"), (sealed(b"TKRS", RESPONSE), "response"),
             (sealed(b"TKRQ", RESPONSE), "damaged"), (sealed(b"TKRS", RESPONSE)[:-1], "damaged")]
    # Sizes, counts, offsets and built-in ids are bound by the rest, so no other value will do.
    for magic, body, fields in [(b"TKRQ", REQUESTS, [12, 16, 20]),
                                (b"TKRS", RESPONSE, [16, 20, 24, 28, 32, 44, 48, 60, 64])]:
        cases += [(sealed(magic, body[:at] + struct.pack("<I", value) + body[at + 4:]), "damaged")
                  for at in fields for value in [200, 10000, 2**31, 2**32 - 1]]
        cases += [(sealed(magic, body[:cut]), "damaged") for cut in range(1, len(body) - 24)]
        for _ in range(300):
            changed = bytearray(body)
            changed[generator.randrange(len(body))] = generator.choice([0, 1, 2, 8, 16, 255])
            cases.append((sealed(magic, changed), None))
    scenario("read_bytes", "task_requests.c", input="".join(f"{data.hex()}\n" for data, _ in cases))
    verdicts = takt.process.stdout.split()
    assert len(verdicts) == len(cases)
    assert [expected and verdict for verdict, (_, expected) in zip(verdicts, cases)] == [
        expected for _, expected in cases]
