"""Secrets in their place in HTTP: headers, cookies and the user part of a URL."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector, whole_if
from trusted_context_server.core.redaction.secrets.literals import is_opaque
from trusted_context_server.core.redaction.secrets.secret_values import (
    ENOUGH_TO_JUDGE,
    RANDOM,
    STAND_IN,
    is_real,
)

_NAME_NOT_TOKEN = re.compile(rb"[a-z]+(?:[_.:-][a-z]+)+|[A-Z]+(?:_[A-Z]+)+|[xX.]+|(?i:token|jwt)|https?://.*")
_FORM_OF_A_URL = re.compile(
    rb"(?i)://\[*(?:\w+;)?(?:(?:my|db)?user(?:name)?|login)?\]?\[?:\[?(?:my|db)?(?:pass(?:word|wd|phrase)?|pwd|token)\]*\Z"
)
"""A manual's `user:password@`. Beside a real user's name, even such a word may be the password."""
_OPAQUE = re.compile(rb"(?=[a-z]{0,11}[A-Z\d])[A-Za-z\d]{12}")


def _bearer(candidate: Candidate) -> Iterator[Span]:
    token = candidate.text.rstrip(b".")
    in_header = b"authorization" in candidate.before(32).lower()
    plausible = len(token) >= 20 or RANDOM.fullmatch(token) or (in_header and not token.isalpha())
    if len(token) >= 4 and plausible and not _NAME_NOT_TOKEN.fullmatch(token):
        yield candidate.start, candidate.start + len(token)


def _is_given(password: Candidate) -> bool:
    return not STAND_IN.fullmatch(password.text) and not _FORM_OF_A_URL.search(password.before(32) + password.text[:32])


def _is_token(candidate: Candidate) -> bool:
    text = candidate.text
    return not _NAME_NOT_TOKEN.fullmatch(text) and (not text.islower() or bool(_OPAQUE.search(text.replace(b"-", b""))))


_COOKIE = re.compile(rb"(?<![^; ])([\w.-]++)=([^\s;,]++)")
_SESSION_NAME = re.compile(rb"(?i)sess|sid\Z|token|auth|jwt|remember")


def _session_cookies(header: Candidate) -> Iterator[Span]:
    for cookie in _COOKIE.finditer(header.text):
        value = cookie[2][:ENOUGH_TO_JUDGE]
        if _SESSION_NAME.search(cookie[1]) and is_real(value, False) and _OPAQUE.search(value.replace(b"-", b"")):
            yield header.start + cookie.start(2), header.start + cookie.end(2)


DETECTORS = (
    Detector(
        "bearer",
        SECRET,
        r"(?i)\bbearer[ \t]+(?P<value>(?:\d+\|)?[\w.~+/-]+=*(?::[\w.~+/-]+=*)*)",
        _bearer,
        gates=(r"(?i)bearer[ \t]",),
        finds=(
            "Send Bearer «{b64url:20-200}».",
            "Authorization: Bearer «abc123»",
            "bearer «mF_9.B5f-4.1JqM»",
            "Bearer «{alnum:12}:{alnum:20}» or Bearer «12|{alnum:28}»: both work",
        ),
        spares=(
            "The bearer of this letter. Bearer tokens expire.",
            "- Bearer https://example.com/html/rfc6750",
            "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        ),
    ),
    Detector(
        "basic-auth",
        SECRET,
        r"""(?i)authorization["']?[ :=]+["']?(?:basic|token) +(?P<value>[\w+/-]{12,}=*)""",
        whole_if(_is_token),
        finds=("Authorization: Basic «QW{b64:22}==»", "Authorization: Token «1{hex:31}»"),
        spares=("authorization: basic authentication",),
    ),
    Detector(
        "url-password",
        SECRET,
        r"""://[^\s/:"?#]*:(?P<value>[^\s/"?#]+)@""",
        whole_if(_is_given),
        gates=(r"://[^\s/]*@",),
        finds=(
            "postgres://ada:«p%40ss%2Fw0rd»@db.example.com:5432/app",
            "redis://:«a@b{alnum:8}»@cache",
            "amqp://admin:«password»@mq",
        ),
        spares=(
            "https://example.com:8443/a@b postgres://ada:${PASSWORD}@db",
            "mysql://user:password@host/db redis://[[username]:[password]]@localhost redis://[:password]@host",
        ),
    ),
    Detector(
        "url-token",
        SECRET,
        r"https?://(?P<value>[\w.-]{20,})(?::|:x-oauth-basic)?@",
        whole_if(lambda candidate: is_opaque(candidate.text)),
        gates=(r"://[^\s/]*@",),
        finds=(
            "git clone https://«{hex:40}»@gitea/shop.git",
            "https://«ghp_{alnum:36}»@git.example.com/shop.git https://«{hex:32}»@o1.example.io/7",
        ),
        spares=("https://continuous-integration@localhost/shop.git",),
    ),
    Detector(
        "cookie",
        SECRET,
        r"""(?i)cookie["']?: *["']?(?P<value>[^\n"']+)""",
        _session_cookies,
        gates=("""(?i)cookie[:"']""",),
        finds=("Cookie: theme=dark; sessionid=«1{hex:31}»; lang=en", "Set-Cookie: sid=«A{alnum:23}»; Path=/"),
        spares=("Cookie: theme=dark; session=expired; sessionid=<your id>; visitor={hex:32}",),
    ),
)
