"""Spark as a project's job, and in its notebooks."""

import subprocess
from pathlib import Path

import pyspark
import pytest

from job_runs import Member
from notebooks import Lab
from teams import add_team

APPLICATION = """
import org.apache.spark.sql.SparkSession;

public class Count {
  public static void main(String[] arguments) {
    SparkSession spark = SparkSession.builder().getOrCreate();
    System.out.println("rows: " + spark.table(arguments[0]).count());
  }
}
"""


@pytest.fixture(scope="module")
def owner(cluster):
    member = Member(add_team(cluster))
    member.publish("orders")
    return member


def test_a_python_application_reads_and_writes(owner):
    owner.project_files.write("Resources/a helper.zip", b"PK\5\6" + bytes(18))
    owner.project_files.write("Resources/doubling.py", "def double(n): return 2 * n")
    script = """
        import sys, doubling, hippos
        spark = hippos.spark_session()
        ids = spark.table(f"hh.{sys.argv[1]}.orders").rdd.map(lambda row: doubling.double(row.id))
        spark.sql(f"create table hh.{sys.argv[1]}.total as select {ids.sum()} as n")
        print("arguments:", sys.argv[2:])
    """
    flags = ["--spark", "--with", "Resources/doubling.py", "--with", "Resources/a helper.zip"]
    log = owner.output_of(script, owner.project, "--master", "two words", flags=flags)
    assert "arguments: ['--master', 'two words']" in log
    assert owner.scan("total").to_pylist() == [{"n": 90}]


def test_a_jar_runs_its_class(owner, tmp_path):
    (tmp_path / "Count.java").write_text(APPLICATION)
    jars = Path(pyspark.__path__[0], "jars/*")
    for command in (
        ["javac", "-proc:none", "-cp", jars, "Count.java"],
        ["jar", "cf", "a.jar", "Count.class"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    owner.run("files", "put", tmp_path / "a.jar", "Resources/count.jar")
    owner.run(
        "job", "create", "count", "--file", "Resources/count.jar", "--spark", "--class", "Count"
    )
    owner.run("job", "run", "count", "--wait", "--", f"hh.{owner.project}.orders")
    assert "rows: 10\n" in owner.job_log("count")
    assert owner.history("count")[0]["cpu_seconds"] > 1


def test_a_notebook_has_spark(owner):
    try:
        with Lab(owner).kernel() as kernel:
            code = f"print(hippos.spark_session().table('hh.{owner.project}.orders').count())"
            assert kernel.run(code) == "10\n"
    finally:
        owner.run("notebook", "stop")
