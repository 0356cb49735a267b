"""A driver that loads an annotated library at run time. Its arguments are that library, and
whether to load it `before` or `after` importing takt."""
import ctypes
import importlib
import sys
import threading

library = ctypes.CDLL(sys.argv[1]) if sys.argv[2] == "before" else None
takt = importlib.import_module("takt")
library = library or ctypes.CDLL(sys.argv[1])


@takt.region("step")
def step(cells):
    takt.Counter("cells").add(cells)
    library.sweep(cells)
    return cells


with takt.region("driver"):
    with takt.phase("warm up"):
        assert step(1) == 1
    for _ in range(3):
        step(cells=10)
    try:
        with takt.region("fails"):
            raise KeyError
    except KeyError:
        pass
    worker = threading.Thread(target=step, args=[100])
    worker.start()
    worker.join()
