"""The options with which a command connects to a server. Their variables differ from those of `serve`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trusted_context_server.cli.terminal import fail, read_file

if TYPE_CHECKING:
    from trusted_context import Tls

TOKEN_VARIABLE = "TRUSTED_CONTEXT_TOKEN"


def _option(name: str, description: str, metavar: str | None = "FILE") -> Any:
    variable = "TRUSTED_CONTEXT_CLIENT_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", envvar=variable, help=description, metavar=metavar)


TlsOption = Annotated[bool, _option("tls", "Connect with TLS. Any other --tls-* option implies it.", None)]
CaOption = Annotated[Path | None, _option("tls-ca", "Authorities for the server's certificate, if not public.")]
CertOption = Annotated[Path | None, _option("tls-cert", "This client's certificate, for mutual TLS.")]
KeyOption = Annotated[Path | None, _option("tls-key", "The key of that certificate.")]
NameOption = Annotated[str | None, _option("tls-server-name", "The name in the server's certificate.", "NAME")]
TokenOption = Annotated[Path | None, _option("token-file", f"A bearer token. Or set {TOKEN_VARIABLE}.")]


def tls_of(wanted: bool, ca: Path | None, cert: Path | None, key: Path | None, name: str | None) -> "Tls | None":
    from trusted_context import Tls

    if not (wanted or ca or cert or key or name):
        return None
    if bool(cert) != bool(key):
        fail("--tls-cert and --tls-key go together")
    return Tls(_pem(ca), _pem(cert), _pem(key), name)


def token_of(file: Path | None) -> str | None:
    from trusted_context import UnauthenticatedError
    from trusted_context.credentials import authorization

    token = read_file(file).decode("utf-8-sig", "replace") if file else os.environ.get(TOKEN_VARIABLE)
    try:
        authorization(token)
    except UnauthenticatedError as error:
        fail(f"{file or TOKEN_VARIABLE}: {error}")
    return token


def _pem(file: Path | None) -> bytes | None:
    data = read_file(file) if file else None
    if data is not None and b"-----BEGIN" not in data:
        fail(f"{file}: is not PEM")
    return data
