"""Names that 0.1.0 stored stay reachable, and its tokens and shares come under today's rules."""

import json
import shutil
from urllib.parse import quote

import pytest

from odd_names import OWNERS, TABLES, cluster_with_odd_names
from routes import at_once, bearer, get, outcome, path_of, refused
from sharees import everything_about, readable_versions
from teams import statuses


@pytest.fixture(scope="class")
def cluster(tmp_path_factory):
    with cluster_with_odd_names(tmp_path_factory.mktemp("odd")) as running:
        yield running


def owner_of(cluster, table):
    return cluster.holders[OWNERS[table.partition(".")[0]]]


def own_names(user, table, *flags):
    return sorted(user.scan(table, *flags)["own_name"].to_pylist())


def row(text):
    return json.dumps({"own_name": text}).encode()


def members(cluster, project):
    shown = cluster.json("project", "show", project)
    assert shown["name"] == project
    return {member["user"]: member["role"] for member in shown["members"]}


class TestReading:
    @pytest.mark.parametrize("table", TABLES, ids=ascii)
    def test_each_spelling_reaches_its_own_table(self, cluster, table):
        user, (project, name) = owner_of(cluster, table), table.split(".")
        assert user.json("describe", table)["name"] == table
        assert own_names(user, table) == own_names(user, table.replace("or", "OR")) == [table]
        assert own_names(user, name, "--project", project) == [table]
        assert user.sql(f'from "{project}"."{name}"') == [(table,)]
        headers = bearer(user.token) | {"X-HH-Project": quote(project)}
        preview = get(user.api.urls[0], "/v1" + path_of("tables", table, "preview"), headers)
        assert json.loads(preview.text)["rows"] == [[table]]

    def test_twins_meet_in_one_query(self, cluster):
        query = 'select a.own_name, b.own_name from sales.orders a, sales."orders " b'
        assert cluster.holders["ana"].sql(query) == [("sales.orders", "sales.orders ")]

    def test_any_other_spelling_means_the_clean_name(self, cluster):
        ana, twin = cluster.holders["ana"], cluster.holders["ana "]
        for given in ("sales.orders  ", "sales  .orders", " sales.\u200borders"):
            assert own_names(ana, given) == ["sales.orders"]
            twin.refused("scan", given)
        assert own_names(ana, "sales\u00a0.orders ") == ["sales.orders "]
        assert own_names(twin, "sales .orders  ") == ["sales .orders"]

    def test_twins_have_none_of_each_other_s_rights(self, cluster):
        ana, twin = cluster.holders["ana"], cluster.holders["ana "]
        for user, theirs in ((ana, "sales "), (twin, "sales")):
            user.refused("scan", f"{theirs}.orders")
            user.refused("scan", "orders", "--project", theirs)
            user.refused("project", "show", theirs)
            user.refused("audit", "--project", theirs)
            user.refused("project", "add-member", theirs, user.name, "--role", "owner")
            user.run("publish", f"{theirs}.new", "-", stdin=row("new"), status=1)
        for user, other in ((ana, twin), (twin, ana)):
            user.refused("token", "ls", "--user", other.name)
            user.refused("token", "create", "--user", other.name)
        limited = cluster.holders["ana , limited"]
        assert set(limited.tables()) == {"sales .orders", "sales .orders ", "sales.orders "}

    def test_nothing_new_may_look_like_them(self, cluster):
        api = cluster.holders["admin"].api
        for path, names in (
            ("/users", ["ana ", "ana  ", "ben", "ben\u200b", "BEN ", "Zoë", "Zoe\u0308"]),
            ("/projects", ["sales ", " sales", "lab", "lab\u00a0", "LAB "]),
        ):
            for name in names:
                with refused("conflict"):
                    api.post(path, name=name)

    def test_lists_show_them_in_quotes(self, cluster):
        def quoted(user, *command):
            lines = user.run(*command).stdout.decode().splitlines()
            return sum(line.lstrip().startswith(("'", '"')) for line in lines)

        assert quoted(cluster, "user", "ls") == 3
        assert quoted(cluster, "project", "ls") == 2
        assert quoted(cluster.holders["ana "], "ls") == 3
        assert quoted(cluster.holders["ana"], "ls") == 1

    def test_old_tokens_have_no_maker_and_old_commits_no_user(self, cluster):
        assert {token["made_by"] for token in cluster.holders["root"].json("token", "ls")} == {None}
        history = cluster.holders["ana"].json("history", "sales.staff")
        assert {version["user"] for version in history} == {None}


class TestChanging:
    def test_an_old_share_starts_at_the_last_version_that_0_1_0_made(self, cluster):
        ana, guest = cluster.holders["ana"], cluster.holders["ben\u200b"]
        assert readable_versions(guest.api, ana.api, "sales.staff") == [4]
        ana.run("publish", "sales.staff", "-", stdin=b"id,name\n4,dee\n")
        ana.run("share", "sales.staff", "guests")
        assert readable_versions(guest.api, ana.api, "sales.staff") == [4, 5]
        seen = everything_about(guest.api, "sales.staff")
        assert "bob" in seen and "hushed" not in seen

    @pytest.mark.parametrize("table", TABLES, ids=ascii)
    def test_each_table_takes_its_own_changes(self, cluster, tmp_path, table):
        user = owner_of(cluster, table)
        assert user.json("publish", table, "-", stdin=row("published"))["table"] == table
        assert user.api.upload(table, row("uploaded"))["table"] == table
        assert own_names(user, table) == sorted([table, "published", "uploaded"])
        user.run("export", table, tmp_path)
        for command, *arguments in (
            ["delete", "--where", "own_name = 'published'"],
            ["alter", "--add", "n=int64"],
            ["meta set", "--tags", "odd"],
            ["reshard", "--shard-by", "own_name", "--buckets", 2],
            ["compact", "--all"],
            ["import", tmp_path, "--overwrite"],
            ["rollback", 1],
            ["demote"],
            ["promote"],
            ["drop"],
            ["undrop"],
        ):
            assert user.json(*command.split(), table, *arguments)["table"] == table, command
        vacuumed = user.json("vacuum", table, "--retain", 0)["tables"]
        assert [each["table"] for each in vacuumed] == [table]
        for each in TABLES:
            assert own_names(owner_of(cluster, each), each) == [each]

    def test_shares_go_to_the_project_and_table_spelled(self, cluster):
        ana, twin, zoe = (cluster.holders[name] for name in ("ana", "ana ", "Zoe\u0308"))
        table = "lab\u00a0.cafe\u0301"
        assert zoe.json("share", table, "sales ") == {"table": table, "project": "sales "}
        zoe.run("unshare", table, "sales")
        assert own_names(twin, table) == [table]
        ana.refused("scan", table)
        zoe.run("unshare", table, "sales ")
        twin.refused("scan", table)

        twin.refused("scan", "sales.orders")
        ana.run("unshare", "sales.orders", "sales ")
        assert own_names(twin, "sales.orders ") == ["sales.orders "]
        ana.run("unshare", "sales.orders ", "sales ")
        twin.refused("scan", "sales.orders ")

    def test_members_quotas_and_tokens_go_by_the_spelling_too(self, cluster):
        twin = cluster.holders["ana "]
        twin.run("project", "add-member", "sales ", "ana", "--role", "scientist")
        twin.run("project", "add-member", "sales ", "ben\u200b", "--role", "owner")
        expected = {"ana ": "owner", "ana": "scientist", "ben\u200b": "owner"}
        assert members(cluster, "sales ") == expected
        twin.run("project", "remove-member", "sales ", "ana")
        assert set(members(cluster, "sales ")) == {"ana ", "ben\u200b"}
        assert members(cluster, "sales") == {"ana": "owner"}

        cluster.run("project", "quota", "sales ", "1GiB")
        quotas = {each["name"]: each["quota_bytes"] for each in cluster.json("project", "ls")}
        assert (quotas["sales"], quotas["sales "]) == (None, 2**30)
        token = cluster.json("token", "create", "--user", "ana ", "--project", "sales ")
        assert (token["user"], token["project"]) == ("ana ", "sales ")

    def test_a_new_table_in_an_odd_project_has_a_clean_name_there(self, cluster):
        twin = cluster.holders["ana "]
        assert twin.json("publish", "sales .new ", "-", stdin=row("new"))["table"] == "sales .new"
        assert twin.json("rename", "sales .new", "sales .newer ")["table"] == "sales .newer"
        twin.run("drop", "sales .newer")

    def test_they_outlast_the_loss_of_zookeeper(self, cluster):
        cluster.run("down")
        shutil.rmtree(cluster.home / "zookeeper")
        cluster.run("recover")
        for table in TABLES:
            assert own_names(owner_of(cluster, table), table) == [table]


class TestTidyingUp:
    def test_a_table_can_be_renamed_to_a_clean_name(self, cluster):
        ana, zoe = cluster.holders["ana"], cluster.holders["Zoe\u0308"]
        assert "already" in ana.refused("rename", "sales.orders ", "sales.orders")
        assert ana.json("rename", "sales.orders ", "sales.old ")["table"] == "sales.old"
        assert own_names(ana, "sales.old") == ["sales.orders "]
        assert own_names(ana, "sales.orders ") == ["sales.orders"]
        assert own_names(cluster.holders["ana "], "sales.old") == ["sales.orders "]

        zoe.run("rename", "lab\u00a0.cafe\u0301", "lab\u00a0.café")
        assert list(zoe.tables()) == ["lab\u00a0.café"]

    def test_a_dropped_one_comes_back(self, cluster):
        ana = cluster.holders["ana"]
        ana.run("publish", "sales.gone", "-", stdin=row("clean"))
        assert ana.json("undrop", "sales.gone ")["table"] == "sales.gone "
        assert own_names(ana, "sales.gone ") == ["sales.gone "]
        assert own_names(ana, "sales.gone") == ["clean"]

    def test_dropping_twice_does_not_reach_the_twin(self, cluster):
        twin = cluster.holders["ana "]
        assert twin.json("drop", "sales .orders ")["table"] == "sales .orders "
        for command in (["drop"], ["delete", "--where", "true"], ["scan"]):
            twin.refused(command[0], "sales .orders ", *command[1:])
        twin.run("publish", "sales .orders ", "-", "--overwrite", stdin=row("stray"), status=1)
        assert own_names(twin, "sales .orders") == ["sales .orders"]

    def test_the_twins_can_be_removed(self, cluster):
        ana, twin = cluster.holders["ana"], cluster.holders["ana "]
        for table in twin.tables():
            if table.startswith("sales ."):
                twin.run("drop", table)
        twin.run("vacuum", "--retain", 0)
        for status in (0, 1):  # A repeat must not reach the clean twin.
            cluster.run("project", "remove", "sales ", status=status)
            cluster.run("user", "remove", "ana ", status=status)
        assert statuses(ana.api, twin.token) == {401}
        assert members(cluster, "sales") == {"ana": "owner"}
        assert own_names(ana, "sales .orders") == ["sales.orders"]


class TestAdministrators:
    """No token here was made by another, so `admin` and `root` do not depend on each other."""

    def test_one_lasting_unlimited_token_stays(self, cluster):
        names = ("admin", "root", "root, expiring", "root, limited")
        admin, root, expiring, limited = (cluster.holders[name] for name in names)
        ids = [admin.token_id, root.token_id]
        cluster.run("project", "add-member", "default", "root", "--role", "owner")
        api = expiring.api
        outcomes = at_once(
            lambda i: outcome(api.send, "DELETE", f"/tokens/{ids[i]}", url=api.urls[i]), range(2)
        )
        assert sorted(outcomes) == ["conflict", "done"]
        left = (admin, root)[outcomes.index("conflict")]
        assert statuses(api, left.token) == statuses(api, limited.token) == {200}
        for method, body in (("DELETE", b""), ("PUT", b'{"admin": false}')):
            with refused("conflict"):
                api.send(method, f"/users/{left.name}", body)
        left.api.send("DELETE", f"/tokens/{expiring.token_id}")
        with refused("conflict"):
            left.api.send("DELETE", f"/tokens/{left.token_id}")


class TestTheWayBackIn:
    def test_a_new_admin_token_file_makes_admin_an_administrator_again(self, cluster):
        root = cluster.holders["root"]
        assert root.api.put("/users/admin", admin=False)["admin"] is False
        cluster.run("down")
        (cluster.home / "token").write_text("another-token-for-the-first-administrator\n")
        cluster.run("up")
        assert cluster.json("whoami")["admin"] is True
