"""Private keys with no BEGIN line to be seen: a PEM file in base64, as in a kubeconfig, or a key's bare body."""

import re
from base64 import b64encode
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector


def _in_base64(text: bytes) -> list[str]:
    """How the text is spelled at each of the three alignments, less the characters that its neighbours share."""
    aligned = (text[skip:] for skip in range(3))
    return [b64encode(part[: len(part) // 3 * 3]).decode() for part in aligned]


_IN_PEM = _in_base64(b"PRIVATE KEY-----")
_MARKS = "|".join(
    (
        *_IN_PEM,
        "b3BlbnNzaC1rZXktdjE",  # OpenSSH
        "IBADANBgkqhkiG9w0BAQEFAAS",  # RSA, PKCS #8
        "IBAAKCA[QYg]EA",  # RSA, PKCS #1
        "MHcCAQEEI|MIGHAgEAMBMG",  # P-256
        "MC4CAQAwBQYDK2V",  # Ed25519 and X25519
    )
)
_WRAPPED = re.compile(
    rb"(?:\r?\n[ \t]*+[A-Za-z0-9+/]{60,}+(?![^\r\n\"'=]))*+"
    rb"(?:=++|\r?\n[ \t]*+(?=[a-z]*+[A-Z\d+/=])(?:[A-Za-z0-9+/=]{4}){1,19}+(?![^\r\n\"']))?"
)
_WIDTHS = (60, 64, 70, 76)
_SHORTEST = 60


def _with_its_lines(first: Candidate) -> Iterator[Span]:
    end = first.end
    if len(first.text) in _WIDTHS:
        end = _WRAPPED.match(first.data, end).end()  # type: ignore[union-attr]
    if end - first.start >= _SHORTEST:
        yield first.start, end


DETECTORS = (
    Detector(
        "encoded-private-key",
        SECRET,
        rf"[A-Za-z0-9+/]*(?:{_MARKS})[A-Za-z0-9+/]*=*",
        _with_its_lines,
        gates=(_MARKS,),
        finds=(
            *(f"tls.key: «{{b64:16}}{mark}{{b64:200}}==»\nkind: Secret" for mark in _IN_PEM),
            f"«{{b64:16}}{_IN_PEM[0]}{{b64:40}}\n{{b64:76}}\nA{{b64:10}}=»\nDone.",
            "«MC4CAQAwBQYDK2V{b64:49}»",
        ),
        spares=("ca.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t{alnum:200}", "A key starts with b3BlbnNzaC1rZXktdjE."),
    ),
)
