"""Runs one row of text as agents read it (a terminal, a diff, a mail) through a compiler, and checks the result.

A row has a `text`, and any of:

- `fill`: the shape of each `@A@`, in the notation of `tests.inputs.shapes`, drawn anew for each seed
- `trust`: the source's; untrusted if the row has `quarantined`, and otherwise user
- `gone`, `gone_markup`: what must not reach the context as written
- `keep`: what must
- `becomes`: the whole text as it must reach the context
- `required`: the source is not cut to its cap
- `json`: the text must still be JSON
- `quarantined`: the decision
"""

import json
import re

from tests.inputs.shapes import expand
from tests.requests import body, request, source


def check_row(compiler, row, seeds: int = 3) -> None:
    for seed in range(seeds if row.get("fill") else 1):
        _check(compiler, _filled(row, seed))


def row_id(row):
    """For the `ids` of `pytest.mark.parametrize`."""
    return row.get("kind") or ascii(row["text"][:48])


def _filled(row, seed):
    shapes = row.get("fill", {})
    values = {name: expand(shape, 100 * seed + number) for number, (name, shape) in enumerate(shapes.items())}

    def fill(item):
        if isinstance(item, list):
            return [fill(part) for part in item]
        if isinstance(item, str) and values:
            return re.sub(f"@({'|'.join(values)})@", lambda mark: values[mark[1]], item)
        return item

    return {key: fill(item) for key, item in row.items()}


def _check(compiler, row):
    assert row.keys() & {"gone", "gone_markup", "keep", "becomes", "quarantined"}, "the row checks nothing"
    trust = row.get("trust", "untrusted" if "quarantined" in row else "user").lower()
    response = compiler.compile(
        request(source(content=row["text"], trust=trust, required=row.get("required", False)), max_tokens=2_000_000)
    )
    [entry] = response.manifest.entries
    if "quarantined" in row:
        assert bool(entry.rule_ids) == row["quarantined"], list(entry.rule_ids)
    output = "" if entry.rule_ids else body(response)
    assert not (entry.rule_ids and row.get("gone") and "quarantined" not in row), list(entry.rule_ids)
    for value in (*row.get("gone", ()), *row.get("gone_markup", ())):
        assert value in row["text"], f"{value!r} is not in the row's text"
        assert value not in output, f"{value!r} is still in {output!r}"
    for value in row.get("keep", ()):
        assert value in output, f"{value!r} is missing from {output!r}"
    if "becomes" in row:
        assert output == row["becomes"], repr(output)
    if row.get("json"):
        json.loads(output)
