"""The figures that a reference profile gives, in a form that can be kept and compared."""
import csv
import hashlib
import io
import json
import math

from export_support import timeline_of

METRICS = ("timed_calls, total_error, self_error, "
           "total, self, mean, self_mean, min, max, p50, p99.9, mpi_time, useful_time, calls, "
           "threads, ranks, share, self_share, region_time, samples, self_samples, t, f, f/s, "
           "alloc_m, free_m, m, comm_count, comm_m, comm_coll_count, comm_coll_m, comm_size, "
           "mpi_bytes, mpi_share, slowest, imbalance, load_balance, comm_efficiency, custom5, "
           "t_min, t_avg, t_max, f_total, f/s_total, min(t), max(t), sum(t), avg(t), max_rank(t), "
           "thread_min(t), thread_max(t), thread_sum(t), thread_avg(t), "
           "abs(-t) + sqrt(calls) + exp(1) + log(2) + log2(3) + log10(4) + 2^3, "
           "floor(1.5) * ceil(1.5) * round(1.7) * pow(2, 3) * min(3, 4) * max(3, 4)")

TRACED = {"trace", "flight", "tasks", "samples", "ranks", "gpu", "packed", "thinned", "collective"}

# Aligning clocks is an estimate, which may improve.
VIEWS = {"--flat": {"regions", "budget", "gpu"},
         "--threads": {"regions", "budget", "samples", "broken"},
         "--define=per_call=t/calls": {"regions", "budget"},
         "--instances --no-align": {"trace", "samples"},
         "--samples": {"samples"},
         "--rank=2": {"ranks"}}


def within(folder):
    return sorted([*folder.glob("*.takt"), *folder.glob("*.tar.zst")])


def name_of(profile):
    return profile.name.partition(".")[0]


def views(profile):
    """The flags of each report that is kept."""
    return [[], *(flags.split() for flags, wanted in VIEWS.items() if name_of(profile) in wanted)]


def without_words(value):
    """`mostly` only puts a row's `states` into words."""
    if isinstance(value, dict):
        return {key: without_words(item) for key, item in value.items() if key != "mostly"}
    return list(map(without_words, value)) if isinstance(value, list) else value


def without_opinions(report):
    """Advice, takt's guess at its own cost and the wording of sentences may all change."""
    report.get("gpu", {}).pop("stall_reasons", None)
    for key in "counting_ns", "counting_share", "exceeded":
        (report["budget"] or {}).pop(key, None)
    return {**{key: value for key, value in without_words(report).items()
               if key not in ("findings", "overhead_ns")}, "warnings": len(report["warnings"])}


def cell(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def columns(takt, profile, *flags):
    text = takt("report", profile, "--format", "csv", *flags).stdout
    return {title: list(map(cell, cells)) for title, *cells in zip(*csv.reader(io.StringIO(text)))}


def abridged(text):
    items = json.loads(text)
    return items if len(items) <= 200 else {"count": len(items), "first": items[:5],
                                            "sha256": hashlib.sha256(text.encode()).hexdigest()}


def events(takt, profile):
    takt.profile = profile
    timeline = timeline_of(takt, "chrome", "--no-align")
    found = {"calls": timeline.gather("calls"), "marks": timeline.gather("marks"),
             "counters": [item for thread in timeline.threads.values()
                          for item in thread.counters.items()],
             "arrows": [[(tip.path, tip.time) for tip in arrow] for arrow in timeline.arrows]}
    return {key: abridged(json.dumps(sorted(items), default=bytes.decode))
            for key, items in found.items()}


def figures(takt, profile):
    found = {" ".join(["json", *flags]): without_opinions(takt.report(*flags, profile=profile))
             for flags in views(profile)}
    for flags in views(profile):
        found[" ".join(["csv", *flags])] = columns(takt, profile, *flags)
    if name_of(profile) in ("regions", "samples", "ranks", "budget"):
        found["metrics"] = columns(takt, profile, "--columns", METRICS)
    found["folded"] = sorted(takt("export", profile, "--format", "folded").stdout.splitlines())
    if name_of(profile) in TRACED:
        found["timeline"] = events(takt, profile)
    return found


def differences(kept, now, path=""):
    """Where `now` fails to repeat `kept`. It may have more keys, and nothing else may differ."""
    if isinstance(kept, dict) and isinstance(now, dict):
        for key, value in kept.items():
            if key in now:
                yield from differences(value, now[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(kept, list) and isinstance(now, list) and len(kept) == len(now):
        for index, pair in enumerate(zip(kept, now)):
            yield from differences(*pair, f"{path}/{index}")
    elif not same(kept, now):
        yield f"{path} was {kept!r:.200} and is {now!r:.200}"


def same(kept, now):
    types = {type(kept), type(now)}
    if float in types and types <= {int, float}:  # The last digits depend on the maths library.
        return math.isclose(kept, now, rel_tol=1e-9, abs_tol=1e-12)
    return len(types) == 1 and kept == now
