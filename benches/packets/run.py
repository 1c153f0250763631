#!/usr/bin/env python3
"""Packet sizes over a file of cases, and a check that no changed line goes missing.

Each line of CASES is a JSON object with `repo` (owner/name), `merge_base` and `head`.
"""

import argparse
import json
import statistics
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from scratch import Clone, scratch_clone  # noqa: E402

CODE = {"unit", "definition", "caller", "test", "related"}
MASK = "<masked-secret>"


def changed_lines(clone: Clone, base: str, head: str) -> dict[str, Counter[tuple[str, str]]]:
    """For each file, git's own account of its added and removed lines."""
    lines: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    fields = iter(clone.git("diff", "-z", "-M", "--name-status", base, head).split("\0")[:-1])
    for status in fields:
        paths = [next(fields) for _ in range(2 if status.startswith("R") else 1)]
        diff = clone.git("--literal-pathspecs", "diff", "-M", base, head, "--", *paths)
        for line in diff.partition("\n@@")[2].split("\n")[1:]:
            if line.startswith(("+", "-")):
                lines[paths[-1]][line[0], line[1:].strip("\r\ufeff")] += 1
    return lines


def missing_lines(evidence: dict[str, Any], changed: dict[str, Counter[tuple[str, str]]]) -> int:
    """How many changed lines are in no packet, of files that are listed as reviewed."""
    shown: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for item in (item for packet in evidence["packets"] for item in packet["items"]):
        rows = item["text"].split("\n") if item["kind"] == "unit" else []
        shown[item["path"]].update((row[0], row[2:]) for row in rows if row[:2] in ("+|", "-|"))
    left_out = {file["path"] for file in evidence["coverage"] if file["status"] != "reviewed"}
    missing = 0
    for path in changed.keys() - left_out:
        masked = sum(count for (_, text), count in shown[path].items() if MASK in text)
        missing += max(0, (changed[path] - shown[path]).total() - masked)
    return missing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prelook", type=Path, help="the program to measure")
    parser.add_argument("cases", type=Path)
    parser.add_argument("clones", help="where each repository is, as in 'src/{owner}/{name}'")
    arguments = parser.parse_args()

    columns = ["diff", "units", "code", "whole", "packets", "cut", "missing"]
    print(f"{'case':<36}" + "".join(f"{name:>8}" for name in columns))
    table: list[list[int]] = []
    for case in map(json.loads, arguments.cases.read_text().splitlines()):
        owner, name = case["repo"].split("/")
        base, head = case["merge_base"], case["head"]
        source = Path(arguments.clones.format(owner=owner, name=name))
        with scratch_clone(source, arguments.prelook) as clone:
            evidence = clone.prelook("evidence", "--base", base, "--head", head)
            diff = clone.git("diff", "-M", base, head)
            missing = missing_lines(evidence, changed_lines(clone, base, head))
        packets = evidence["packets"]
        items = [item for packet in packets for item in packet["items"]]
        row = [
            len(diff) // 4,
            sum(item["tokens"] for item in items if item["kind"] == "unit"),
            sum(item["tokens"] for item in items if item["kind"] in CODE),
            sum(packet["tokens"] for packet in packets),
            len(packets),
            sum(len(packet["left_out"]) for packet in packets),
            missing,
        ]
        table.append(row)
        print(f"{name + ' ' + head[:8]:<36}" + "".join(f"{value:>8}" for value in row), flush=True)
    for label, summarise in [("median", statistics.median), ("maximum", max)]:
        values = (round(summarise(column)) for column in zip(*table, strict=True))
        print(f"{label:<36}" + "".join(f"{value:>8}" for value in values))
    print("diff: characters / 4. units, code, whole: prelook's estimate of tokens.")
    print("cut: items of evidence left out. missing: changed lines neither shown nor listed.")
    return int(any(row[-1] for row in table))


if __name__ == "__main__":
    sys.exit(main())
