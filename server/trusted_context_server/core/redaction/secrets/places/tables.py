"""Secrets in a table (CSV, a database client's, Markdown): in a column that is named so, or beside such a name."""

import re
from collections.abc import Iterator
from itertools import pairwise

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector
from trusted_context_server.core.redaction.secrets.literals import is_given
from trusted_context_server.core.redaction.secrets.names import holds_a_secret, names_a_password
from trusted_context_server.core.redaction.secrets.secret_values import KEY, SWITCH

_NAME = rf"(?:pass(?:word|wd|wort|phrase)|pwd|{KEY})"
_NAMED_CELL = (
    rf"""(?:(?:[^\n]*[,;\t])?"?(?:\w[\w -]*)?{_NAME}"?(?:[,;]\S|\t)|[^\n]*[,;\t]"?(?:\w[\w -]*)?{_NAME}"?\r?$"""
    rf"|[^\n]*{_NAME}[*` ]*\||[^\n]*\|[\w -]*{_NAME} *\r?$)"
)
_HEADING = re.compile(rf"(?i)[\w .-]{{0,48}}{_NAME}".encode())
_ACCOUNT = re.compile(rb"(?i)(?:\w+_)?(?:user(?:[ _]?name)?|login|e-?mail|account)")
_TITLE = re.compile(rb"(?:[\w\x80-\xff .#%/?-]|\([\w %]*\))*")
_RULE = re.compile(rb"[-+|:= \r]*")
_CELLS = {
    delimiter: re.compile(rb'(?:\A|[%s])( *+"(?:[^"]|"")*+"|[^%s]*+)' % (delimiter, delimiter))
    for delimiter in (b"|", b"\t", b",", b";")
}
_WORD = re.compile(rb"[^\s(]{4,}")
_OPENS_A_SENTENCE = re.compile(rb"[A-Z\x80-\xff]|[^\s,;]++ \w")
_PAUSE = re.compile(rb"[,;] ")

_Cell = tuple[int, bytes]


def _cells(line: bytes, delimiter: bytes) -> list[_Cell]:
    """Where each begins, and its text without padding, quotes or Markdown's marks."""
    cells = []
    for cell in _CELLS[delimiter].finditer(b" " + line):
        text = cell[1].strip()
        for mark in (b'"', b"**", b"`"):
            if text.startswith(mark) and text.endswith(mark):
                text = text[len(mark) : -len(mark)]
        cells.append((cell.start(1) + cell[1].index(text) - 1, text))
    return cells


def _is_heading(line: bytes, cells: list[_Cell], following: bytes) -> bool:
    """A drawn table has a rule under its heading. Commas divide code and prose too, so there each cell is a title."""
    if b" |" in line:
        return b"-" in following and bool(_RULE.fullmatch(following))
    return all(_TITLE.fullmatch(text) for _, text in cells)


def _is_prose(line: bytes, row: bytes) -> bool:
    """It opens as a sentence does and has a space after its comma, where the row above it does neither."""
    return bool(row) and all(test(line) and not test(row) for test in (_OPENS_A_SENTENCE.match, _PAUSE.search))


def _is_secret(name: bytes, value: bytes, of_accounts: bool) -> bool:
    """Beside a column of accounts, even a plain word is a password."""
    if of_accounts and names_a_password(name) and _WORD.fullmatch(value):
        return is_given(value) and not SWITCH.fullmatch(value) and not _HEADING.fullmatch(value)
    return holds_a_secret(name, value)


def _in_rows(table: Candidate) -> Iterator[Span]:
    """A line with another number of cells than the one before it begins another table."""
    position, delimiter, width, of_accounts = table.start, b"|", 0, False
    columns: dict[int, bytes] = {}
    last_row = b""
    for line, following in pairwise([*table.text.split(b"\n"), b""]):
        start, position = position, position + len(line) + 1
        if _RULE.fullmatch(line):
            continue
        cells = _cells(line, delimiter)
        is_prose = False
        if len(cells) == width:
            is_prose = bool(columns) and delimiter in b",;" and _is_prose(line, last_row)
            last_row = last_row if is_prose else line
            named = [(name, cells[column]) for column, name in columns.items()]
        else:
            delimiter = max(_CELLS, key=line.count)
            cells, named = _cells(line, delimiter), []
            width, last_row = len(cells), b""
            columns = {column: text for column, (_, text) in enumerate(cells) if _HEADING.fullmatch(text)}
            if not _is_heading(line, cells, following):
                columns = {}
            of_accounts = any(_ACCOUNT.fullmatch(text) for _, text in cells)
        found = [cell for name, cell in named if _is_secret(name, cell[1], of_accounts and not is_prose)]
        if delimiter == b"|" or width == 2:
            pairs = ((name, cell) for (_, name), cell in pairwise(cells) if _HEADING.fullmatch(name))
            found += [cell for name, cell in pairs if _is_secret(name, cell[1], False)]
        yield from ((start + offset, start + offset + len(text)) for offset, text in found)


DETECTORS = (
    Detector(
        "table",
        SECRET,
        rf"(?im)^{_NAMED_CELL}[^\n]*(?:\n[^\n]*[,;|\t+][^\n]*)*",
        _in_rows,
        gates=(rf"""(?im){_NAME}(?:"?(?:[,;]\S|\t)|[*` ]*\||"? *\r?$)""",),
        finds=(
            'name,username,password\n"Byron, Ada",ada,«swordfish»\nBob,bob,"«a1,{alnum:8}»"\nEve,eve,\n',
            " id | login | password\n----+-------+---------\n  1 | ada   | «a1{alnum:8}»\n  2 | bob   | NULL\n(2 rows)",
            "| service | API key |\n|---|---|\n| maps | `«{hex:32}»` |\n| mail | none yet |",
            "| user | ada |\n| **password** | «Winter2031!» |",
        ),
        spares=(
            "| field | type |\n|---|---|\n| password | varchar(255) |\n| api_key | string |",
            "| method | user | password |\n|---|---|---|\n| basic | yes | required |",
            "position,token\n1,internationalization\nlogin(user,password,\n      host,port2000,",
        ),
    ),
)
