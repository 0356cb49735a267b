"""The fake CUPTI itself: it passes a tool that keeps the rules, and catches each breach."""
import pytest

from gpu_support import FAKE, KERNELS, describe, fake_environment, known_layout, needs_fake

pytestmark = needs_fake

BREACHES = [
    ("wrong size", "size", ""),
    ("private pointer", "size", ""),
    ("record with no size", "size", ""),
    ("freed data buffer", "size", ""),
    ("no context", "context", ""),
    ("destroyed context", "context", ""),
    ("destroy while started", "context", ""),
    ("go on though refused", "subscriber", "taken"),
    ("configure first", "order", ""),
    ("enable twice", "order", ""),
    ("second context", "order", ""),
    ("no data buffer", "order", ""),
    ("no control", "order", ""),
    ("start twice", "order", ""),
    ("stop twice", "order", ""),
    ("disable while started", "order", ""),
    ("bad period", "attribute", ""),
    ("bad mode", "attribute", ""),
    ("bad reason", "attribute", ""),
    ("configure while started", "attribute", ""),
    ("start with no drain", "drain", ""),
    ("part of a drain", "drain", "batch=1"),
    ("disable with no drain", "drain", ""),
    ("exit with no drain", "drain", ""),
    ("reload with no drain", "drain", ""),
    ("serialised with no drain", "drain", ""),
    ("clear the configured buffer", "drain", ""),
    ("synchronise in a capture", "capture", ""),
    ("call in a callback", "callback", ""),
    ("synchronise in a resource callback", "callback", ""),
    ("flush as a stream goes", "flush", ""),
    ("flush in buffer-completed", "flush", ""),
    ("overlap", "overlap", "linger=1000"),
    ("stop beside a launch", "deadlock", "stop_deadlocks=100000000"),
    ("lock in buffer-completed", "deadlock", "patience=0"),
    ("no buffer callbacks", "buffers", ""),
    ("misaligned buffer", "buffers", ""),
    ("serialising kind", "kinds", ""),
    ("exit while started", "exit", ""),
    ("no forced flush", "exit", ""),
    ("call in a child", "fork", ""),
    ("finalise", "finalise", ""),
    ("none", "version", "version=21"),
]


@pytest.fixture
def tool(takt):
    module = describe(takt.folder / "module", KERNELS)
    return lambda mistake, switches="", **options: takt.execute(
        FAKE / "fake_breaches", module, mistake, env=fake_environment(switches), **options)


@pytest.mark.parametrize("switches", ["", "batch=1", "other_reasons future", "lazy",
                                      pytest.param("real_walk", marks=known_layout)])
def test_a_tool_that_keeps_the_rules_gets_every_sample(tool, switches):
    assert tool("none", switches).stdout == "700 samples, 1 kernels\n"


@pytest.mark.parametrize("mistake, rule, switches", BREACHES)
def test_a_breach_ends_the_process(tool, mistake, rule, switches):
    assert f"fake CUPTI: breach of {rule}: " in tool(mistake, switches, status=86).stderr


@pytest.mark.parametrize("mistake, switches, samples", [
    ("stop with a kernel running", "", 0),
    ("start with a kernel running", "", 1400),
    ("serialised graph", "", 0),
    ("none", "last", 600),
    ("none", "overflow=1", 0),
])
def test_a_careless_tool_loses_or_misplaces_samples(tool, mistake, switches, samples):
    assert tool(mistake, switches).stdout.startswith(f"{samples} samples")
