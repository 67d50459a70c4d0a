"""A share shows no version from before it, and nothing of a column that has been dropped."""

import io
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import running_cluster, write_rows
from routes import bearer, get, refused
from sharees import decoded, everything_about, ids_by_each_route, ranges, readable_versions
from teams import add_team

# Each is its column's least or greatest value, so that statistics hold it too.
STAFF = b"id,name,hushed_pay\n1,ann,aaa-hushed-1\n2,bob,zzz-hushed-2\n3,zed-hushed,mmm-hushed-3\n"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With two replicas, one of its nodes lacks each part."""
    with running_cluster(tmp_path_factory.mktemp("shares") / "home", 3) as running:
        yield running


class Shared:
    """A team's table, and another team that it may be shared with."""

    def __init__(self, cluster, team):
        self.owner, self.table, self.guests = team.owner, team.table, add_team(cluster)
        self.guest = self.guests.owner

    def run(self, command, *arguments, stdin=b""):
        return self.owner.run(*command.split(), self.table, *arguments, stdin=stdin)

    def share(self):
        self.run("share", self.guests.name)

    def append(self, text=b"id,name,hushed_pay\n4,dee,hushed-4\n", *flags):
        self.run("publish", "-", *flags, stdin=text)

    def readable(self):
        return readable_versions(self.guest.api, self.owner.api, self.table)

    def seen(self):
        """All that the guest can get, also through `hh`."""
        commands = [["scan"], ["describe"], ["history"], ["parts"], ["meta", "get"]]
        results = [self.guest.run(*command, self.table) for command in commands]
        for query in ("from {}", "summarize {}", "describe {}", "from {0} a join {0} b using (id)"):
            results.append(self.guest.run("sql", query.format(self.table)))
        said = str([(result.stdout, result.stderr) for result in results])
        return said + everything_about(self.guest.api, self.table)


@pytest.fixture
def staff(cluster, team):
    made = Shared(cluster, team)
    made.append(STAFF, "--shard-by", "id", "--buckets", 1)
    return made


def test_nothing_that_was_dropped_or_deleted_before_the_share_gets_out(staff):
    staff.run("meta set", "--description", "hushed until May")
    staff.run("meta set", "--column", "hushed_pay", "--description", "hushed", "--tags", "hushed")
    staff.run("delete", "--where", "id = 3")
    staff.append(b"id,name,hushed_pay\n4,dee,hushed-4\n", "--id", "hushed-load")
    staff.run("meta set", "--clear")
    staff.run("alter", "--drop", "hushed_pay")
    staff.share()
    staff.append(b"id,name\n5,eve\n")
    assert "hushed" not in staff.guest.refused("scan", staff.table, "--version", 1)
    assert staff.readable() == [7, 8]
    seen = staff.seen()
    assert "bob" in seen and "hushed" not in seen
    assert staff.guest.json("search", "hushed") == []
    assert "hushed" in everything_about(staff.owner.api, staff.table)


def test_a_dropped_column_is_not_in_the_bytes_of_the_newest_version(staff):
    staff.run("alter", "--drop", "hushed_pay")
    staff.share()
    api = staff.guest.api
    for url in api.urls:
        whole, [file] = ranges(api, url, **api.pinned(staff.table))
        assert pq.read_table(io.BytesIO(file)).column_names == ["id", "name"]
        assert b"-hushed-" not in whole and b"hushed_pay" not in whole


def test_a_part_that_is_named_with_a_later_version_lacks_its_deleted_row(staff):
    old = staff.owner.api.pinned(staff.table)
    staff.run("delete", "--where", "id = 3")
    staff.share()
    api = staff.guest.api
    later = old | {"version": 2}
    for route in ("/scan", "/aggregate"):
        assert api.post(route, **later, group_by=["name"])["name"].to_pylist() == ["ann", "bob"]
    whole, [file] = ranges(api, **later)
    assert b"zed-hushed" not in whole and "zed-hushed" not in decoded(file)
    assert staff.readable() == [2] and "zed-hushed" not in staff.seen()


@pytest.fixture
def merged(cluster, team):
    """Version 3 has merged version 1's ids, below 40, with version 2's hushed rows."""
    made = Shared(cluster, team)
    for ids, note in ((range(40), "open"), (range(40, 80), "zzz-hushed")):
        text = "id,team,note\n" + "".join(f"{n},{n % 11},{note}\n" for n in ids)
        made.append(text.encode(), "--shard-by", "id,team", "--buckets", 4)
    made.run("compact")
    return made


def names_of(part):
    """Whatever a plan might call some of its rows."""
    return [part["id"] + end for end in ("", ".past", ".0.0", ".1.0", ".1.0.past")]


@pytest.mark.parametrize(
    "removal", [("delete", "--where", "id >= 40"), ("rollback", 1)], ids=lambda each: each[0]
)
def test_a_sorted_file_gives_no_row_that_went_before_the_share(merged, removal):
    before = merged.owner.json("parts", merged.table)
    assert {part["layout"] for part in before} == {"sorted", "guard"}
    merged.run(*removal)
    merged.share()
    merged.run("compact", "--all")
    assert merged.readable() == [4, 5]
    seen = merged.seen()
    assert "open" in seen and "hushed" not in seen

    api = merged.guest.api
    pinned = api.pinned(merged.table)
    for version, code in ((1, "forbidden"), (3, "forbidden"), (4, "not_found"), (5, "not_found")):
        for part in before:
            for name in names_of(part):
                found = ids_by_each_route(api, **pinned | {"version": version, "parts": [name]})
                # A delete leaves a file that has no match as it is.
                assert found == code or (version == 4 and max(found, default=0) < 40), name


def test_no_name_of_a_sorted_file_gives_a_version_later_rows(cluster, team):
    shared = Shared(cluster, team)
    for first in (0, 40):
        text = "id,team\n" + "".join(f"{n},{n % 11}\n" for n in range(first, first + 40))
        shared.append(text.encode(), "--shard-by", "id,team", "--buckets", 4)
        shared.share()
    shared.run("compact")
    shared.run("vacuum")
    api, parts = shared.guest.api, shared.owner.json("parts", shared.table)
    pinned = api.pinned(shared.table, version=1)
    assert all(name.endswith(".past") for name in pinned["parts"])
    assert ids_by_each_route(api, **pinned) == list(range(40))
    for key in ("id", "team"):
        bare = [part["id"] for part in parts if part["key"] == key]
        assert ids_by_each_route(api, **pinned | {"parts": bare}) == list(range(40))

    guards = [part for part in parts if part["layout"] == "guard"]
    assert guards
    for version in (1, 3):
        for name in (name for guard in guards for name in names_of(guard)):
            asked = pinned | {"version": version, "parts": [name]}
            assert ids_by_each_route(api, **asked) == "not_found", name


def test_a_dropped_column_is_not_in_the_bytes_of_any_sorted_copy(merged):
    merged.run("alter", "--drop", "note")
    merged.share()
    api = merged.guest.api
    for key in ("id", "team"):
        _, files = ranges(api, **api.pinned(merged.table, by=key))
        assert {tuple(pq.read_schema(io.BytesIO(file)).names) for file in files} == {("id", "team")}
    assert merged.readable() == [4] and "hushed" not in merged.seen()


def test_a_row_that_is_deleted_later_stays_in_the_versions_that_were_shared(staff):
    staff.share()
    staff.run("delete", "--where", "id = 3")
    assert staff.readable() == [1, 2]
    assert staff.guest.scan(staff.table, "--version", 1).num_rows == 3


def drop(staff, _):
    staff.run("alter", "--drop", "hushed_pay")


def import_another(staff, folder):
    """Its third column has the dropped one's id."""
    other = f"{staff.table}_other"
    staff.owner.run("publish", other, "-", stdin=b"id,name,town\n1,bob,Oslo\n")
    staff.owner.run("export", other, folder)
    staff.run("import", folder, "--overwrite")


@pytest.mark.parametrize("change", [drop, import_another])
def test_dropping_a_column_later_takes_back_the_versions_that_have_it(staff, tmp_path, change):
    staff.run("delete", "--where", "id = 3")
    staff.share()
    staff.append()
    assert staff.readable() == [2, 3]
    change(staff, tmp_path)
    assert staff.readable() == [4]
    seen = staff.seen()
    assert "bob" in seen and "hushed" not in seen


def test_so_does_a_new_column_of_the_same_name(staff):
    staff.share()
    staff.run("alter", "--drop", "hushed_pay", "--add", "hushed_pay=string")
    assert staff.readable() == [2]
    assert "-hushed-" not in staff.seen()


def test_so_does_a_rollback_to_before_the_column(cluster, team):
    staff = Shared(cluster, team)
    staff.append(b"id,name\n1,bob\n")
    staff.share()
    staff.append(STAFF, "--add-columns")
    staff.run("rollback", 1)
    assert staff.readable() in ([1, 3], [3]) and "hushed" not in staff.seen()


def test_a_rollback_that_brings_a_column_back_shares_it(staff):
    staff.run("alter", "--drop", "hushed_pay")
    staff.share()
    staff.run("rollback", 1)
    assert staff.readable() == [2, 3]
    assert staff.guest.sql(f"select max(hushed_pay) from {staff.table}") == [("zzz-hushed-2",)]
    _, [file] = ranges(staff.guest.api, **staff.guest.api.pinned(staff.table, version=2))
    assert b"hushed_pay" not in file


def test_other_changes_take_no_version_back(staff):
    staff.share()
    staff.run("alter", "--rename", "hushed_pay=pay", "--add", "late=int32")
    staff.run("alter", "--widen", "late=int64")
    staff.run("compact", "--all")
    staff.run("reshard", "--buckets", 2)
    staff.share()  # It is shared already.
    assert staff.readable() == [1, 2, 3, 4, 5]
    staff.run("unshare", staff.guests.name)
    staff.share()
    assert staff.readable() == [5]


def test_each_share_has_its_own_start_which_outlasts_a_restart(cluster, team, staff):
    later = Shared(cluster, team)
    staff.share()
    staff.append()
    later.share()
    staff.append()
    cluster.run("down")
    cluster.run("up")
    assert (staff.readable(), later.readable()) == ([1, 2, 3], [2, 3])

    both = later.guests.add_member("scientist", staff.guests.add_member("scientist"))
    member = later.guests.add_member("scientist", team.add_member("scientist"))
    for user, project, status in (
        (both, staff.guests.name, 200),
        (both, later.guests.name, 403),
        (member, team.name, 200),
        (member, later.guests.name, 403),
    ):
        headers = bearer(user.token) | {"X-HH-Project": project}
        assert get(user.api.urls[0], f"/v1/tables/{team.table}?version=1", headers).status == status
    assert member.scan(team.table, "--version", 1).num_rows == 3


def test_events_from_before_the_share_are_left_out(staff):
    start = staff.owner.api.last_event() - 1
    hushed = staff.table.replace("orders", "hushed_layoffs")
    staff.run("rename", hushed)
    staff.owner.run("rename", hushed, staff.table)
    staff.share()
    staff.append()

    def events(user):
        return user.api.send("GET", f"/events?after={start}")["events"]

    assert [event["version"] for event in events(staff.owner)] == [1, 2, 3, 4]
    assert [event["version"] for event in events(staff.guest)] in ([3, 4], [4])
    assert "layoffs" not in str(events(staff.guest)) + staff.seen()


def test_a_dropped_column_cannot_be_asked_about(staff):
    staff.run("alter", "--drop", "hushed_pay")
    staff.share()
    api = staff.guest.api
    pinned = api.pinned(staff.table)
    for route, fields in (
        (f"/tables/{staff.table}/plan", {"where": "hushed_pay > 'm'"}),
        ("/scan", pinned | {"where": "hushed_pay > 'm'"}),
        ("/scan", pinned | {"columns": ["hushed_pay"]}),
        ("/ranges", pinned | {"columns": ["hushed_pay"]}),
        ("/aggregate", pinned | {"group_by": ["hushed_pay"]}),
    ):
        with refused("invalid"):
            api.post(route, **fields)


def assert_same_answers(shared, *queries):
    for query in queries:
        query = query.format(shared.table)
        expected = shared.owner.sql(query)
        assert expected and shared.guest.sql(query) == expected, query


def test_parts_that_are_encoded_again_give_the_owner_s_answers(cluster, team, tmp_path):
    shared = Shared(cluster, team)
    point = pa.struct({"x": pa.decimal128(20, 2), "tags": pa.list_(pa.string())})
    rows = {
        "hushed": [["hushed"], None, []],
        "id": pa.array([0, 1, 2], pa.int32()),
        "point": pa.array([{"x": Decimal("-0.50"), "tags": ["", None]}, {}, None], point),
        "lookup": pa.array([[("k", 1.5)], [], None], pa.map_(pa.string(), pa.float64())),
        "old": ["a", None, "c"],
    }
    pq.write_table(pa.table(rows), tmp_path / "rows.parquet")
    shared.run("publish", tmp_path / "rows.parquet", "--shard-by", "id", "--buckets", 2)
    shared.run("alter", "--drop", "hushed", "--rename", "old=new", "--widen", "id=int64")
    shared.run("alter", "--add", "old=date")
    shared.append(b"id,point,lookup,new,old\n5000000000,,,d,2024-02-29\n")
    shared.share()
    assert_same_answers(
        shared,
        "from {} order by id",
        "select point.x, old from {} where new >= 'c' order by id",
        "select a.new from {0} a join {0} b on a.id = b.id + 1 order by a.id",
    )


def test_and_so_do_parts_of_many_blocks(cluster, team, tmp_path):
    shared = Shared(cluster, team)
    source = write_rows(tmp_path / "rows.csv", 300_000)
    shared.run("publish", source, "--shard-by", "a", "--buckets", 1)
    shared.run("alter", "--drop", "b")
    shared.share()
    assert_same_answers(
        shared,
        "select count(*), sum(hash(id, a, c, d, note)) from {}",
        "select id, note from {} where id % 50000 = 7 and id > 140000 order by id",
        "select median(d) from {} where c = '2024-02-01'",
    )


def test_a_part_whose_every_column_has_gone_keeps_its_rows(cluster, team):
    shared = Shared(cluster, team)
    shared.append(b"hushed\nhushed-1\nhushed-2\n")
    shared.run("alter", "--add", "id=int64")
    shared.run("alter", "--drop", "hushed")
    shared.share()
    assert_same_answers(shared, "select id, row_number() over () from {}")
    assert "hushed" not in shared.seen()
