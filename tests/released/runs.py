"""Records the reference profiles. It runs in the namespaces that record.py makes."""
import os
import shutil

from conftest import BUILD, PREFIX, TAKT
from gpu_support import GATHER, KERNELS, describe, fake_environment
from hosts_support import Hosts
from job_support import task
from mpi_support import OPENMPI

# So many lengths of over 2^31 ticks need an overflow record.
LONG_CALLS = "; ".join(f"repeat d 1 {int(3e9 * 1.2**step)}" for step in range(16))

REGIONS = f"""
begin discarded; tick 5; end; reset; begin solve; tick 1000; get 0; {LONG_CALLS}
repeat a 70000 100; repeat a 3 7000; repeat b 2 9000000000; add flop 4000000000; add cells -7
begin again; tick 10; begin again; tick 20; end; end; call c; tick 30; return c
thread 1; enter 0; begin part; tick 400; add flop 5; end; leave; quit
thread 1; enter 0; begin part; tick 600; end; leave; begin abandoned; tick 9; quit
begin caf\xe9/"x",y; tick 1; end; begin a_name_that_is_a_good_deal_longer_than_the_limit_allows; end
begin outer; begin unclosed; tick 2; end outer; end stray; end solve
begin 1; begin 2; begin 3; begin 4; begin 5; tick 3; end; end; end; end; end
begin w; end; begin x; end; begin y; tick 4; end; begin z; tick 6; end; begin solve; tick 50"""

TRACE = """
begin step; tick 100; mark checkpoint; add flop 42; repeat a 3 25; get 0
thread 1; enter 0; begin part; tick 3000000000; end; leave; begin abandoned; tick 7; quit
tick 10; end step"""

FLIGHT = "repeat a 700 10; begin b; tick 5000; end; repeat a 1400 20; begin stuck; tick 5; raise 9"

TASKS = """
task-worker first 0; task-note Some_runtimes_tell_less.
task-create load 0; task-create sweep 1; task-create sweep 2; task-create sweep 3
task-after 1 0; task-after 2 0; tick 10; task-ready 0; tick 20; task-start 0; tick 100; task-end 0
task-complete 0; task-ready 1; task-ready 2; task-start 1; tick 50
thread 1; task-worker second 1; task-start 2; tick 300; task-fail 2; task-complete 2; thread 0
task-end 1; task-complete 1; task-cancel 3; task-complete 3; task-end 1
task-create tidy 4 1; task-ready 4; task-start 4; tick 5; task-end 4; task-complete 4
task-create late 5; task-after-id 5 987654321"""

GPU = f"""
init; context 0 0; module kernels; begin solve; start p; launch {GATHER} 100; launch lossy 10
launch bare 10; upload 2048; memset 512; sync; stop; launch spin 20; stream 1; capture
launch bare 3; end_capture; graph; sync; end"""

SCRIPT = """
import time
def compute(): return sum(number * number for number in range(2000000))
def rest(): time.sleep(0.2)
with open("result", "w") as file: file.write(str(compute()))
rest()"""


def steps(script):
    return script.strip().replace("\n", "; ").split("; ")


def compile_programs(takt):
    def compile_one(compiler, name, *words):
        takt.execute(compiler, "-g", "-O1", "-D_GNU_SOURCE", "-pthread", "-rdynamic", "-o", name,
                     *words, f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib",
                     "-ltakt", "-ldl")

    compile_one("gcc", "replay", "programs/replay.c")
    compile_one("gcc", "budgeted", "programs/budgeted.c")
    compile_one("gcc", "example", "released/example.c", "-finstrument-functions")
    compile_one("gcc", "gpu_host", "programs/gpu_host.c")
    compile_one("mpicc.openmpi", "imbalance", "programs/mpi_imbalance.c", "programs/mpi_clock.c")
    compile_one("mpicc.openmpi", "collective", "released/collective.c")


def replay(takt, name, script, *arguments, status=0, **settings):
    settings = {"output": f"{name}.takt", "clock": "counter" if arguments else "monotonic",
                **settings}
    takt.execute("./replay", *arguments, input="\n".join(steps(script)) + "\n", status=status,
                 env={f"TAKT_{key.upper()}": value for key, value in settings.items()})


def record_ranks(takt):
    hosts = Hosts(takt.folder, OPENMPI)
    takt.execute(*hosts.enter(), TAKT, "run", "-q", "-o", "ranks.takt", "--trace", "--sample=off",
                 "--clock=monotonic", "--trace-buffer=4KiB", "--", *hosts.launch(4),
                 "./imbalance", "imbalanced")
    takt.execute(*hosts.enter(), TAKT, "run", "-q", "-o", "uneven.takt", "--", *hosts.launch(2),
                 "./example", "uneven")
    takt.execute(*hosts.enter(), TAKT, "run", "-q", "-o", "collective.takt", "--trace",
                 "--sample=off", "--", *hosts.launch(2), "./collective")
    for rank in 0, 2:  # Of three, so that one is missing and one is killed.
        takt.execute("./replay", input="begin a\ntick 70\n" + ("raise 9\n" if rank else "end\n"),
                     status=-9 if rank else 0,
                     env={"TAKT_OUTPUT": "broken.takt", "TAKT_CLOCK": "monotonic",
                          **task(rank, 3)})


def record_budgets(takt):
    budget = {"TAKT_BUDGET": "1%", "TAKT_CLOCK": "monotonic"}
    for rank in 0, 1:
        takt.execute("./budgeted", 0, "nested", rank,
                     env={**budget, "TAKT_OUTPUT": "budget.takt", **task(rank, 2)})
    takt.execute("./budgeted", 0, "hanging", 1,
                 env={**budget, "TAKT_OUTPUT": "thinned.takt", "TAKT_TRACE": 1})
    takt("compress", "thinned.takt")


def record_unmarked(takt):
    (takt.folder / "script.py").write_text(SCRIPT)
    takt("run", "-q", "-o", "python.takt", "--io", "--meta", "size=3", "--", "python3", "-S",
         "script.py", env={"LC_ALL": "C"})
    with takt.start("./example", "endless") as process:
        takt("attach", process.pid, "-d", "300ms", "-qo", "attached.takt")
        process.kill()


def record_all(takt):
    os.environ["TAKT_TRACE_BUFFER"] = "4KiB"  # For small files.
    compile_programs(takt)
    replay(takt, "regions", REGIONS, max_name=40, max_depth=4, max_paths=23)
    replay(takt, "trace", TRACE, 2, trace=1)
    replay(takt, "flight", FLIGHT, status=-9, save_slow="b > 1us")
    replay(takt, "tasks", TASKS, trace=1)
    takt("run", "-q", "-o", "samples.takt", "--trace", "--heap", "--io", "--events=page-faults",
         "--", "./example", "family")
    takt("pack", "--trace", "samples.takt", "-o", "packed.tar.zst")
    takt("run", "-q", "-o", "killed.takt", "--stage=always", "--sampler=timer", "--", "./example",
         "killed", status=None, env={"TMPDIR": takt.folder})
    takt("run", "-q", "-o", "terminated.takt", "--", "sh", "-c", "sleep 60 & kill $!; wait")
    describe(takt.folder / "kernels", KERNELS)
    shutil.copy(BUILD / "tests/fake_cupti/lib/libfake_player.so", takt.folder)
    takt("run", "-q", "-o", "gpu.takt", "--trace", "--trace-compress=0", "--sample=off",
         "--sample-kernel=spin", "--", "./gpu_host", "./libfake_player.so",
         *steps(GPU), env=fake_environment())
    record_ranks(takt)
    record_budgets(takt)
    record_unmarked(takt)
