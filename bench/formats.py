"""Fixed-width, JSON Lines, JSON and XML files into Parquet, against the same rows as CSV."""

import csv
import json
import re
from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape

import orders
from loads import Loads, Timing

# Each has room for its column's faulty value.
WIDTHS = dict(zip(orders.NAMES, [9, 5, 17, 8, 5, 19, 10, 30], strict=True))
NUMBERS = {"id", "customer", "amount", "quantity"}
NUMBER = re.compile(r"[0-9.]+")


def as_fixed(order: dict[str, str]) -> bytes:
    pad = {name: bytes.rjust if name in NUMBERS else bytes.ljust for name in order}
    return b"".join(pad[name](value.encode(), WIDTHS[name]) for name, value in order.items())


def as_json(order: dict[str, str]) -> bytes:
    def spelled(name: str, value: str) -> str:
        return value if name in NUMBERS and NUMBER.fullmatch(value) else json.dumps(value or None, ensure_ascii=False)

    return ("{" + ",".join(f'"{name}":{spelled(name, value)}' for name, value in order.items()) + "}").encode()


def as_xml(order: dict[str, str]) -> bytes:
    children = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in order.items() if value)
    return f"<order>{children}</order>".encode()


def converted(
    loads: Loads,
    suffix: str,
    record: Callable[[dict[str, str]], bytes],
    frame: tuple[bytes, bytes, bytes] = (b"", b"\n", b"\n"),
) -> Path:
    """`frame` is what stands before, between and after the records."""
    original = loads.file("values", 1)
    path = original.with_suffix(suffix)
    if path not in loads.good_rows:
        with original.open(encoding="utf-8", newline="") as rows, path.open("wb") as out:
            out.writelines(frame[min(at, 1)] + record(order) for at, order in enumerate(csv.DictReader(rows)))
            out.write(frame[2])
        loads.good_rows[path] = loads.good_rows[original]
    return path


def delimited(loads: Loads) -> Timing:
    return loads.into_parquet(loads.file("values", 1))


def fixed_width(loads: Loads) -> Timing:
    layout = loads.folder / "layout.json"
    layout.write_text(json.dumps({"columns": {name: {"width": width} for name, width in WIDTHS.items()}}))
    file = converted(loads, ".txt", as_fixed)
    return loads.load(file, loads.folder / "ours.parquet", "--columns", orders.COLUMNS, "--layout", layout)


def json_lines(loads: Loads) -> Timing:
    return loads.into_parquet(converted(loads, ".jsonl", as_json))


def json_document(loads: Loads) -> Timing:
    return loads.into_parquet(converted(loads, ".json", as_json, (b'{"orders": [\n', b",\n", b"\n]}\n")))


def xml_document(loads: Loads) -> Timing:
    return loads.into_parquet(converted(loads, ".xml", as_xml, (b"<orders>\n", b"\n", b"\n</orders>\n")))
