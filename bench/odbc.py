"""Loads into PostgreSQL through its ODBC driver."""

import sys
from urllib.parse import urlsplit

from loads import Loads, Timing
from server import output, sql

EXECUTEMANY = """
import csv, pyodbc, sys, time
began = time.time()
with open(sys.argv[2], newline="") as file, pyodbc.connect(sys.argv[1]) as connection:
    rows = csv.reader(file)
    marks = ", ".join("?" for _ in next(rows))
    connection.cursor().executemany(f"insert into plain values ({marks})", ([v or None for v in row] for row in rows))
print(time.time() - began)
"""


def connection_string(loads: Loads) -> str:
    port = urlsplit(loads.empty_postgres()).port
    return f"Driver={{PostgreSQL Unicode}};Server=127.0.0.1;Port={port};Database=postgres;Uid=postgres"


def load(loads: Loads) -> Timing:
    file = loads.file("values", 1)
    timing = loads.load(file, f"odbc:{connection_string(loads)}", "--table", "plain")
    assert int(sql(loads.url, "select count(*) from plain")) == loads.good_rows[file]
    return timing


def executemany(loads: Loads) -> Timing:
    return Timing(float(output(sys.executable, "-c", EXECUTEMANY, connection_string(loads), loads.file())))
