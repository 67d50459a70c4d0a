"""`hh import` refuses a folder that is damaged or edited, says why, and commits nothing."""

import hashlib
import shutil
from pathlib import Path

import pytest

from backups import (
    TWO_KEYS,
    Backups,
    parts_of,
    refusal,
)
from edited_exports import edited_image, write_sums
from harness import (
    flip_bit,
    running_cluster,
    wait_until,
)


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("target"), 3) as running:
        yield running


@pytest.fixture(scope="module")
def sound(cluster, tmp_path_factory):
    """Two runs and a fresh part, from another cluster, so that the target has none of them."""
    made = Backups(cluster, "sound_export", tmp_path_factory.mktemp("sound"))
    made.publish(*TWO_KEYS, count=4000)
    made.change("compact")
    made.publish(count=1000)
    return made.export()


@pytest.fixture
def folder(sound, tmp_path):
    """A copy to damage."""
    return shutil.copytree(sound, tmp_path / "export")


PART_DAMAGE = {
    "magic": lambda path: flip_bit(path, 0),
    "page": lambda path: flip_bit(path, 3000),
    "footer": lambda path: flip_bit(path, -20),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "longer": lambda path: path.write_bytes(path.read_bytes() + b"\0"),
    "empty": lambda path: path.write_bytes(b""),
    "another part": lambda path: shutil.copy(parts_of(path.parents[1])[0], path),
    "missing": Path.unlink,
}


@pytest.mark.parametrize("sums", ["old sums", "new sums"])
@pytest.mark.parametrize("damage", PART_DAMAGE)
def test_a_damaged_part_is_named(target, table, folder, damage, sums):
    part = parts_of(folder)[-1]
    PART_DAMAGE[damage](part)
    if sums == "new sums":
        write_sums(folder)
    before = target.stored_parts()
    assert part.stem in refusal(target, "import", table, folder)
    wait_until(lambda: target.stored_parts() <= before, "the good parts are gone again")


@pytest.mark.parametrize("name", ["SHA256SUMS", "table.json"])
@pytest.mark.parametrize("damage", ["missing", "empty", "halved", "flipped"])
def test_a_damaged_list_is_named(target, table, folder, name, damage):
    path = folder / name
    if damage == "missing":
        path.unlink()
    elif damage == "flipped":
        flip_bit(path, 20)
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 * (damage == "halved")])
    assert name in refusal(target, "import", table, folder)


def test_an_edit_of_the_image_is_noticed(target, table, folder):
    with edited_image(folder) as image:
        image["retention_s"] = 1
    assert "table.json" in refusal(target, "import", table, folder)
    write_sums(folder)  # Which shows that the next test's errors are not those of write_sums().
    target.run("import", table, folder)
    assert target.json("describe", table)["retention_s"] == 1


IMAGE_DAMAGE = {
    "newer format": (lambda image: image.update(format=3), "format"),
    "path for a name": (lambda image: image.update(table="../../outside"), "table name"),
    "no columns": (lambda image: image.pop("columns"), "columns"),
    "wrong type": (lambda image: image.update(parts="none"), "parts"),
    "unknown type": (lambda image: image["columns"][0].update(type="int7"), "int7"),
    "unknown key": (lambda image: image["keys"][0].update(column="absent"), "absent"),
    "odd buckets": (lambda image: image["keys"][0].update(buckets=3), "bucket"),
    "pin out of range": (lambda image: image["keys"][0].update(pin_list=[[1, 2]]), "bucket"),
    "reused field id": (lambda image: image.update(last_column_id=1), "column"),
    "part left out": (lambda image: image["parts"].pop(), "part"),
    "part twice": (lambda image: image["parts"].append(image["parts"][0]), "part"),
    "row count": (lambda image: image["parts"][0].update(rows=1), "part"),
    "cell out of range": (lambda image: image["parts"][0].update(cell=[0, 2]), "part"),
    "short cell": (lambda image: image["parts"][0].update(cell=[0]), "part"),
    "odd grid": (lambda image: image["parts"][0].update(grid=[2, 0]), "grid"),
    "short grid": (lambda image: image["parts"][0].update(grid=[2]), "grid"),
    "grid beyond the buckets": (lambda image: image["parts"][0].update(grid=[4, 1]), "grid"),
    "cell beyond the grid": (lambda image: image["parts"][0].update(cell=[0, 1]), "grid"),
    "tail out of range": (lambda image: image["parts"][0].update(tail_offset=2**40), "part"),
}


@pytest.mark.parametrize("damage", IMAGE_DAMAGE)
def test_a_wrong_image_with_right_sums_is_refused(target, table, folder, damage):
    edit, word = IMAGE_DAMAGE[damage]
    with edited_image(folder) as image:
        edit(image)
    write_sums(folder)
    assert word in refusal(target, "import", table, folder)


@pytest.mark.parametrize("absolute", [False, True], ids=["relative", "absolute"])
def test_an_id_does_not_lead_out_of_the_folder(target, table, folder, tmp_path, absolute):
    """The file that it leads to is a good part, so following it would succeed."""
    name = str(tmp_path / "outside") if absolute else "../../outside"
    with edited_image(folder) as image:
        part = image["parts"][0]
        (folder / f"parts/{part['id']}.parquet").rename(tmp_path / "outside.parquet")
        part["id"] = name
        ids = "".join(sorted(part["id"] for part in image["parts"]))
        image["parts_digest"] = hashlib.sha256(ids.encode()).hexdigest()
    write_sums(folder, str(Path("parts") / f"{name}.parquet"))
    assert "outside" in refusal(target, "import", table, folder)


def test_a_key_s_name_is_never_a_path(target, table, folder, tmp_path):
    name = f"{'../' * 20}{tmp_path}/outside"
    with edited_image(folder) as image:
        image["keys"][0]["column"] = image["columns"][1]["name"] = name
    write_sums(folder)
    before = target.tables()
    target.run("import", table, folder)
    assert target.tables() == before | {f"default.{table}": 5000}
    assert target.json("describe", table)["keys"][0]["column"] == name
    assert list(tmp_path.iterdir()) == [folder]
