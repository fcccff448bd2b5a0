"""Mappings from CSV to Parquet, each with the SQL that does the same in DuckDB."""

import json

import orders
from loads import DUCKDB_TYPES, Loads, Timing, duckdb

# Each as rowkeep and as DuckDB write it. `quantity` is at most 500, so FAILING divides by zero in 1% of the rows.
EXPRESSIONS = {
    "total": ("amount * quantity",) * 2,
    "tax": ("ROUND(amount * 0.25, 2)",) * 2,
    "share": ("TO_FLOAT(amount) / IIF(quantity <= FAILING, 0, quantity)", "amount::double / quantity"),
    "size": ("IIF(quantity > 100, 'bulk', 'retail')", "if(quantity > 100, 'bulk', 'retail')"),
    "state": ("UPPER(status)",) * 2,
    "brief": ("SUBSTR(note, 1, 8)",) * 2,
    "label": ("status || '-' || quantity",) * 2,
    "month": ("GET_DATE_PART(placed, 'MM')", "month(placed)"),
    "reminder": ("ADD_TO_DATE(placed, 'DD', 14)", "placed + interval 14 day"),
    "undated": ("ISNULL(due)", "(due is null)::int"),
}


def run(loads: Loads, steps: dict[str, object], last: str, *flags: str, file: str = "") -> Timing:
    source = {"file": file or str(loads.file()), "columns": dict(zip(orders.NAMES, DUCKDB_TYPES, strict=True))}
    mapping = {"sources": {"src": source}, "steps": steps, "targets": {"out": {"from": last, "file": "ours.parquet"}}}
    job = loads.folder / "job.yaml"
    job.write_text(json.dumps({"version": 1, "mappings": {"m": mapping}}))
    return loads.rowkeep("run", job, *flags)


def in_duckdb(loads: Loads, query: str) -> Timing:
    columns = dict(zip(orders.NAMES, DUCKDB_TYPES, strict=True))
    source = f"read_csv('{loads.file()}', header=true, auto_detect=false, columns={columns})"
    return duckdb(f"copy (with src as (from {source}) {query}) to '{loads.folder / 'theirs.parquet'}'")


def customers(loads: Loads) -> str:
    path = loads.folder / "customers.csv"
    path.write_text("key,region\n" + "".join(f"{key},region {key % 50}\n" for key in range(1, orders.CUSTOMERS + 1)))
    return str(path)


def transform(loads: Loads, failing: int = 0) -> Timing:
    computed = {name: ours.replace("FAILING", str(failing)) for name, (ours, _) in EXPRESSIONS.items()}
    lookup = {"source": {"file": customers(loads)}, "on": {"key": "customer"}, "return": ["region"]}
    steps: dict[str, object] = {
        "computed": {"from": "src", "expression": computed},
        "placed": {"from": "computed", "lookup": lookup},
        "split": {"from": "placed", "router": {"wanted": "status <> 'cancelled'"}},
    }
    return run(loads, steps, "split.wanted")


def transform_in_duckdb(loads: Loads) -> Timing:
    computed = ", ".join(f"{theirs} as {name}" for name, (_, theirs) in EXPRESSIONS.items())
    joined = f"src left join '{customers(loads)}' on key = customer"
    return in_duckdb(loads, f"select src.*, {computed}, region from {joined} where status <> 'cancelled'")


def group(loads: Loads) -> Timing:
    values = {"orders": "COUNT(*)", "sales": "SUM(amount)", "latest": "MAX(placed)"}
    return run(loads, {"s": {"from": "src", "aggregate": {"group_by": ["customer", "status"], "values": values}}}, "s")


def group_in_duckdb(loads: Loads) -> Timing:
    return in_duckdb(loads, "select customer, status, count(*), sum(amount), max(placed) from src group by all")


def sort(loads: Loads, *flags: str, file: str = "") -> Timing:
    return run(loads, {"s": {"from": "src", "sort": {"by": ["amount", "id"]}}}, "s", *flags, file=file)


def sort_in_duckdb(loads: Loads) -> Timing:
    return in_duckdb(loads, "from src order by amount, id")


def sort_two_gigabytes(loads: Loads) -> Timing:
    """The file is read as often as it takes to pass 2 GB."""
    copies = loads.folder / "copies"
    copies.mkdir(exist_ok=True)
    for number in range(2_000_000_000 // loads.file().stat().st_size + 1):
        (copies / f"{number}.csv").unlink(missing_ok=True)
        (copies / f"{number}.csv").symlink_to(loads.file())
    return sort(loads, "--memory", "256MB", file=str(copies / "*.csv"))
