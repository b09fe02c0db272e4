"""What the commands for reviewers share: reading a saved response, and writing JSON and colour."""

import os
import sys
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from trusted_context_server.cli.terminal import fail, inert, read_file, write

if TYPE_CHECKING:
    from trusted_context_server.review.saved import Response

DIFFERENT = 1
ResponseArgument = Annotated[
    Path, typer.Argument(metavar="RESPONSE", help="What `compile --json` wrote; - is standard input.")
]
ShowContextOption = Annotated[bool, typer.Option("--show-context", help="Also show text of the context.")]


def load_response(file: Path) -> "Response":
    from trusted_context_server.review.documents import BadDocument
    from trusted_context_server.review.saved import read_response

    try:
        return read_response(read_file(file))
    except BadDocument as error:
        fail_in(file, error)


def fail_in(file: Path, error: Exception) -> NoReturn:
    name = "standard input" if str(file) == "-" else line(str(file))
    fail("\n".join(f"{name}: {fault}" for fault in str(error).split("\n")))


def one_standard_input(*files: Path | None) -> None:
    if [str(file) for file in files].count("-") > 1:
        fail("only one file can be standard input")


def write_json(value: object) -> None:
    from trusted_context_server.codec.response_json import to_json

    # A file's name can hold bytes that are not UTF-8.
    write(to_json(_plain(value)).encode(errors="backslashreplace").decode())


def _plain(value: Any) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    elif hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def line(text: str) -> str:
    return inert(text, one_line=True)


def painted(text: str, colour: str | None) -> str:
    """Plain unless a person is looking and wants colour. The text must be inert already."""
    wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return typer.style(text, fg=colour) if colour and wanted else text
