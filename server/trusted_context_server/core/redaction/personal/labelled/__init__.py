"""Names, addresses and birth dates, which have no shape of their own and are known by their key or column heading.

A text is read a stretch at a time, with some of what surrounds it, so that the deadline is looked at between them.
"""

from collections.abc import Callable, Iterable

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector
from trusted_context_server.core.redaction.personal.labelled.fields import Record, records_in
from trusted_context_server.core.redaction.personal.labelled.keys import Kind, pattern
from trusted_context_server.core.redaction.personal.labelled.records import Entry, read_records
from trusted_context_server.core.redaction.personal.labelled.tables import read_continued, read_tables
from trusted_context_server.core.scanning.scanner import OVERLAP, compile_pattern

_STRETCH = r"\C{1000}\C{1000}\C{1000}\C{800}|\C+"
_AROUND = 1000
_SUFFIX = r"(?:[_ -]?[0-9A-Z][a-z]*|_\w*|[ -]lines? ?\d?|-\d| \([\w/ -]*\))?"
_VALUE = r"""(?:u?["'])?[A-Z0-9[:^ascii:]]|[{\[<|~]|- |(?:new |datetime\.)\w+\(|["'][a-z]+ [a-z]+["']"""
_GIVEN = rf"""["'*?\]]* *(?:[:=>]|\n *\d+\)|</\w+>|\w+=)[>*]*\s*(?:{_VALUE})|["'](?:[>}}]|, ?["']?\w+["']?:| value=)| \{{"""
_IN_A_CELL = r"""["'`*:]*(?: *(?:[,;|\t)\]<\r\n│┃┆]|$)|  | \w*[A-Z_])"""


def _detector(
    type_: str, find: Callable[[Record], Iterable[Span]], sure: str, loose: str, joined: str, finds: str, spares: str
) -> Detector:
    """Only text with a key is read. One of the `loose` keys must be given what may be a value, and not a variable.

    `joined` are those that count in the middle of a word too.
    """
    sure, loose = rf"(?:\b|_)(?i:{sure})", rf"(?:(?:\b|_)(?i:{loose})|{joined})"
    in_a_record = compile_pattern(rf"{sure}|{loose}{_SUFFIX}(?:{_GIVEN})|BEGIN:VCARD")
    in_a_heading = compile_pattern(rf"(?:{sure}|{loose}){_SUFFIX}{_IN_A_CELL}").search

    def in_stretch(stretch: Candidate) -> list[Span]:
        data, start, end = stretch.data, max(0, stretch.start - _AROUND), stretch.end + _AROUND
        entries = list(read_continued(data, start, end, in_a_heading))
        if in_a_heading(data, start, end):
            entries += read_tables(data, start, end, in_a_heading)
        if key := in_a_record.search(data, start, end):
            entries.append(read_records(data, max(start, key.start() - _AROUND), end))
        spans = {span for record in records_in(data, Entry(entries=entries)) for span in find(record)}
        return sorted(span for span in spans if stretch.start <= span[0] < stretch.end)

    return Detector(
        type_.lower().replace("_", "-"),
        type_,
        _STRETCH,
        in_stretch,
        gates=("$",),
        finds=(finds,),
        spares=(spares,),
        only_if=lambda data: len(data) > OVERLAP or in_a_record.search(data) or in_a_heading(data),
    )


def _words(*kinds: Kind) -> str:
    return pattern(*kinds, joint="[ _.-]?")


DETECTORS = (
    _detector(
        "PERSON",
        Record.names,
        _words(Kind.NAME),
        _words(Kind.BARE_NAME, Kind.PART_OF_NAME, Kind.ADDRESS, Kind.PERSON, Kind.CONTACT, Kind.PARTY, Kind.DELIVERY),
        "(?i:name)|First|Last",
        '{"first_name": "«Mia»", "customer": {"name": "«Noor Haddad»"}}',
        '{"first_name": "First name", "product": {"name": "Smart Watch"}}',
    ),
    _detector(
        "ADDRESS",
        Record.addresses,
        r"\b(?:ship|bill|deliver) to\b|address\**\r?\n|[a-z]+\W{1,4}\d+ (?-i:[A-Z][a-z]+ [A-Z])",
        _words(Kind.ADDRESS, Kind.STREET, Kind.PLACE, Kind.TOWN, Kind.POSTAL_CODE, Kind.PERSON, Kind.DELIVERY),
        "(?i:address|street|city|zip|post(?:al)?code)|Addr|Location",
        'id,address,zip\n1,"«9 Elm Road, Austin»",«78701»',
        '{"address": "10.0.0.1", "city": "Austin", "weather": "dry"}',
    ),
    _detector(
        "BIRTH_DATE",
        Record.birth_dates,
        "birth",
        _words(Kind.BIRTH),
        "Birth|Nasc|Nacim|Naiss|(?i:dob)",
        "Date of birth: «June 11, 1977»",
        '{"dob": "YYYY-MM-DD", "created": "1977-06-11"}',
    ),
)
