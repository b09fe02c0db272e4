"""Values that a secret's name only seems to introduce: a directory, a version, the name of a stored secret."""

import re

from trusted_context_server.core.redaction.secrets.literals import is_opaque
from trusted_context_server.core.redaction.secrets.secret_values import ENOUGH_TO_JUDGE

_VERSION = (
    rb"(?:[~^<>=]{1,2} ?\d{1,3}|v?\d{1,3}(?=\.))(?:\.(?:\d{1,3}|[x*])){0,2}(?:-(?:alpha|beta|rc|next|dev)[\d.]*)?"
)
_VERSIONS = re.compile(
    rb"%s(?:(?:,? | \|\| | - |,)%s)*|(?:workspace|catalog|npm|file|link):[a-z\d@/.*^~-]*" % (_VERSION, _VERSION)
)
_NAMES_AND_VALUES = tuple(
    (re.compile(name), re.compile(value))
    for name, value in (
        (rb"(?i)(?<!\w)(?:old)?pwd\Z", rb"(?:~?/|[A-Za-z]:[\\/]).*"),
        (rb"@[\w.-]+/[\w.-]+\Z", rb"latest|next|\d|\*"),
        # Kubernetes and Helm keep a secret elsewhere, and give its name or its key there.
        (
            rb"(?:[eE]xisting[A-Za-z]*|(?i:pull|tls|ssl|cert|certificate|credentials?|password|from)|\bca)Secret(?:Key)?\Z",
            rb"[a-z][a-zA-Z\d]*(?:[_.-][a-z\d]+)*",
        ),
        (
            rb"(?:\bs|[a-z]S)ecretKey\Z",
            rb"(?:[a-z]+[_.-])*(?:password|user(?:name)?|token|key|secret|id|ur[il]|crt|pem|json|credentials)",
        ),
    )
)


def is_a_reference(name: bytes, value: bytes) -> bool:
    """`name` may have text before it."""
    value = value[:ENOUGH_TO_JUDGE]
    if _VERSIONS.fullmatch(value):
        return True
    if any(values.fullmatch(value) and names.search(name) for names, values in _NAMES_AND_VALUES):
        # The shell's directory may have any name. Elsewhere, what looks generated is the secret itself.
        return name.endswith(b"PWD") or not is_opaque(value, 10)
    return False
