"""The ranks of MPI_Comm_spawn get numbers of their own, after the first world's."""
import json
import random

import pytest

from cli.job.launcher_support import INTEL, MPICH5, SPAWNING_OPENMPI, offline
from conftest import Report
from job_support import each_order, the_profile, under_takt

# Debian's MPICH cannot spawn.
each_spawner = pytest.mark.parametrize(
    "mpi",
    [SPAWNING_OPENMPI, *(pytest.param(mpi, marks=pytest.mark.slow) for mpi in (MPICH5, INTEL))],
    ids=lambda mpi: mpi.name)


def assert_numbered(takt, report, ranks):
    report.assert_clean()
    assert (report["ranks"], report["job_ranks"], report["processes"]) == (ranks,) * 3
    for rank in range(ranks):
        assert takt.report("--rank", rank).calls["work"] == rank + 1


@each_spawner
@each_order
@pytest.mark.parametrize("parents", [1, 2])
def test_spawned_worlds_follow_the_first(takt, build, mpi, order, parents):
    program = mpi.build(build, "mpi_spawn.c")
    words = under_takt(order, mpi.launch(parents), "--format", "json", "-o", "a b.takt")
    result = takt.execute(*offline(), *words, program, "parent", program, env=mpi.env)
    report = the_profile(takt)
    Report(json.loads(result.stderr)).assert_clean()
    assert_numbered(takt, report, parents + 4)
    firsts = [parents + 2, parents, *[0] * (parents > 1)]
    assert [(pair["from"], pair["to"], pair["bytes"]) for pair in report["traffic"]["pairs"]] == [
        (first, first + 1, first + 1) for first in firsts]


@each_spawner
def test_linked_ranks_that_are_spawned_join_the_job(takt, build, mpi):
    program = mpi.build(build, "mpi_spawn.c")
    takt.execute(*offline(), *mpi.launch(2), program, "parent", program,
                 env={**mpi.env, "TAKT_OUTPUT": "p.takt"})
    assert_numbered(takt, the_profile(takt), 6)


@pytest.mark.parametrize("seed", range(3))
def test_worlds_that_the_launcher_does_not_name(takt, build, seed):
    """As under MPICH. Some ranks have several processes, and the last world has only one rank."""
    chance = random.Random(seed)
    program = build("job_cases.c")
    sizes = [chance.randint(2, 3) for _ in range(5)]
    lines, expected = [], []
    for world, size in enumerate(sizes):
        for rank in chance.sample(range(size), size):
            number = sum(sizes[:world]) + rank
            scenario = "multiplies" if number % 2 else f"calls {number + 3}"
            expected.append((number, 2 if number % 2 else number + 3))
            lines.append(f"PMI_RANK={rank} PMI_SIZE={size} PMI_SPAWNED={int(world > 0)} "
                         f"{program} {scenario}")
    lines.append(f"PMI_RANK=1 PMI_SIZE=4 PMI_SPAWNED=1 {program} calls 1")
    report = takt.record("sh", "-ec", "\n".join(lines))
    total = sum(sizes)
    assert report["missing_ranks"] == [{"first": total, "last": total},
                                       {"first": total + 2, "last": total + 3}]
    for number, calls in expected:
        assert takt.report("--rank", number).calls["work"] == calls
