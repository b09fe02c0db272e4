"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from trusted_context_server.cli.terminal import fail, read_file
from trusted_context_server.core.model import SHORTEST_KEY
from trusted_context_server.service.settings import StartError, split_address

HASH_KEY_VARIABLE = "TRUSTED_CONTEXT_HASH_KEY"
MOST_SECONDS = 86_400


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


def server_address(address: str | None) -> str | None:
    """Checks `--server`. An empty one, as an unset shell variable leaves, must not read as none."""
    if address is not None:
        try:
            split_address(address, "--server")
        except StartError as error:
            fail(str(error))
    return address


def hash_key(file: Path | None) -> bytes | None:
    if file:
        key = read_file(file).rstrip(b"\r\n")
    elif HASH_KEY_VARIABLE in os.environ:  # Even if empty: a secret that failed to load must not turn HMAC off.
        key = os.fsencode(os.environ[HASH_KEY_VARIABLE])
    else:
        return None
    if len(key) < SHORTEST_KEY:
        fail(f"{file or HASH_KEY_VARIABLE}: the hash key must have at least {SHORTEST_KEY} bytes")
    return key
