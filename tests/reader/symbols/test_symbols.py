"""Samples get the right names or none, whatever has become of the files."""
import os
import random
import re
import shutil
import struct

import pytest

from conftest import SANITIZER, find_source, require, unsanitized
from sample_checks import (about, callers, optimised, own, own_ms, prompt_signals, sample,
                           share_under, total)

pytestmark = prompt_signals
INLINED = "main", "work", "inlined_outer", "inlined_inner"


@pytest.fixture
def program(takt, build):
    """A copy that the test may change."""
    return shutil.copy(optimised(build, "sample_plain.c"), takt.folder)


def forget_symbols(takt):
    (takt.profile / "takt.symbols").unlink(missing_ok=True)


def hottest(report):
    return report["functions"][0]["name"]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ()), ("gcc", ("-no-pie", "-gdwarf-4")), ("gcc", ("-flto", "-gz")), ("clang", ())])
def test_inlined_frames(takt, build, compiler, flags):
    if SANITIZER and compiler != "gcc":
        pytest.skip("two compilers' sanitizers do not mix")
    report = sample(takt, optimised(build, "sample_plain.c", *flags,
                                    compiler=None if SANITIZER else compiler))
    assert share_under(takt, *INLINED) > 0.8
    assert set(callers(report, "inlined_inner")) == {"inlined_outer"}
    source = find_source("sample_plain.c").read_text().splitlines()
    assert "The line of inlined_inner" in source[report["lines"][0]["line"] - 1]


def test_cxx_names(takt, build):
    report = sample(takt, optimised(build, "sample_names.cpp"))
    relax = "physics::grid<float>::relax(long) const"
    assert {"physics::solve(long)", "physics::solve(double)", relax} <= set(own(report))
    assert set(callers(report, relax)) == {"physics::grid<float>::step(int) const"}


@unsanitized("a sanitized libtakt cannot be preloaded")
@pytest.mark.parametrize("flags", [("-O1", "-fno-inline"), ("-O3", "-g", "-fwhole-program")])
def test_fortran_names(takt, flags):
    require("gfortran")
    takt.execute("gfortran", *flags, "-o", "names", find_source("sample_names.f90"))
    assert hottest(sample(takt, "./names")) == "dyn::step"


@pytest.mark.parametrize("place", [".", ".debug"])
def test_separate_debug_file(takt, build, program, place):
    require("objcopy")
    debug = takt.folder / place / "plain.debug"
    debug.parent.mkdir(exist_ok=True)
    takt.execute("objcopy", "--only-keep-debug", program, debug)
    takt.execute("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    sample(takt, program)
    assert share_under(takt, *INLINED) > 0.8

    other = optimised(build, "sample_plain.c", "-DWORK=impostor")
    takt.execute("objcopy", "--only-keep-debug", other, debug)
    forget_symbols(takt)
    report = takt.report()
    assert "impostor" not in total(report)
    assert re.fullmatch(r"sample_plain\+0x[0-9a-f]+", hottest(report))


def test_plugins_at_one_address(takt, build, program):
    first, second = (optimised(build, "sample_plugin.c", "-shared", "-fPIC", f"-DWORK={name}")
                     for name in ("work_a", "work_b"))
    report = sample(takt, program, first, second, first, second, second)
    assert (own_ms(report, "work_a"), own_ms(report, "work_b")) == (about(200), about(300))
    assert share_under(takt, "main", "plugin_run") > 0.8
    addresses = takt.process.stdout.split()[:-1]
    if all(before != after for before, after in zip(addresses[::2], addresses[1::2])):
        pytest.skip("the loader did not reuse an address")


@unsanitized("only takt run stores symbols, and a sanitized libtakt cannot be preloaded")
def test_stored_symbols_outlive_the_program(takt, program):
    before = sample(takt, program)
    os.unlink(program)
    after = takt.report()
    after.assert_clean()
    assert hottest(after) == "inlined_inner"
    assert (after["functions"], after["lines"]) == (before["functions"], before["lines"])


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_rebuilt_program_gives_offsets(takt, build, build_id):
    flag = f"-Wl,--build-id={build_id}"
    program = shutil.copy(optimised(build, "sample_plain.c", flag), takt.folder)
    assert hottest(sample(takt, program)) == "inlined_inner"
    shutil.copy(optimised(build, "sample_plain.c", flag, "-DWORK=fake"), program)
    forget_symbols(takt)
    report = takt.report()
    assert not {"fake", *INLINED} & set(total(report))
    assert re.fullmatch(r"sample_plain\+0x[0-9a-f]+", hottest(report))
    assert "not the build that ran" in str(report["warnings"])


def sample_records(data):
    """The offsets of the used words of the records of modules and stacks."""
    for at in range(1024, len(data), 64):
        kind, size, count = struct.unpack_from("<IIQ", data, at)
        if kind in (0x101, 0x102) and 0 < size <= 4096:
            yield from range(at, at + (32 + 32 * count if kind == 0x102 else size), 4)


@pytest.mark.parametrize("rounds", [60, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("pattern", ["*.proc", "takt.symbols"])
def test_damage_is_read_or_refused(takt, program, pattern, rounds):
    sample(takt, program)
    if SANITIZER and pattern == "takt.symbols":
        pytest.skip("only takt run stores symbols, and a sanitized libtakt cannot be preloaded")
    path, = takt.profile.glob(pattern)
    intact = path.read_bytes()
    places = list(sample_records(intact) if pattern == "*.proc" else range(0, len(intact), 4))
    commands = [("report",), ("report", "--format", "json"), ("report", "--samples"),
                ("export", "--format", "pprof"), ("export", "--format", "folded")]
    chance = random.Random(1)
    statuses = set()
    for turn in range(rounds):
        data = bytearray(intact)
        for at in chance.sample(places, chance.randint(1, 4)):
            value = chance.choice([0, 1, 2, 8, 64, 2**31, 2**32 - 2, 2**32 - 1,
                                   chance.getrandbits(32)])
            struct.pack_into("<I", data, at, value)
        path.write_bytes(data[:chance.choice(places)] if turn % 7 == 0 else data)
        result = takt(*commands[turn % 5], takt.profile, "-o", "out", status=None)
        assert result.returncode == 0 or (result.returncode == 2 and result.stderr), result
        statuses.add(result.returncode)
    assert statuses == {0, 2}
