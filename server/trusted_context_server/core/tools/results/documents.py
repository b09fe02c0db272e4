"""Reads a tool's JSON result. A large array or object is parsed a run of members at a time, and never held whole."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.json_outline import Outline, outline
from trusted_context_server.core.text import CHUNK
from trusted_context_server.core.tools.arguments import parse_json
from trusted_context_server.core.tools.results.json_path import Steps


@dataclass(frozen=True, slots=True)
class Large:
    """Stands for an array or object of more than a chunk."""

    outline: Outline
    start: int
    end: int
    """Where its closing bracket is."""
    depth: int
    check: Check

    @property
    def is_object(self) -> bool:
        return self.outline.data[self.start] == ord("{")

    def length(self) -> int:
        return self.outline.commas(self.start, self.end, self.depth) + 1

    def runs(self) -> Iterator[Any]:
        """Its members in order, as lists or as dicts. One that is large itself is a Large."""
        text, start, form = self.outline, self.start + 1, b"{%s}" if self.is_object else b"[%s]"
        while text.value_start(start) < self.end:
            self.check()
            end = self.end if self.end - start <= CHUNK else text.last_comma(start, start + CHUNK, self.depth)
            if end >= 0:
                yield parse_json((form % text.data[start:end]).decode(), self.check)
            else:
                end = comma if (comma := text.next_comma(start, self.end, self.depth)) >= 0 else self.end
                if self.is_object:
                    colon = text.value_start(text.closing_quote(start) + 1)
                    key = parse_json(text.data[start:colon].decode(), self.check)
                    yield {key: _value(text, colon + 1, end, self.depth, self.check)}
                else:
                    yield [_value(text, start, end, self.depth, self.check)]
            start = end + 1


def read_document(data: bytes, max_depth: int, check: Check) -> Any:
    """Raises what `parse_json` does."""
    if len(data) <= CHUNK:
        return parse_json(data.decode("utf-8-sig"), check)
    if not (structure := outline(data, max_depth, check)):
        raise ValueError("is not JSON")
    _verify(document := _value(structure, 0, len(data), 0, check))
    return document


def _value(text: Outline, start: int, end: int, depth: int, check: Check) -> Any:
    start = text.value_start(start)
    if text.data[start] in b"[{" and (closer := text.closing_bracket(start, depth + 1)) - start > CHUNK:
        return Large(text, start, closer, depth + 1, check)
    return parse_json(text.data[start:end].decode(), check)


def _verify(node: Any) -> None:
    """Parses every run once, and looks for a key that two of them share."""
    if isinstance(node, Large):
        hashes = array("q")
        for run in node.runs():
            hashes.extend(map(hash, run) if node.is_object else ())
            if len(run) == 1:
                _verify(*(run.values() if node.is_object else run))
        if not np.diff(np.sort(hashes)).all():
            raise ValueError("repeat a key")


def select(document: Any, steps: Steps) -> Iterable[Any]:
    nodes: Iterable[Any] = [document]
    for step in steps:
        nodes = chain.from_iterable(map(children, nodes, repeat(step)))
    return nodes


def children(node: Any, step: str | int | None) -> Iterable[Any]:
    if isinstance(node, dict):
        return node.values() if step is None else [node[step]] if step in node else ()
    if isinstance(node, Large):
        if not isinstance(step, int):
            return chain.from_iterable(map(children, node.runs(), repeat(step)))
        index = step + node.length() if step < 0 else step
        return () if node.is_object or index < 0 else islice(children(node, None), index, index + 1)
    if not isinstance(node, list) or isinstance(step, str):
        return ()
    return node if step is None else [node[step]] if -len(node) <= step < len(node) else ()
