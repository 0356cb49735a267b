"""Calls that fail, and handles that are freed during a call."""
import collections

import pytest
from export_support import timeline_of
from mpi_support import each_mpi
from adapters.mpi.test_counts import UNSAMPLED, counted, traffic


@each_mpi
def test_a_message_that_is_too_long(takt, build, mpi):
    command = [*mpi.launch(2), mpi.build(build, "mpi_errors.c")]
    alone = takt.execute(*command, env=mpi.env).stdout
    takt.run(*command, flags=UNSAMPLED, env=mpi.env)
    assert takt.process.stdout.splitlines() == alone.splitlines()
    assert "handled 1" in alone


@each_mpi
def test_failed_calls_shift_no_arrows(takt, build, mpi):
    takt.run(*mpi.launch(2), mpi.build(build, "mpi_errors.c"), flags=[*UNSAMPLED, "--trace"],
             env=mpi.env)
    arrows = collections.Counter((int(start.path[0]), int(end.path[0]))
                                 for start, end in timeline_of(takt, "chrome").arrows)
    # The last eight tries free the request, so only their empty message is seen to arrive.
    expected = {-4: 1, -3: 1, -2: 1, -1: 2} | {n: 2 if n < 64 else 1 for n in range(72)}
    assert arrows == {(n, n): count for n, count in expected.items()}


@each_mpi
@pytest.mark.parametrize("flags", [[], pytest.param(["--trace"], marks=pytest.mark.slow)], ids=str)
def test_another_thread_may_free_a_calls_handles(takt, build, mpi, flags):
    tool = mpi.build(build, "mpi_freed.c", "-DTOOL", "-shared", "-fPIC")
    report = takt.run(mpi.build(build, "mpi_freed.c", tool), flags=UNSAMPLED + flags, env=mpi.env)
    report.assert_clean()
    for case in "send", "receive", "exchange", "collective", "file":
        assert counted(report.rows[case]) == counted(report.rows[case], "expected ") != {}
    assert traffic(report) == {(0, 0): (2, 24)}
