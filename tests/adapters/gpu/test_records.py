"""What the CUDA adapter gives to tasks, and how its records bear damage and a narrow terminal."""
import json
import random
import re
import struct

from conftest import TAKT
from gpu_support import FAKE, GATHER, cuda_fixture, needs_fake  # noqa: F401
from reader.render.test_formats import on_terminal

pytestmark = needs_fake

EVERYTHING = (f"upload 4000; begin outer; memset 64; begin inner; start p; launch {GATHER} 20; "
              "launch lossy 10; launch bare 5; stop; launch spin 10; end; end; sync")
GPU_RECORDS = range(0x110, 0x115)


def task_timelines(takt, build, cuda, script, switches=""):
    steps = ["init", "context 0 0", "module kernels", *script.split("; ")]
    result = takt.execute(TAKT, "run", "--sample=off", "-o", takt.new_profile(), "--",
                          build("cuda_tasks.c"), FAKE / "lib" / "libfake_player.so", *steps,
                          env=cuda.environment(switches))
    rows = sorted(tuple(map(int, line.split())) for line in result.stdout.splitlines())
    return [row[1:] for row in rows]


def test_S5_18_a_task_has_the_span_of_its_gpu_work(takt, build, cuda):
    one, copy, none, captured, graph, refused, two = task_timelines(
        takt, build, cuda,
        "task; launch spin 70; task; copy 900; task; "
        "task; stream 1; capture; launch spin 30; launch spin 40; end_capture; "
        "task; graph; task; bad_launch spin 1; task; launch spin 10; memset 500")
    assert (one, copy, none, captured, refused) == ((70000, 0), (900, 0), (-1, 0), (-1, 0), (-1, 1))
    assert graph[0] >= 70000 and two[0] >= 10500


def test_a_task_whose_record_is_lost_still_completes(takt, build, cuda):
    script = "task; launch spin 70"
    assert task_timelines(takt, build, cuda, script, "drop=1") == [(-1, 0)]
    assert task_timelines(takt, build, cuda, script + "; fatal") == [(-1, 0)]


def test_damaged_records_give_a_report_or_a_clear_error(takt, cuda):
    cuda(EVERYTHING, flags=["--sample-kernel=spin"])
    file = next(takt.profile.glob("*.proc"))
    content = file.read_bytes()
    found = [(at, *struct.unpack_from("<II", content, at)) for at in range(1024, len(content), 64)]
    found = [(at, kind) for at, kind, size in found if kind in GPU_RECORDS and size in (64, 128)]
    assert {kind for _, kind in found} == set(GPU_RECORDS)
    rng = random.Random(5)
    statuses = set()
    for attempt in range(150):
        damaged = bytearray(content)
        for at, _ in rng.sample(found, rng.choice([1, 3])):
            value = rng.choice([0, rng.randrange(20), rng.choice(GPU_RECORDS), 2**31, 2**32 - 1])
            struct.pack_into("<I", damaged, at + 4 * rng.randrange(18), value)
        file.write_bytes(damaged)
        form = ["json", "text"][attempt % 2]
        result = takt.execute(TAKT, "report", takt.profile, "--format", form, status=None)
        statuses.add(result.returncode)
        if result.returncode:
            assert file.name in result.stderr
        elif form == "json":
            json.loads(result.stdout)
    assert statuses == {0, 2}


def test_flat_puts_work_under_its_innermost_region(takt, cuda):
    cuda(EVERYTHING)
    regions = takt.report("--flat")["gpu"]["regions"]
    assert regions == [{"path": ["inner"], "total_ns": 45000}, {"path": ["outer"], "total_ns": 64}]


def test_small_rows_are_folded_and_counted(takt, cuda):
    cuda(EVERYTHING)
    assert "small rows" not in takt("report", takt.profile).stdout
    text = takt("report", takt.profile, "--fold", "50%").stdout
    work = text.split("region and GPU work")[1].split("\n\n")[0]
    assert "spin" not in work and re.search(r"\(4 small rows\) +45.0 us", work)
    assert "6 small rows are folded; --fold 0 shows them" in text


def test_the_tables_fit_eighty_columns(takt, cuda):
    cuda(EVERYTHING.replace("inner", "a_region_with_a_name_that_is_too_long_for_the_line"))
    lines = on_terminal(takt, columns=80, NO_COLOR="1").splitlines()
    rows = [line for line in lines[[line[:4] for line in lines].index("GPU:"):]
            if "%" in line and not line.startswith(("GPU", "takt"))]
    assert len(rows) > 10 and max(map(len, rows)) <= 80
