"""Loads in parts: side by side, and on a Spark with two executors of one core each. It needs pyspark."""

import os
import sys
from collections.abc import Callable

import orders
from loads import Loads, Timing, timed

MASTER = "local-cluster[2,1,1024]"
JOBS = ("--jobs", "2")
SPARK = ("--engine", "spark", "--master", MASTER, *JOBS)
SCHEMA = ["bigint", "int", "string", "decimal(10,2)", "smallint", "timestamp_ntz", "date", "string"]
START_UP = "from pyspark import SparkContext as C; c = C(sys.argv[1], 'idle'); c.range(2, numSlices=2).sum(); c.stop()"
OWN_READER = """
from pyspark.sql import SparkSession
master, schema, source, target = sys.argv[1:]
spark = SparkSession.builder.master(master).getOrCreate()
spark.read.csv(source, schema, header=True, escape='"', mode="FAILFAST").write.parquet(target, "overwrite")
spark.stop()
"""

Way = Callable[[Loads, tuple[str, ...]], Timing]


def into_parquet(loads: Loads, flags: tuple[str, ...]) -> Timing:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    return loads.load(loads.file(), loads.folder / "ours.parquet", "--columns", orders.COLUMNS, *flags)


def into_postgres(loads: Loads, flags: tuple[str, ...]) -> Timing:
    os.environ["PYSPARK_PYTHON"] = sys.executable
    return loads.into_postgres("plain", loads.file("values", 1), *flags)


def in_spark(program: str, *arguments: object) -> Timing:
    quiet = f"import os, sys; os.environ['SPARK_LOCAL_IP'] = '127.0.0.1'; os.dup2(os.open(os.devnull, 1), 2)\n{program}"
    return timed(sys.executable, "-c", quiet, MASTER, *map(str, arguments))


def jobs_and_start_up(loads: Loads, way: Way) -> Timing:
    """The start-up is an application that runs one empty task for each executor."""
    return Timing(way(loads, JOBS).seconds + in_spark(START_UP).seconds)


def own_reader(loads: Loads) -> Timing:
    schema = ", ".join(f"{name} {kind}" for name, kind in zip(orders.NAMES, SCHEMA, strict=True))
    return in_spark(OWN_READER, schema, loads.file(), loads.folder / "theirs")
