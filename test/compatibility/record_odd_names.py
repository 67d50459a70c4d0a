"""Records odd_names.tar.xz: a stopped cluster with what only 0.1.0 could store.

    HH_BUILD=BUILD_OF_0.1.0 PYTHONPATH=test/cluster python test/compatibility/record_odd_names.py

Names that look alike, tokens that no other made, and a share that has no start. Each table's one
row holds the table's name. HH_HOME/tokens.json has the tokens' secrets.
"""

import json
import tempfile
from pathlib import Path

from record_data import OF_THIS_RUN, pack, take_addresses_out_of_the_ring
from records import NO_UPKEEP

from harness import running_cluster
from odd_names import ARCHIVE, OWNERS, TABLES
from teams import add_user


def play(cluster):
    users = {name: add_user(cluster, name=name) for name in dict.fromkeys(OWNERS.values())}
    for project, owner in OWNERS.items():
        cluster.run("project", "create", project, "--owner", owner)
    assert "sales " in [project["name"] for project in cluster.json("project", "ls")], "not 0.1.0"
    for table in [*TABLES, "sales.gone "]:
        owner = users[OWNERS[table.partition(".")[0]]]
        owner.run("publish", table, "-", stdin=json.dumps({"own_name": table}).encode())
    ana = users["ana"]
    ana.run("drop", "sales.gone ")
    ana.run("share", "sales.orders ", "sales ")

    staff = b"id,name,hushed_pay\n1,bob,hushed-1\n2,hushed,hushed-2\n"
    ana.run("publish", "sales.staff", "-", stdin=staff)
    ana.run("delete", "sales.staff", "--where", "id = 2")
    ana.run("alter", "sales.staff", "--drop", "hushed_pay")
    ana.run("share", "sales.staff", "guests")
    ana.run("publish", "sales.staff", "-", stdin=b"id,name\n3,eve\n")

    root = add_user(cluster, "--admin", name="root")
    users |= {
        "root": root,
        "root, expiring": root.with_new_token("--expires", "5000w"),
        "root, limited": root.with_new_token("--project", "default"),
        "ana , limited": users["ana "].with_new_token("--project", "sales "),
    }
    secrets = {name: user.token for name, user in users.items()}
    (cluster.home / "tokens.json").write_text(json.dumps(secrets))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        home.mkdir()
        for name in ("secret", "token"):
            (home / name).write_text(f"the-public-{name}-of-a-recorded-cluster\n")
        with running_cluster(home, 2, NO_UPKEEP) as cluster:
            play(cluster)
            take_addresses_out_of_the_ring(cluster)
        for pattern in [*OF_THIS_RUN, "cluster.json", "*/node.toml"]:
            for path in home.glob(pattern):
                path.unlink()
        pack(home, ARCHIVE)


if __name__ == "__main__":
    main()
