"""Spark in a sandbox, set up for the cluster, in local mode or as a client of `spark-master`."""

import os
import shutil
import sys
from pathlib import Path

from hippos import spark
from hippos.jobs import tools
from hippos.jobs.order import Fault, Order
from hippos.jobs.work import CA_FILE, GIVEN, WORK, Work, script_work

CONF = GIVEN / "spark"
LEAST_HEAP_MIB = 512  # Spark does not start with much less.
LOGGING = """\
rootLogger.level = warn
rootLogger.appenderRef.stderr.ref = stderr
appender.stderr.type = Console
appender.stderr.name = stderr
appender.stderr.target = SYSTEM_ERR
appender.stderr.layout.type = PatternLayout
appender.stderr.layout.pattern = %d{HH:mm:ss} %p %c{1}: %m%n%ex
logger.native.name = org.apache.hadoop.util.NativeCodeLoader
logger.native.level = error
logger.mac.name = io.netty.util.internal.MacAddressUtil
logger.mac.level = error
"""


def _java_home() -> Path:
    home = os.environ.get("JAVA_HOME")
    if java := shutil.which("java", path=f"{home}/bin" if home else None):
        return Path(java).resolve().parent.parent
    raise Fault("Spark needs Java 17 or 21 on the node; put it on PATH or set JAVA_HOME")


def _connector(say: tools.Say) -> Path:
    jar, build = spark.jar_and_build()
    if build:
        if not jar.is_file():
            say("building the Spark connector, which is needed only once\n")
        failure = tools.run_outside([build])
        if not jar.is_file():
            raise Fault(f"cannot build the Spark connector ({failure}); run {build}")
    elif not jar.is_file():
        raise Fault(f"{jar} is missing; install the node without -Dspark=disabled")
    return jar


def _is_local(order: Order) -> bool:
    return order.spark_master.partition("[")[0] in ("", "local")


def _settings(order: Order, jar: Path) -> dict[str, str]:
    def beside(*suffixes: str) -> list[str]:
        return [(WORK / name).as_uri() for name in order.with_files if name.endswith(suffixes)]

    given: dict[str, object] = {
        f"{spark.CATALOG}.url": ",".join(order.urls),
        f"{spark.CATALOG}.token": order.token,
        f"{spark.CATALOG}.project": order.project,
        "spark.master": order.spark_master or f"local[{order.cores}]",
        # The rest is for the JVM's other memory, and for Python.
        "spark.driver.memory": f"{max(LEAST_HEAP_MIB, order.memory_bytes >> 21)}m",
        "spark.jars": ",".join(beside(".jar")),
        "spark.sql.warehouse.dir": "/tmp/spark-warehouse",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    if order.ca_file:
        given[f"{spark.CATALOG}.ca_file"] = CA_FILE
    if modules := beside(".py", ".zip"):
        given["spark.submit.pyFiles"] = ",".join(modules)
    if _is_local(order):
        given["spark.sql.shuffle.partitions"] = 4 * order.cores
        given["spark.authenticate"] = order.network == "host"  # Other jobs reach its ports there.
    settings = spark.settings(given, with_token=False, jar=jar)
    del settings[f"{spark.CATALOG}.token"]  # The connector takes it from HH_TOKEN.
    return settings


def add_spark(order: Order, work: Work, say: tools.Say) -> Path:
    """After this, any Spark that the work starts has the catalog `hh`. Gives Spark's home."""
    jar = _connector(say)
    java = _java_home()
    home = tools.folder_of("pyspark") or tools.add("pyspark", order, work, say) / "pyspark"
    work.allowed += [jar, java, *Path("/etc").glob("java*")]
    work.files[CONF / "log4j2.properties"] = LOGGING
    work.files[CONF / "spark-defaults.conf"] = spark.as_properties(_settings(order, jar))
    work.environment |= {
        "JAVA_HOME": str(java),
        "SPARK_HOME": str(home),
        "SPARK_CONF_DIR": str(CONF),
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "PYSPARK_PYTHON": sys.executable if _is_local(order) else "python3",
    }
    if _is_local(order):
        work.environment["SPARK_LOCAL_IP"] = "127.0.0.1"
    return home


def spark_work(order: Order, say: tools.Say) -> Work:
    work = script_work(order)
    home = add_spark(order, work, say)
    name = f"{order.project}.{order.job} run {order.run}"
    work.command = [f"{home}/bin/spark-submit", "--name", name]
    work.command += ["--class", order.main_class] if order.main_class else []
    work.command += [(WORK / order.file).as_uri(), *order.arguments]
    return work
