"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from trusted_context_server.cli.terminal import fail, read_file

HASH_KEY_VARIABLE = "TRUSTED_CONTEXT_HASH_KEY"
_SHORTEST_HASH_KEY = 16


def setting(name: str, description: str, **extra: Any) -> Any:
    """A flag that is also a TRUSTED_CONTEXT_* variable."""
    variable = "TRUSTED_CONTEXT_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", envvar=variable, help=description, **extra)


PolicyOption = Annotated[
    Path | None, setting("policy", "A policy file. Without one, the built-in default profile.", metavar="FILE")
]
HashKeyOption = Annotated[
    Path | None,
    setting("hash-key-file", f"Hash content with HMAC under this key. Or set {HASH_KEY_VARIABLE}.", metavar="FILE"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def hash_key(file: Path | None) -> bytes | None:
    if file:
        key = read_file(file).rstrip(b"\r\n")
    elif os.environ.get(HASH_KEY_VARIABLE):
        key = os.fsencode(os.environ[HASH_KEY_VARIABLE])
    else:
        return None
    if len(key) < _SHORTEST_HASH_KEY:
        fail(f"{file or HASH_KEY_VARIABLE}: the hash key must have at least {_SHORTEST_HASH_KEY} bytes")
    return key
