"""Includes point one way, each file says its job, and the public headers keep their habits."""
import graphlib
import re
from collections import Counter, defaultdict

import pytest

from released import CHECKOUT

# What each folder of src may include, and so also whatever that may. A file belongs to the longest
# name that it lies under. docs/architecture.md has their jobs.
BELOW = {
    "base": [],
    "store": ["base"],
    "unwind": ["store"],
    "watcher": ["unwind"],
    "recorder/libc": ["base"],
    "recorder/process": ["recorder/libc", "store"],
    "recorder/trace": ["recorder/process"],
    "recorder/budget": ["recorder/process"],
    "recorder/hardware": ["base"],
    "recorder/regions": ["recorder/trace", "recorder/budget", "recorder/hardware"],
    "recorder/sample": ["recorder/process", "unwind"],
    "recorder/background": ["recorder/sample"],
    "recorder/hooks": ["recorder/regions", "recorder/background"],
    "recorder/adapter_api": ["recorder/regions", "recorder/background"],
    "recorder/task": ["recorder/adapter_api"],
    "reader/output": ["base"],
    "reader/profile": ["store"],
    "reader/symbols": ["reader/profile"],
    "reader/table": ["reader/output"],
    "reader/report": ["reader/table", "reader/profile"],
    "reader/topics": ["reader/report", "reader/symbols"],
    "reader/render": ["reader/report"],
    "reader/compare": ["reader/render"],
    "reader/live": ["reader/render"],
    "reader/scale": ["reader/topics", "reader/render"],
    "reader/timeline": ["reader/topics"],
    "reader/export": ["reader/timeline"],
    "api": ["recorder/task", "reader/topics", "reader/render"],
    "cli": ["reader/export", "reader/compare", "reader/live", "reader/scale", "watcher"],
}
# What an adapter may include besides its own folder.
FOR_ADAPTERS = ["src/recorder/adapter_api", "src/store", "src/base", "adapters/tasking",
                "adapters/gpu"]
# The sampler installs the signal handler, which calls the sampler.
MUTUAL = [("src/recorder/sample/sampler.c", "src/recorder/sample/handler.h")]

FILES = {str(file.relative_to(CHECKOUT)): file.read_text()
         for folder in ("include", "src", "adapters") for file in (CHECKOUT / folder).rglob("*")
         if file.suffix in (".c", ".h", ".hpp")}
PUBLIC = {name: text for name, text in FILES.items() if name.startswith("include/")}


def included_by(name, files):
    """takt's own files alone."""
    for mark, path in re.findall(r'(?m)^# *include (["<])(.*?)[">]', files[name]):
        assert ".." not in path, name
        roots = [name.rpartition("/")[0]] * (mark == '"') + ["src", "adapters", "include"]
        yield from [f"{root}/{path}" for root in roots if f"{root}/{path}" in files][:1]


def layer_of(name):
    """The folder of BELOW that a file is in, or else its first two folders."""
    return max((f"src/{layer}" for layer in BELOW if name.startswith(f"src/{layer}/")), key=len,
               default="/".join(name.split("/")[:2]))


def reach(layer):
    return {f"src/{layer}"}.union(*map(reach, BELOW[layer]))


def wrong_includes(files):
    for name in files:
        own = layer_of(name)
        top, _, layer = own.partition("/")
        allowed = reach(layer) if top == "src" else FOR_ADAPTERS if top == "adapters" else []
        yield from ((name, other) for other in included_by(name, files)
                    if layer_of(other) not in {*allowed, own, "include/takt"})


def cycles(files):
    """A cycle among the entries of each folder that has one. An entry is a sub-folder, or a source
    file together with its header."""
    graphs = defaultdict(lambda: defaultdict(set))
    for name in files:
        for other in included_by(name, files):
            if (name, other) in MUTUAL:
                continue
            ends = [re.sub(r"\.[ch]$", ".[ch]", file).split("/") for file in (name, other)]
            for depth, (source, target) in enumerate(zip(*ends)):
                if source != target:
                    graphs["/".join(ends[0][:depth])][source].add(target)
                    break
    found = {}
    for folder, graph in graphs.items():
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            found[folder] = set(error.args[1])
    return found


def with_include(name, other):
    return {**FILES, name: f'{FILES.get(name, "")}#include "{other}"\n'}


def test_includes_point_one_way():
    assert {layer_of(name) for name in FILES if name.startswith("src/")} == {
        f"src/{layer}" for layer in BELOW}
    assert list(wrong_includes(FILES)) == []


@pytest.mark.parametrize("name, other", [
    ("src/store/x.c", "recorder/regions/hot.h"), ("src/watcher/x.c", "recorder/sample/source.h"),
    ("src/recorder/regions/x.c", "recorder/sample/sampler.h"),
    ("src/recorder/process/x.c", "recorder/trace/trace.h"),
    ("src/reader/render/x.c", "reader/topics/list.h"),
    ("src/reader/table/x.c", "reader/profile/profile.h"),
    ("adapters/heap/x.c", "recorder/regions/hot.h"), ("adapters/heap/x.c", "mpi/wrap.h"),
    ("adapters/gpu/x.c", "cuda/library.h"), ("include/takt/x.h", "base/text.h")])
def test_an_include_that_points_the_wrong_way_is_found(name, other):
    assert [file for file, _ in wrong_includes(with_include(name, other))] == [name]


def test_no_folder_has_a_cycle_of_includes():
    assert cycles(FILES) == {}


@pytest.mark.parametrize("name, other, folder, entry", [
    ("src/base/quantity.c", "base/option.h", "src/base", "option.[ch]"),
    ("src/base/system.c", "base/os/clock.h", "src/base", "os"),
    ("src/recorder/task/state/x.c", "recorder/task/requests/bytes.h", "src/recorder/task", "state"),
    ("adapters/cuda/sampling/x.c", "cuda/callbacks.h", "adapters/cuda", "sampling")])
def test_a_cycle_is_found(name, other, folder, entry):
    assert entry in cycles(with_include(name, other))[folder]


def test_no_folder_is_crowded():
    sizes = Counter(name.rpartition("/")[0] for name in FILES)
    assert [folder for folder, size in sizes.items() if size >= 40] == []


def test_each_file_or_its_header_begins_by_saying_its_job():
    assert [name for name, text in FILES.items() if not text.startswith("/*")
            and not FILES.get(name.removesuffix(".c") + ".h", "").startswith("/*")] == []


def test_each_public_declaration_has_a_comment():
    declares = re.compile(r"(?m)^(?:TAKT_API_ .*\btakt_\w*[^\W_]\(|typedef |enum )")
    assert [paragraph for text in PUBLIC.values() for paragraph in text.split("\n\n")
            if declares.search(paragraph) and not paragraph.startswith("/*")] == []


def test_each_public_enumerator_has_its_value_written_out():
    enumerators = [line for text in PUBLIC.values()
                   for body in re.findall(r"(?s)enum takt_\w+ \{(.*?)\n\}", text)
                   for line in re.findall(r"(?m)^    TAKT_.*", body)]
    assert len(enumerators) > 50
    assert [line for line in enumerators if not re.match(r" +\w+ = \d+", line)] == []
