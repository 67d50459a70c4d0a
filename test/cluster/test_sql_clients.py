"""What psql, the JDBC driver and SQLAlchemy with pandas learn of a project, and read from it."""

import datetime as dt
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

from harness import TIMEOUT_S
from served_sql import psql, sql_url
from teams import add_team

JDBC_DRIVER = os.environ.get("HH_JDBC_DRIVER", "/usr/share/java/postgresql.jar")


@pytest.fixture(scope="module")
def team(cluster):
    """With a table, a view, one table that is shared with it, and one that is not."""
    team, other = add_team(cluster), add_team(cluster)
    rows = {
        "id": [1, 2],
        "day": [dt.date(2024, 1, 1), dt.date(2024, 2, 29)],
        "price": pa.array([Decimal("1.50"), Decimal("-20000.05")], pa.decimal128(9, 2)),
        "tags": [[], ["a", "b c"]],
    }
    with team.owner.connect(token=team.owner.token, project=team.name) as db:
        db.publish("sales", pa.table(rows), shard_by="id")
        db.table("sales").set_metadata(description="One row a sale")
        db.table("sales").set_metadata(column="day", description="When")
        db.sql("create view cheap as select id, price from sales where price < 1")
    other.owner.publish(other.table)
    other.owner.publish(f"{other.name}.secret")
    other.owner.run("share", other.table, team.name)
    team.partner = other.name
    return team


@pytest.mark.parametrize(
    "command, shown",
    [
        (r"\dt", "{project}|sales|table|"),
        (r"\dt+", "|One row a sale"),
        (r"\dt *.*", "{partner}|orders|table|"),
        (r"\d", "{project}|cheap|view|"),
        (r"\d sales", "id|bigint|||\nday|date|||\nprice|numeric(9,2)|||\ntags|text[]|||\n"),
        (r"\d+ sales", "day|date||||plain|||When"),
        (r"\d+ cheap", "select id, price from sales where price < 1"),
        (r"\d {partner}.orders", "salary|text"),
        (r"\dn", "{partner}|"),
        (r"\l", "{project}|"),
        (r"\du", "user_"),
        ("from cheap", "id|price\n2|-20000.05\n(1 row)"),
        ("select table_name from information_schema.tables order by 1", "cheap\norders\nsales\n(3"),
        ("select count(*) from pg_class", "\n3\n"),
    ],
)
def test_psql(team, command, shown):
    names = {"project": team.name, "partner": team.partner}
    output = psql(team.owner, command.format(**names))
    assert shown.format(**names) in output
    assert "secret" not in output and "default|" not in output and "_hh_views" not in output


def test_jdbc(team):
    port = team.owner.json("sql-url")["port"]
    url = f"jdbc:postgresql://127.0.0.1:{port}/{team.name}"
    source = Path(__file__).with_name("JdbcClient.java")
    result = subprocess.run(
        ["java", "-Duser.timezone=GMT+02:00", "-cp", JDBC_DRIVER, source, url, team.owner.name],
        env=os.environ | {"PGPASSWORD": team.owner.token},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    lines = result.stdout.splitlines()
    assert lines.count("row: [2024-02-29, -20000.05, [a, b c], 2]") == 7
    found = dict(line.split(": ", 1) for line in lines if not line.startswith("row"))
    assert {"int8", "numeric", "_text"} < set(found.pop("types").split(", "))
    schemas = {"information_schema", "pg_catalog", team.name, team.partner}
    assert set(found.pop("schemas").split(", ")) == schemas
    assert found == {
        "catalogs": team.name,
        "tables": "sales/TABLE/One row a sale, cheap/VIEW/null",
        "columns": "id/int8/-5/null, day/date/91/When, price/numeric/2/null, tags/_text/2003/null",
        "digits": "9/2",
        **dict.fromkeys(["primary keys", "foreign keys", "indexes"], ""),
        **dict.fromkeys(["functions", "procedures", "privileges"], ""),
        "keywords": "true",
        "isolation": "2",
        "described": "numeric",
        "sum": str(sum(range(20000))),
        "cancelled": "57014",
        "valid": "true",
    }


@pytest.fixture(params=["psycopg", "psycopg2"])
def engine(team, request):
    url = sa.make_url(sql_url(team.owner))
    url = url.set(drivername=f"postgresql+{request.param}", password=team.owner.token)
    engine = sa.create_engine(url)
    yield engine
    engine.dispose()


def test_sqlalchemy_reflects(team, engine):
    inspector = sa.inspect(engine)
    assert inspector.default_schema_name == team.name
    assert set(inspector.get_schema_names()) == {"information_schema", team.name, team.partner}
    assert (inspector.get_table_names(), inspector.get_view_names()) == (["sales"], ["cheap"])
    assert inspector.get_table_names(team.partner) == ["orders"]
    assert inspector.has_table("sales") and not inspector.has_table("secret", team.partner)
    assert "price < 1" in inspector.get_view_definition("cheap")

    sales = sa.Table("sales", sa.MetaData(), autoload_with=engine)
    types = [column.type.compile(engine.dialect) for column in sales.columns]
    assert types == ["BIGINT", "DATE", "NUMERIC(9, 2)", "TEXT[]"]
    assert (sales.comment, sales.c.day.comment) == ("One row a sale", "When")
    query = sa.select(sales.c.price).where(
        sales.c.day > dt.date(2024, 1, 1), sales.c.id.in_([1, 2])
    )
    with engine.connect() as connection:
        assert connection.execute(query.limit(5)).all() == [(Decimal("-20000.05"),)]


def test_bytes_as_a_parameter(engine):
    with engine.connect() as connection:
        assert connection.scalar(sa.text("select hex(:b)"), {"b": b"AB\0"}) == "414200"


def test_pandas(engine):
    table = pd.read_sql_table("sales", engine).sort_values("id")
    assert table["tags"].tolist() == [[], ["a", "b c"]]
    query = sa.text("select id from sales where price < :most")
    assert pd.read_sql(query, engine, params={"most": 0})["id"].tolist() == [2]
