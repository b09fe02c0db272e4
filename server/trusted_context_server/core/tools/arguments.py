"""Reads the arguments of a call, and pairs each value in them with the rule that the policy gives it."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from trusted_context_server.core.call_state import CallState
from trusted_context_server.core.errors import RAISING_MARKS
from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.json_outline import MARKS, has_more_marks, mark_limit, too_deep_at
from trusted_context_server.core.tools.model import CallReason, Denied
from trusted_context_server.core.tools.settings import Bound

_NAMEABLE_KEY = re.compile(r"(?!.*\d{3})[A-Za-z_][\w-]{0,39}", re.ASCII)


class Number(str):
    """A JSON number, as it was spelled."""

    __slots__ = ()


def parse_json(text: str, check: Check, number: Callable[[str], object] = Number) -> Any:
    """Raises ValueError or RecursionError for all that two parsers could read in two ways."""

    def object_(members: list[tuple[str, Any]]) -> dict[str, Any]:
        check()
        if len(result := dict(members)) < len(members):
            raise ValueError("repeat a key")
        return result

    def finite(spelling: str) -> object:
        check()
        if not math.isfinite(float(spelling)):
            raise ValueError("hold a number that is not finite")
        return number(spelling)

    return json.loads(text, object_pairs_hook=object_, parse_int=number, parse_float=finite, parse_constant=finite)


def parse_arguments(text: str, state: CallState) -> dict[str, Any]:
    """Each number is the bytes of its spelling, which take less than half the memory of a Number."""
    depth, data = state.limits.max_json_depth, text.encode()
    try:
        if text.count("[") + text.count("{") > depth and too_deep_at(data, depth, state.check) is not None:
            raise RecursionError
        if has_more_marks(data, most := mark_limit(len(data), state.limits), state.check):
            raise ValueError(f"have more than the limit of {most} {MARKS} for their size {RAISING_MARKS}")
        del data
        arguments = parse_json(text, state.check, str.encode)
    except json.JSONDecodeError as error:
        fault = f"are not JSON: {error.msg} (line {error.lineno}, column {error.colno})"
    except RecursionError:
        fault = f"are nested more than {depth} deep (max_json_depth)"
    except ValueError as error:
        fault = str(error)
    else:
        if isinstance(arguments, dict):
            return arguments
        fault = "are not a JSON object"
    raise Denied(CallReason.BAD_ARGUMENTS, f"Its arguments {fault}.")


@dataclass(slots=True)
class Rules:
    """A tool's `arguments` as a tree, so that a key with a dot in it cannot pass for a nested one."""

    key: str = ""
    rule: str | Bound | None = None
    nested: dict[str, "Rules"] = field(default_factory=dict)

    @staticmethod
    def of(table: Mapping[str, str | Bound]) -> "Rules":
        root = Rules()
        for key, rule in sorted(table.items()):
            node = root
            for name in key.split("."):
                node = node.nested.setdefault(name, Rules())
            node.key, node.rule = key, rule
        return root


class Value(NamedTuple):
    path: str
    key: str
    """Its key in the tool's `arguments`."""
    rule: str | Bound | None
    """A type less its `?`, or a bound. None where the policy gives it no rule."""
    content: str | bool | None
    """None when it is absent, null or empty."""


def values_of(content: Any, rules: Rules, check: Check, path: str = "") -> Iterator[Value]:
    """All that needs a decision. What is `any`, and what may be absent and is, needs none."""
    check()
    rule = rules.rule.removesuffix("?") if isinstance(rules.rule, str) else rules.rule
    free = rule in ("any", "text")
    if rule == "any" and not rules.nested:
        return
    if isinstance(content, bytes):
        content = Number(content.decode())
    if content is None or content in ("", [], {}):
        optional = rule.optional if isinstance(rule, Bound) else rule != rules.rule
        if rule and not (free or optional):
            yield Value(path, rules.key, rule, None)
        content = {}
    if isinstance(content, list):
        for index, item in enumerate(content):
            yield from values_of(item, rules, check, f"{path}[{index}]")
    elif isinstance(content, dict):
        for name, item in chain(content.items(), ((name, None) for name in rules.nested if name not in content)):
            shown = name if name in rules.nested or _NAMEABLE_KEY.fullmatch(name) else "(a key)"
            inner = f"{path}.{shown}" if path else shown
            if name in rules.nested:
                yield from values_of(item, rules.nested[name], check, inner)
            elif free:
                yield from values_of(name, Rules(rules.key, rule), check, path)
                yield from values_of(item, Rules(rules.key, rule), check, path)
            else:
                yield Value(inner, "", None, None)
    elif rule != "any":
        yield Value(path, rules.key, rule, content)
