"""Secrets that are known by what stands before them: `password=…`, `Bearer …`, a password in a URL.

The hard part is to leave code alone, where the same words are followed by a name, a type or a call.
"""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector, whole_if
from trusted_context_server.core.scanning.fold import PLAIN

_PASSWORD = PLAIN.pattern(
    r"pass(?:word|wd|wort|phrase|code)|pwd|[_.]pass|kennwort|contraseña|"
    r"senha|mot de passe|hasło|пароль|密码|密碼|パスワード|비밀번호"
)
_KEY = r"secret|token|(?:api|access|account|secret|private|signing|encryption|master|license|auth)[ _-]?key(?:_base)?"
_SEPARATOR = r"""["'\]*]*[ \t]*(?::=|=>|[:=]|は|是)(?:\*\* )?[ \t]*"""
_SEPARATOR_AT_END = re.compile(rf"(?:{_SEPARATOR}|>| is:? +| +)\Z".encode())

_QUOTED = re.compile(rb"""[bruf]?(?:"([^"\n]*+)"(?!\w)|'([^'\n]*+)'(?!\w)|`([^`\n]*+)`)""")
_BARE = re.compile(
    rb"""["']?((?:[^\s&;,"'<\[\xe3-\xef]++"""
    # A password may hold punctuation. It ends at the next pair, a closing quote or tag, or Chinese, Japanese or Korean.
    rb"""|[&;,](?![\w .-]{1,32}=|[\xe3-\xef])|["'](?![\s,:;)}\]>]|\Z)|<(?!/)|\[(?!TRUNCATED\]))++)"""
)
_STAND_IN = re.compile(
    rb"(?i)\$\{.*|\$\(.*|\$[a-z_]+|%\w+%|(?:%(?:\(\w+\))?s\W?)+|\{.*|<[\w .-]*>?|"
    rb"\[[\w ]*\]|[*x.#?_-]{3,}|(?:\xe2\x80[\xa2\xa6])+|your[ _-][a-z _-]+"
)
_KEYWORD = re.compile(
    rb"(?i)none|null|nil|undefined|true|false|yes|no|on|off|str|string|text|bytes|int|bool|boolean|any|optional|"
    rb"required|await|new|not|self|this|lambda|function|write|read|inherit|password|secret(?:str|bytes)|token"
)
_EXPRESSION = re.compile(
    rb"[&*@!]?[A-Za-z_][\w.:>?-]*"
    rb"(?:\((?:[\w\"'$*-]*+(?:[).,(\[=]|\Z)|.*\)\Z)|\[(?:[\"'\d:-]|[\w.]+(?:[\],\[]|\Z)))|[\[({=~/]"
)
_CALL_OR_INDEX = re.compile(rb"[A-Za-z_.]{4,}[(\[]")
_ATTRIBUTE = re.compile(rb"[a-z_]\w*(?:(?:\.|->|::)[A-Za-z_][A-Za-z_]*\d?)+|[A-Z]+(?:_[A-Z]+)+")
_WORD = re.compile(rb"[A-Za-z_\x80-\xff-]+")
_TYPE_NAME = re.compile(rb"(?:[A-Z][a-z]*)*(?:Token|Secret|Key|Password|Type)")
_IN_A_CALL = re.compile(rb"\([^()\n]*\Z|\n[ \t]+\w*\Z")
_RANDOM = re.compile(
    rb"(?=[^\d]*\d)(?=[^A-Za-z]*[A-Za-z])[\w.~+/=:-]{8,}|(?=[^A-Z]*[A-Z][^a-z]*[a-z][^A-Z]*[A-Z])[\w+/=-]{20,}"
)
_LONG_VALUE = re.compile(rb"""[bruf]?["'`]?[\w.~+/=:-]{8}""")
_CURSOR = re.compile(rb"(?i)(?:page|next|cursor|continuation|sync|cancel|cancellation|idempotency)[_-]?token")
_CREDENTIAL_TOKEN = re.compile(rb"(?i)(?:access|auth|api|refresh|session|bearer|bot|secret)[ _-]?token")
_ENOUGH_TO_JUDGE = 128


def _assigned(candidate: Candidate) -> Iterator[Span]:
    data = candidate.data
    separator = _SEPARATOR_AT_END.search(candidate.text)[0]  # type: ignore[index]
    name = candidate.text.removesuffix(separator)
    full_name = candidate.before(16) + name
    # A bare `token` is as often a word of a parser or a model, so its value has to look like a credential.
    wary = name.lower() == b"token" and not _CREDENTIAL_TOKEN.search(full_name)
    if wary and (not _LONG_VALUE.match(data, candidate.end) or _CURSOR.search(full_name)):
        return
    if quoted := _QUOTED.match(data, candidate.end):
        start, end = quoted.span(quoted.lastindex or 0)
        value = data[start:end]
        is_label = name.lower() in value.lower() and (b" " in value or len(value) == len(name))
        if value.strip() and value[:1] != b" " and not is_label and _is_real(value, wary):
            yield start, end
    elif bare := _BARE.match(data, candidate.end, candidate.end + _ENOUGH_TO_JUDGE):
        start, value = bare.start(1), _without_closers(bare[1])
        if _is_real(value, wary) and _is_literal(Candidate(data, start, start + len(value)), separator):
            if _is_json_key(separator):
                yield start, start + len(value.partition(b",")[0])
            else:
                yield start, start + len(_without_closers((_BARE.match(data, candidate.end) or bare)[1]))


def _is_real(value: bytes, wary: bool) -> bool:
    if not value or _STAND_IN.fullmatch(value):
        return False
    return not wary or bool(_RANDOM.fullmatch(value[:_ENOUGH_TO_JUDGE]))


def _is_json_key(separator: bytes) -> bool:
    return separator[:1] in b"\"'" and b":" in separator


def _without_closers(value: bytes) -> bytes:
    """Less the punctuation that ends the sentence, call or object around it."""
    value = value.rstrip(b".,;:`")
    for opener, closer in (b"{}", b"[]", b"()"):
        if opener not in value:
            value = value.rstrip(bytes([closer]) + b".,;:")
    return value


def _is_literal(bare: Candidate, separator: bytes) -> bool:
    value, following = bare.text, bare.after(1)
    if _is_json_key(separator):  # Only a number can be bare there.
        return value[:4].isdigit() and len(value) >= 4
    if separator.endswith(b" ") and _CALL_OR_INDEX.match(value):
        return False
    if len(value) < 3 or _KEYWORD.fullmatch(value) or _EXPRESSION.match(value) or _ATTRIBUTE.fullmatch(value):
        # Base64 may begin with a slash, where a path is lower case.
        return value.startswith(b"/") and len(value) >= 20 and not value.islower() and bool(_RANDOM.fullmatch(value))
    if not _WORD.fullmatch(value):
        return True
    if separator == b": " and _TYPE_NAME.fullmatch(value):
        return False
    # A plain word is a password in `PASSWORD=word` and at the end of `password: word`; elsewhere it is prose or a name.
    if separator in (b"=", b">"):
        return following not in (b",", b")") or not _IN_A_CALL.search(bare.before(120)[:-1])
    return (separator.strip() == b":" and following in b"\r\n") or (
        b"_" not in value and bool(_RANDOM.fullmatch(value))
    )


_NAME_NOT_TOKEN = re.compile(rb"[a-z]+(?:[_.-][a-z]+)+|[A-Z]+(?:_[A-Z]+)+|[xX.]+|(?i:token|jwt)")


def _bearer(candidate: Candidate) -> Iterator[Span]:
    token = candidate.text.rstrip(b".")
    in_header = b"authorization" in candidate.before(32).lower()
    plausible = len(token) >= 20 or _RANDOM.fullmatch(token) or (in_header and not token.isalpha())
    if token and plausible and not _NAME_NOT_TOKEN.fullmatch(token):
        yield candidate.start, candidate.start + len(token)


def _is_given(candidate: Candidate) -> bool:
    return not _STAND_IN.fullmatch(candidate.text)


_AWS_NAME = re.compile(rb"(?i)key|pwd|pass|token|secret")

DETECTORS = (
    Detector(
        "assignment",
        SECRET,
        rf"(?i)(?:{_PASSWORD}|{_KEY})(?:{_SEPARATOR}|>)|(?:{_PASSWORD}) is:? +|--(?:password|token|api-key) +",
        _assigned,
        finds=(
            "DB_PASSWORD=«swordfish»\nuser=ada&password=«p%26ss;w0rd!»&next=1",
            '{"password": "«correct horse»", "client_secret": "«{alnum:30}»", "pin": 4}',
            "login password=«super_secret», user=ada",
            "password: «swordfish»\napi_key = '«{hex:32}»'",
            "My password is «hunter2». 密码：«abc12345»，谢谢",
            "AccountName=a;AccountKey=«/{b64:85}==»;EndpointSuffix=core.windows.net",
            'connect(password="«x»", token="«a1{alnum:30}»") --password «hunter2» <password>«swordfish»</password>',
        ),
        spares=(
            "def login(user, password: str, token=None):\n    password = input()\n    self.secret = other.secret",
            "connect(password=password, api_key=os.environ['KEY'], secret=value)\nif password == entered: token = tok2",
            'PASSWORD=${DB_PASSWORD} api_key="<your key>" password: ******** PWD=/home/ada password=""',
            '{"password": null, "max_tokens": 4096, "token": "the", "next_page_token": "CiAKGjBpNDd2"}',
            "Password: must be 8 characters or more. The password is incorrect.",
            "password=[SECRET]\nsecret: Annotated[\nuser_pass = '%s:%s' % pair",
        ),
    ),
    Detector(
        "bearer",
        SECRET,
        r"(?i)\bbearer[ \t]+(?P<value>[\w.~+/-]{4,}=*)",
        _bearer,
        finds=("Send Bearer «{b64url:20-200}».", "Authorization: Bearer «abc123»", "bearer «mF_9.B5f-4.1JqM»"),
        spares=(
            "The bearer of this letter. Bearer tokens expire.",
            "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        ),
    ),
    Detector(
        "basic-auth",
        SECRET,
        r"""(?i)authorization["']?[ :=]+["']?(?:basic|token) +(?P<value>[\w+/-]{12,}=*)""",
        whole_if(lambda candidate: not _NAME_NOT_TOKEN.fullmatch(candidate.text) and not candidate.text.islower()),
        finds=("Authorization: Basic «QW{b64:22}==»",),
        spares=("authorization: basic authentication",),
    ),
    Detector(
        "url-password",
        SECRET,
        r"""://[^\s/:"?#]*:(?P<value>[^\s/"?#]+)@""",
        whole_if(_is_given),
        gates=(r"://[^\s/]*@",),
        finds=("postgres://ada:«p%40ss%2Fw0rd»@db.example.com:5432/app", "redis://:«a@b{alnum:8}»@cache"),
        spares=("https://example.com:8443/a@b postgres://ada:${PASSWORD}@db",),
    ),
    Detector(
        "aws-secret-key",
        SECRET,
        r"""(?i:aws)[\w .-]*(?:["'\]]*\s*[:=,(]+>?\s*["']?| ["'])(?P<value>[A-Za-z0-9+/]{40,}=*)""",
        whole_if(lambda candidate: _AWS_NAME.search(candidate.before(64))),
        gates=("(?i:aws)",),
        finds=('aws_key_prod = "«{b64:40}»"', "export AWS_SECRET_ACCESS_KEY=«{b64:40}»", "{'awsPwd': '«{b64:40}»'}"),
        spares=("aws-cli commit: {hex:40}",),
    ),
)
