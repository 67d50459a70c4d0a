"""The prompt's earlier statements, as JSON Lines in a file that only the user can read."""

import json
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

MAX_ENTRIES = 1000


def history_path() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    folder = state if state.is_absolute() else Path.home() / ".local/state"
    return folder / "hungry-hippos/sql_history"


class History:
    """Appends each entry at once, so that several prompts and a crash lose nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._warned = False

    def load(self) -> list[str]:
        entries = []
        with suppress(OSError):
            lines = self._path.read_bytes().splitlines(keepends=True)
            for line in lines[-MAX_ENTRIES:]:
                with suppress(ValueError):
                    entries.append(str(json.loads(line)))
            if len(lines) > 2 * MAX_ENTRIES:
                with tempfile.NamedTemporaryFile(dir=self._path.parent, delete=False) as shorter:
                    shorter.writelines(lines[-MAX_ENTRIES:])
                Path(shorter.name).replace(self._path)
        return entries

    def add(self, entry: str) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(self._path, "a", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                file.write(json.dumps(entry) + "\n")
        except OSError as error:
            if not self._warned:
                print(f"hh sql: the history is not being saved: {error}", file=sys.stderr)
            self._warned = True
