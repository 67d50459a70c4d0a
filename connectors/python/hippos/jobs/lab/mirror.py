"""Keeps a local folder and the project's Notebooks folder alike, and loses nobody's change.

Every write names the tag that it expects. If another member came first, or the file is theirs
alone to change, their version keeps the name and this one is stored beside it.
"""

import filecmp
import itertools
import os
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hippos import Conflict, Files, Forbidden, NotFound

FOLDER = "Notebooks/"
QUIET_S = 1  # A file that changed more recently is probably still being written...
LONGEST_WAIT_S = 30  # ...but one that never rests is stored this often.
COPY_NAMES_TRIED = 5


class Stamp(NamedTuple):
    modified_ns: int
    size: int
    inode: int


class Agreed(NamedTuple):
    """The two sides' marks when they were last alike."""

    tag: str
    stamp: Stamp | None


class NotAsAsked(Exception):
    """The project's version stays as it was. The message says what became of the local one."""


def _is_mirrored(name: str) -> bool:
    return not any(part.startswith(".") or part == "__pycache__" for part in name.split("/"))


class Mirror:
    """Thread-safe. Names are relative to the folder."""

    def __init__(self, files: Files, root: Path, user: str) -> None:
        self._files, self._root, self._user = files, root, user.replace("/", "_")
        self._lock = threading.RLock()
        self._agreed: dict[str, Agreed] = {}
        self._changed_since: dict[str, float] = {}
        self._opened: set[str] = set()
        self._outdated: set[str] = set()  # Another member's version has come since it was opened.
        self._copies: dict[str, tuple[str, Stamp | None]] = {}  # Where each was last set aside.

    def _stamp(self, name: str) -> Stamp | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            file = (self._root / name).lstat()
            if stat.S_ISREG(file.st_mode):
                return Stamp(file.st_mtime_ns, file.st_size, file.st_ino)
        return None

    def _local_names(self) -> Iterator[str]:
        for folder, inner, names in os.walk(self._root):
            inner[:] = filter(_is_mirrored, inner)
            for name in filter(_is_mirrored, names):
                yield str(Path(folder, name).relative_to(self._root))

    def _has_changed(self, name: str) -> bool:
        agreed = self._agreed.get(name)
        return self._stamp(name) != (agreed.stamp if agreed else None)

    def changed_here(self) -> list[str]:
        """Removals come first, since a folder may have taken a file's place."""
        names = filter(self._has_changed, {*self._local_names(), *self._agreed.copy()})
        return sorted(names, key=lambda name: self._stamp(name) is not None)

    def changed_there(self) -> list[str]:
        tags = {file.path.removeprefix(FOLDER): file.tag for file in self._files.list(FOLDER[:-1])}
        known = {name: agreed.tag for name, agreed in self._agreed.copy().items()}
        changed = [name for name, tag in tags.items() if tag != known.get(name)]
        return [*known.keys() - tags.keys(), *filter(_is_mirrored, changed)]

    def is_being_written(self, name: str) -> bool:
        stamp, now = self._stamp(name), time.time()
        if not stamp or abs(now - stamp.modified_ns / 1e9) > QUIET_S:
            return False
        return now - self._changed_since.setdefault(name, now) < LONGEST_WAIT_S

    def note_opened(self, name: str) -> None:
        self._opened.add(name)
        self._outdated.discard(name)
        self._copies.pop(name, None)

    def note_renamed(self, old: str, new: str) -> None:
        """Of a file or a folder. What was open stays open, under its new name."""
        for names in (self._opened, self._outdated):
            names |= {new + n.removeprefix(old) for n in names if f"{n}/".startswith(f"{old}/")}

    @contextmanager
    def _fetched(self, name: str) -> Iterator[tuple[Path, str | None]]:
        """The project's version and its tag, which is None if there is no such file."""
        with tempfile.TemporaryDirectory(prefix=".", dir=self._root) as folder:
            draft, tag = Path(folder, "draft"), None
            with suppress(NotFound):
                tag = self._files.get(FOLDER + name, draft)
            yield draft, tag

    def pull(self, name: str) -> None:
        """Takes the project's version, unless the local one has changed."""
        with self._lock, self._fetched(name) as (draft, tag):
            agreed, local = self._agreed.get(name), self._root / name
            if self._has_changed(name) or tag == (agreed.tag if agreed else None):
                return
            if tag is None:
                local.unlink()
                del self._agreed[name]
                self._outdated.discard(name)
                for folder in PurePosixPath(name).parents[:-1]:
                    with suppress(OSError):  # It is not empty.
                        (self._root / folder).rmdir()
                return
            local.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(local)
            self._agreed[name] = Agreed(tag, self._stamp(name))
            if name in self._opened:
                self._outdated.add(name)

    def push(self, name: str) -> None:
        """Stores the local version, or its removal. Raises NotAsAsked."""
        with self._lock:
            self._changed_since.pop(name, None)
            if not (_is_mirrored(name) and self._has_changed(name)):
                return
            if self._stamp(name) is None:
                self._remove(name)
            elif name in self._outdated:
                self._set_aside(name, "another member has changed it since it was opened here")
            else:
                self._store(name)

    def _upload(self, name: str, to: str) -> None:
        stamp, agreed = self._stamp(name), self._agreed.get(to)
        expected = agreed.tag if agreed else "none"
        stored = self._files.put(self._root / name, FOLDER + to, if_tag=expected)
        self._agreed[to] = Agreed(stored.tag, stamp)

    def _store(self, name: str) -> None:
        try:
            self._upload(name, name)
        except Forbidden as error:
            self._set_aside(name, str(error))
        except (Conflict, NotFound):
            stamp = self._stamp(name)
            with self._fetched(name) as (theirs, tag):
                if tag is None:
                    self._agreed.pop(name, None)
                    self._upload(name, name)
                elif filecmp.cmp(theirs, self._root / name, shallow=False):
                    self._agreed[name] = Agreed(tag, stamp)  # As after a reply that was lost.
                else:
                    self._set_aside(name, "another member has changed it")

    def _names_for_a_copy(self, name: str) -> Iterator[str]:
        # So that each automatic save does not make another.
        earlier, stamp = self._copies.get(name, ("", None))
        if earlier and stamp == self._stamp(earlier):
            yield earlier
        path = PurePosixPath(name)
        for number in itertools.count(1):
            mark = self._user if number == 1 else f"{self._user} {number}"
            copy = str(path.with_stem(f"{path.stem} ({mark})"))
            if copy not in self._agreed and not os.path.lexists(self._root / copy):
                yield copy

    def _set_aside(self, name: str, reason: str) -> None:
        for copy in itertools.islice(self._names_for_a_copy(name), COPY_NAMES_TRIED):
            with suppress(Conflict):
                self._upload(name, copy)
                break
        else:
            raise Conflict(f"{reason}, and no name is free for a copy")
        (self._root / name).replace(self._root / copy)
        self._copies[name] = copy, self._stamp(copy)
        self._agreed.pop(name, None)
        self.pull(name)
        raise NotAsAsked(f"{name} was not replaced: {reason}. Your version is saved as {copy}")

    def _remove(self, name: str) -> None:
        try:
            with suppress(NotFound):
                self._files.remove(FOLDER + name, if_tag=self._agreed[name].tag)
        except (Conflict, Forbidden) as error:
            del self._agreed[name]
            self.pull(name)
            if name in self._agreed:
                raise NotAsAsked(f"{name} was not removed: {error}") from None
        else:
            del self._agreed[name]
        self._opened.discard(name)
        self._outdated.discard(name)
