"""What the sampler's tests share."""
import pytest

from conftest import SANITIZER, unsanitized

both_samplers = pytest.mark.parametrize("sampler", ["auto", "timer"])
prompt_signals = unsanitized("ThreadSanitizer holds signals back until a call of libc", "thread")


def optimised(build, source, *flags, link=False, **options):
    """Builds as for a release. A sanitized libtakt cannot be preloaded, and is linked instead."""
    return build(source, "-O2", "-g", "-fomit-frame-pointer", "-Wl,--no-as-needed", *flags,
                 link=link or (bool(SANITIZER) and "-shared" not in flags), **options)


def sample(takt, *command, rate=2000, status=0, **settings):
    """The report of a command that is sampled from start to end. Keywords set TAKT_* variables."""
    settings = {"sample": "always", "sample_rate": rate, **settings}
    if SANITIZER:
        env = {f"TAKT_{name.upper()}": value for name, value in settings.items()}
        return takt.record(*command, env=env, status=status)
    flags = [word for name, value in settings.items()
             for word in ("--" + name.replace("_", "-"), value)]
    return takt.run(*command, flags=flags, status=status)


def own(group):
    """The samples in each function itself, for a report or one of its regions."""
    return {row["name"]: row["self_samples"] for row in group["functions"]}


def total(group):
    return {row["name"]: row["total_samples"] for row in group["functions"]}


def callers(report, name):
    return {caller["name"]: caller["samples"] for row in report["functions"]
            if row["name"] == name for caller in row["callers"]}


def own_ms(report, name):
    return own(report).get(name, 0) * report["sampling"]["period_ns"] / 1e6


def about(ms):
    """Wide, because timers count in ticks, and a virtual machine's clocks disagree under load."""
    return pytest.approx(ms, rel=0.45)


def stacks(takt):
    """The latest run's own samples for each stack, outermost frame first."""
    return {tuple(row["path"]): row["self_samples"]
            for row in takt.report("--samples")["regions"] if row["self_samples"]}


def share_under(takt, *chain):
    """The share of the samples whose stacks are whole, and have these frames in this order."""
    def matches(stack):
        frames = iter(stack)
        return "(partial stack)" not in stack and all(name in frames for name in chain)

    counts = stacks(takt)
    return sum(count for stack, count in counts.items() if matches(stack)) / sum(counts.values())
