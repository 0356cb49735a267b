"""The bytes of a process's file, and of the fuzzers' inputs."""
import struct

from budget_support import chunk

HEADER_SIZE, UNIT, LABEL_SIZE = 1024, 64, 64


def labelled(name, content):
    """One file of an input, as tests/fuzz/folder.h describes it."""
    return (b"FUZZFILE" + name.encode()).ljust(LABEL_SIZE, b"\0") + content


def response(backtrace):
    """Its envelope is blank, for the fuzzer to fill in."""
    return struct.pack("<40xII" "IIQ", 1, 0, 2, len(backtrace), 64) + backtrace


def with_chunks(content, chunks):
    """The header of a process's file, and then these chunks."""
    size = struct.pack("<Q", HEADER_SIZE + len(chunks))
    return content[:16] + size + content[24:HEADER_SIZE] + chunks


def compact(content):
    """The same process, with no unused room in its chunks."""
    chunks, at = b"", HEADER_SIZE
    while at < struct.unpack_from("<Q", content, 16)[0]:
        size, used, thread = struct.unpack_from("<III", content, at + 4)
        chunks += chunk(thread, [content[at + UNIT:at + used]])
        at += size
    return with_chunks(content, chunks)
