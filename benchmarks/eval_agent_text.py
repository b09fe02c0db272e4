"""Redaction and quarantine on terminals, diffs, configuration and mail that no rule was written for.

The rows are model-written and model-labelled, by a model that had not seen the detectors. Do not fit to them.
"""

import json
from collections import Counter
from pathlib import Path

from tests.core.agent_text import check_row
from trusted_context_server import Compiler

_ROWS = Path(__file__).with_name("held_out_agent_text.jsonl")


def main() -> None:
    compiler, rows, right = Compiler(), Counter[str](), Counter[str]()
    for row in map(json.loads, _ROWS.read_text("utf-8").splitlines()):
        rows[row["kind"]] += 1
        try:
            check_row(compiler, row)
        except (AssertionError, ValueError):
            continue
        right[row["kind"]] += 1
    print(f"Text that agents read, held out: {right.total()} of {rows.total()} rows are right")
    for kind in rows - right:
        print(f"  {kind}: {right[kind]} of {rows[kind]}")
