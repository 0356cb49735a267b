"""Knows nothing of takt. Each part uses a known CPU time, in another way of calling."""
import asyncio
import ctypes
import multiprocessing
import sys
import threading
import time
import zlib

PART = 0.12


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def recurse(depth):
    if depth:
        return recurse(depth - 1)
    spin(PART)


def compare(left, right):
    spin(PART)
    return 0


def call_back():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    items = (ctypes.c_int * 2)()
    ctypes.CDLL(None).qsort(items, ctypes.c_size_t(2), ctypes.c_size_t(4), callback)  # sorts


def produce():
    for _ in range(4):
        spin(PART / 4)
        yield 1


def consume():
    return sum(produce())


async def serve():
    await asyncio.sleep(0)
    spin(PART)


def squeeze():
    data, end = bytes(range(256)) * 4000, time.thread_time() + PART
    while time.thread_time() < end:
        zlib.compress(data)  # compresses


def größe():
    spin(PART)


def rest():
    time.sleep(0.3)  # sleeps


def rival():
    spin(3 * PART)


def in_child():
    spin(PART)


def parts():
    recurse(200)
    call_back()
    consume()
    asyncio.run(serve())
    squeeze()
    größe()
    rest()
    for method in "fork", "spawn":
        child = multiprocessing.get_context(method).Process(target=in_child)
        child.start()
        child.join()


def rivals():
    threads = [threading.Thread(target=rival) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def listen():
    sys.stdin.read()  # listens


def forever():
    threading.Thread(target=listen, daemon=True).start()
    print("ready", flush=True)
    while True:
        recurse(3)
        größe()
        größe()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
