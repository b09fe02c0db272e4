"""Secrets that are assigned to a name that says so: `password=…`, `api_key: …`."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector, whole_if
from trusted_context_server.core.redaction.secrets.references import is_a_reference, names_a_stored_secret
from trusted_context_server.core.redaction.secrets.secret_values import (
    CURSOR,
    ENOUGH_TO_JUDGE,
    KEY,
    PASSWORD,
    QUOTED,
    SHORT_PASSWORD,
    STAGE,
    is_a_label,
    is_real,
    is_too_slight,
    needs_proof,
)
from trusted_context_server.core.redaction.secrets.syntax import (
    BARE,
    is_a_quoted_type,
    is_json_key,
    is_literal,
    without_closers,
)

_SEPARATOR = r"""["'\]*]*[ \t]*(?:[:?]=|=>|[:=]|は|是)(?:\*\* )?[ \t]*"""
_QUALIFIER = rf"(?:_(?:{STAGE}|v\d\d?)| string )"
_NAME_AND_SEPARATOR = re.compile(rf"(?is)(.*?)(?:_?\d\d?|{_QUALIFIER}*)({_SEPARATOR}|>| is:? +| +)".encode())
_BEFORE_THE_VALUE = re.compile(
    rb"""(?<=: )&(?!mut |dyn |impl )[a-z]++(?:[A-Z_-][a-z]++)*+ ++(?=[\w"'])|"""
    rb"""(?:(?<= =)|(?<= = )\(?)\r?\n[ \t]++(?=["'])"""
)
"""A YAML anchor, or the break in a long line of code."""
_NEW_VALUE = re.compile(rb'"[^"\n]*+" -> "([^"\n]++)"')

_BETWEEN_STRINGS = re.compile(rb"[,;)\]]++(?: |\Z)|\+[\w.]++\+\Z")
"""What seems to be quoted when the name ends one string and another follows."""
_REST_OF_LINE = re.compile(rb"[^\r\n]{1,200}+(?![^\r\n])")
_LONG_VALUE = re.compile(rb"""[bruf]?["'`]?[\w.~+/=:-]{8}""")
_ANNOTATION = re.compile(
    rb"""(["']?)&?[A-Za-z][A-Za-z.]{1,24}(?:\[[\w\[\]., |]{1,48}\])?\??(?: ?\| ?[A-Za-z]{1,16})?\1"""
    rb"""(?: = |(?<=str)=)(?=[bru]?["'])"""
)
_BLOCK = re.compile(rb"[|>][+-]?\r?\n( ++)(\S++(?:\r?\n\1\S++(?![^\r\n]))*+)(?![^\r\n])")
_YAML_KEY = re.compile(rb"(?:\A|\n)[ -]*+[\w.-]*+: +\Z")
_SETTING = re.compile(rb"(?:\A|\n)[ \t]*+[\w.-]++\Z")
_MORE_WORDS = re.compile(rb"(?: [^\s#(\[{|][^\s=:]{0,63}+){1,8}+(?= +#| *(?![^\r\n]))")
_NOT_PROSE = re.compile(rb"[a-z][A-Z]|[A-Za-z][\d!@#$%^&*]+[A-Za-z\d]|\d[A-Za-z]{3}|[A-Za-z]{3}\d|[A-Z]{2}[a-z]{2}")


def _assigned(candidate: Candidate) -> Iterator[Span]:
    data = candidate.data
    name, separator = _NAME_AND_SEPARATOR.fullmatch(candidate.text).groups()  # type: ignore[union-attr]
    full_name, whole_name = candidate.before(16) + name, candidate.before(64) + name
    skipped = _BEFORE_THE_VALUE.match(data, candidate.end)
    value_start = skipped.end() if skipped else candidate.end
    wary, position = needs_proof(full_name), value_start
    block = None
    if separator == b": ":
        block = _BLOCK.match(data, position)
        if annotation := _ANNOTATION.match(data, position):
            position = annotation.end()
    if (changed := _NEW_VALUE.match(data, position)) and is_real(changed[1], wary) and not CURSOR.search(full_name):
        yield changed.span(1)  # As a Terraform plan shows it.
    if wary and (not (block or _LONG_VALUE.match(data, position)) or CURSOR.search(full_name)):
        return
    if separator == b">" and data.startswith((b"@", b"]", b"`", b"\\"), position) and b"</" not in candidate.after(80):
        return  # A stand-in, as in `<user>:<password>@<host>`.
    if block:
        if not block[2].endswith(b":") and is_real(block[2], wary):
            yield block.span(2)
    elif quoted := QUOTED.match(data, position):
        start, end = quoted.span(quoted.lastindex or 0)
        value = data[start:end]
        is_label = name.lower() in value.lower() and (b" " in value or len(value) == len(name))
        is_label = is_label or is_a_label(full_name, value) or is_too_slight(name, value)
        is_label = is_label or is_a_reference(whole_name, value) or names_a_stored_secret(candidate, whole_name, value)
        is_code = _BETWEEN_STRINGS.match(value) or (
            separator == b": " and is_a_quoted_type(Candidate(data, start, end))
        )
        if value.strip() and value[:1] != b" " and not is_label and not is_code and is_real(value, wary):
            yield start, end
    elif bare := BARE.match(data, value_start, value_start + ENOUGH_TO_JUDGE):
        start, value = bare.start(1), without_closers(bare[1])
        if not is_real(bare[1], False) or is_too_slight(name, value) or _repeats_its_name(candidate, separator, value):
            return
        if is_a_reference(whole_name, value) or names_a_stored_secret(candidate, whole_name, value):
            return
        line = _REST_OF_LINE.match(data, start)
        if line and _SETTING.search(whole_name) and is_a_label(full_name, line[0].rstrip(b".")):
            return
        if is_real(value, wary) and is_literal(Candidate(data, start, start + len(value)), name, separator):
            if is_json_key(separator):
                yield start, start + len(value.partition(b",")[0])
            else:
                whole = (BARE.match(data, value_start) or bare)[1]
                yield start, _end_of_phrase(candidate, start + len(whole)) or start + len(without_closers(whole))


def _repeats_its_name(key: Candidate, separator: bytes, value: bytes) -> bool:
    """A keyword argument that passes on a variable, as in `auth_token=auth_token`."""
    return b"_" in value and (key.before(64) + key.text).endswith(value + separator)


def _end_of_phrase(key: Candidate, position: int) -> int | None:
    """A YAML value runs to the end of its line, spaces and all. Words that are mostly plain are prose instead."""
    more = _MORE_WORDS.match(key.data, position) if key.text.endswith(b": ") else None
    if not more or not _YAML_KEY.search(key.before(64) + key.text):
        return None
    words = more[0].split()
    return more.end() if 2 * sum(bool(_NOT_PROSE.search(word)) for word in words) >= len(words) else None


_AWS_NAME = re.compile(rb"(?i)key|pwd|pass|token|secret")
_CLASS_NAME = re.compile(rb"(?:[A-Z][a-z]{2,}+|V\d)++")

DETECTORS = (
    Detector(
        "assignment",
        SECRET,
        rf"(?i)(?:{PASSWORD}|{SHORT_PASSWORD}|{KEY})(?:{_QUALIFIER}*{_SEPARATOR}|>)|"
        rf"(?-i:PASSWORD)_?\d\d?{_SEPARATOR}|(?:{PASSWORD}) is:? +|--(?:password|token|api-key) +",
        _assigned,
        gates=(
            rf"(?i)(?:{PASSWORD}|pass|_pw|i_auth|secret|token|key(?:_base)?)(?:{_QUALIFIER}*{_SEPARATOR}|>| is)|"
            r"password_?\d|--(?:password|token|api-key) ",
        ),
        finds=(
            "DB_PASSWORD=«swordfish»\nuser=ada&password=«p%26ss;w0rd!»&next=1",
            '{"password": "«correct horse»", "client_secret": "«{alnum:30}»", "pin": 4}',
            'api_key: str = "«{hex:32}»"\ntoken: Optional[str] = "«a1{hex:30}»"',
            "DB_PASSWORD=«{alnum:6}({alnum:8}»\npassword: «{alpha:6}[{alnum:8}»",
            "db:\n  password: «a1{alnum:8} bcd2{alnum:8}» # rotated\n  user: ada",
            "password: «hunter2» is what I set\npassword: «hunter2» user: ada99",
            "password: |\n  «{alnum:12}»\nuser: ada\napi_key: >-\n  «{hex:16}\n  {hex:16}»\n",
            'password: "SecretStr" = "«a1{alnum:8}»", db_password: "«MyTopSecret»", pwd="«123»"',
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
            "Client(\n    webhook_secret=webhook_secret or self.webhook_secret,\n    secret=given or default,\n)",
            "secret = join(head +\n    tail)\n{ password: newUserPassword }",
            "api_key=api_key if api_key else None",
            'password: str = ""\ntoken: str = "word"\npassword = decrypt(blob,\n    key)',
            "password: >\n  The password of the user.\n",
            "Password: must be 8 characters or more. The password is incorrect.",
            "input[type=password]:focus{ outline: 0 } .password:hover, #secret::before {",
            'def f(password: "SecretStr | None" = None, api_key: "Optional[Key]", secret: "SigningKey" = None):',
            'secret = "2"\nBY_REFRESH_TOKEN = "85"\nSQL_ACCESS_TOKEN = 1256\n{token:"variable-2"}',
            'ENV_API_KEY = "SHOP_API_KEY"\nSESSION_TOKEN = "_reset_token"\n{password:"PasswordWidget"}',
            'api_key="hf_..." API_KEY=sk-... secret=REDACTED publicKeyToken="1{hex:15}"',
            "Pass `api_key=`, `auth_token=auth_token` or Admin(auth=Basic(), secret_key=SECRET)",
            'secret="my_secret" secret_key="change-me" api_key="shop-api-key" password="passwd"',
            'f({prompt:s,password:o,future:n});this.secret=t,this.user=e;env={PWD:"/"}\npwd: 3.0-3.12',
            '{"passphrase": "Needed if the private_key is encrypted", "SECRET_KEY": "secret_value"}',
            "password: !vault |\npasswd: HTTPPasswordMgr\nP384PrivateKey = backend.hpke.P384PrivateKey",
            "password=[SECRET]\nsecret: Annotated[\nuser_pass = '%s:%s' % pair",
        ),
    ),
    Detector(
        "aws-secret-key",
        SECRET,
        r"""(?i:aws)[\w .-]*(?:["'\]]*\s*[:=,(]+>?\s*["']?| ["'])(?P<value>[A-Za-z0-9+/]{40,}=*)""",
        whole_if(
            lambda candidate: _AWS_NAME.search(candidate.before(64)) and not _CLASS_NAME.fullmatch(candidate.text)
        ),
        gates=("(?i:aws)",),
        finds=('aws_key_prod = "«{b64:40}»"', "export AWS_SECRET_ACCESS_KEY=«{b64:40}»", "{'awsPwd': '«{b64:40}»'}"),
        spares=("aws-cli commit: {hex:40}", "from .keys import RequestAws, V1OrganizationExternalKeysPostRequestGcp"),
    ),
)
