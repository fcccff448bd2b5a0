"""A throwaway PostgreSQL on loopback, with its usual durability."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd="/").stdout.strip()


def sql(url: str, statements: str) -> str:
    return output("psql", "-XqAt", url, "-c", "set client_min_messages = warning", "-c", statements)


@contextmanager
def postgres() -> Iterator[str]:
    """Yields the server's URL."""
    tools = max(Path("/usr/lib/postgresql").iterdir(), key=lambda version: float(version.name)) / "bin"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp") as data:
        as_owner: list[str] = []
        if os.geteuid() == 0:
            shutil.chown(data, "postgres")
            as_owner = ["runuser", "-u", "postgres", "--"]
        output(
            *as_owner, tools / "initdb", data, "--username=postgres", "--auth=trust", "--locale=C", "--encoding=UTF8"
        )
        options = f"-h 127.0.0.1 -p {port} -k {data} -c shared_buffers=512MB -c max_wal_size=4GB"
        output(*as_owner, tools / "pg_ctl", "start", "-D", data, "-l", f"{data}/log", "-o", options)
        try:
            yield f"postgres://postgres@127.0.0.1:{port}/postgres"
        finally:
            output(*as_owner, tools / "pg_ctl", "stop", "-D", data, "-m", "immediate")
