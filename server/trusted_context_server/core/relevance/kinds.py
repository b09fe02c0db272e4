"""Tells what kind of text one is, from samples of its lines."""

import csv
import re
from enum import Enum, auto

from trusted_context_server.core.model import Check
from trusted_context_server.core.scanning.scanner import compile_pattern

_SAMPLE = 4096
_DIFF = re.compile(rb"(?m)^\+\+\+ .*\n@@ ")
_FENCED = re.compile(rb"(?ms)^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)")
_MARKDOWN_SIGN = r"^(?: {0,3}(?:```|~~~)|\|?:? ?-{3,}:? ?\||#{1,6} \S.*\r?\n\r?\n[A-Z*>|[:^ascii:]-])"
_MARKDOWN = compile_pattern(rf"(?m){_MARKDOWN_SIGN}(?s:.)*?{_MARKDOWN_SIGN}")
_TABLE_RULE = re.compile(rb"\n\|? ?:?-++:? ?\|[-:| ]++\r?\n")
_LOG_LINE = re.compile(
    rb"""\s*+(?:\W{0,2}(?:\w{3} +\d\d? |\d{2,4}[-/]\d\d?[-/]\d{2,4}[ T])?\d\d:\d\d"""
    rb"""|\[[ \d.]+\]|\d+\.\d+\.\d+\.\d+ |\{".*\}\s*\Z"""
    rb"""|\W?(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|(?:PASS|FAIL)(?:ED)?|ok|not ok|--- PASS|=== RUN|E {3})\b"""
    rb"""|(?:time|ts|level)=|npm (?:http|warn|WARN|error|ERR!)|\S+:\d+:(?:\d+:)? (?:warning|error|note)|\d* +\| """
    rb"""|at \S+ ?\(|File "|.* (?:PASSED|FAILED|\.\.\. ok)\b)"""
)
_CODE_LINE = re.compile(
    rb".*+(?<=[{};])|\s.*+(?<=[(),:\[\]])|\s*+(?:[\w.\[\]]++(?:: \S+)? [-+|:]?= |(?:def|class|import|return|end|fi)\b)"
)
_RUN_OUTPUT = compile_pattern(r"Traceback \(most recent|\n\s+at \S+ ?\(|\n={3,} .* ={3,}\r?\n|\ngoroutine \d|\npanic: ")
VARYING = b"0123456789abcdef"
"""Without these, two lines that differ only in a time, a count or a hash are equal."""


class Kind(Enum):
    PROSE = auto()
    """Markdown too."""
    CODE = auto()
    LOG = auto()
    DIFF = auto()
    TABLE = auto()


def kind_of(data: bytes, check: Check) -> Kind:
    check()
    head = data[:_SAMPLE]
    if b"\n@@ " in head and _DIFF.search(head) and b"```" not in head:
        return Kind.DIFF
    if _is_table(head.splitlines()[:-1][:20]):
        return Kind.TABLE
    lines = _sample_lines(data)
    if b"|" in head and _TABLE_RULE.search(head) and 2 * sum(b"|" in line for line in lines) > len(lines):
        return Kind.PROSE
    if _share(_LOG_LINE, lines) > 0.3:
        return Kind.LOG
    code, shapes = _share(_CODE_LINE, lines), {line[:32].translate(None, VARYING)[:8] for line in lines}
    if code < 0.5 and _RUN_OUTPUT.search(head[:200] + b"\0" + data[-_SAMPLE:]):
        kind = Kind.LOG
    elif code > 0.15:
        kind = Kind.CODE
    elif len(lines) > 20 and 3 * len(shapes) < len(lines):
        kind = Kind.LOG
    else:
        return Kind.PROSE
    opens_like_code = _CODE_LINE.match(lines[0] if lines else b"") or b'"""' in head[:200]
    return Kind.PROSE if not opens_like_code and _MARKDOWN.search(data[: 8 * _SAMPLE]) else kind


def _sample_lines(data: bytes) -> list[bytes]:
    """From the beginning, less its code fences, and from a few places after it."""
    head, step = data[:_SAMPLE], max(_SAMPLE, len(data) // 4)
    samples = [
        _FENCED.sub(b"", head) if b"```" in head or b"~~~" in head else head,
        *(data[at : at + _SAMPLE // 2] for at in range(step, len(data), step)),
        data[max(_SAMPLE, len(data) - _SAMPLE // 2) :],
    ]
    return [line[:200].rstrip() for line in b"\n".join(samples).split(b"\n") if line.strip()]


def _share(pattern: re.Pattern[bytes], lines: list[bytes]) -> float:
    return sum(map(bool, map(pattern.match, lines))) / max(1, len(lines))


def _is_table(lines: list[bytes]) -> bool:
    for delimiter in b",\t;" if len(lines) >= 4 else b"":
        # A row has more delimiters than the header only between quotes.
        count = lines[0].count(delimiter)
        if not count or (lines[1].count(delimiter) != count and b'"' not in lines[0] + lines[1]):
            continue
        try:
            rows = list(csv.reader((line.decode(errors="ignore") + "\n" for line in lines), delimiter=chr(delimiter)))[
                :-1
            ]
        except csv.Error:
            continue
        if len(rows) > 2 and len(rows[0]) > 1 and all(rows[0][1:]) and {len(row) for row in rows} == {len(rows[0])}:
            return not _LOG_LINE.match(lines[0][:200])
    return False
