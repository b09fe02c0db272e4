"""Weighs the lines of a log: the end, then the first line of each shape, alarms and rare ones first."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from trusted_context_server.core.model import Check, paced
from trusted_context_server.core.relevance.kinds import VARYING
from trusted_context_server.core.relevance.pieces import Pieces
from trusted_context_server.core.scanning.scanner import PatternSet

_ALARMS = (
    b"error|err!|fail|fatal|panic|exception|traceback|critical|denied|refused|timeout|timed out|abort|killed|unable"
    b"|cannot|could not|not found|no such|assert|not ok|caused by|segfault|corrupt|invalid|out of memory|\ne   |5xx"
).split(b"|")
_ANY_ALARM = PatternSet(cue.decode() for cue in _ALARMS)
_SERVER_ERRORS = re.compile(rb'" 5\d\d\b'), re.compile(rb"status\w{0,5}\W{1,3}5\d\d\b")
_HARMLESS = re.compile(
    rb"(?:PASS(?<!\wPASS)(?:ED)?|ok(?<!\wok)(?<!not ok)|SKIP(?<!\wSKIP)(?:PED)?|=== RUN(?<![\s\S]{8}))\b"
)
# After a time stamp, one space parts it from the line, and one more may pad a level's name.
_INDENTED = re.compile(rb"(?:\x1b\[[\d;]*+m)*+[ \t]|[^\n]{0,100}?\d\d:\d\d:\d\d\S{0,24}+ (?:  |\t)")
_LETTERS = bytes(byte if byte > 0x7F or bytes([byte]).isalpha() else ord(" ") for byte in range(256))
_SHAPE_BYTES = 200
_END_SHARE, _LONGEST_END = 0.3, 4096
_EVENTS_SHARE, _EVENT = 0.3, 0.65
"""Lines with at least this prior go before those that the query finds, until they fill this share of the room."""
_LINES_BEFORE_AN_ALARM, _LINES_AFTER_AN_ALARM = 2, 12


def weigh_log(data: bytes, pieces: Pieces, room: int, check: Check) -> None:
    shapes = [line.translate(_LETTERS, VARYING)[:_SHAPE_BYTES] for line in paced(pieces.texts(data), check)]
    counts, count, starts = Counter(shapes), len(pieces), pieces.starts
    rarities = _rarities(list(counts), count, check)
    # A line that the query finds counts for more than an alarm, unless there are many like it.
    pieces.weights = (2.5 / (1 + np.fromiter(map(counts.get, shapes), np.int64) / 200)).tolist()
    pieces.priors = priors = (0.05 * np.arange(count) / count).tolist()
    for shape, first in dict(zip(reversed(shapes), reversed(range(count)), strict=True)).items():
        priors[first] = 0.2 + (0.4 + 0.1 / counts[shape]) * rarities[shape]
    for alarm, alike in _alarms(data, pieces, shapes, check):
        surprise = max(rarities[shapes[alarm]], 1 / alike)
        prior = 0.4 + 1.1 * surprise + 0.3 / alike + 0.1 / counts[shapes[alarm]]
        priors[alarm] = max(priors[alarm], prior)
        around = range(max(0, alarm - _LINES_BEFORE_AN_ALARM), min(alarm + _LINES_AFTER_AN_ALARM, count))
        for number in around if surprise > 0.2 else ():
            # A stack trace, or a failure's details.
            shape = shapes[number]
            if (counts[shape] < 4 and rarities[shape] > 0.2) or _INDENTED.match(data, starts[number]):
                priors[number] = max(priors[number], prior - 0.1 - 0.04 * abs(number - alarm))
    left = _EVENTS_SHARE * room
    events = [number for number, prior in enumerate(priors) if prior >= _EVENT]
    for number in paced(sorted(events, key=priors.__getitem__, reverse=True), check):
        if (left := left - (pieces.ends[number] - starts[number])) < 0:
            break
        priors[number] += 2
    for number in range(bisect_right(pieces.ends, len(data) - min(_END_SHARE * room, _LONGEST_END)), count):
        priors[number] += 3


def _rarities(shapes: list[bytes], lines: int, check: Check) -> dict[bytes, float]:
    """1 for a shape with a word that no other has. Lines that only combine the usual names in a new way get little."""
    words = [set(shape.split()) for shape in paced(shapes, check)]
    spread = Counter(chain.from_iterable(paced(words, check))).__getitem__
    return {
        shape: 1 / (min(map(spread, own)) if own else lines)
        for shape, own in zip(paced(shapes, check), words, strict=True)
    }


def _alarms(data: bytes, pieces: Pieces, shapes: list[bytes], check: Check) -> Iterator[tuple[int, int]]:
    """For each cue, the first line of each shape that has it, and how many shapes do."""
    text, ends = data.lower(), pieces.ends
    for pattern in _SERVER_ERRORS:
        check()
        text = pattern.sub(lambda match: match[0][:-2] + b"xx", text)
    for cue in map(_ALARMS.__getitem__, _ANY_ALARM.matching_long(text, check)):
        firsts, position, last = dict[bytes, int](), 0, len(cue) - 1
        while (found := text.find(cue, position)) >= 0:
            check()
            number = bisect_right(ends, found + last)
            firsts.setdefault(shapes[number], number)
            position = ends[number] - 1  # A cue may begin with the line feed, and is longer than one byte.
        for number in paced(list(firsts.values()), check):
            if not _HARMLESS.search(data[pieces.starts[number] : ends[number]]):
                yield number, len(firsts)
