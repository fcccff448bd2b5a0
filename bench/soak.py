#!/usr/bin/env python3
"""Kills loads and their resumes at random moments, and checks that each ends like an undisturbed one."""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orders
from server import output, postgres, sql

# No key, since a key would hide a repeated row.
TABLES = f"create table t ({orders.COLUMNS}, check (amount < 99000)); create table log (note text);"
FLAGS = [
    *["--table", "t", "--commit-every", "3000", "--truncate", "--policy", "truncate-or-reject"],
    *["--pre-sql", "insert into log values ('before')", "--post-sql", "insert into log values ('after')"],
]
QUERIES = ["select * from t order by id", "select * from log"]
ERROR_TABLES = [
    "select TRANS_ROW_ID, ERROR_SEQ_NUM, ERROR_MSG from PMERR_MSG order by 1, 2",
    "select TRANS_ROW_ID, TRANS_ROWDATA from PMERR_DATA order by 1",
    "select count(*) from PMERR_SESS",
]
TIMES_AND_IDS = re.compile(r"\d\d/\d\d/\d{4} \S{8}|\b\d{10}\b|\b[0-9a-f]{32}\b|\S+Z run")


class Trial:
    """One load, in a fresh home and database. `server` is None for SQLite."""

    def __init__(self, binary: Path, folder: Path, file: Path, server: str | None, error_log: str) -> None:
        self.server, self.home, self.path, self.error_log = server, folder / "home", folder / "soak.db", error_log
        self.rowkeep: list[str | Path] = [binary, "--home", self.home]
        self.load: list[str | Path] = ["load", file, server or self.path, *FLAGS, "--error-log", error_log]
        self.query(("drop schema public cascade; create schema public;" if server else "") + TABLES)

    def query(self, statements: str) -> str:
        return sql(self.server, statements) if self.server else output("sqlite3", self.path, statements)

    def run(self, rng: random.Random, longest_life: float) -> int:
        """Runs it to its end, and returns how often it was killed."""
        kills = 0
        while True:
            has_number = subprocess.run([*self.rowkeep, "runs", "1"], check=False, capture_output=True).returncode == 0
            command = [*self.rowkeep, *(["resume", "1"] if has_number else self.load), "--rejects-ok"]
            try:
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True, timeout=rng.uniform(0, longest_life))
                return kills
            except subprocess.TimeoutExpired:
                kills += 1

    def end_state(self) -> list[str]:
        files = sorted([*self.home.glob("BadFiles/*"), self.home / "DataTransformError.log"])
        return [
            output(*self.rowkeep, "runs", "1", "--json").split('"title"')[0],
            output(*self.rowkeep, "rejects", "1", "--format", "jsonl"),
            *(TIMES_AND_IDS.sub("", file.read_text()) for file in files),
            *map(self.query, QUERIES + (ERROR_TABLES if self.error_log == "database" else [])),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/rowkeep")
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)

    with tempfile.TemporaryDirectory() as scratch, postgres() as url:
        file = Path(scratch) / "orders.csv"
        orders.write(file, 40_000, "values", 2)
        settings = [(server, error_log) for server in (url, None) for error_log in ("file", "database")]
        kills = loads = 0
        for done, (server, error_log) in enumerate(settings, 1):
            expected, took = None, 0.0
            while expected is None or kills < arguments.kills * done / len(settings):
                with tempfile.TemporaryDirectory() as folder:
                    trial = Trial(arguments.binary.resolve(), Path(folder), file, server, error_log)
                    began = time.monotonic()
                    kills += trial.run(rng, took / 2 if expected else 1e6)
                    if expected is None:
                        took, expected = time.monotonic() - began, trial.end_state()
                    elif trial.end_state() != expected:
                        sys.exit(f"after {kills} kills, a load into {server or 'SQLite'} ended differently")
                    else:
                        loads += 1
        print(f"{kills} kills in {loads} loads, and each ended like an undisturbed one")


if __name__ == "__main__":
    main()
