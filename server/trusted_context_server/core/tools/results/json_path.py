"""The part of JSONPath (RFC 9535) that names fields: member names, indexes and wildcards."""

import json
import re

Steps = tuple[str | int | None, ...]
"""Each is a name, an index, or None for a wildcard."""

_STEP = re.compile(
    r"""\.(?P<name>[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_\x80-\U0010ffff]*)|\.\*"""
    r"""|\[ *(?:\*|(?P<index>0|-?[1-9][0-9]{0,8})|"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>(?:[^'\\]|\\.)*)') *\]"""
)
_EXPECTED = "is not a JSONPath of names, indexes and wildcards, such as $.items[*].id or $['order-id']"


def parse_path(path: str) -> Steps:
    if not path.startswith("$"):
        raise ValueError(_EXPECTED)
    steps, position = [], 1
    while position < len(path):
        if not (step := _STEP.match(path, position)):
            raise ValueError(_EXPECTED)
        steps.append(_selector(step))
        position = step.end()
    return tuple(steps)


def _selector(step: re.Match[str]) -> str | int | None:
    quoted = step["double"] if step["single"] is None else step["single"].replace("\\'", "'").replace('"', '\\"')
    if quoted is None:
        return int(step["index"]) if step["index"] else step["name"]
    try:
        return str(json.loads(f'"{quoted}"'))
    except ValueError:
        raise ValueError(_EXPECTED) from None
