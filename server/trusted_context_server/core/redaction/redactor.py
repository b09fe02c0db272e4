"""Finds all the values in a text, as spans of the original that do not overlap."""

import heapq
import re
from collections.abc import Iterator, Sequence
from itertools import repeat

import phonenumbers
import stdnum

from trusted_context_server.core.model import Check
from trusted_context_server.core.redaction.catalog import DETECTORS, TYPES
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector
from trusted_context_server.core.redaction.encoded_data import lies_in_base64
from trusted_context_server.core.redaction.personal.phones import regional_detector
from trusted_context_server.core.redaction.settings import RedactionPolicy
from trusted_context_server.core.scanning import layers
from trusted_context_server.core.scanning.escapes import WEB_ESCAPES, unescaped, web_decoded
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import DISORDER, WINDOW, Hit, Tests, batches, shared_scanner
from trusted_context_server.core.scanning.sections import narrowed
from trusted_context_server.core.scanning.view import View
from trusted_context_server.core.text import CHUNK

_LONGEST_PLACEHOLDER = 48
_TOKEN_RUN = re.compile(rb"[\w.~+/=\r\n-]*")
_BETWEEN_ELEMENTS = re.compile(rb"</\w+><\w")
_IN_A_COMMENT = re.compile(rb'(?:\n|\\n|")(?:[^A-Za-z\n\\"]|\\t)*?[#/*;%] (?:[^\n\\"<=%]* )?\Z')
"""The start of a line, up to a word of it, from which a layer takes only marks and numbers."""
_LONGEST_LEAD = 160
_PLAIN_NAMES = re.compile(rb"[\w./\n-]*")
_TO_FOLD = Detector("to-fold", "", PLAIN.changed, lambda _: ())
"""Finds no value. Its gate tells, at no cost of its own, whether a text has anything to fold; most have not."""

Finding = tuple[int, int, str]
"""A start, an end and a type."""


class Redactor:
    def __init__(self, policy: RedactionPolicy) -> None:
        built_in = [*DETECTORS, *([regional_detector(policy.phone_regions)] if policy.phone_regions else [])]
        own = [Detector("own", item.type, PLAIN.pattern(item.pattern)) for item in policy.patterns]
        detectors = [detector for detector in built_in if policy.types[detector.type]] + own
        self._detectors = [*detectors, _TO_FOLD]
        self._to_fold, self._has_own = len(detectors), bool(own)
        self._scanner = shared_scanner(
            tuple(item.pattern for item in self._detectors), tuple(item.gates for item in self._detectors)
        )
        tests = {index: item.only_if for index, item in enumerate(detectors) if item.only_if}
        self._tests: dict[str, Tests] = {"": tests}
        """By the one type that is looked for, if only one is."""
        self._allowed = {comparable(value.encode()) for value in policy.allow}
        domains = [domain.lower().lstrip(".").encode() for domain in policy.allow_domains]
        self._allowed_endings = tuple(joint + domain for domain in domains for joint in (b"@", b"."))
        names = "|".join(sorted({*TYPES, *(detector.type for detector in own), "TRUNCATED"}))
        self._placeholder = re.compile(rf"\[(?:{names})(?:_[0-9a-f]{{12}})?\]".encode())
        libraries = (PLAIN.digest, layers.DEFINITION, phonenumbers.__version__, stdnum.__version__)
        self.rule_set = [libraries, *((item.id, item.type, item.pattern, item.gates[1:]) for item in detectors)]

    def find(self, data: bytes, check: Check) -> Iterator[Finding] | None:
        """In order; lazily in a large text, which can hold a million. None is a quick way to say there are none."""
        literal = unescaped(View(data), check)
        decoded = web_decoded(literal, check)
        return self._find(data, literal, decoded, layers.readings_for_values(decoded, check), None, check)

    def find_each(self, texts: Sequence[bytes], check: Check) -> Iterator[Iterator[Finding] | None]:
        """The same for many short texts, and quicker: each step is taken for all of them before the next."""
        for batch in batches(texts, check):
            literals = [unescaped(View(data), check) for data in batch]
            decoded = [web_decoded(view, check) for view in literals]
            readings = layers.readings_each(decoded, check)
            opened = self._scanner.candidates_each([views[0].data for views in readings])
            yield from map(self._find, batch, literals, decoded, readings, opened, repeat(check))

    def _find(
        self, data: bytes, literal: View, decoded: View, readings: list[View], opened: list[int] | None, check: Check
    ) -> Iterator[Finding] | None:
        """`opened` are the scanner's candidates in the first reading, if they are known."""
        plain, *bared = readings
        found = self._find_in(plain, check, opened=opened)
        for view in bared:
            if more := self._find_in(view, check):
                new = (
                    item
                    for item in more
                    if not self._overruns(data, item, check) and not self._judged(data, item, check)
                )
                found = heapq.merge(found or (), new)
        # In `password=a%26b` the escape is part of the secret; decoded, it would end it.
        if decoded is not literal:
            literal = literal if plain is decoded else layers.uncoloured(literal, check)
            if undecoded := self._find_in(narrowed(literal, WEB_ESCAPES, check)[1], check, only_type=SECRET):
                found = heapq.merge(found or (), undecoded)
        return found and merged(found)

    def clears(self, names: Sequence[bytes], check: Check) -> bool:
        """A quick way to learn that none of many short texts holds a value: together they open no gate."""
        joined = b"\n".join(names)
        # An operator's pattern may be anchored to the ends of a text.
        is_plain = not self._has_own and len(joined) <= WINDOW and _PLAIN_NAMES.fullmatch(joined)
        return bool(is_plain and not self._scanner.candidates(joined) and self.find(joined, check) is None)

    def _overruns(self, data: bytes, finding: Finding, check: Check) -> bool:
        """A value that is whole in one HTML element has been joined to the text of the next."""
        start, end, type_ = finding
        if type_ == SECRET or not _BETWEEN_ELEMENTS.search(data, start, end):
            return False
        return any(self._find_in(View(data[start:end]), check, only_type=type_) or ())

    def _judged(self, data: bytes, finding: Finding, check: Check) -> bool:
        """The first reading has weighed it, and with more to go on: in `// 23.3.4.3 iterators` the mark is evidence.

        That holds for a value that needs neither a cue nor the start of a line, unless the layer has words of its own.
        Those of a file's name say nothing about the value.
        """
        start, end, type_ = finding
        lead = data[start - _LONGEST_LEAD : start] if start > _LONGEST_LEAD else b"\n" + data[:start]
        if type_ == SECRET or not _IN_A_COMMENT.search(lead):
            return False
        alone = b"_ " + data[start:end]
        return (2, len(alone), type_) in (self._find_in(View(alone), check, only_type=type_) or ())

    def _find_in(
        self, view: View, check: Check, only_type: str = "", opened: list[int] | None = None
    ) -> Iterator[Finding] | None:
        if len(view.data) > WINDOW:
            view, candidates = view.through(PLAIN, check), None
        else:
            view, candidates = self._candidates(view, opened, check)
        hits = self._scanner.hits(view.data, check, candidates=candidates, tests=self._tests_for(only_type))
        if hits is None:
            return None
        values = self._values(view.data, hits, check)
        ordered = _in_order(values) if len(view.data) > WINDOW else iter(sorted(values))
        return ((*view.origin(start, end), type_) for start, end, type_ in ordered) if view.rewritten else ordered

    def _tests_for(self, only_type: str) -> Tests:
        if only_type not in self._tests:
            others = (index for index, item in enumerate(self._detectors) if item.type != only_type)
            self._tests[only_type] = {**self._tests[""], **dict.fromkeys(others, lambda _: False)}
        return self._tests[only_type]

    def _candidates(self, view: View, opened: list[int] | None, check: Check) -> tuple[View, list[int]]:
        """A short text folded, and the detectors that may find something in it."""
        candidates = self._scanner.candidates(view.data) if opened is None else opened
        if self._to_fold in candidates:
            view = view.through(PLAIN, check)
            candidates = self._scanner.candidates(view.data)
        return view, candidates

    def _values(self, data: bytes, hits: Iterator[Hit], check: Check) -> Iterator[Finding]:
        covered: dict[int, int] = {}
        for index, first, last, cut_short in hits:
            detector = self._detectors[index]
            if last <= covered.get(index, 0):
                continue
            for start, end in detector.confirm(Candidate(data, first, last)):
                if cut_short and detector.type == SECRET and end == last:
                    end = _end_of_token(data, end, check)
                if not self._is_exempt(data, start, end, detector):
                    covered[index] = end
                    yield start, end, detector.type

    def _is_exempt(self, data: bytes, start: int, end: int, detector: Detector) -> bool:
        """It is allowed by the policy, or lies inside a placeholder or, by chance, inside base64 data."""
        if detector.id != "own" and lies_in_base64(Candidate(data, start, end)):
            return True
        bracket = data.rfind(b"[", max(0, start - _LONGEST_PLACEHOLDER), start + 1)
        if bracket >= 0 and (placeholder := self._placeholder.match(data, bracket)) and end <= placeholder.end():
            return True
        if not self._allowed and not self._allowed_endings:
            return False
        value = comparable(data[start:end])
        return value in self._allowed or (detector.type == "EMAIL" and value.endswith(self._allowed_endings))


def _in_order(values: Iterator[Finding]) -> Iterator[Finding]:
    waiting: list[Finding] = []
    for value in values:
        heapq.heappush(waiting, value)
        while waiting[0][0] < value[0] - 2 * DISORDER:
            yield heapq.heappop(waiting)
    yield from sorted(waiting)


def comparable(value: bytes) -> bytes:
    """One spelling for a value, whatever its case and however its digits are grouped."""
    return value.decode(errors="replace").lower().encode() if b"@" in value else value.lower().translate(None, b" -()")


def _end_of_token(data: bytes, position: int, check: Check) -> int:
    """A secret that outruns the scanner's longest match is taken to the end of its run."""
    while (end := _TOKEN_RUN.match(data, position, position + CHUNK).end()) == position + CHUNK:  # type: ignore[union-attr]
        check()
        position = end
    return end


def merged(findings: Iterator[Finding]) -> Iterator[Finding]:
    """Overlapping findings become one. It is a secret if any of them is, or else of the longest one's type."""
    first, last, kind, best = 0, 0, "", (False, 0)
    for start, end, type_ in findings:
        claim = (type_ == SECRET, end - start)
        if start < last:
            last, kind, best = max(last, end), type_ if claim > best else kind, max(best, claim)
        else:
            if kind:
                yield first, last, kind
            first, last, kind, best = start, end, type_, claim
    if kind:
        yield first, last, kind
