"""Every feature is in use at once, under random faults. HH_CHAOS_SECONDS and HH_CHAOS_SEED vary it.

A failure leaves the clusters' folders, and `history.log` with the times of faults and failures.
"""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from chaos.appends import Appends, Backups, Batches, Reads, Vacuums
from chaos.company import CompanySignIns, company_servers
from chaos.faults import FILLS, Faults
from chaos.ingests import Ingests
from chaos.ledger import LoggedFollower, Replication, Sql
from chaos.project import Files, Jobs, Tokens
from chaos.tools import Notebooks, Objects, Spark, spark_session
from chaos.upserts import Upserts
from chaos.watch import Watch, listed
from chaos.workload import PROJECT, Progress, Record
from checker import Checker
from harness import assert_placed, running_cluster, small_disk
from identity_servers import sign_in_setting
from job_runs import Member
from object_store import running_store
from replicas import Site
from teams import Team, add_user
from traffic import stored_files

SETTINGS = """session-timeout-ms = 4000
repair-grace-s = 1
scrub-interval-s = 60
upkeep-interval-s = 1
replaced-grace-s = 1
"""
SEED = int(os.environ.get("HH_CHAOS_SEED", "1"))
SECONDS = int(os.environ.get("HH_CHAOS_SECONDS", "30"))
IS_LONG = SECONDS >= 120
# A short run must hurry for everything to happen in it. A long one leaves the machine usable.
SLOWNESS, LONGEST_REST_S = (5, 10) if IS_LONG else (1, 0.5)
LEAST_SUCCESSES = 1 + SECONDS // 600
LOOK_EVERY_S, REPORT_EVERY_S = 10, 300


@contextmanager
def small_disk_kept_on_failure(folder):
    with small_disk(folder, "512m") as mounted:
        try:
            yield mounted
        except BaseException:
            shutil.copytree(folder, folder.with_name("data-at-failure"))
            raise


def with_other_programs(site, member, record, batches, stack):
    """Spark and JupyterLab alone would need more time to start than a short run has."""
    folder = site.home.parent
    (folder / "store").mkdir()
    store = stack.enter_context(running_store(folder / "store"))
    spark = stack.enter_context(spark_session(site, folder / "spark"))
    return [
        Objects(site, record, batches, store),
        Spark(site, record, batches, spark),
        Notebooks(member, record, batches),
    ]


def all_workloads(follower, record, provider, stack):
    """In the order of their last checks, which may need replication to have caught up."""
    site, replica = follower.source, follower.destination
    team = Team(site.cluster, PROJECT, site)
    member = Member(team, team.add_member("owner"))
    batches = Batches(site, record)
    sql = Sql(site, record, batches)
    return [
        *(kind(site, record, batches) for kind in (Appends, Appends, Reads, Vacuums, Backups)),
        sql,
        *(with_other_programs(site, member, record, batches, stack) if IS_LONG else []),
        CompanySignIns(site, record, provider),
        Upserts(site, record),
        Ingests(site, record),
        Files(member, record),
        Jobs(member, record, every_s=30 if IS_LONG else 10),
        Replication(site, record, follower, sql),
        Tokens(member, record, site.cluster, replica),
    ]


@contextmanager
def running(workloads, record):
    """A workload that fails sets `record.stop`, and its error is raised at the block's end."""
    with ThreadPoolExecutor(len(workloads)) as pool:
        threads = [pool.submit(workload.keep_going, SLOWNESS) for workload in workloads]
        try:
            yield
        finally:
            record.stop.set()
    for thread in threads:
        thread.result()


def report(start, faults, record, watch, with_causes=False):
    lines = [f"\nafter {time.monotonic() - start:.0f} s: {listed(faults.done)}"]
    print(*lines, *record.summary(with_causes), *watch.summary(), sep="\n", flush=True)


def make_faults(start, faults, progress, watch):
    """Until the time is up, and every operation has succeeded often enough under faults."""
    looked = reported = time.monotonic()
    for _ in faults.one_by_one(LONGEST_REST_S):
        now, lacking = time.monotonic(), progress.lacking(lambda _: LEAST_SUCCESSES)
        is_enough = now - start > SECONDS and faults.all_have_come() and not lacking
        if is_enough or faults.record.stop.is_set():
            return
        if now - looked > LOOK_EVERY_S:
            watch.look()
            looked = now
        if now - reported > REPORT_EVERY_S:
            report(start, faults, faults.record, watch)
            reported = now


def assert_healed(cluster):
    cluster.run("status", "--wait", 100)
    assert cluster.json("fsck", "--repair", status=None)["healthy"]


def assert_only_needed_files(site):
    # A node that has left may still have files that were replaced just before.
    for mark in site.home.glob("node*/data/removed"):
        shutil.rmtree(mark.with_name("tables"))
    tables = site.names()
    for table in tables:
        site.run("alter", table, "--auto-compact", "off")
        site.run("compact", table)
    site.run("status", "--wait", 100)
    for table in tables:
        files = stored_files(
            site, table, lambda t=table: site.run("vacuum", t, "--retain", 0, status=None)
        )
        Checker.check_end(True, files)
        assert_placed(site, table)
    assert site.json("fsck")["healthy"]


def test_nothing_is_lost_or_doubled(tmp_path, monkeypatch):
    home, record = tmp_path / "source", Record(tmp_path / "history.log")
    with ExitStack() as stack:
        mounted = stack.enter_context(small_disk_kept_on_failure(home / FILLS / "data"))
        provider, sections = stack.enter_context(company_servers(tmp_path))
        settings = SETTINGS + sign_in_setting(tmp_path, **sections)
        clusters = [
            stack.enter_context(running_cluster(home, 4, settings, tls=True, kafka=True, zones=2)),
            stack.enter_context(running_cluster(tmp_path / "replica", 3, SETTINGS)),
        ]
        monkeypatch.setenv("SSL_CERT_FILE", str(home / "tls/ca.pem"))  # For the HTTP helpers.
        monkeypatch.setenv("HH_HOME", str(home))  # For Spark, like the next.
        monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        # Only administrators can back up, and replicate users.
        sites = [Site(each, PROJECT, add_user(each, "--admin")) for each in clusters]
        follower = stack.enter_context(LoggedFollower(*sites))
        workloads = all_workloads(follower, record, provider, stack)
        faults, watch = Faults(follower, record, mounted, SEED), Watch(*clusters)
        start = time.monotonic()
        try:
            with running(workloads, record):
                make_faults(start, faults, Progress(record, workloads), watch)
        finally:
            report(start, faults, record, watch, with_causes=True)

        for cluster in clusters:
            assert_healed(cluster)
        for workload in workloads:
            workload.check_end()
        assert_only_needed_files(sites[0])
        faults.assert_none_has_died()
        watch.look()
