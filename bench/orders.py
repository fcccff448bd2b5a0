"""The benchmark's data: a file of orders, of which a known share is faulty."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

COLUMNS = (
    "id bigint not null, customer integer not null, status varchar(10) not null, amount decimal(10,2), "
    "quantity smallint, placed timestamp, due date, note varchar(60)"
)
NAMES = ["id", "customer", "status", "amount", "quantity", "placed", "due", "note"]
CUSTOMERS = 10_000
TABLES = f"""
    drop schema public cascade;
    create schema public;
    create table customers as select generate_series(1, {CUSTOMERS}) as id;
    alter table customers add primary key (id);
    create table plain ({COLUMNS});
    create table keyed ({COLUMNS}, primary key (id), foreign key (customer) references customers, check (amount >= 0));
"""

# "values" are caught by the columns' types, "constraints" only by the database.
FAULTS = {
    "values": {"amount": "n/a", "quantity": "99999", "status": "not yet confirmed", "due": "2026-04-31"},
    "constraints": {"id": "1", "customer": "0", "amount": "-1.00"},
}
STATUSES = ["open", "paid", "picked", "delivered", "cancelled"]
NOTES = ["", "call before delivery", '"side door, second floor"', '"the ""blue"" warehouse"', "livraison à l'étage"]


def orders(rows: int) -> Iterator[dict[str, str]]:
    rng = random.Random(1)
    moments = [str(datetime(2026, 1, 1) + timedelta(seconds=rng.randrange(365 * 86400))) for _ in range(100_003)]
    for number in range(1, rows + 1):
        bits = rng.getrandbits(96)
        placed = moments[bits % len(moments)]
        yield {
            "id": str(number),
            "customer": str((bits >> 17) % CUSTOMERS + 1),
            "status": STATUSES[(bits >> 31) % len(STATUSES)],
            "amount": f"{(bits >> 40) % 100_000}.{(bits >> 57) % 100:02}",
            "quantity": str((bits >> 64) % 500 + 1),
            "placed": placed,
            "due": placed[:10] if (bits >> 73) % 10 else "",
            "note": NOTES[(bits >> 80) % len(NOTES)],
        }


def write(path: Path, rows: int, faults: str, percent: float) -> int:
    """Writes the file, and returns how many of its rows are good."""
    rng, good = random.Random(2), rows
    with path.open("w", encoding="utf-8") as out:
        print(*NAMES, sep=",", file=out)
        for order in orders(rows):
            if order["id"] != "1" and rng.random() * 100 < percent:
                order.update([rng.choice(list(FAULTS[faults].items()))])
                good -= 1
            out.write(",".join(order.values()) + "\n")
    return good
