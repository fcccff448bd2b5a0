#!/usr/bin/env python3
"""Times what scheduling costs, what a waiting workflow uses, and how soon a file watch fires."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from loads import timed

TASKS = 1000


def write_job(folder: Path, tasks: dict[str, dict[str, object]]) -> Path:
    job = folder / "job.yaml"
    job.write_text(json.dumps({"version": 1, "workflows": {"wf": {"tasks": tasks}}}))
    return job


def per_task(rowkeep: list[str | Path], folder: Path, work: dict[str, object], chained: bool) -> float:
    tasks = {f"t{at}": {**work, "after": [f"t{at - 1}"] if chained and at else []} for at in range(TASKS)}
    return median(timed(*rowkeep, write_job(folder, tasks)).seconds for _ in range(5)) / TASKS * 1000


def waiting(rowkeep: list[str | Path], folder: Path, seconds: float) -> tuple[float, float]:
    """The share of a processor that the whole run used, and how long after its file came it ended."""
    job = write_job(folder, {"came": {"wait_for_file": "in.done", "delete": True}})
    with subprocess.Popen([*rowkeep, job], stdout=subprocess.DEVNULL) as process:
        time.sleep(seconds)
        (folder / "in.done").touch()
        came = time.perf_counter()
        _, _, usage = os.wait4(process.pid, 0)
    return (usage.ru_utime + usage.ru_stime) / seconds, time.perf_counter() - came


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/rowkeep")
    binary = parser.parse_args().binary.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rowkeep: list[str | Path] = [binary, "--home", folder / "home", "run"]
        print(f"commands in a chain: {per_task(rowkeep, folder, {'command': 'true'}, chained=True):.2f} ms a task")
        print(f"commands at once: {per_task(rowkeep, folder, {'command': 'true'}, chained=False):.2f} ms a task")
        print(f"decisions in a chain: {per_task(rowkeep, folder, {'decision': 'TRUE'}, chained=True):.2f} ms a task")
        share, delay = waiting(rowkeep, folder, 20)
        print(f"waiting: {share:.2%} of a processor; it ended {delay - 1:.2f} s after the settle time")


if __name__ == "__main__":
    main()
