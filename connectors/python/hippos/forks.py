"""Keeps a forked child away from what belongs to its parent.

A child inherits sockets that the parent is still using, locks that may be held, and objects whose
threads it does not have. So a handle keeps such things in a PerProcess, where the child finds none
and makes its own. What the child has inherited it never uses, and never cleans up.
"""

# Its fork hooks, and logging's, must be registered before ours: ours wait for imports, and Python
# would run only the second half of a hook that was registered meanwhile.
import concurrent.futures.thread  # noqa: F401
import os
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from types import FrameType
from typing import Any, Generic, Protocol, TypeVar

from hippos.errors import Invalid

MAX_IMPORT_WAIT_S = 30.0

Process = tuple[int, int]

_Value = TypeVar("_Value")


class _File(Protocol):
    def fileno(self) -> int: ...


# A fork waits while another thread holds this. Hold it to use tempfile, which takes a lock.
postponed = threading.RLock()

_generation = 0
_never_freed: weakref.WeakSet[Any] = weakref.WeakSet()
_alive_at_fork: list[Any] = []
_files: weakref.WeakSet[_File] = weakref.WeakSet()


def this_process() -> Process:
    """The pid alone could be that of an ancestor which has ended."""
    return os.getpid(), _generation


def inherited(what: str, remedy: str) -> Invalid:
    return Invalid(f"{what} was begun before a fork, and only the parent can go on; {remedy}")


class PerProcess(Generic[_Value]):
    """A value that each process makes when it first needs one. A pickle leaves the value out."""

    def __init__(self, make: Callable[[], _Value]) -> None:
        self._make = make
        self._values: dict[Process, _Value] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return PerProcess, (self._make,)

    def get(self) -> _Value:
        process = this_process()
        if process not in self._values:
            self._values.setdefault(process, self._make())  # Another thread may have been quicker.
        return self._values[process]


def only_here(action: Callable[[], object]) -> Callable[[], None]:
    """For a finaliser or an exit handler, which a child would otherwise run too."""
    owner = this_process()

    def guarded() -> None:
        if this_process() == owner:
            action()

    return guarded


def leak(thing: object) -> None:
    """A reference from a module would be dropped when Python exits."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


def never_free_in_children(thing: object) -> None:
    """For an object whose destructor would wait for threads, or remove the parent's files."""
    with postponed:
        _never_freed.add(thing)


def withhold_from_children(file: _File) -> None:
    """A child's copy of a descriptor would keep it open even after the parent has died."""
    with postponed:
        _files.add(file)


class ParentsExitStack(ExitStack):
    """A child that leaves the `with` block unwinds nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._owner = this_process()
        never_free_in_children(self)

    def __exit__(self, *details: Any) -> bool:
        return this_process() == self._owner and bool(super().__exit__(*details))


class OneProcess(Generator[_Value, None, None]):
    """A generator that belongs to the process which starts it.

    It is a class because a generator that has raised seems, when asked again, to have ended.
    """

    def __init__(self, items: Generator[_Value, None, None]) -> None:
        self._items = items
        self._owner: Process | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("cannot pickle an iterator of a scan; pickle the scan itself")

    def send(self, value: None) -> _Value:
        if self._owner is None:
            self._owner = this_process()
            never_free_in_children(self._items)
        self._check()
        return self._items.send(value)

    def throw(self, *error: Any) -> _Value:
        self._check()
        return self._items.throw(*error)

    def close(self) -> None:
        if self._owner in (None, this_process()):
            self._items.close()

    def _check(self) -> None:
        if self._owner not in (None, this_process()):
            raise inherited("this iterator or reader", "here, read the scan itself from its start")


def _imports_for_us(innermost: FrameType) -> bool:
    """Whether a call into this package is importing something, even by way of another library."""
    importing = False
    for frame, _ in traceback.walk_stack(innermost):
        module = str(frame.f_globals.get("__name__"))
        if importing and module.startswith("hippos."):
            return True
        importing = importing or frame.f_code.co_filename.startswith("<frozen importlib.")
    return False


def _another_thread_imports() -> bool:
    threads = sys._current_frames()
    del threads[threading.get_ident()]
    return any(map(_imports_for_us, threads.values()))


def _before_fork() -> None:
    deadline = time.monotonic() + MAX_IMPORT_WAIT_S
    postponed.acquire()
    while True:
        # Now, because the child frees other threads' thread-local values before any hook runs.
        _alive_at_fork.extend(_never_freed)
        # Arrow, DuckDB and pandas are loaded at first use, and a child would wait for ever for a
        # module that another thread was half way through. This comes last, as any wait after it
        # would let another import begin.
        if not _another_thread_imports() or time.monotonic() > deadline:
            return
        postponed.release()
        try:
            time.sleep(0.01)
        finally:
            postponed.acquire()


def _in_parent() -> None:
    alive = _alive_at_fork.copy()
    _alive_at_fork.clear()
    postponed.release()
    del alive  # Any destructor runs outside the lock.


def _in_child() -> None:
    global _generation
    _generation += 1
    postponed.release()
    if _alive_at_fork:
        leak(_alive_at_fork.copy())
        _alive_at_fork.clear()
    # The numbers stay taken, as the objects that own them will close them one day.
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        for file in _files:
            with suppress(OSError, ValueError):  # It is closed.
                os.dup2(nothing.fileno(), file.fileno(), inheritable=False)
    _files.clear()
    # Importing DuckDB opens a connection. Closing it at exit crashes a child that has had a thread.
    duckdb: Any = sys.modules.get("duckdb")
    if duckdb and not getattr(duckdb.__spec__, "_initializing", False):
        leak(duckdb.default_connection())


os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
