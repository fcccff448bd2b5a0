"""Timed loads into a throwaway MariaDB on loopback, with its usual durability."""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orders
from loads import Loads, Timing, timed
from server import output

COLUMNS = orders.COLUMNS.replace("timestamp", "datetime")
TABLES = f"""
    drop database if exists bench;
    create database bench character set utf8mb4;
    use bench;
    create table customers (id integer primary key) select seq as id from seq_1_to_{orders.CUSTOMERS};
    create table plain ({COLUMNS});
    create table keyed (
        {COLUMNS}, primary key (id), foreign key (customer) references customers (id), check (amount >= 0)
    );
"""


@functools.cache
def port() -> int:
    """Starts the server, which ends with this process."""
    data = Path(tempfile.mkdtemp(dir="/tmp"))
    atexit.register(shutil.rmtree, data)
    common = ["--no-defaults", f"--datadir={data}"]
    if os.geteuid() == 0:
        shutil.chown(data, "mysql")
        common.append("--user=mysql")
    output("mariadb-install-db", *common, "--auth-root-authentication-method=normal")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free: int = probe.getsockname()[1]
    place = ["--bind-address=127.0.0.1", f"--port={free}", f"--socket={data}/socket"]
    sizes = ["--innodb-buffer-pool-size=512M", "--innodb-log-file-size=1G"]
    server = subprocess.Popen(["/usr/sbin/mariadbd", *common, *place, *sizes], stderr=subprocess.DEVNULL)
    atexit.register(server.wait)
    atexit.register(server.kill)
    while not (data / "socket").exists():
        if server.poll() is not None:
            sys.exit("MariaDB did not start")
        time.sleep(0.1)
    return free


def client(statements: str) -> list[str]:
    return ["mariadb", "--no-defaults", "--local-infile", "-h127.0.0.1", f"-P{port()}", "-uroot", "-BNe", statements]


def count(table: str) -> int:
    return int(output(*client(f"select count(*) from bench.{table}")))


def load(loads: Loads, table: str, file: Path, query: str = "") -> Timing:
    output(*client(TABLES))
    timing = loads.load(file, f"mysql://root@127.0.0.1:{port()}/bench{query}", "--table", table)
    assert count(table) == loads.good_rows[file]
    return timing


def load_data(loads: Loads, table: str) -> Timing:
    """The server's own client on the clean file. Without NULLIF, an empty date would be stored as zeros."""
    output(*client(TABLES))
    fields = ", ".join("@due" if name == "due" else name for name in orders.NAMES)
    statement = f"""
        load data local infile '{loads.file()}' into table bench.{table} character set utf8mb4
        fields terminated by ',' optionally enclosed by '"' ignore 1 lines ({fields}) set due = nullif(@due, '')
    """
    timing = timed(*client(statement))
    assert count(table) == loads.rows
    return timing
