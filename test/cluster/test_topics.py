"""A project's topics at a real broker, and what that lets each user do."""

import time

import pytest
from confluent_kafka import KafkaException
from confluent_kafka.admin import (
    AdminClient,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialDeletion,
    UserScramCredentialUpsertion,
)

from harness import running_cluster, wait_until
from streams import (
    Ingest,
    Topic,
    add_topic,
    is_turned_away,
    next_value,
    own_settings,
    without_broker,
)
from teams import add_team, add_user, fresh

REFUSED = "TOPIC_AUTHORIZATION_FAILED"


@pytest.fixture(scope="module")
def cluster(kafka_cluster):
    return kafka_cluster


@pytest.fixture
def topic(team):
    made = add_topic(team.owner, project=team.name)
    made.send("first")
    return made


def test_a_topic_is_made_listed_and_dropped(team):
    name = f"{team.name}.clicks"
    team.owner.run("topic", "create", name, "--partitions", 3, "--schema", "id=int64,at=date")
    Topic(team.owner, name).send("a", "b", partition=2)
    [listed] = team.owner.json("topic", "ls")
    assert [listed[key] for key in ("name", "partitions", "records")] == [name, 3, 2]
    assert b"at      date" in team.owner.run("topic", "schema", name).stdout
    changed = team.owner.json("topic", "schema", name, "id=decimal(9,2)")
    assert [column["type"] for column in changed["columns"]] == ["decimal(9,2)"]
    assert "already a topic" in team.owner.refused("topic", "create", name.upper())
    assert "still has topics" in team.cluster.run("project", "remove", team.name, status=1).stderr

    team.owner.run("topic", "drop", name)
    assert team.owner.json("topic", "ls") == []
    team.owner.run("topic", "create", name)
    assert team.owner.json("topic", "ls")[0]["records"] == 0
    actions = [entry["action"] for entry in team.owner.json("audit")["entries"]]
    assert {"topic create", "topic schema", "topic drop"} <= set(actions)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a b"], "is not a topic's name"),
        (["x" * 101], "is not a topic's name"),
        (["t", "--partitions", 0], "1 to 256 partitions"),
        (["t", "--schema", "a=whole"], "whole"),
        (["t", "--schema", "a=date,A=date"], "'A'"),
    ],
)
def test_a_wrong_topic_is_refused(team, arguments, cause):
    assert cause in team.owner.refused("topic", "create", *arguments, "--project", team.name)
    assert team.owner.json("topic", "ls") == []


def test_projects_whose_names_kafka_cannot_spell_stay_apart(cluster):
    user = add_user(cluster, name=fresh("zoë "))
    for project in ("Größe 1", "Grüße 1"):
        cluster.run("project", "create", project, "--owner", user.name)
        user.run("topic", "create", f"{project}.t")
        Topic(user, f"{project}.t").send(project)
    assert Topic(user, "Grüße 1.t").first_value() == "Grüße 1".encode()


def test_a_scientist_reads_and_cannot_write(team, topic):
    theirs = Topic(team.add_member("scientist"), topic.name)
    assert theirs.first_value() == b"first"
    with pytest.raises(KafkaException, match=REFUSED):
        theirs.send("second")
    assert "needs a data owner" in theirs.user.refused("topic", "drop", topic.name)


def test_a_login_reaches_no_other_projects_topic_and_no_other_users_group(cluster, topic):
    rivals = add_team(cluster)
    assert "shared with" in rivals.owner.refused("topic", "config", topic.name)
    theirs = add_topic(rivals.owner, project=rivals.name)
    admin = AdminClient(theirs.settings)
    assert set(admin.list_topics(timeout=30).topics) == {theirs.full_name}
    with pytest.raises(KafkaException, match=REFUSED):
        admin.create_topics([NewTopic("own", 1)])["own"].result(30)
    with pytest.raises(KafkaException, match="GROUP_AUTHORIZATION_FAILED"):
        theirs.first_value(**{"group.id": topic.settings["group.id"]})
    theirs.full_name = topic.full_name
    with pytest.raises(KafkaException, match=REFUSED):
        theirs.first_value()
    with pytest.raises(KafkaException, match=REFUSED):
        theirs.send("forged")


def test_a_share_lets_read_until_it_ends(cluster, team, topic):
    partners = add_team(cluster)
    team.owner.run("topic", "share", topic.name, partners.name)
    assert [each["access"] for each in partners.owner.json("topic", "ls")] == ["shared"]
    theirs = Topic(partners.owner, topic.name)
    with pytest.raises(KafkaException, match=REFUSED):
        theirs.send("second")
    partners.owner.run("sql", f"create table {partners.table} (word text)")
    ingest = Ingest(partners.owner, topic.name, partners.table)
    assert ingest.rows() == [("first",)]

    with theirs.consumer() as consumer:
        assert next_value(consumer) == b"first"
        team.owner.run("topic", "unshare", topic.name, partners.name)
        time.sleep(1)  # A fetch that the broker has allowed already waits this long for records.
        topic.send("secret")
        with pytest.raises(KafkaException, match=REFUSED):
            next_value(consumer)
    assert "is shared with" in ingest.wait_for(state="failed")["fault"]
    assert partners.owner.sql(f"from {partners.table}") == [("first",)]


@pytest.mark.parametrize("how", ["revoked", "rotated", "expired", "user removed"])
def test_a_login_ends_with_its_token(cluster, team, topic, how):
    member = team.add_member("owner")
    holder = member.with_new_token(*["--expires", "4s"] * (how == "expired"))
    theirs = Topic(holder, topic.name)
    connected = theirs.producer()
    theirs.send("second", producer=connected)
    if how == "revoked":
        member.run("token", "revoke", holder.token_id)
    elif how == "rotated":
        holder.run("token", "rotate")
    elif how == "user removed":
        cluster.run("user", "remove", member.name)
    else:
        admin, login = AdminClient(own_settings(cluster)), theirs.settings["sasl.username"]
        wait_until(lambda: login not in admin.describe_user_scram_credentials().result(), "it ends")
    with pytest.raises(KafkaException, match=REFUSED):
        theirs.send("third", producer=connected)
    wait_until(lambda: is_turned_away(theirs.settings), "the login is refused")


def test_a_limited_token_reaches_only_its_project(cluster, team, topic):
    other = add_team(cluster, team.owner)
    theirs = add_topic(team.owner.with_new_token("--project", other.name), project=other.name)
    theirs.full_name = topic.full_name
    with pytest.raises(KafkaException, match=REFUSED):
        theirs.first_value()


def test_only_an_administrator_adopts_a_topic_that_the_brokers_have(cluster, team):
    name = f"{team.name}.theirs"
    admin = AdminClient(own_settings(cluster))
    admin.create_topics([NewTopic(name, 2)])[name].result(30)
    assert "--adopt" in team.owner.refused("topic", "create", name)
    assert "not an administrator" in team.owner.refused("topic", "create", name, "--adopt")
    team.owner.run("project", "add-member", team.name, "admin", "--role", "owner")
    assert cluster.json("topic", "create", name, "--adopt")["partitions"] == 2


def test_a_revocation_reaches_a_broker_that_was_down(cluster, team, topic):
    member = team.add_member("scientist")
    theirs = Topic(member, topic.name)
    with without_broker(cluster):
        cluster.run("user", "remove", member.name)
        [listed] = team.owner.json("topic", "ls")
        assert listed["records"] is None and "Kafka at 127.0.0.1" in listed["fault"]
    wait_until(lambda: is_turned_away(theirs.settings), "the login is refused")
    # After a restart, a used group may wait for members that have left.
    assert topic.first_value(**{"group.id": topic.settings["group.id"] + ".new"}) == b"first"


def test_logins_outlast_a_restart_of_the_broker_after_one_was_removed(tmp_path):
    """See `anchor_login` in runtime/engine/stream/broker_access.cpp."""
    with running_cluster(tmp_path, nodes=2, kafka=True) as cluster:
        admin = AdminClient(own_settings(cluster))
        topic = add_topic(cluster)
        name = "removed.akcurkqn"  # Its hash in Java is 0, so it comes before users' logins.
        scram = ScramMechanism.SCRAM_SHA_512
        for change in (
            UserScramCredentialUpsertion(name, ScramCredentialInfo(scram, 4096), b"secret"),
            UserScramCredentialDeletion(name, scram),
        ):
            admin.alter_user_scram_credentials([change])[name].result(30)
        with without_broker(cluster):
            pass
        assert not is_turned_away(topic.settings)
        topic.send("after")


def test_kafka_is_added_to_a_running_cluster_and_speaks_tls(tmp_path):
    with running_cluster(tmp_path / "hôme", nodes=2, tls=True) as cluster:
        assert "`hh up --kafka`" in cluster.run("topic", "create", "t", status=1).stderr
        cluster.run("up", "--kafka")
        topic = add_topic(cluster, "--schema", "id=int64")
        assert topic.settings["security.protocol"] == "SASL_SSL"
        topic.send({"id": 7})
        assert Ingest(cluster, topic.name, "ids").rows() == [(7,)]


def test_brokers_that_enforce_nothing_get_no_topic(tmp_path):
    (tmp_path / "kafka").mkdir()
    (tmp_path / "kafka/own.properties").write_text("authorizer.class.name=\n")
    with running_cluster(tmp_path, nodes=2, kafka=True) as cluster:
        assert "No Authorizer" in cluster.run("topic", "create", "t", status=1).stderr
        assert AdminClient(own_settings(cluster)).list_topics(timeout=30).topics == {}


def test_brokers_that_open_unlisted_topics_keep_ours_closed(tmp_path):
    (tmp_path / "kafka").mkdir()
    (tmp_path / "kafka/own.properties").write_text("allow.everyone.if.no.acl.found=true\n")
    with running_cluster(tmp_path, nodes=2, kafka=True) as cluster:
        rivals = add_team(cluster)
        theirs = add_topic(rivals.owner, project=rivals.name)
        theirs.full_name = cluster.json("topic", "create", "t")["topic"]
        with pytest.raises(KafkaException, match=REFUSED):
            theirs.send("forged")


def test_a_jar_with_another_checksum_is_not_installed(cluster, tmp_path):
    jar = tmp_path / "mirror/org/apache/kafka/kafka_2.13/4.4.0/kafka_2.13-4.4.0.jar"
    jar.parent.mkdir(parents=True)
    jar.write_text("not Kafka")
    mirror = {"HH_MAVEN_URL": (tmp_path / "mirror").as_uri(), "XDG_CACHE_HOME": str(tmp_path)}
    assert "checksum" in cluster.run("up", "--kafka", env=mirror, status=1).stderr
    assert list((tmp_path / "hungry-hippos/jars").iterdir()) == []
