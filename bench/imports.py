#!/usr/bin/env python3
"""Times the import of PowerCenter exports as one estate, in turns with `xmllint --noout` on the same files."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from loads import timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/rowkeep")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [arguments.binary, "import", *arguments.exports, "--out", f"{folder}/job.yaml", "--home", folder]
        pairs = [(timed(*command), timed("xmllint", "--noout", *arguments.exports)) for _ in range(arguments.runs)]
    ours, theirs = (median(pair[side].seconds for pair in pairs) for side in (0, 1))
    ratio = median(our.seconds / their.seconds for our, their in pairs)
    print(f"rowkeep {ours:.2f} s, xmllint {theirs:.2f} s, ratio {ratio:.2f}, {pairs[0][0].peak_mb} MB")


if __name__ == "__main__":
    main()
