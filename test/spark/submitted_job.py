"""A job for spark-submit that runs the SQL, or applies the settings, that a test sends to it."""

import sys
from multiprocessing.connection import Client
from pathlib import Path

from pyspark import TaskContext
from pyspark.sql import SparkSession


def fail_once(number, at, marker):
    if number == at and TaskContext.get().attemptNumber() == 0:
        Path(marker).touch()
        raise RuntimeError("this try fails")
    return number


def main():
    with SparkSession.builder.getOrCreate() as spark, Client(sys.argv[1]) as test:
        spark.udf.register("fail_once", fail_once, "long")
        for statement in iter(test.recv, None):
            try:
                if isinstance(statement, dict):
                    test.send([spark.conf.set(*setting) for setting in statement.items()])
                    continue
                test.send([tuple(row) for row in spark.sql(statement).collect()])
            except Exception as error:
                test.send(RuntimeError(str(error)))


if __name__ == "__main__":
    main()
