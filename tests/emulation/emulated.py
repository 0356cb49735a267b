"""A pytest plugin for scripts/cross: puts TEST_LAUNCHER before every AArch64 program.

The kernel is not told of qemu, so a test whose program runs another one cannot work. Those, and the
others that cannot run here, are listed under their reasons in left_out.txt.
"""
import fnmatch
import os
import platform
import struct
from pathlib import Path

import pytest

EM_AARCH64 = 183


def pytest_configure():
    platform.machine = lambda: "aarch64"


def is_foreign(word):
    if not isinstance(word, Path) or not word.is_file() or ".so" in word.suffixes:
        return False
    with word.open("rb") as file:
        start = file.read(20)
    return start[:4] == b"\x7fELF" and start[18:] == struct.pack("<H", EM_AARCH64)


@pytest.fixture(autouse=True)
def through_the_launcher(monkeypatch):
    from conftest import Takt
    start = Takt.start

    def start_emulated(self, *command, **options):
        words = []
        for word in command:
            if is_foreign(word) and (not words or words[-1] == "--"):
                words.append(os.environ["TEST_LAUNCHER"])
            words.append(word)
        return start(self, *words, **options)

    monkeypatch.setattr(Takt, "start", start_emulated)


def pytest_collection_modifyitems(items):
    reason = None
    for line in Path(__file__).with_name("left_out.txt").read_text().splitlines():
        if line.startswith("# "):
            reason = line[2:]
        elif line:
            for item in items:
                if fnmatch.fnmatchcase(item.name, line):
                    item.add_marker(pytest.mark.skip(reason=reason))
