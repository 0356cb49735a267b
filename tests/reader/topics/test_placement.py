"""Where threads ran, and why they waited for a CPU."""
import contextlib
import os
import struct
import sys

import pytest

from account_support import findings_of, in_the_program
from conftest import TAKT
from mpi_support import each_mpi

CPUS = sorted(os.sched_getaffinity(0))
pytestmark = [in_the_program, pytest.mark.skipif(len(CPUS) < 2, reason="it needs two CPUs")]
RECORD_MACHINE = 0x10a


@pytest.fixture(scope="module")
def program(build):
    return build("omp_delays.c", "-fopenmp", link=False)


def test_each_thread_has_its_place(takt, program):
    report = takt.run(program, "pinned", *CPUS[:2])
    rows = sorted(report["placement"], key=lambda row: row["cpu"])
    assert [(row["allowed_cpus"], row["cpu"]) for row in rows] == [([cpu], cpu) for cpu in CPUS[:2]]
    threads = {row["tid"]: row for row in report["by_thread"]}
    for row in rows:
        with open(f"/sys/devices/system/cpu/cpu{row['cpu']}/topology/thread_siblings_list") as file:
            assert row["core"] == int(file.read().replace("-", ",").split(",")[0])
        assert row["numa_node"] is None or os.path.exists(
            f"/sys/devices/system/node/node{row['numa_node']}/cpu{row['cpu']}")
        assert 200e6 < row["cpu_ns"] and row["cpu_ns"] + row["ready_ns"] < 1.1 * threads[
            row["tid"]]["life_ns"]
    assert "placement" not in findings_of(report)


def test_threads_that_share_a_cpu_are_found(takt, program):
    finding = takt.run(program, "pinned", CPUS[0], CPUS[0])["findings"][0]
    assert finding["kind"] == "placement" and finding["at_stake_ns"] > 200e6
    assert f"2 busy threads are pinned to CPU {CPUS[0]}" in finding["text"]
    assert "OMP_PLACES" in finding["text"]


@each_mpi
def test_ranks_that_share_a_cpu_come_before_their_waiting(takt, build, mpi):
    report = takt.run("taskset", "-c", CPUS[1], *mpi.launch(2),
                      mpi.build(build, "mpi_delays.c", "-g", link=False), "large", env=mpi.env)
    finding = report["findings"][0]
    assert (finding["kind"], finding["ranks"]) == ("placement", [0, 1])
    assert f"pinned to CPU {CPUS[1]}" in finding["text"] and "--bind-to core" in finding["text"]


@pytest.mark.skipif(len(CPUS) != os.cpu_count() or len(CPUS) > 16,
                    reason="it fills every CPU of the machine")
def test_more_busy_threads_than_cpus_are_found(takt, program):
    finding = takt.run(program, "pinned", *[-1] * 2 * len(CPUS))["findings"][0]
    assert finding["text"].startswith(
        f"{2 * len(CPUS)} busy threads share {len(CPUS)} CPUs: lower OMP_NUM_THREADS")


def test_a_noisy_neighbour_is_found(takt, program):
    takt.minds_neighbours = True
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            rival = stack.enter_context(takt.start("taskset", "-c", CPUS[0], sys.executable, "-c",
                                                   "while True: pass"))
            stack.callback(rival.kill)
        finding = takt.run(program, "pinned", CPUS[0])["findings"][0]
    assert finding["kind"] == "placement" and finding["text"].startswith("Other processes use")


def test_the_quota_is_read_from_either_kind_of_cgroup(takt, program):
    """A mount namespace has files of its own in place of the kernel's."""
    if takt.execute("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/sys/fs/cgroup",
                    status=None).returncode:
        pytest.skip("this machine allows no user namespace")
    with open("/proc/self/cgroup") as file:
        kinds = [line.split(":")[1] for line in file]
    for kind in {"", "cpu", "cpu,cpuacct"}.intersection(kinds):
        files = ("echo 50000 >cpu.cfs_quota_us; echo 100000 >cpu.cfs_period_us" if kind
                 else "echo 50000 100000 >cpu.max")
        script = (f"mount -t tmpfs none /sys/fs/cgroup; mkdir -p /sys/fs/cgroup/{kind}; "
                  f'(cd /sys/fs/cgroup/{kind}; {files}); exec "$@"')
        takt.execute("unshare", "-rm", "sh", "-ec", script, "sh", TAKT, "run", "-q", "-o",
                     takt.new_profile(), "--", program, "pinned", -1)
        assert [row["cpu_quota"] for row in takt.report()["placement"]] == [0.5]


def test_a_quota_that_holds_threads_back_is_found(takt, program):
    """No test may change the machine's cgroups, so the figures are put into the profile."""
    takt.run(program, "pinned", -1, -1)
    [file] = takt.profile.glob("*.watch")
    data = bytearray(file.read_bytes())
    at = data.index(struct.pack("<II", RECORD_MACHINE, 64))
    elapsed_ns, = struct.unpack_from("<q", data, at + 24)
    struct.pack_into("<I", data, at + 16, 1000)
    struct.pack_into("<q", data, at + 40, elapsed_ns)
    file.write_bytes(data)
    report = takt.report()
    finding = report["findings"][0]
    assert finding["text"].startswith("The cgroup's quota of 1 CPU holds back 2 busy threads")
    assert finding["at_stake_ns"] == pytest.approx(report["wall_ns"] / 2, rel=0.3)
