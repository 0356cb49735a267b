"""What was written against a release keeps working. docs/stability.md has the rules."""
import re
import shutil

import pytest

from conftest import LIBRARY, PREFIX, Takt, require, unsanitized
from released import CHECKOUT, RELEASES, abi, names

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
built_apart = unsanitized("it does not run the library that was built with the sanitizer")


def promised(release):
    return set((release / "names.txt").read_text().splitlines())


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return Takt(tmp_path_factory.mktemp("interface"))


@pytest.fixture(scope="module")
def current_abi(scratch):
    for program in "abidw", "abidiff", "cmake", "gcc":
        require(program)
    return abi.describe(scratch, abi.build_library(scratch), scratch.folder / "current.abi")


def test_the_soname_is_the_major_version_of_every_release(takt):
    require("readelf")
    major = takt("--version").stdout.split()[1].partition(".")[0]
    assert f"[libtakt.so.{major}]" in takt.execute("readelf", "-d", LIBRARY).stdout
    assert {release.name.partition(".")[0] for release in RELEASES} == {major}


@built_apart
@each_release
def test_abidiff_finds_no_break(takt, current_abi, release):
    assert abi.breaks(takt, release / "libtakt.abi", current_abi) == ""


@built_apart
@each_release
def test_every_name_is_still_there(takt, release):
    assert sorted(promised(release) - names.everything(takt, release)) == []


def test_a_new_function_is_in_a_new_version_node_and_is_declared(takt):
    released = set().union(*map(promised, RELEASES))
    closed = {line.partition("@")[2] for line in released if line.startswith("symbol ")}
    headers = "".join(header.read_text() for header in PREFIX.glob("include/takt/*.h"))
    for line in names.of_library(takt):
        name, _, node = line.removeprefix("symbol ").partition("@")
        assert line in released or node not in {"", *closed}, "see src/libtakt.map"
        assert re.search(rf"\b{name}[(;]", headers)


@each_release
def test_structs_of_a_releases_sizes_are_accepted(takt, build, release):
    bits = abi.sizes(release / "libtakt.abi")
    structs = "figures", "group", "report_options", "request"
    sizes = [bits[f"takt_{name}"] // 8 for name in structs]
    takt.execute(build("sized_structs.c"), "of_sizes", *sizes)
    takt.execute(build("sized_structs.c"), "of_sizes", *[size + 1024 for size in sizes])


def test_a_field_that_the_library_lacks_is_refused(takt, build):
    takt.execute(build("sized_structs.c"), "unknown_fields")


def stand_in(takt, header="takt.h", old="", new=""):
    """The records of a library of stubs, made from the headers with one change."""
    for program in "abidw", "abidiff", "gcc":
        require(program)
    include = shutil.copytree(CHECKOUT / "include", takt.folder / "include")
    changed = include / "takt" / header
    assert old in changed.read_text()
    changed.write_text(changed.read_text().replace(old, new))
    listed = set(names.of_headers(takt, include))
    common = include / "takt" / "common.h"
    common.write_text(common.read_text().replace("#define TAKT_API_ TAKT_INLINE_",
                                                 "#define TAKT_API_"))
    takt.execute("gcc", "-g", "-shared", "-fPIC", "-DTAKT_DISABLE", "-Iinclude", "-olibtakt.so",
                 "-xc", "-", input="#include <takt/takt.h>\n")
    return abi.describe(takt, "libtakt.so", takt.folder / "stubs.abi", include / "takt"), listed


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    return stand_in(Takt(tmp_path_factory.mktemp("unchanged")))


MARK = "TAKT_API_ void takt_mark(const char *name) TAKT_OFF_();"
CHANGES = {
    "new function": ("trace.h", MARK, MARK + MARK.replace("mark", "other"), ""),
    "new last field": ("group.h", "    void *data;\n", "    void *data;\n    int more;\n", ""),
    "new enumerator": ("report.h", "} takt_view", "    TAKT_VIEW_MORE = 2,\n} takt_view", ""),
    "function gone": ("trace.h", MARK, "", "abi"),
    "parameter": ("counter.h", "int64_t amount) TAKT_OFF_", "int amount) TAKT_OFF_", "abi"),
    "callback": ("group.h", "size_t length, int to", "int length, int to", "abi"),
    "field's type": ("report.h", "double fold_percent", "int64_t fold_percent", "abi"),
    "fixed struct grows": ("listener.h", "int worker;", "int worker;\n    long more;", "abi names"),
    "field in the middle": ("group.h", "    int rank; ", "    long more;\n    int rank; ",
                            "abi names"),
    "enumerator": ("report.h", "TAKT_FORMAT_CSV = 1", "TAKT_FORMAT_CSV = 7", "abi names"),
    "flag": ("task.h", "TAKT_TASK_CHILD = 2", "TAKT_TASK_CHILD = 64", "names"),
    "value's layout": ("measurement.h", "accesses, misses", "misses, accesses", "names"),
    "constant": ("listener.h", "WORKERS (-1)", "WORKERS (-2)", "names"),
    "macro gone": ("region.h", "TAKT_FUNCTION()", "TAKT_FUNC()", "names"),
}


@built_apart
@pytest.mark.parametrize("change", CHANGES)
def test_the_checks_pass_additions_and_fail_breaks(takt, unchanged, change):
    *edit, noticed_by = CHANGES[change]
    record, listed = stand_in(takt, *edit)
    verdicts = {"abi": abi.breaks(takt, unchanged[0], record), "names": unchanged[1] - listed}
    assert [check for check, found in verdicts.items() if found] == noticed_by.split()
