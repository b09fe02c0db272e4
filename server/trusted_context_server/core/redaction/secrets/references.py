"""Values that a secret's name only seems to introduce: a directory, a version, the name of a stored secret."""

import re

from trusted_context_server.core.redaction.detector import Candidate
from trusted_context_server.core.redaction.secrets.literals import is_opaque
from trusted_context_server.core.redaction.secrets.secret_values import ENOUGH_TO_JUDGE

_VERSION = (
    rb"(?:[~^<>=]{1,2} ?\d{1,3}|v?\d{1,3}(?=\.))(?:\.(?:\d{1,3}|[x*])){0,2}(?:-(?:alpha|beta|rc|next|dev)[\d.]*)?"
)
_VERSIONS = re.compile(rb"(?:workspace:)?%s(?:(?:,? | \|\| | - |,)%s)*" % (_VERSION, _VERSION))
_PACKAGE_SOURCE = re.compile(
    rb"workspace:[*^~]|catalog:[a-z-]*\d{0,2}|npm:(?:@[a-z\d.-]+/)?[a-z\d.-]+@(?:%s|latest|\d\d?|\*)|"
    rb"(?:file|link|workspace):(?:\.\.?|[a-z\d@.~-]*/[a-z\d@/.-]*|[a-z\d.-]+\.tgz)" % _VERSION
)
# In a connection string, where it follows a semicolon, this is the password.
_DIRECTORY_NAME = re.compile(rb"(?i)(?<![\w;])(?<!; )(?:old)?pwd\Z")
_DIRECTORY = re.compile(rb"/[\w .-]*(?:/.*)?|(?:~/|[A-Za-z]:[\\/]).*")
_UNDER_A_ROOT = re.compile(rb"(?:/[A-Z]?[a-z]{2,}/|~/|[A-Za-z]:[\\/]).*")
_SCOPED_PACKAGE = re.compile(rb"@[\w.-]+/[\w.-]+\Z")
_TAG = re.compile(rb"latest|next|\d|\*")

# Kubernetes and Helm keep a secret elsewhere, and give its name or its key there.
_STORED_NAME = re.compile(rb"[a-z][a-zA-Z\d]*(?:[_.-][a-z\d]+)*")
_STORED_KEY = re.compile(
    rb"(?:[a-z]+[_.-])*(?:password|user(?:name)?|token|key|secret|id|ur[il]|crt|pem|json|credentials)"
)
_ALWAYS_STORED = re.compile(rb"(?:[eE]xisting[A-Za-z]*|[pP]ull)Secret(?:Key)?\Z")
_STORED_IN_A_MAPPING = re.compile(rb"(?:(?i:tls|ssl|cert|certificate|from)|\bca)Secret(?:Key)?\Z")
_LOGIN_SECRET = re.compile(rb"(?i:credentials?|password)Secret(?:Key)?\Z")
_SECRET_KEY = re.compile(rb"(?:\bs|[a-z]S)ecretKey\Z")
_SECRET_STORE = re.compile(rb"""(?:[eE]xisting\w{0,32}Secret|[sS]ecretName|(?:[sS]ecret|Key|Store|remote)Ref)["']?:""")
_NEAR = 160


def is_a_reference(name: bytes, value: bytes) -> bool:
    """Wherever the two stand. `name` may have text before it."""
    value = value[:ENOUGH_TO_JUDGE]
    if _VERSIONS.fullmatch(value) or _PACKAGE_SOURCE.fullmatch(value):
        return True
    if _DIRECTORY.fullmatch(value) and _DIRECTORY_NAME.search(name):
        # Below its root, the shell's directory may have any name.
        return bool(name.endswith(b"PWD") and _UNDER_A_ROOT.fullmatch(value)) or not is_opaque(value, 10)
    if _TAG.fullmatch(value) and _SCOPED_PACKAGE.search(name):
        return True
    return bool(_STORED_NAME.fullmatch(value) and _ALWAYS_STORED.search(name)) and not is_opaque(value, 10)


def names_a_stored_secret(key: Candidate, name: bytes, value: bytes) -> bool:
    """Only a mapping's key does. One that programs also use for the secret itself needs a store named near it."""
    if b"ecret" not in name or not key.text.rstrip().endswith(b":") or len(value) > ENOUGH_TO_JUDGE:
        return False
    if not _STORED_NAME.fullmatch(value) or is_opaque(value, 10):
        return False
    if _STORED_IN_A_MAPPING.search(name):
        return True
    may_be_stored = _LOGIN_SECRET.search(name) or (_SECRET_KEY.search(name) and _STORED_KEY.fullmatch(value))
    return bool(may_be_stored and _SECRET_STORE.search(key.data, max(0, key.start - _NEAR), key.end + _NEAR))
