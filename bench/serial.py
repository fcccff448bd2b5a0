#!/usr/bin/env python3
"""Prints the share of a run's processor time that is not spent on its pool, and so can't be spread over more cores.

It needs a release build. The time of each thread is read from /proc every few milliseconds while the run lasts.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median

import mappings
from loads import Loads, Timing

CASES: dict[str, Callable[[Loads], Timing]] = {
    "parquet": lambda loads: loads.into_parquet(loads.file("values", 1)),
    "transform": mappings.transform,
    "group": mappings.group,
    "sort": mappings.sort,
}


class Watched(Loads):
    """Its timings have the serial share in place of the seconds."""

    def start(self, *command: str | Path) -> Timing:
        pool: dict[str, int] = {}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                # A thread may end while it is looked at.
                with suppress(OSError):
                    for task in Path(f"/proc/{process.pid}/task").iterdir():
                        if (task / "comm").read_text() == "pool\n":
                            pool[task.name] = int((task / "schedstat").read_text().split()[0])
                time.sleep(0.005)
            assert process.stdout
            printed = process.stdout.read()
        total = ended[2].ru_utime + ended[2].ru_stime
        return Timing(1 - sum(pool.values()) / 1e9 / total, printed=printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/rowkeep")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        loads = Watched(arguments.binary.resolve(), Path(folder), "", arguments.rows)
        for name in arguments.cases or CASES:
            print(f"{name}: {median(CASES[name](loads).seconds for _ in range(arguments.runs)):.1%}", flush=True)


if __name__ == "__main__":
    main()
