"""Credentials in the files that tools keep them in: .netrc, .pgpass, .npmrc, Docker's and Redis's, htpasswd."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector, whole_if
from trusted_context_server.core.redaction.secrets.literals import is_given, is_opaque, is_unlike_a_word

_WORD = r"""(?:"[^"\n]+"|'[^'\n]+'|[^\s"'`]+)"""
_ENDS_ENTRY = re.compile(rb"""[ \t]*(?:[\r\n"'#]|\Z|>|(?:machine|login|account|default) )""")


def _setting(word: Candidate) -> Iterator[Span]:
    """A plain word counts where the line ends with it. Elsewhere it is prose about the setting."""
    quoted = word.text[:1] in b"\"'"
    value = word.text[1:-1] if quoted else word.text
    plain = not quoted and not value.endswith((b".", b",", b":", b")", b";")) and len(value) > 3
    if is_given(value) and (quoted or is_unlike_a_word(value) or (plain and _ENDS_ENTRY.match(word.after(16)))):
        yield word.start + quoted, word.end - quoted


_POSTGRES_PORT = re.compile(rb":(?:\d?543\d|6432|6543|25060|26257|\*):")
_LISTED_AT = r"(?:[\w~-]*(?:[./]|pgpass)[\w./-]*:)??(?:\d+:)??"
"""A file's name and a line's number, as grep puts them first."""
_HEX_GROUPS = re.compile(rb"[\da-fA-F:]*(?:/\d+)?")


def _pgpass(entry: Candidate) -> Iterator[Span]:
    """Other lines have five fields too, such as grep's, so an unusual port needs a password that looks like one."""
    password = entry.text.split(b":", 4)[4]
    likely = _POSTGRES_PORT.search(entry.text) or is_opaque(password, 10)
    if (
        likely
        and is_given(password)
        and password.strip(b"*:")
        and b":/" not in password
        and not _HEX_GROUPS.fullmatch(entry.text)
    ):
        yield entry.end - len(password), entry.end


_ACL_PASSWORD = re.compile(rb"""(?<=[ '"])(?:>|#(?=[\da-f]{64}))([^\s'"]++)""")


def _acl_passwords(rules: Candidate) -> Iterator[Span]:
    for password in _ACL_PASSWORD.finditer(rules.text):
        if is_given(password[1]):
            yield rules.start + password.start(1), rules.start + password.end(1)


_AUTH_NAME = r"(?:auth|AuthIdent|dockerconfigjson|dockercfg|key-data|psk|PresharedKey|(?:validation|decryption)Key)"
_CRYPT = r"\$(?:apr1|2[abxy]|[156y]|argon2id?)\$|\{S?SHA\}"
_REDIS_SETTING = r"(?i:requirepass|masterauth)|auth-pass \S+|\d(?:\])?> (?:AUTH|auth)"
_TO_ITS_VALUE = r"""(?:[ \t]+|"\s+\d+\) )"""
"""On one line, or as the next item of a Redis reply."""

DETECTORS = (
    Detector(
        "netrc",
        SECRET,
        r"\b(?:(?:machine\s+\S+|default)(?:\s+(?:login|account|port)\s+\S+)+|machine\s+(?:\S+\.\S+|localhost))"
        rf"\s+password\s+(?P<value>{_WORD})",
        _setting,
        gates=(r"\spassword\s",),
        finds=(
            "machine example.com login ada password «swordfish»\ndefault login ftp password «{alnum:12}»",
            'machine example.com\n  password "«two words»"\n  login ada',
        ),
        spares=("machine example.com login ada password $TOKEN", "Each machine a password manager runs on"),
    ),
    Detector(
        "pgpass",
        SECRET,
        rf"""(?:^|[\s"']){_LISTED_AT}(?P<value>[\w.*/+-]+:(?:\d{{4,5}}|\*):[\w*-]+:[\w.@*-]+:[^\s"']+)""",
        _pgpass,
        gates=(r":(?:\d\d\d\d\d?|\*):[\w*-]+:",),
        finds=("db.example.com:5432:shop:ada:«swordfish»\n*:*:*:postgres:«{alnum:6}\\:{alnum:6}»",),
        spares=("hostname:port:database:username:password", "app.py:1204:12:E501:long", "db:5432:*:ada:$PASSWORD"),
    ),
    Detector(
        "encoded-login",
        SECRET,
        rf"""{_AUTH_NAME}["']? ?[:=] *["']?(?P<value>[\w+/:-]{{12,}}=*)""",
        whole_if(lambda value: is_opaque(value.text, 12) and value.after(1) not in (b"(", b".", b"[")),
        gates=(rf"""{_AUTH_NAME}["']? ?[:=]""",),
        finds=(
            '{"auths": {"registry.example.com": {"auth": "«YWRhOj{alnum:22}»"}}}',
            "//registry.example.com/:_auth=«YWRhOj{b64:20}==»\nnpmAuthIdent: «ada:a1B{alnum:16}»",
            "data:\n  .dockerconfigjson: «eyJhdXRocyI6{b64:80}»",
        ),
        spares=('{"auth": "client_credentials"}\nauth = HTTPBasicAuth(user, password)\nauth: OAuth2PasswordBearer',),
    ),
    Detector(
        "config-word",
        SECRET,
        rf"""(?:_authToken"?|_access_key|_session_token|bindpw|rootpw|{_REDIS_SETTING}){_TO_ITS_VALUE}(?P<value>{_WORD})""",
        lambda word: () if word.text[:1] in b"=:" else _setting(word),
        gates=(r"_authToken|_access_key|_session_token|bindpw|rootpw|(?i:requirepass|masterauth|> auth)|auth-pass",),
        finds=(
            'port 6379\nrequirepass «swordfish»\nmasterauth "«{alnum:20}»"',
            "redis-server --requirepass «a1{alnum:12}» --port 6379\ncache:6379> AUTH «{alnum:12}»",
            '"//registry.example.com/:_authToken" "«{hex:32}»"',
        ),
        spares=("Set requirepass in the file.\nrequirepass <password>\naws_secret_access_key = key",),
    ),
    Detector(
        "redis-acl",
        SECRET,
        r"(?:(?i:setuser) \S+|\buser \S+ o(?:n|ff)) [^\n]+",
        _acl_passwords,
        gates=(r"(?i:setuser) |user \S+ o(?:n|ff) ",),
        finds=("ACL SETUSER ada on >«{alnum:12}» ~cache:* +get", "user ada on #«{hex:64}» ~* +@all"),
        spares=("user default on nopass ~* +@all", "ACL SETUSER ada on >password"),
    ),
    Detector(
        "redis-auth",
        SECRET,
        r"\bAUTH (?:[a-z][\w-]{0,15} )?(?P<value>[^\s\"'`]{8,})",
        whole_if(lambda word: is_opaque(word.text, 12)),
        gates=("AUTH ",),
        finds=("AUTH default «{hex:32}»",),
        spares=("AUTH username password\n250 AUTH CRAM-MD5 SCRAM-SHA-256",),
    ),
    Detector(
        "putty-key",
        SECRET,
        r"Private-Lines: \d+\s+(?P<value>[A-Za-z0-9+/=\r\n]{40,}[A-Za-z0-9+/=])\s+Private-MAC",
        gates=("Private-Lines: ",),
        finds=("Private-Lines: 2\n«{b64:64}\n{b64:22}==»\nPrivate-MAC: 1",),
        spares=("Private-Lines: 2\n<the key>\nPrivate-MAC: 1",),
    ),
    Detector(
        "ini-password",
        SECRET,
        r"(?m)^\[[\w .-]+\]\r?\n(?:[\w.-]+ ?[=:][^\n]*\n)*?password = (?P<value>[\w-]+)\r?$",
        whole_if(lambda word: is_given(word.text) and word.text.lower() not in (b"none", b"true", b"false")),
        gates=("\npassword = ",),
        finds=("[pypi]\nusername = ada\npassword = «swordfish»\n",),
        spares=("[pypi]\nusername = ada\npassword = <your password>\n",),
    ),
    Detector(
        "password-hash",
        SECRET,
        rf"\w:(?P<value>(?:{_CRYPT})[\w./$=,+]{{20,}})",
        gates=(_CRYPT,),
        finds=("ada:«$apr1${alnum:8}${alnum:22}»", "root:«$6${alnum:16}${alnum:86}»:19000:0:99999:7:::"),
        spares=("ada:$apr1$salt$hash",),
    ),
)
