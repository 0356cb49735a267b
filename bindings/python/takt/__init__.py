"""Regions, phases and counters for Python drivers, in the same tree as those of compiled code.

Nothing is recorded until the program runs under `takt run`, has TAKT_OUTPUT set, or calls
enable(True).
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import operator
import os
from typing import TYPE_CHECKING, Any, Callable, ContextManager, TypeVar, cast

if TYPE_CHECKING:
    from .profiles import Profile

__all__ = ["Counter", "enable", "is_enabled", "load", "meta", "phase", "profile", "region",
           "report", "reset"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SONAME = "libtakt.so.1"


def _load() -> ctypes.CDLL:
    """A process has one recorder, so a library that is loaded already comes before our own."""
    beside = os.path.join(os.path.dirname(os.path.realpath(__file__)), "..", "..", "..", _SONAME)
    for name, mode in (_SONAME, os.RTLD_NOLOAD), (beside, 0), (_SONAME, 0):
        try:
            return ctypes.CDLL(name, mode)
        except OSError as error:
            problem = error
    raise ImportError(f"takt's library is not at {os.path.normpath(beside)}, and the loader "
                      f"says: {problem}")


_library = _load()


def _bind(name: str, result: Any, *arguments: Any, brief: bool = False) -> Any:
    """A brief call keeps the interpreter's lock, so that other threads' time is not charged."""
    prototype: Any = ctypes.PYFUNCTYPE if brief else ctypes.CFUNCTYPE
    return prototype(result, *arguments)((name, _library))


_begin = _bind("takt_begin", None, ctypes.c_char_p, brief=True)
_end = _bind("takt_end", None, ctypes.c_char_p, brief=True)
_sample_start = _bind("takt_sample_start", None, ctypes.c_char_p)
_sample_stop = _bind("takt_sample_stop", None)
_counter_get = _bind("takt_counter_get", ctypes.c_void_p, ctypes.c_char_p)
_counter_add = _bind("takt_counter_add", ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64,
                     brief=True)
_enable = _bind("takt_enable", ctypes.c_bool, ctypes.c_bool)
_is_enabled = _bind("takt_is_enabled", ctypes.c_bool)
_reset = _bind("takt_reset", None)
_meta_set = _bind("takt_meta_set", ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p)
_report_string = _bind("takt_report_string", ctypes.c_void_p, ctypes.c_void_p)
_error = _bind("takt_error", ctypes.c_char_p)
# The program's own allocator, which need not be that of the C library.
_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", ctypes.CDLL(None)))


def _encode(name: object) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a name is a str, not {type(name).__name__}")
    return name.replace("\0", "\\0").encode(errors="backslashreplace")


class _Span:
    """A context manager and decorator with no state but its name, so it nests and can be shared."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = _encode(name)

    def __enter__(self) -> None:
        raise NotImplementedError

    def __exit__(self, *exception: object) -> None:
        raise NotImplementedError

    def __call__(self, function: _Function) -> _Function:
        if (inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function)
                or inspect.isasyncgenfunction(function)):
            raise TypeError("a call of a generator or coroutine returns before its body runs: "
                            "use `with` around the work between its yields or awaits")

        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(_Function, wrapper)


class region(_Span):
    """A region: `with takt.region("solve"):`, or `@takt.region("solve")` on a function."""

    __slots__ = ()

    def __enter__(self) -> None:
        _begin(self._name)

    def __exit__(self, *exception: object) -> None:
        _end(self._name)


class phase(_Span):
    """A sampling phase, used like a region. Phases do not nest: a new one closes the open one."""

    __slots__ = ()

    def __enter__(self) -> None:
        _sample_start(self._name)

    def __exit__(self, *exception: object) -> None:
        _sample_stop()


class Counter:
    """The counter with this name, which compiled code and every thread share."""

    __slots__ = ("_handle",)

    def __init__(self, name: str) -> None:
        self._handle = _counter_get(_encode(name))

    def add(self, amount: int = 1) -> int:
        """Adds to this thread's innermost region. Returns what the thread had added before."""
        amount = operator.index(amount)
        if not -2**63 <= amount < 2**63:
            raise OverflowError(f"{amount} does not fit a counter's 64 bits")
        earlier: int = _counter_add(self._handle, amount)
        return earlier


def enable(on: bool = True) -> bool:
    """Switches recording on or off for the whole process, and returns the previous state."""
    return bool(_enable(on))


def is_enabled() -> bool:
    """Whether recording is on."""
    return bool(_is_enabled())


def reset() -> None:
    """Discards what this process has recorded."""
    _reset()


def report() -> str:
    """The text report of this process so far."""
    text = _report_string(None)
    if not text:
        raise RuntimeError(_error().decode(errors="replace"))
    try:
        return ctypes.string_at(text).decode(errors="replace")
    finally:
        _free(text)


def meta(key: str, value: object) -> None:
    """Gives the run a label, as `takt run --meta KEY=VALUE` does."""
    if _meta_set(_encode(key), _encode(str(value))):
        raise ValueError(_error().decode(errors="replace"))


# The rest import what they need when they are called, since a profiled program pays for imports.

def load(path: str | os.PathLike[str]) -> Profile:
    """A profile's tables by name: DataFrames if pandas is installed, and else lists of dicts."""
    from .profiles import Profile
    return Profile(path)


def profile(path: str | os.PathLike[str] | None = None) -> ContextManager[Profile]:
    """Profiles the body of a `with` in this process, into `path` or a temporary folder."""
    from .notebook import profiling
    return profiling(path)


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext takt` adds the cell magic `%%takt [PATH]`."""
    from .notebook import add_magic
    add_magic(shell)
