"""Cases whose cost could grow faster than their input, each at its size and at ten times that."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from loads import Timing, timed

MB = 1 << 20
# Multiplying by a prime that divides none of the sizes shuffles the numbers below them.
PRIME = 7919


@dataclass
class Trial:
    """One measurement, in an empty folder."""

    binary: Path
    folder: Path

    def write(self, name: str, header: str, lines: Iterable[str]) -> Path:
        path = self.folder / name
        with path.open("w") as out:
            out.write(f"{header}\n")
            out.writelines(f"{line}\n" for line in lines)
        return path

    def database(self, statements: str) -> Path:
        path = self.folder / "dw.db"
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(statements)
        return path

    def rowkeep(self, *arguments: str | Path, **counts: int) -> Timing:
        """The summary must have these counts. The result's `printed` is left for a remark."""
        timing = timed(self.binary, *arguments, "--json", "--home", self.folder / "home")
        for name, count in counts.items():
            assert json.loads(timing.printed)["rows"][name] == count, timing.printed
        return Timing(timing.seconds, timing.peak_mb)

    def look_up(self, lookup: dict[str, object], memory: str, applied: int) -> Timing:
        """Passes in.csv through the lookup. A row without a match is filtered."""
        steps = {"found": {"from": "src", "lookup": lookup}, "kept": {"from": "found", "filter": "NOT ISNULL(name)"}}
        mapping = {
            "sources": {"src": {"file": "in.csv", "columns": {"k": "bigint"}}},
            "steps": steps,
            "targets": {"out": {"from": "kept", "file": "/dev/null"}},
        }
        job = self.folder / "job.yaml"
        job.write_text(json.dumps({"version": 1, "mappings": {"m": mapping}}))
        return self.rowkeep("run", job, "--memory", memory, applied=applied)

    def store_mb(self) -> float:
        return sum(path.stat().st_size for path in (self.folder / "home").glob("runs.db*")) / MB


Case = Callable[[Trial, int], Timing]
TABLE = {"file": "table.csv", "columns": {"id": "bigint"}}


def load_rejects(trial: Trial, rows: int) -> Timing:
    lines = (f"{number},customer {number:09},not a number" for number in range(rows))
    file = trial.write("in.csv", "id,name,amount", lines)
    database = trial.database("create table t (id integer, name text, amount integer)")
    return trial.rowkeep("load", file, database, "--table", "t", rejected=rows)


def replay(trial: Trial, rows: int) -> Timing:
    """Every reject fails again."""
    load_rejects(trial, rows)
    return trial.rowkeep("replay", "1", rejected=rows)


def store(trial: Trial, rows: int) -> Timing:
    timing = load_rejects(trial, rows)
    full = trial.store_mb()
    trial.rowkeep("prune", "--older-than", "0s", "--include-open")
    source = (trial.folder / "in.csv").stat().st_size / MB
    timing.printed = f"{source:.0f} MB of input, a store of {full:.0f} MB, and {trial.store_mb():.1f} MB after `prune`"
    return timing


def all_matches(trial: Trial, rows: int) -> Timing:
    """Each row has 3,000 matches."""
    matches = 3000
    trial.write("in.csv", "k,n", (f"1,{number}" for number in range(rows)))
    trial.write("table.csv", "id,name", (f"1,name {number}" for number in range(matches)))
    lookup: dict[str, object] = {"source": TABLE, "on": {"id": "k"}, "return": ["name"], "multiple": "all"}
    return trial.look_up(lookup, "32MB", rows * matches)


def by_key(trial: Trial, rows: int, memory: str) -> Timing:
    """Every row of the table is looked up once, in scattered order."""
    trial.write("in.csv", "k", (str(number * PRIME % rows) for number in range(rows)))
    trial.write("table.csv", "id,name", (f"{number},customer number {number}" for number in range(rows)))
    return trial.look_up({"source": TABLE, "on": {"id": "k"}, "return": ["name"]}, memory, rows)


def by_range(trial: Trial, rows: int) -> Timing:
    trial.write("in.csv", "k", (str(number * PRIME % rows * 10 + 5) for number in range(rows)))
    trial.write("table.csv", "low,high,name", (f"{n * 10},{n * 10 + 10},range number {n}" for n in range(rows)))
    source = {"file": "table.csv", "columns": {"low": "bigint", "high": "bigint"}}
    return trial.look_up({"source": source, "condition": "low <= k AND high > k", "return": ["name"]}, "32MB", rows)


def dynamic(trial: Trial, rows: int) -> Timing:
    """Every row is new to the cache."""
    trial.write("in.csv", "k,given", (f"{number * PRIME % rows},customer number {number}" for number in range(rows)))
    trial.write("table.csv", "id,name", [])
    lookup = {"source": TABLE, "on": {"id": "k"}, "return": ["name"], "dynamic": {"values": {"name": "given"}}}
    return trial.look_up(dict(lookup), "32MB", rows)


def children_first(trial: Trial, rows: int) -> Timing:
    file = trial.write("in.csv", "id,parent", (f"{number},{number // 2 or ''}" for number in range(rows, 0, -1)))
    database = trial.database("create table t (id integer primary key, parent integer references t)")
    return trial.rowkeep("load", file, database, "--table", "t", applied=rows)


def wide_parquet(trial: Trial, columns: int) -> Timing:
    """The columns are whole numbers, decimals and text in turn."""
    rows = 20_000
    spellings = ("{}", "{}.25", "text {}")
    patterns = [spellings[column % 3] for column in range(columns)]
    lines = (
        ",".join(pattern.format((row + column) * PRIME % 100_003) for column, pattern in enumerate(patterns))
        for row in range(rows)
    )
    file = trial.write("in.csv", ",".join(f"c{column}" for column in range(columns)), lines)
    return trial.rowkeep("load", file, trial.folder / "out.parquet", applied=rows)


def glob(trial: Trial, files: int) -> Timing:
    """Each file has a good row and a bad one."""
    for number in range(files):
        trial.write(f"part-{number:06}.csv", "id,amount", [f"{number},1.5", f"{number},none"])
    database = trial.database("create table t (id integer, amount decimal(8,2))")
    return trial.rowkeep("load", trial.folder / "part-*.csv", database, "--table", "t", applied=files, rejected=files)


# Each with its smaller size.
CASES: dict[str, tuple[Case, int]] = {
    "replay": (replay, 10_000),
    "lookup-all": (all_matches, 300),
    "lookup-512mb": (lambda trial, rows: by_key(trial, rows, "512MB"), 500_000),
    "lookup-32mb": (lambda trial, rows: by_key(trial, rows, "32MB"), 500_000),
    "lookup-range": (by_range, 500_000),
    "lookup-dynamic": (dynamic, 200_000),
    "children-first": (children_first, 100_000),
    "wide-parquet": (wide_parquet, 200),
    "glob": (glob, 2000),
    "store": (store, 100_000),
}
HEADER = (
    "| Case | Size | Time | Time at 10x | Ratio | Peak memory | At 10x | Remark |\n|---|--:|--:|--:|--:|--:|--:|---|"
)


def measure(binary: Path, scratch: Path, case: Case, size: int, runs: int) -> Timing:
    """The run with the median time, and the highest peak of all."""
    timings = []
    for _ in range(runs):
        folder = scratch / "growth"
        folder.mkdir()
        timings.append(case(Trial(binary, folder), size))
        shutil.rmtree(folder)
    middle = sorted(timings, key=lambda timing: timing.seconds)[runs // 2]
    return Timing(middle.seconds, max(timing.peak_mb for timing in timings), middle.printed)


def compare(binary: Path, scratch: Path, name: str, runs: int) -> str:
    case, size = CASES[name]
    small = measure(binary, scratch, case, size, runs)
    large = measure(binary, scratch, case, size * 10, runs)
    times = f"{small.seconds:.2f} s | {large.seconds:.2f} s | {large.seconds / small.seconds:.1f}"
    return f"| {name} | {size:,} | {times} | {small.peak_mb} MB | {large.peak_mb} MB | {large.printed} |"
