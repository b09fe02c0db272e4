"""Passwords on a command line. `-p` is a password to one program and a port to the next, so a table says which."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector
from trusted_context_server.core.redaction.secrets.literals import is_given, is_opaque, is_unlike_a_word

_NEXT_ITEM = r"""["']?\r?\n *- +|["'],\r?\n[ \t]*"""
"""In a list of arguments with one on each line, in YAML or JSON."""
_GAP = rf"""(?:(?:[ \t]|\\\r?\n)++|["'], ?(?=["'])|{_NEXT_ITEM})"""
"""Between two words, in a shell or in a list of arguments."""
_FLAG = r"""(?<![^\s"'])"""
_WORD = rf"""["']?+[^\s"']++(?:["'](?!,))?{_GAP}"""
_OPTIONS = r"(?: -\S+(?: [^\s-]\S*)?){0,4}"
"""Between a program and its subcommand."""


def _flag(names: str) -> str:
    return rf"{_FLAG}(?:{names})(?:{_GAP}(?!-)|=|(?<=[ \"']-\w)(?![\s\"'],?\s))"


def _pair(names: str, joint: str) -> str:
    """A flag whose value is a user, the joint and a password."""
    return rf"""{_flag(names)}(?P<quote>["']?)[^\s"'{joint}]{{0,128}}+{joint}"""


class _Program(NamedTuple):
    names: str
    lead: str
    """What stands between the name and a password, or the end of that."""


_PROGRAMS = (
    _Program(
        r"mysql(?:dump|admin|import|check|show|sh|pump|binlog|slap)?|mariadb(?:-[a-z]+)?|7z[az]?|unrar|rar",
        rf"""{_FLAG}-p(?!(?:rint0?|erm|ath|rune|thread|ort|assword)\b|["'][,\]])""",
    ),
    _Program("sshpass", rf"\A{_GAP}(?:-[ve] )?[\"']?{_flag('-p')}"),
    _Program("(?:redis|valkey|keydb)-(?:cli|benchmark)", _flag("-a|--pass|AUTH|auth")),
    _Program(f"(?:docker|podman|buildah|skopeo|nerdctl|registry|oras|az|acr|oc|cf){_OPTIONS} login", _flag("-p")),
    _Program("vault login", r"\A (?![\w-]*=|-)(?=[\w.-]{20})"),
    _Program("mongo(?:sh|dump|restore|export|import|stat|top)?|cqlsh|cypher-shell|twine|rabbitmqadmin", _flag("-p")),
    _Program("ldap(?:search|add|modify|delete|whoami|compare)", _flag("-w")),
    _Program("ldappasswd|slappasswd", _flag("-[was]")),
    _Program("sqlcmd|bcp|osql|tsql|mosquitto_[ps]ub|ipmitool|unzip|zip", _flag("-P")),
    _Program("ssh-keygen", _flag("-[NP]")),
    _Program("openssl", rf"{_FLAG}(?:-[kK]{_GAP}|-pass(?:in|out|word)?{_GAP}(?P<quote>[\"']?)pass:)"),
    _Program("keytool|jarsigner", _flag("-(?:src|dest)?(?:store|key)pass")),
    _Program("plink|pscp|influx", _flag("-pw|-password")),
    _Program("snmp(?:walk|get|set|bulkwalk)", _flag("-[AX]")),
    _Program("xfreerdp|cmdkey", rf"{_FLAG}/(?:p|pass):"),
    _Program("net use", rf"(?i){_FLAG}/user:\S++ (?![/*])"),
    _Program("smbclient|rpcclient", _pair("-U|--user", "%")),
    _Program("lftp", _pair("-u", ",")),
    _Program("curl", _pair("-[a-zA-Z]{0,4}u|-U|--user|--proxy-user", ":")),
    _Program("htpasswd", rf"\A{_GAP}(?:-\w*n\w*b\w*|-\w*bn\w*|-\w*b\w*{_GAP}\S++){_GAP}{_WORD}"),
    _Program("rabbitmqctl", rf"{_FLAG}(?:add_user|change_password){_GAP}{_WORD}"),
    _Program("ConvertTo-SecureString", r"""\A (?:-String )?(?=["'].{1,128} -AsPlainText)"""),
)
_NAMES = "|".join(program.names for program in _PROGRAMS)
_NAME = re.compile(
    rf"""(?<![\w.-])(?:{"|".join(f"({program.names})" for program in _PROGRAMS)})(?:\.exe)?(?={_GAP}|["'],)""".encode()
)
_LEADS = [re.compile(program.lead.encode()) for program in _PROGRAMS]
_END_OF_COMMAND = re.compile(rb"(?<![\\\r])\r?\n| \|\|? | && |; |\Z")
_IN_A_LIST = re.compile(_NEXT_ITEM.encode())
_VALUE = re.compile(rb"""'([^'\n]*+)'|"([^"\n]*+)"|((?:[^\s"'`;<]|<(?!/)|["';](?![\s,;)}\]"']|\Z))++)""")
_REST_OF_QUOTE = {b'"': re.compile(rb'([^"\n]*+)'), b"'": re.compile(rb"([^'\n]*+)")}
_NO_PASSWORD = re.compile(
    rb"[\d.]+:\d+(?::\d+)?|[,.)\]].*|(?:option|flag|switch|argument|and|or|to|is|for|with|the)\W?|[A-Z_]*(?:PASS|PWD|SECRET|TOKEN|KEY)[A-Z_]*|"
    rb"[^\w\x80-\xff]+"
)
_PROSE_ABROAD = re.compile(rb"\W+")
_LONGEST_COMMAND = 1024


def _passwords(line: Candidate) -> Iterator[Span]:
    """The candidate is the rest of a line from a program's name on, and may run other programs too."""
    text = line.text
    done: dict[int, int] = {}
    for name in _NAME.finditer(text):
        program, start = name.lastindex or 0, name.end()
        # A program's name among its own arguments, as in `mysql -h mysql`, starts nothing new.
        if start < done.get(program, 0):
            continue
        end = _END_OF_COMMAND.search(text, start, start + _LONGEST_COMMAND).start()  # type: ignore[union-attr]
        if _IN_A_LIST.match(text, start):
            end = min(len(text), start + _LONGEST_COMMAND)
        done[program] = end
        for lead in _LEADS[program - 1].finditer(text[start:end]):
            pattern = _REST_OF_QUOTE.get(lead.groupdict().get("quote") or b"", _VALUE)
            if value := pattern.match(text, start + lead.end()):
                first, last = value.span(value.lastindex or 0)
                # Letters beyond ASCII are a sentence that goes on, unless quotes or a user's name mark them.
                is_marked = "quote" in lead.re.groupindex or text[first - 1] in b"\"'"
                is_prose = not is_marked and _PROSE_ABROAD.fullmatch(text, first, last)
                if is_given(text[first:last]) and not is_prose and not _NO_PASSWORD.fullmatch(text, first, last):
                    yield line.start + first, line.start + last


def _flagged(flag: Candidate) -> Iterator[Span]:
    """A flag's name is followed by prose in a manual, and `--secret` by a secret's name."""
    if value := _VALUE.match(flag.data, flag.end, flag.end + 4096):
        looks_right = is_unlike_a_word if re.search(rb"(?i)pass|pw|masterauth", flag.text) else is_opaque
        if looks_right(value[value.lastindex or 0]):
            yield value.span(value.lastindex or 0)


def _piped(echoed: Candidate) -> Iterator[Span]:
    value = echoed.text.strip(b"\"'")
    start = echoed.start + echoed.text.index(value)
    if b"chpasswd" in echoed.after(24):
        user, colon, value = value.partition(b":")
        start += len(user + colon)
    if is_given(value):
        yield start, start + len(value)


_LONG_FLAG = (
    r"(?:pass(?:word|wd|phrase)?|pw|requirepass|masterauth|secret|token|(?:api|access|secret|account|auth)-?key)"
)
_READS_PASSWORD = "sudo -S|chpasswd|-password-stdin|passwd --stdin|-with-token"

DETECTORS = (
    Detector(
        "command",
        SECRET,
        rf"""\b(?:{_NAMES})(?:\.exe)?(?:(?:(?:{_NEXT_ITEM})[^\s,]*[^\s,"'])+["']?|(?:[ \t]|["'],)(?:\\\r?\n|[^\n])*)""",
        _passwords,
        # The flags and not the programs, whose many names would slow the pass that every text takes.
        gates=(r"""[\s\v"']-(?:-?[A-Za-z]|\w+b)|AUTH|auth[\s"'=\\]|/p:|/pass:|(?i:/user:)|_user|_password|lt login""",),
        finds=(
            "mysqldump -h mysql -u backup -p«{alnum:14}» shop > shop.sql; mkdir -pv out",
            "sshpass -p '«{alnum:6} {alnum:6}»' ssh -p 22 db mysql -uroot -p«swordfish»",
            'run(["redis-cli", "-h", "cache", "-a", "«{alnum:20}»", "ping"])',
            "docker login -u ci \\\n  -p «{alnum:20}» registry.example.com && docker run -p 80:80 app",
            "docker --config /tmp/ci -D login -u ci -p «{alnum:20}»\npodman --log-level=debug login -p «{alnum:20}»",
            "ldapsearch -x -D cn=admin -w «{alnum:12}» -b dc=example\nsqlcmd -U sa -P «{alnum:12}!»",
            "openssl rsa -in a.pem -passin pass:«{alnum:12}»\nsmbclient //nas/a -U 'ada%«{alnum:12}»'",
            "htpasswd -bc users ada «{alnum:12}»\nhtpasswd -nb ada «{alnum:12}»",
            '{"run":"curl -u admin:«{alnum:12}»","in":"app"}',
            "curl -u admin:«{alnum:12}» https://example.com",
            "curl -X POST \\\n  --user 'admin:«{alnum:6} {alnum:6}»' https://example.com",
        ),
        spares=(
            "mysql -u root -p shop\nmysql -p$PASSWORD -P3306\ndocker run --name mysql -p3306:3306 mysql",
            "sshpass -e ssh -p 22 host\nfind /var/lib/mysql -print\nssh-keygen -N '' -f id\nredis-cli -p 6379",
            "docker run --name mongo -p 27017:27017 mongo\nopenssl rsa -passin env:PASS\nhtpasswd -c users ada",
            'curl -u user:password x; curl -u "ada:$TOKEN" x',
            "curl -O x && docker run -u 1000:1000 app",
        ),
    ),
    Detector(
        "long-flag",
        SECRET,
        rf"""(?i)-{_LONG_FLAG}(?: +|{_NEXT_ITEM}|["'], ?)""",
        _flagged,
        gates=(rf"""(?i)-{_LONG_FLAG}[ "'\r\n]""",),
        finds=("deploy --client-secret «{alnum:32}» --db-pass '«a1{alnum:10}»'", '["--token", "«{hex:32}»"]'),
        spares=("--client-secret CLIENT_SECRET  The secret.\ndocker build --secret id=npm,src=.npmrc .",),
    ),
    Detector(
        "piped-password",
        SECRET,
        rf"""echo (?:-n )?(?P<value>'[^'\n]+'|"[^"\n]+"|[^\s"'|]+) ?\| ?(?:[^\n|]* -?)?(?:{_READS_PASSWORD})""",
        _piped,
        gates=(_READS_PASSWORD,),
        finds=(
            "echo '«{alnum:12}»' | sudo -S ls\necho \"ada:«{alnum:12}»\" | chpasswd",
            "echo «{alnum:24}» | docker login -u ci --password-stdin",
        ),
        spares=('echo "$TOKEN" | docker login -u ci --password-stdin',),
    ),
)
