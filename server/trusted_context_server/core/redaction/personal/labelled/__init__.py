"""Names, addresses and birth dates, which have no shape of their own and are known by their key or column heading.

A text is read a stretch at a time, with some of what surrounds it, so that the deadline is looked at between them.
"""

import hashlib

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector
from trusted_context_server.core.redaction.personal.labelled.fields import Record, records_in
from trusted_context_server.core.redaction.personal.labelled.keys import IN_A_HEADING, IN_A_RECORD
from trusted_context_server.core.redaction.personal.labelled.records import Entry, read_records
from trusted_context_server.core.redaction.personal.labelled.tables import read_tables
from trusted_context_server.core.scanning.scanner import OVERLAP, WINDOW

_STRETCH = r"\C{1000}\C{1000}\C{1000}|\C+"
_AROUND, _MOST_KEPT = 1000, 128
_FINDERS = {"PERSON": Record.names, "ADDRESS": Record.addresses, "BIRTH_DATE": Record.birth_dates}
_Found = dict[str, list[Span]]
_kept: dict[tuple[int, int, bytes], _Found] = {}
"""One reading serves the three detectors. It is kept under a digest of all that it may depend on, and holds no text."""


def _read(data: bytes, start: int, end: int) -> _Found:
    """A row belongs to the stretch in which it starts, with all of its values."""
    rows = list(records_in(data, Entry(entries=list(read_tables(data, start, end)))))
    records: list[Record] = []
    if key := IN_A_RECORD.search(data, max(0, start - _AROUND), end + _AROUND):
        records += records_in(data, read_records(data, max(0, start - _AROUND, key.start() - _AROUND), end + _AROUND))
    return {
        type_: sorted(
            {span for row in rows for span in find(row)}
            | {span for record in records for span in find(record) if start <= span[0] < end}
        )
        for type_, find in _FINDERS.items()
    }


def _found(stretch: Candidate) -> _Found:
    data, start, end = stretch
    surroundings = data[:OVERLAP] + stretch.before(WINDOW + OVERLAP) + data[start : end + 2 * OVERLAP]
    key = start, end, hashlib.sha256(surroundings).digest()
    if (found := _kept.get(key)) is None:
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        found = _kept[key] = _read(data, start, end)
    return found


def _may_hold_any(data: bytes) -> bool:
    return len(data) > OVERLAP or bool(IN_A_RECORD.search(data) or IN_A_HEADING.search(data))


def _detector(name: str, type_: str, finds: str, spares: str) -> Detector:
    """Its gate is always open, since the rows of a long table hold no key."""
    return Detector(name, type_, _STRETCH, lambda part: _found(part)[type_], ("$",), (finds,), (spares,), _may_hold_any)


DETECTORS = (
    _detector("name", "PERSON", '{"customer": {"name": "«Noor Haddad»"}}', '{"product": {"name": "Smart Watch"}}'),
    _detector("address", "ADDRESS", 'id,address,zip\n1,"«9 Elm Road, Austin»",«78701»', '{"address": "10.0.0.1"}'),
    _detector("birth-date", "BIRTH_DATE", "Date of birth: «June 11, 1977»", '{"dob": "YYYY-MM-DD"}'),
)
