"""The formats of Hatchet and Extra-P, with the fields that their readers' source asks for."""
import json
import random

import pytest

from report_play import MS, command, play, refusal, region

NAMES = ["solve", "operator->", 'a "b"', "größe", "step"]


def random_script(chance, depth=3):
    return "".join(region(name, chance.randrange(1, 50) * MS, random_script(chance, depth - 1))
                   for name in chance.sample(NAMES, chance.randrange(depth == 3, depth + 1)))


@pytest.mark.parametrize("seed", range(4))
def test_hatchet_has_the_reports_tree(takt, build, seed):
    report = play(takt, build, random_script(random.Random(seed)))

    def rows(nodes, above):
        for node in nodes:
            path = [*above, node["frame"]["name"]]
            yield path, *(round(1e9 * node["metrics"][key]) for key in ("time", "time (inc)"))
            yield from rows(node["children"], path)

    roots = json.loads(takt("export", takt.profile, "--format", "hatchet").stdout)
    assert sorted(rows(roots, [])) == sorted(
        (row["path"], row["self_ns"], row["total_ns"]) for row in report["regions"])


@pytest.mark.parametrize("seed", range(4))
def test_extrap_has_every_path_in_every_run(takt, build, seed):
    chance = random.Random(seed)
    paths, known = [], {}
    for size in 1, 2, 4:
        report = takt.record(*command(takt, build, random_script(chance)),
                             env={"TAKT_META": f"n={size},same=1,word=w{size}",
                                  "TAKT_CLOCK": "monotonic"})
        paths.append(takt.profile)
        known |= {(tuple(row["path"]), size): row["self_ns"] for row in report["regions"]}
    text = takt("export", *paths, "--format", "extrap", "--table", "regions").stdout
    found = {}
    for line in map(json.loads, text.splitlines()):
        assert (list(line["params"]), line["metric"]) == (["n"], "time")
        path = tuple(name.replace("→", "->") for name in line["callpath"].split("->"))
        found[path, line["params"]["n"]] = round(1e9 * line["value"])
    assert found == {(path, size): known.get((path, size), 0)
                     for path, _ in known for size in (1, 2, 4)}
    assert "differ in ranks" in refusal(takt, "export", paths[0], "--format", "extrap")
