"""Exports that someone has edited."""

import json
import subprocess
from contextlib import contextmanager

from backups import image_of, parts_of


def write_sums(folder, *more):
    names = [str(path.relative_to(folder)) for path in [*parts_of(folder), folder / "table.json"]]
    summed = subprocess.run(
        ["sha256sum", *names, *more], cwd=folder, capture_output=True, check=True
    )
    (folder / "SHA256SUMS").write_bytes(summed.stdout)


@contextmanager
def edited_image(folder):
    image = image_of(folder)
    yield image
    (folder / "table.json").write_text(json.dumps(image))
