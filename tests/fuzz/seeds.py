"""Makes the fuzzers' first inputs, in $FUZZ_SEEDS/TARGET. scripts/fuzz has pytest run this."""
import io
import itertools
import os
import platform
import re
import struct
import sys
import tarfile
from pathlib import Path

from budget_support import UNTIMED, estimate, exact, forge, link
from conftest import find_source, unsanitized
from fuzz_support import LABEL_SIZE, compact, labelled, response
from gpu_support import GATHER, cuda_fixture, needs_fake  # noqa: F401
from mpi_support import OPENMPI
from reader.topics.test_mpi import CLOCK, program_of

ROOT = Path(__file__).resolve().parents[2]
TRACE = ["--trace", "--trace-buffer=4KiB", "--trace-compress=0"]

REGIONS = ("begin solve; tick 900; begin _Z5sweepi; add flop 7; tick 40; end _Z5sweepi; get 1; "
           "mark here; start phase; repeat a 70 30; stop; repeat b 2 3000000000; thread 1; "
           "enter 1; call c; add cells -3; tick 5; return c; leave; end stray; begin left; quit")
TASKS = ("task-worker first 0; task-note careful; task-create fill 1; task-create scan 2; "
         "task-after 2 1; tick 5; task-ready 1; tick 7; task-start 1; tick 900; task-end 1; "
         "task-complete 1; task-ready 2; thread 1; task-worker second 1; task-start 2; tick 50; "
         "task-end 2; task-complete 2; task-create scan 3; task-cancel 3; task-create lost 4")


def save(target, name, content):
    folder = Path(os.environ["FUZZ_SEEDS"]) / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(os.fsencode(content))


def save_files(name, files, traced=False):
    save("trace" if traced else "profile", name, b"*".ljust(LABEL_SIZE, b"\0") + b"".join(
        labelled(file, content) for file, content in sorted(files.items())))


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as pack:
        for name in sorted(files, reverse=True):  # A trace stands before its process.
            member = tarfile.TarInfo(name)
            member.size = len(files[name])
            pack.addfile(member, io.BytesIO(files[name]))
        return packed.getvalue()


def files_of(takt):
    """The latest profile, with the processes of its packs loose."""
    files = {}
    for file in takt.profile.iterdir():
        if file.suffix == ".tar":
            with tarfile.open(file) as pack:
                files.update({member.name: pack.extractfile(member).read() for member in pack})
        elif file.is_file() and file.name != "takt.control":
            files[file.name] = file.read_bytes()
    return {file: compact(content) if file.endswith((".proc", ".watch")) else content
            for file, content in files.items()}


def save_profile(takt, name, traced=False):
    save_files(name, files_of(takt), traced)


def run_twice(takt, name, *command, flags=(), **options):
    for traced in False, True:
        takt.run(*command, flags=[*flags, *TRACE * traced], **options)
        save_profile(takt, name, traced)


def test_expressions():
    manual = (ROOT / "docs" / "metrics.md").read_text()
    for number, text in enumerate(re.findall(r"`([^`\n]+)`", manual)):
        save("expression", str(number), text.replace("(x", "(t").replace(", y", ", 2"))
    save("expression", "deep", "(-" * 127 + "t" + ")" * 127)
    save("expression", "doubling", "x\n\nx = t\n" + "x = x + x\n" * 8)
    save("expression", "whole", "calls, x:%.2f, p99.9, thread_max(t) / 'a cell'\n-x_avg ^ .5\n"
         "x = 1e9 * t / (flop + 1) : %8.1e ns\nx = 2 * x\n")


def test_options(takt):
    values = {"TIME": "1.5 ms", "SIZE": "64KiB", "N": "1k", "P%": "5%", "TIME/TIME": "10ms/1s",
              "U,B": "70%,0.5", "'NAME": "st?p > 10ms", "PATTERNS": "a*, *(?)", "": "on"}
    for command in "run", "report":
        usage = takt(command, "--help").stdout
        for flag, kind in re.findall(r"^ +(?:-., )?--(\S+) ?(\S*)", usage, re.M):
            value = values.get(kind, kind.split("|")[-1])
            save("options", flag, f"--{flag}\n{value}\n--{flag}={value}\n--\n"
                 f"TAKT_{flag.upper().replace('-', '_')}={value}")
    save("options", "letters", "-opath\n-o=a\n--help=man")
    save("options", "joined", "TAKT_OUTPUT=a\nTAKT_JOIN_RUN=R:0123456789abcdef:/a\nTAKT_SAMPEL=1")
    save("options", "open_mpi", "OMPI_COMM_WORLD_RANK=1\nOMPI_COMM_WORLD_SIZE=4\nPMIX_NAMESPACE=a")
    save("options", "slurm", "SLURM_PROCID=1\nSLURM_NTASKS=4\nSLURM_STEP_ID=0\nSLURM_JOB_ID=7")


def test_requests(takt, build):
    takt.record(build("task_requests.c"), "print_bytes")
    for number, line in enumerate(takt.process.stdout.split()):
        save("request", str(number), bytes.fromhex(line))
    # No program prints a backtrace. The harness fills in the envelope.
    save("request", "backtrace", response(struct.pack("<3Q8s", 2, 7, 9, b"f\0g")))


def test_regions_and_tasks(takt, build):
    for name, script, status in [("regions", REGIONS, 0), ("tasks", TASKS, 0),
                                 ("killed", "repeat d 3 9; reset; " + REGIONS + "; raise 9", None),
                                 ("long", "repeat a 300 7; add n 1; repeat b 99 70; " + TASKS, 0)]:
        run_twice(takt, name, build("replay.c"), flags=["--sample=off", "--clock=monotonic"],
                  input=script.replace("; ", "\n") + "\n", status=status)


def test_more_than_the_text_report_shows(takt, build):
    script = "".join(f"begin r{n}\ntick {3**(n % 14)}\nend r{n}\n" for n in range(44))
    takt.run(build("replay.c"), flags=["--sample=off", "--clock=monotonic"], input=script)
    save_profile(takt, "rows")
    takt.run("sh", "-c", 'for n in 0 1 2 3 4 5 7 8 9; do echo "repeat a 1 ${n}0000000" | '
             'PMI_RANK=$n PMI_SIZE=11 "$0"; done', build("replay.c"),
             flags=["--sample=off", "--clock=monotonic"])
    save_profile(takt, "ranks")


def test_two_runs_to_compare(takt, build):
    def played(script):
        takt.run(build("replay.c"), flags=["--sample=off", "--clock=monotonic"], input=script)
        return files_of(takt)

    def sampled(*flags):
        takt.run(build("sample_plain.c", "-g", *flags, link=False))
        return files_of(takt)

    for name, before, after in [
            ("slower", played("repeat a 40 900000\nrepeat b 1 50000000\nrepeat c 1 7\nadd n 1\n"),
             played("repeat a 40 1900000\nrepeat b 1 30000000\nrepeat d 1 9000000\nadd n 2\n")),
            ("renamed", sampled(), sampled("-DWORK=labour"))]:
        save_files(name, {**before, "other": archive(after)})


def test_budget(takt, build):
    for scenario, traced in itertools.product(["nested", "hanging"], [0, 1]):
        takt.record(build("budgeted.c"), 0, scenario, 1, env={
            "TAKT_BUDGET": "1%", "TAKT_CLOCK": "monotonic", "TAKT_FLIGHT_RECORDER": traced,
            "TAKT_TRACE_BUFFER": "4KiB"})
        save_profile(takt, scenario, traced)
    inner = estimate("inner", 4 * 10**8, estimate("MPI_Test", 10**8), deviation=10**6)
    forge(takt, [[exact("outer", 5 * 10**8, inner)], [link(inner, estimate("handed", 10**7))]],
          [[estimate("outer", 10**8, stamp=UNTIMED)]], ended=False)
    save_profile(takt, "estimates")


def test_compressed(takt, build):
    takt.run(build("replay.c"), flags=["--sample=off", *TRACE[:2]], input="repeat a 900 7\n")
    save_profile(takt, "zstd", traced=True)
    for traced in False, True:
        takt("pack", takt.profile, "-o", "bundle", *["--trace"] * traced)
        save_files("bundle", {"bundle": (takt.folder / "bundle").read_bytes()}, traced)


def test_samples(takt, build):
    takt.run(build("sample_plain.c", "-g", link=False), flags=["--sample-rate=200"])
    save_profile(takt, "samples")


@unsanitized("a sanitizer's allocator stands in the way of --heap")
def test_heap_and_copies(takt, build):
    for scenario in "s5_21_copy_info_and_subgraphs", "s5_29_nothing_aborts":
        takt.run(build("task_measurements.c"), scenario, flags=["--sample=off", "--heap"])
        save_profile(takt, scenario)


def test_mpi(takt, build):
    run_twice(takt, "mpi", *OPENMPI.launch(3), program_of(build, OPENMPI), "imbalanced",
              flags=["--sample=off"], env={**OPENMPI.env, **CLOCK})


def test_arrows_between_machines_and_packs(takt, build):
    steps = ["send a 1 5\nreceive b 1 6\nstart c 1 1\nspan gpu k 100 200 1\n"
             "span gpu j 150 170 0\n",
             "receive a 0 5\nsend b 0 6\nstart c 2 1\nend d 2 1\n"]
    for rank, script in enumerate(steps):
        (takt.folder / f"script{rank}").write_text(script)
    takt.run("sh", "-c", 'for n in 0 1; do PMI_RANK=$n PMI_SIZE=3 "$0" <script$n; done',
             build("arrows.c", f"-I{ROOT / 'src'}"),
             flags=["--sample=off", "--pack-ranks=0", *TRACE])
    for number, file in enumerate(sorted(takt.profile.glob("*.proc"))):
        content = compact(file.read_bytes())
        host = file.name.rsplit("-", 2)[0].encode()
        file.write_bytes(content.replace(host, bytes([ord("A") + number]) + host[1:], 1))
    save_profile(takt, "arrows", traced=True)
    files = files_of(takt)
    for traced in False, True:
        save_files("pack", {"takt.run": files["takt.run"], "node.proc.tar": archive(files)}, traced)


@needs_fake
def test_gpu(takt, cuda):
    for traced in False, True:
        cuda(f"upload 4000; begin outer; memset 64; start p; launch {GATHER} 20; launch lossy 10; "
             "launch bare 5; stop; launch spin 10; end; sync",
             flags=["--sample-kernel=spin", *TRACE * traced])
        save_profile(takt, "gpu", traced)


def test_waits_and_a_job_that_is_killed(takt, build):
    takt.run(*OPENMPI.launch(2), OPENMPI.build(build, "mpi_delays.c", link=False), "nonblocking",
             env=OPENMPI.env)
    save_profile(takt, "waits")
    takt.run(*OPENMPI.launch(3), "timeout", "-s", "KILL", 13,
             OPENMPI.build(build, "mpi_hangs.c", link=False), "facing", status=None,
             env={**OPENMPI.env, "NAP": 1})
    save_profile(takt, "hang")


def test_elf_files(build):
    for number, flags in enumerate([[], ["-g", "-fno-asynchronous-unwind-tables"], ["-s"]]):
        for source in "sample_plugin.c", "python_future.c":
            library = build(source, "-shared", "-fPIC", "-Wl,-z,noseparate-code", *flags,
                            link=False)
            save("elf", f"{source}-{number}", library.read_bytes())


def test_jit_files_and_interpreters(takt, build):
    save("jit", "map", "1000 20 first\n0x1010 0x20 JS:*relax /a b/c.js:3:1\r\n1018 8 py::step\n2")
    if platform.machine() == "x86_64":
        path = takt.execute(build("generator.c", link=False), "moved_in_jitdump").stdout.strip()
        save("jit", "dump", (takt.folder / path).read_bytes())
    for version in range(6):
        save("python", f"sound-{version}", bytes([version]))
        save("python", f"roomy-{version}", bytes([version]) + bytes(1200))


def test_messages_between_ranks():
    for choice in *range(6), *range(128, 134):
        save("collective", f"sound-{choice}", bytes([choice]))
        save("collective", f"patched-{choice}", bytes([choice, 1, 0, 0xff]))


def test_python_frames(takt):
    takt.run(sys.executable, "-B", find_source("python_parts.py"), "rivals")
    save_files("python", files_of(takt))


@unsanitized("the sanitizer's allocator has to come first")
def test_holders_files_and_history(takt, build):
    takt.run("sh", "-c", '"$0" planted; cat "$0" >copy; sleep 1.2',
             build("holding.c", "-O2", "-g", link=False), flags=["--heap", "--io", *TRACE])
    for traced in False, True:
        save_profile(takt, "holders", traced)
