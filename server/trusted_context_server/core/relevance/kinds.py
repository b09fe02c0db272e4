"""Tells what kind of text one is, from samples of its lines."""

import re
from enum import Enum, auto

from trusted_context_server.core.model import Check
from trusted_context_server.core.relevance.delimited import header_of
from trusted_context_server.core.scanning.scanner import compile_pattern

_SAMPLE = 4096
_DIFF = re.compile(rb"(?m)^\+\+\+ .*\n@@ ")
COMMIT = rb"(?:commit|From) ([0-9a-f]{7,64})\b"
"""As `git log` and `git format-patch` begin one."""
_HISTORY = re.compile(rb"\s*+%s.*\n(?:Author|Merge|From): " % COMMIT)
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
# A diagnostic, the marks under a line that it quotes, a stack frame, or pytest's account of a failure.
_REPORT = re.compile(
    rb"""[\w./\\:-]+(?::\d+|\([\d,]+\)): (?:warning|error|note|\w+(?:Error|Warning)\b)"""
    rb"""|(?:warning|error)(?:\[\w+\])?: [^,;]*\Z|E {3}"""
    rb"""|[ \t]++(?:(?:\|[ |]*+)?[~_-]*+\^[~^]*+(?: |\Z)|(?:at|-->) .*\w:\d+\)?(?: \{)?\Z|File "[^<])"""
)
_FEWEST_REPORTS, _LAST_LINES = 3, 40
_COLOUR = re.compile(rb"\x1b\[[\d;]*+[mK]")
_CODE_LINE = re.compile(
    rb".*+(?<=[{};])|\s.*+(?<=[(),:\[\]])|\s*+(?:[\w.\[\]]++(?:: \S+)? [-+|:]?= |(?:def|class|import|return|end|fi)\b)"
)
_RUN_OUTPUT = compile_pattern(
    r"Traceback \(most recent|\n\s+at \S+ ?\(|\n={3,} .* ={3,}\r?\n|\ngoroutine \d|\npanic: |^TAP version \d"
)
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
    if _HISTORY.match(head) or (b"\n@@ " in head and _DIFF.search(head) and b"\n```" not in b"\n" + head):
        return Kind.DIFF
    if _is_table(data):
        return Kind.TABLE
    lines = _sample_lines(data)
    if b"|" in head and _TABLE_RULE.search(head) and 2 * sum(b"|" in line for line in lines) > len(lines):
        return Kind.PROSE
    if _share(_LOG_LINE, lines) > 0.3:
        return Kind.LOG
    code, shapes = _share(_CODE_LINE, lines), {line[:32].translate(None, VARYING)[:8] for line in lines}
    if _has_reports(lines) or (code < 0.5 and _RUN_OUTPUT.search(head[:200] + b"\0" + data[-_SAMPLE:])):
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
    return [line[:200].rstrip() for line in _COLOUR.sub(b"", b"\n".join(samples)).split(b"\n") if line.strip()]


def _has_reports(lines: list[bytes]) -> bool:
    """Throughout, or at the end. A compiler or a test runner may quote far more code than it writes itself."""
    reports = list(map(bool, map(_REPORT.match, lines)))
    return sum(reports) >= max(_FEWEST_REPORTS, len(lines) / 20) or sum(reports[-_LAST_LINES:]) >= _FEWEST_REPORTS


def _share(pattern: re.Pattern[bytes], lines: list[bytes]) -> float:
    return sum(map(bool, map(pattern.match, lines))) / max(1, len(lines))


def _is_table(data: bytes) -> bool:
    """A log may have a table's commas, but its first line is like its next."""
    if not (header := header_of(data)):
        return False
    return not all(_LOG_LINE.match(data[start : start + 200].partition(b"\n")[0]) for start in header)
