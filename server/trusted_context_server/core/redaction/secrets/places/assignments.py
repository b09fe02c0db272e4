"""Secrets that are assigned to a name that says so: `password=…`, `api_key: …`.

The hard part is to leave code alone, where the same words are followed by a name, a type or a call.
"""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector, whole_if
from trusted_context_server.core.redaction.secrets.secret_values import (
    CURSOR,
    ENOUGH_TO_JUDGE,
    KEY,
    PASSWORD,
    QUOTED,
    RANDOM,
    is_a_label,
    is_real,
    is_too_slight,
    needs_proof,
)

_SEPARATOR = r"""["'\]*]*[ \t]*(?::=|=>|[:=]|は|是)(?:\*\* )?[ \t]*"""
_SEPARATOR_AT_END = re.compile(rf"(?:{_SEPARATOR}|>| is:? +| +)\Z".encode())

_BARE = re.compile(
    rb"""["']?((?:[^\s&;,"'<\[\xe3-\xef]++"""
    # A password may hold punctuation. It ends at the next pair, a closing quote or tag, or Chinese, Japanese or Korean.
    rb"""|[&;,](?![\w .-]{1,32}=|[\xe3-\xef])|["'](?![\s,:;)}\]>]|\Z)|<(?!/)|\[(?!TRUNCATED\]))++)"""
)
_KEYWORD = re.compile(
    rb"(?i)none|null|nil|undefined|true|false|yes|no|on|off|str|string|text|bytes|int|bool|boolean|any|optional|"
    rb"required|await|new|not|self|this|lambda|function|write|read|inherit|value|password|secret(?:str|bytes)|token"
)
_EXPRESSION = re.compile(
    rb"[&*@!]?[A-Za-z_][\w.:>?-]*"
    rb"(?:\((?:[\w\"'$*-]*+(?:[).,(\[=]|\Z)|.*\)\Z)|\[(?:[\"'\d:-]|[\w.]+(?:[\],\[]|\Z)))|[\[({=~/]"
)
_CALL_OR_INDEX = re.compile(rb"[A-Za-z_.]{4,}[(\[]")
_ATTRIBUTE = re.compile(rb"[a-z_]\w*(?:(?:\.|->|::)[A-Za-z_][A-Za-z_]*\d?)+|[A-Z]+(?:_[A-Z]+)+")
_WORD = re.compile(rb"[A-Za-z_\x80-\xff-]+")
# Words in camel case. The only digits are those in the name of a standard, where a password has them anywhere.
_CAMEL_NAME = re.compile(
    rb"&?(?:[a-z_][a-z_\d]*+(?:\.|::))*+(?:(?i:o?auth|ed|x|p|pkcs|sha|aes|rsa|hs|rs|es|base|u?int|utf|argon|pbkdf|fido|"
    rb"mldsa|mlkem|v|s|ec)(?:25519|509|448|2048|768|512|384|256|128|64|44|32|16|12|[12378])(?![a-z\d])|"
    rb"[A-Z]{1,6}+[a-z]{2,}+|[A-Z]{2,5}+(?![a-z])|\.(?=[A-Z])){1,8}+"
)
_TYPE_ENDING = re.compile(
    rb"(?:Token|Secret|Key|Password|Types?|Bearer|Str|String|Bytes|Array|Buffer|Credentials?|Provider|"
    rb"Hash|Field|Input|Like|Ref|Data|Info|Config|Options|Source|Response|Form|Pair|Spec|Value|"
    rb"Mgr|Manager|Store|Handler|Widget|Factory|Hasher|Validator|Context|Request|Error)(?:V\d)?\Z"
)
_AFTER_A_TYPE = re.compile(rb"\??(?: ?[|=] |\) ?(?:->|=>|[:{])|;(?![^\r\n]))")
_GENERIC_TYPE = re.compile(rb"[A-Z][A-Za-z]{2,24}+<[A-Za-z&\[][\w&\[\]<, .|:;]{0,48}>+(?![^\s,;)])")
_QUOTED_TYPE = re.compile(
    rb"(?:[a-z_]++\.)*+(?:Optional|Union|Callable|Annotated|[Ll]ist|[Dd]ict|[Tt]uple|[Tt]ype|Sequence|Mapping)\[.*\]|"
    rb"[A-Za-z][\w.\[\]]*+(?: \| [A-Za-z][\w.\[\]]*+)++"
)
_OTHER_SYNTAX = re.compile(
    rb"(?:![01]|null|true|false|void 0)(?:[})]|,[\w\"]+:|\Z)|0x[\dA-Fa-f]{1,8}\Z|"  # minified code
    rb"(?:[A-Za-z_$]{1,2}|(?:this|[a-z])(?:\.[A-Za-z_]++)+)(?:,[A-Za-z_]++:|,(?:this|[a-z])\.[A-Za-z_]++[=(.]|\}[,;)}])|"
    rb":?(?:before|after|hover|focus(?:-[a-z]+)?|active|disabled|checked|(?:in)?valid|required|read-only|"  # CSS
    rb"placeholder(?:-shown)?|(?:first|last)-child|-(?:webkit|moz|ms)-[a-z-]+)(?:[{,:.+>~]|\Z)|"
    rb"!(?:vault|secret|env|ENV|include|Ref|Sub|GetAtt|ImportValue|!binary)\Z|"  # a YAML tag
    rb"\d\.\d\d?-(?:\d\.\d\d?)?\Z|"  # a range of versions
    rb"[a-z_]++(?:\.\w++)+(?<=Key)\Z"  # a module's class
)
_BETWEEN_STRINGS = re.compile(rb"[,;)\]]++(?: |\Z)|\+[\w.]++\+\Z")
"""What seems to be quoted when the name ends one string and another follows."""
_REST_OF_LINE = re.compile(rb"[^\r\n]{1,200}+(?![^\r\n])")
_IN_A_CALL = re.compile(rb"\([^()\n]*\Z|\n[ \t]+\w*\Z")
_LATER_ARGUMENT = re.compile(rb"\), \w+\Z")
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
_UNCLOSED = re.compile(rb"\w++[(\[][^\s()\[\],\"']++(?:[ \t][^\n)\],]*+)?(?![^\r\n])(?!\s*+[^\n()\[\]]*+[)\]])")
_OPERATOR = re.compile(rb" (?:or|and|if|\|\||\?\?) ")


def _assigned(candidate: Candidate) -> Iterator[Span]:
    data = candidate.data
    separator = _SEPARATOR_AT_END.search(candidate.text)[0]  # type: ignore[index]
    name = candidate.text.removesuffix(separator)
    full_name = candidate.before(16) + name
    wary, position = needs_proof(full_name), candidate.end
    block = None
    if separator == b": ":
        block = _BLOCK.match(data, position)
        if annotation := _ANNOTATION.match(data, position):
            position = annotation.end()
    if wary and (not (block or _LONG_VALUE.match(data, position)) or CURSOR.search(full_name)):
        return
    if separator == b">" and data.startswith((b"@", b"]", b"`"), position) and b"</" not in candidate.after(80):
        return  # A stand-in, as in `<user>:<password>@<host>`.
    if block:
        if not block[2].endswith(b":") and is_real(block[2], wary):
            yield block.span(2)
    elif quoted := QUOTED.match(data, position):
        start, end = quoted.span(quoted.lastindex or 0)
        value = data[start:end]
        is_label = name.lower() in value.lower() and (b" " in value or len(value) == len(name))
        is_label = is_label or is_a_label(full_name, value) or is_too_slight(name, value)
        is_code = _BETWEEN_STRINGS.match(value) or (
            separator == b": " and _is_a_quoted_type(Candidate(data, start, end))
        )
        if value.strip() and value[:1] != b" " and not is_label and not is_code and is_real(value, wary):
            yield start, end
    elif bare := _BARE.match(data, candidate.end, candidate.end + ENOUGH_TO_JUDGE):
        start, value = bare.start(1), _without_closers(bare[1])
        if not is_real(bare[1], False) or is_too_slight(name, value) or _repeats_its_name(candidate, separator, value):
            return
        line = _REST_OF_LINE.match(data, start)
        if line and _SETTING.search(candidate.before(64) + name) and is_a_label(full_name, line[0].rstrip(b".")):
            return
        if is_real(value, wary) and _is_literal(Candidate(data, start, start + len(value)), separator):
            if _is_json_key(separator):
                yield start, start + len(value.partition(b",")[0])
            else:
                whole = (_BARE.match(data, candidate.end) or bare)[1]
                yield start, _end_of_phrase(candidate, start + len(whole)) or start + len(_without_closers(whole))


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


def _is_json_key(separator: bytes) -> bool:
    return separator[:1] in b"\"'" and b":" in separator


def _without_closers(value: bytes) -> bytes:
    """Less the punctuation that ends the sentence, call or object around it."""
    value = value.removesuffix(b'""').rstrip(b".,;:`")
    return value.rstrip(bytes(closer for opener, closer in (b"{}", b"[]", b"()") if opener not in value) + b".,;:")


def _is_a_type(bare: Candidate, separator: bytes) -> bool:
    if not separator.endswith(b" ") and separator != b":":
        return False
    value = bare.text.rstrip(b"?")
    if _GENERIC_TYPE.match(bare.data, bare.start):
        return True
    if not _CAMEL_NAME.fullmatch(value):
        return False
    in_code = _AFTER_A_TYPE.match(bare.data, bare.end) or (
        bare.after(1) in (b",", b")") and _IN_A_CALL.search(bare.before(120).rstrip(b": "))
    )
    return bool(in_code or _TYPE_ENDING.search(value))


def _is_a_quoted_type(quoted: Candidate) -> bool:
    """An annotation that refers ahead. A plain class name needs code after it, since YAML quotes passwords too."""
    if _QUOTED_TYPE.fullmatch(quoted.text[:ENOUGH_TO_JUDGE]):
        return True
    is_a_class = _CAMEL_NAME.fullmatch(quoted.text) and _TYPE_ENDING.search(quoted.text)
    return bool(is_a_class and _AFTER_A_TYPE.match(quoted.data, quoted.end + 1))


def _is_literal(bare: Candidate, separator: bytes) -> bool:
    value, following = bare.text, bare.after(1)
    if _is_json_key(separator):  # Only a number can be bare there.
        return value[:4].isdigit() and len(value) >= 4
    if _OTHER_SYNTAX.match(value) or _is_a_type(bare, separator):
        return False
    if _UNCLOSED.match(bare.data, bare.start, bare.end + ENOUGH_TO_JUDGE):  # A call would close its bracket.
        return True
    if separator.endswith(b" ") and _CALL_OR_INDEX.match(value):
        return False
    if len(value) < 3 or _KEYWORD.fullmatch(value) or _EXPRESSION.match(value) or _ATTRIBUTE.fullmatch(value):
        # Base64 may begin with a slash, where a path is lower case.
        return value.startswith(b"/") and len(value) >= 20 and not value.islower() and bool(RANDOM.fullmatch(value))
    if not _WORD.fullmatch(value):
        return True
    # A plain word is a password in `PASSWORD=word` and at the end of `password: word`; elsewhere it is prose or a name.
    if separator in (b"=", b">"):
        before, goes_on = bare.before(120)[:-1], _OPERATOR.match(bare.data, bare.end)
        if goes_on and before.endswith(value):
            return False
        if following == b")" and _LATER_ARGUMENT.search(before):
            return False
        return not (goes_on or following in (b",", b")")) or not _IN_A_CALL.search(before)
    return (separator.strip() == b":" and following in b"\r\n") or (b"_" not in value and bool(RANDOM.fullmatch(value)))


_AWS_NAME = re.compile(rb"(?i)key|pwd|pass|token|secret")
_CLASS_NAME = re.compile(rb"(?:[A-Z][a-z]{2,}+|V\d)++")

DETECTORS = (
    Detector(
        "assignment",
        SECRET,
        rf"(?i)(?:{PASSWORD}|{KEY})(?:{_SEPARATOR}|>)|(?:{PASSWORD}) is:? +|--(?:password|token|api-key) +",
        _assigned,
        gates=(rf"(?i)(?:{PASSWORD}|secret|token|key(?:_base)?)(?:{_SEPARATOR}|>| is)|--(?:password|token|api-key) ",),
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
