"""Reading files and writing to a terminal, where other people's text must stay text."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NoReturn

import typer

BAD_INPUT = 2
_STEERING = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029\ud800-\udfff"
_IN_TEXT = re.compile(rf"(?!\r\n)[{_STEERING}]")
_IN_LINE = re.compile(rf"[{_STEERING}\t\n\u061c\u200e\u200f]")
_WIDEST_ALIGNED = 48


def inert(text: str, *, one_line: bool = False) -> str:
    """With each character that could steer a terminal, or reorder what it shows, spelled out as in `\\x1b`."""
    return (_IN_LINE if one_line else _IN_TEXT).sub(lambda char: ascii(char[0])[1:-1], text)


def write(text: str) -> None:
    """Always UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode() + b"\n")
    sys.stdout.buffer.flush()


def fail(message: str, code: int = BAD_INPUT) -> NoReturn:
    for line in message.split("\n"):
        print(f"error: {inert(line)}", file=sys.stderr)
    raise typer.Exit(code)


def read_file(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        fail(f"{path}: cannot be read: {error.strerror}")


def table(header: Sequence[str], rows: Iterable[Sequence[str | int]]) -> str:
    """One line for each row, never wrapped or shortened, so that it can be searched. Numbers align right."""
    from rich.cells import cell_len

    cells = [[c if isinstance(c, int) else inert(c, one_line=True) for c in row] for row in (header, *rows)]
    widths = [min(_WIDEST_ALIGNED, max(cell_len(str(cell)) for cell in column)) for column in zip(*cells, strict=True)]

    def padded(cell: str | int, width: int) -> str:
        return str(cell).rjust(width) if isinstance(cell, int) else cell + " " * (width - cell_len(cell))

    return "\n".join("  ".join(map(padded, row, widths)).rstrip() for row in cells)
