"""Random task graphs for programs/runtime_script.h, and their critical paths by brute force."""
import collections
import random

Step = collections.namedtuple("Step", "ns read other_read write commute")
WAIT = Step(0, -1, -1, -1, -1)
QUIET = ["--sample", "off"]
EXACT = [*QUIET, "--clock", "monotonic"]


def random_steps(seed, commutes=True):
    chance = random.Random(seed)

    def datum(odds):
        return chance.randrange(8) if chance.random() < odds else -1

    steps = []
    for _ in range(150):
        step = Step(chance.randint(1, 999), datum(0.8), datum(0.4), datum(0.3),
                    datum(0.2 * commutes))
        if step.commute in step[1:4]:
            step = step._replace(commute=-1)
        steps.append(WAIT if chance.random() < 0.02 else step)
    return steps


def script_of(steps):
    return "".join(" ".join(map(str, step)) + "\n" for step in steps)


def critical_path(steps):
    """Every pair of tasks is compared. Those that only read, or only commute, do not conflict."""
    done, fence = [], 0
    for step in steps:
        uses = {step.read: "read", step.other_read: "read", step.commute: "commute",
                step.write: "write"}
        uses.pop(-1, None)
        before = [length for earlier, length in done
                  if step == WAIT or any(datum in earlier and (earlier[datum] != use
                                                               or use == "write")
                                         for datum, use in uses.items())]
        length = max([fence, *before]) + step.ns
        fence = length if step == WAIT else fence
        done.append((uses, length))
    return max(length for _, length in done)


def kinds_of(report):
    return {kind["name"]: kind for kind in report["tasks"]["kinds"]}


def total(report, key):
    return sum(kind[key] for kind in report["tasks"]["kinds"])
