"""Passwords for databases: in connection strings that are not URLs, in a login's arguments and in SQL."""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector, whole_if
from trusted_context_server.core.redaction.secrets.literals import is_given, is_unlike_a_word

_SQL_USER = re.compile(rb"IDENTIFIED|PASSWORD|(?i:(?:create|alter) (?:user|role)|grant |set password)")
_SQL_STATEMENT = re.compile(rb"(?i)(?:(?:create|alter) (?:user|role)|grant|connect to) ")
_SQL_KEYWORD = re.compile(rb"(?i)values|random|password|the|an?")
_SQL_LEAD = re.compile(rb"(?i)(?:identified .*|(?:with|login|encrypted) password +|set password.*)\Z")
_JOINED = re.compile(rb"""["']? ?[+.|,;)]+ |\s""")
_PORT = re.compile(rb"@(?://)?[\w.-]+:\d")
_VERSION = re.compile(rb"@(?:sha\d+:|v?\d+(?:\.\d+){0,2}[/-])")
_GO_DATABASE = re.compile(rb"@(?:/|\w+\(|\([\w.:\[\]-]*+\)/)")
_FORMAT_FIELD = re.compile(rb"[A-Za-z_.]+\d?|\d|\{.*|.*[(\[].*")


def _in_sql(literal: Candidate) -> Iterator[Span]:
    before = literal.before(160)
    if literal.text[:1] in b"\"'":
        marked = _SQL_STATEMENT.search(before) or (
            literal.text[:1] == b"'" and _SQL_USER.search(before) and _SQL_LEAD.search(before)
        )
        value = literal.text[1:-1]
        if marked and is_given(value) and not _JOINED.match(value):
            yield literal.start + 1, literal.end - 1
    elif _follows_by(before) and is_given(literal.text) and not _SQL_KEYWORD.fullmatch(literal.text):
        yield literal.start, literal.end


def _follows_by(before: bytes) -> bool:
    return before.rstrip(b" ")[-3:].lower() == b" by" and bool(_SQL_STATEMENT.search(before))


def _is_given(candidate: Candidate) -> bool:
    return is_given(candidate.text)


def _is_login(password: Candidate) -> bool:
    """A package or an image is written much the same, with a version or a digest for the host."""
    host = password.after(128)
    if password.before(1) == b"/" and not _PORT.match(host):
        return False
    return is_unlike_a_word(password.text) and not _VERSION.match(host) and not password.before(7).endswith(b"mailto:")


_ORACLE = r"(?i:jdbc:oracle:\w+:|sqlplus |sqlldr |expdp |impdp |rman |userid=)"
_LOGIN_CALL = r"(?:getConnection|\.login|BasicAuth|DigestAuth|NetworkCredential|auth ?= ?)\("
_GO_ADDRESS = r"@(?:(?:tcp[46]?|unix|cloudsql)?\(|/\w)"

DETECTORS = (
    Detector(
        "go-dsn",
        SECRET,
        rf"""[\w.-]:(?P<value>[^\s"'`/][^\s"'`]*){_GO_ADDRESS}""",
        whole_if(lambda password: _is_given(password) and _GO_DATABASE.match(password.after(300))),
        gates=(_GO_ADDRESS,),
        finds=('sql.Open("mysql", "shop:«{alnum:7}@{alnum:7}»@tcp(db:3306)/orders")', "DSN=ada:«swordfish»@/shop"),
        spares=(
            'Sprintf("%s:%s@tcp(%s)/%s") user:password@tcp(db)/shop user:${PASS}@unix(/tmp/db)/shop',
            "{await:n},f=/^@(context|id)/",
        ),
    ),
    Detector(
        "login-at-host",
        SECRET,
        r"""(?:^|[\s"'=`])[\w.-]+[:/](?P<value>[^\s"'`/:@]+)@(?://)?[\w.-]+(?::\d+|/\w)""",
        whole_if(_is_login),
        gates=(r"@(?://)?[\w.-]+(?::\d|/\w)",),
        finds=("DB=ada:«a1{alnum:10}»@db:5432/shop", 'connect("hr/«a1{alnum:10}»@//db:1521/orders")'),
        spares=("docker pull library/python3@sha256:1{hex:63}", "npm:string-width4@4.2.3/index.js"),
    ),
    Detector(
        "oracle-login",
        SECRET,
        rf"""{_ORACLE}(?:-\w+ |target )*["']?[\w$#]+/"?(?P<value>[^\s"'@/`]+)""",
        whole_if(_is_given),
        gates=("(?i)jdbc:|sql[pl]|pdp |rman |rid=",),
        finds=("jdbc:oracle:thin:hr/«swordfish»@db:1521:orders", "sqlplus -s hr/«{alnum:12}» @report.sql"),
        spares=("jdbc:oracle:thin:@db:1521/orders", "sqlplus / as sysdba\nsqlplus user/password@db"),
    ),
    Detector(
        "oracle-connect",
        SECRET,
        r"""(?i:conn(?:ect)?)(?: |\(["'])\w+/(?P<value>[^\s"'@/]+)@\w""",
        whole_if(_is_given),
        gates=(r"""(?i:conn(?:ect)?)(?: |\(["'])\w+/""",),
        finds=("SQL> CONNECT hr/«swordfish»@orders", 'oracledb.connect("hr/«{alnum:12}»@orders")'),
        spares=("CONNECT user/password@orders",),
    ),
    Detector(
        "odbc-password",
        SECRET,
        r"(?i); ?(?:pwd|password)=\{(?P<value>(?:[^}\n]|\}\})+)\}",
        whole_if(lambda braced: is_unlike_a_word(braced.text) or not _FORMAT_FIELD.fullmatch(braced.text)),
        gates=(r"(?i)(?:pwd|password)=\{",),
        finds=("Driver={SQL Server};Uid=ada;Pwd={«{alnum:6};{alnum:6}»};",),
        spares=('f"Server={host};Uid={user};Pwd={settings.password};"',),
    ),
    Detector(
        "login-arguments",
        SECRET,
        rf"""{_LOGIN_CALL}(?:[^\s,()]+, )?["'][^\s"']+["'], ?["'](?P<value>[^\s"']+)["']\)""",
        whole_if(lambda word: is_unlike_a_word(word.text)),
        gates=(r"(?:ection|gin|uth|ial)\(|uth ?= ?\(",),
        finds=('getConnection(url, "ada", "«a1{alnum:10}»")', "get(url, auth=('ada', '«a1{alnum:10}»'))"),
        spares=('get(url, auth=("user", "pass"))\nsmtp.login("ada", password)',),
    ),
    Detector(
        "sql-password",
        SECRET,
        r"(?i)(?:identified (?:with \w+ )?(?:by|as)(?: password)? +|password(?: +|\(| for \S+ ?= ?(?:password\()?))"
        r"""(?P<value>'(?:[^'\n]|'')+'|"[^"\n]+"|[\w#$]+)""",
        _in_sql,
        gates=(r"""(?i)identified |password(?: +["']|\(| for \S+ ?=)""",),
        finds=(
            "CREATE USER ada IDENTIFIED BY '«{alnum:12}»';",
            "alter role ada with password '«{alnum:12}»';",
            "CREATE USER hr IDENTIFIED BY «swordfish»;\nCREATE USER ada PASSWORD '«swordfish»';",
            "SET PASSWORD FOR ada = PASSWORD('«swordfish»');",
        ),
        spares=("Each row is identified by 'id'.", "CREATE USER ada IDENTIFIED BY '<password>';"),
    ),
)
