"""IP and MAC addresses."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Network, IPv6Address, IPv6Network

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Confirm, Detector, whole_if
from trusted_context_server.core.redaction.personal.surroundings import WORD_END, WORD_START, is_a_quantity, label_of
from trusted_context_server.core.scanning.fold import PLAIN
from trusted_context_server.core.scanning.scanner import compile_pattern

# Listed here because the answers of `ipaddress.is_global` change with the Python version.
_PRIVATE_V4 = ("10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16")
_NOBODYS_V4 = (
    "0.0.0.0/8",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
)
_RANGES_V4 = [
    (int(network.netmask), int(network.network_address), type_)
    for type_, networks in (("PRIVATE_IP", _PRIVATE_V4), ("", _NOBODYS_V4))
    for network in map(IPv4Network, networks)
]
_RANGES_V6 = [
    (IPv6Network("2001:db8::/32"), ""),
    (IPv6Network("2000::/3"), "IP_ADDRESS"),
    (IPv6Network("fc00::/7"), "PRIVATE_IP"),
    (IPv6Network("fe80::/10"), "PRIVATE_IP"),
]

_V4 = r"\d{1,3}\.\d{1,3}\.\d{1,3}\.\d+(?:\.\d+)*"
_V6 = r"(?i)\b(?:[23][0-9a-f]{3}|f[cde][0-9a-f]{2}):[0-9a-f]*:[0-9a-f:]*(?:\.\d+\.\d+\.\d+)?"
_JOINED_BEFORE = re.compile(rb"(?:[A-Za-z0-9]|\d\.|[=~<>!]= ?|\^)\Z")
_JOINED_AFTER = re.compile(
    rb"[A-Za-z]|[+-](?:alpha|beta|rc|dev|build|snapshot|py\d|cp\d)|\.(?:tar|zip|jar|exe|msi|post|dev|rc)", re.I
)
_REVISION_AFTER = re.compile(rb"(?:[12]?\d)(?:\.\d+){3}[+~-](?!\d+\.\d+\.\d+\.\d)[A-Za-z0-9]")
"""A low major number and a packager's suffix. A second address after the dash makes it a range."""
_VERSION_BEFORE = compile_pattern(
    rf"(?i:(?:versi[oó]n|versão|versione|wersj|верси|版本|バージョン|버전|{WORD_START}(?:v|"
    rf"ver|build|release[ds]?|firmware|kernel|"
    rf"driver|patch|rev|revision|sections?|clause|chapter|paragraph|kapitel|abschnitt|ziffer|chapitre|apartado|wydanie|"
    rf"oid|upgraded?|upgrading|bump(?:ed)?)(?:$|[^a-z0-9])|§)"
    r"(?:[^\d\n,;]{0,24}|[^\d\n,;]{0,24}[\d.]+ (?:to|->|and|or) ))$|(?:^|\s)[A-Za-z][\w-]+/$"
    r"|\b[vV]\d+\.[\d.]+ (?:to|->|and|or) $|[(;\[\"'][A-Z][\w-]+/$|\brv:$|(?i:object.?identifier)\W{1,3}$"
)
_VERSION_AFTER = re.compile(rb"(?i)\)?,? (?:or|and) (?:later|newer|higher|above|earlier|older)\b|\.(?:in-addr|nupkg)")
_PATH_DATA = re.compile(rb"(?i)(?:[\d .,-]|[mlhvcsqtaz](?![a-z]{2})){12}\Z")
_PATH_MARK = re.compile(rb"(?i)[ mlhvcsqta-]\.\d|\d[mlhvcsqa]-?[\d.]+[ -]")
"""A drawing leaves out the zero and the space before a decimal point, so `1.5.84.61` is three numbers."""
_THOUSANDS = re.compile(rb"\d+(?:\.\d{3}){3}")
_ANCHOR_BEFORE = re.compile(rb"#(?:h|s|sec|(?:rfc\.)?section|appendix)[.-]\Z")
_MAY_BE_A_VERSION = re.compile(rb"(?:[1-3]?\d\.1?\d|(?:1[0-4]|[4-9])\d\.0|\d{2,3}\.\d\.0|\d\.\d\d\.0)\.")
"""Versions and section numbers begin low. Few addresses do, so for these a hint is enough."""
_ALL_LOW = re.compile(rb"(?!(\d)\.\1\.\1\.|8\.8\.4\.4|1\.0\.0\.1\Z|1\.2\.3\.4\Z)[1-3]?\d\.1?\d\.[1-4]?\d\.[1-3]?\d")
"""Fewer than one address in 2,000 is so low throughout, but for public resolvers and the stock example."""
_ENDS_LOW = re.compile(rb"\d+\.\d+\.\d\d?\.\d\d?")
_IN_PROSE = re.compile(rb"(?:[A-Za-z\x80-\xff][.,:]? ?|\.\d+ )[(\[`_]{0,2}\Z")
_PLACE_BEFORE = compile_pattern(
    PLAIN.pattern(
        rf"(?i)(?:{WORD_START}(?:from|to|at|on|via|is|was|use|try|reach|von|vom|desde|depuis|vanaf|från|od|z) |"
        r"(?:^| )(?:с|от) |来自)[(\[`]?$"
    )
)
_PACKAGE_BEFORE = compile_pattern(
    r"(?:[A-Za-z](?:[-_/#]|: ?\^)|[A-Za-z][.-][A-Za-z][\w-]*:[A-Za-z][\w.-]*:|[\w(] ?(?:[<>~=]=|~>|<<|>>) |"
    r"\d\.\d+\.\d+\.\d{3,}[, ]+)\z"
)
"""A package's name, a constraint, or another version."""
_HINT_BEFORE = compile_pattern(
    r"(?m)(?:(?:^|\"|\d[\t→:|-])\s*(?:#+|//|/?\*+|=+) *\[?|"  # a heading or a comment
    r"[A-Za-z](?:\.| \()|[a-z] running |[A-Za-z]\.[A-Za-z]\w*\"?: +\"?|"
    r"[\w,:] [A-Z][a-z+#][\w+#]*[ -]|(?:[a-z][A-Z]|[A-Za-z][.-][A-Za-z]|[A-Z]{2}[a-z])[\w+]* +)\z"  # a product's name
)
_HINT_AFTER = re.compile(
    rb"\]? (?:- |\()(?:\d{4}-\d\d-\d\d\)?(?![^\r\n])|[A-Z][a-z]+ \d|[Uu]nreleased)|"
    rb"\r?\n[-=~^]{4}|\.? [A-Z][a-z]+ [A-Za-z]"
)
_VERSION_NEARBY = compile_pattern(
    PLAIN.pattern(
        rf"(?i){WORD_START}(?:versi|releas|upgrad|downgrad|deprecat|bump|hotfix|roll(?:ed|ing)? ?(?:back|out)|"
        r"changelog|assembly|firmware|bios|driver|sdk|plugin|librar|rfc|section|clause|paragraph|annex|appendix|"
        r"oids?\b|asn1|abschnitt)|верси|пункт|升级|版本"
    )
)
_HINT_NEARBY = compile_pattern(
    PLAIN.pattern(
        rf"(?i){WORD_START}(?:updat|install|requir|depend|patch|fix(?:e[sd])?\b|ship|build|package|spec|step|article|"
        r"table|figure|mozilla|android|windows|aktualis|actualiz|atualiz|mise à jour|punkt|pkt)|"
        r"обнов|更新|アップデート|업데이트"
    )
)
"""Words that stand beside addresses too."""
_RECORD = compile_pattern(
    r"\d\d:\d\d:\d\d|\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\b|"
    r"(?:^|[\s(\[\"=])[a-z][a-z\d.-]*\.(?:com|net|org|io|edu|gov)\.?(?:$|[\s)\]\",])"
)
"""A log's time or level, or a host's name."""
_ADDRESS_NEARBY = compile_pattern(
    PLAIN.pattern(
        rf"(?i){WORD_START}(?:ips?{WORD_END}|ipv4|add?r|host|server|client|peer|remote|dns|nameserver|resolv|gateway|"
        r"proxy|forward|firewall|rout|connect|log(?:ged)? ?[io]n|sign(?:ed)?.?in|(?:un)?block|ban|allow|deny|whitelist|"
        r"traffic|attack|origin|ssh|scp|ping|curl|port\b|tcp|udp|inet|src|dst|get |post |https?://\S*\z)|"
        r"\w@\z|(?-i:[a-z]I[Pp])|адрес|地址|アドレス|주소"
    )
)
_LONGEST_LINE = 256
_PORT_OR_PREFIX = re.compile(rb"[:/]\d")
_OID = re.compile(rb"2\.5\.(?:[4-6]|13|18|2[0-19])\.|1\.3\.(?:101|132)\.|1\.3\.6\.1\Z")
_ADDRESS_BEFORE = compile_pattern(
    rf"(?i){WORD_START}(?:ip|ipv4|addr|address|host|server|client|peer|src|"
    rf"dst|dns|at|on|by|ssh|ping|tcp|udp){WORD_END}\W*(?:is |was )?$|//$"
)


def _v4_type(candidate: Candidate) -> str:
    parts = candidate.text.split(b".")
    if len(parts) != 4 or len(parts[3]) > 3:
        return ""
    a, b, c, d = octets = [int(part) for part in parts]
    # A leading zero is the mark of thousands (1.250.000.000) or of a date.
    if max(octets) > 255 or b"%d.%d.%d.%d" % (a, b, c, d) != candidate.text:
        return ""
    number = a << 24 | b << 16 | c << 8 | d
    return next((type_ for mask, network, type_ in _RANGES_V4 if number & mask == network), "IP_ADDRESS")


def _reads_as_address(candidate: Candidate, type_: str) -> bool:
    before = candidate.before(64)
    if _JOINED_BEFORE.search(before, max(0, len(before) - 3)) or _JOINED_AFTER.match(candidate.data, candidate.end):
        return False
    if _VERSION_AFTER.match(candidate.data, candidate.end) or _ANCHOR_BEFORE.search(before):
        return False
    if _PATH_DATA.search(before[-12:]) and _PATH_MARK.search(before[-32:] + candidate.text):
        return False
    if _THOUSANDS.fullmatch(candidate.text) and is_a_quantity(candidate):
        return False
    if _REVISION_AFTER.match(candidate.data, candidate.start) or _VERSION_BEFORE.search(before):
        return bool(_ADDRESS_BEFORE.search(before))
    may_be_a_version = type_ == "IP_ADDRESS" and _MAY_BE_A_VERSION.match(candidate.text)
    return not (may_be_a_version and _hints_at_a_version(candidate, before))


def _hints_at_a_version(candidate: Candidate, before: bytes) -> bool:
    """Something around it suggests a version, a section or an OID, and nothing suggests a network.

    Cloud providers have low addresses, so a weak hint needs lower numbers than a strong one, and is none in a log.
    """
    after = candidate.after(40)
    if _PORT_OR_PREFIX.match(after) or any(map(_ADDRESS_NEARBY.search, (before, after, label_of(candidate)))):
        return False
    line = candidate.before(_LONGEST_LINE).rpartition(b"\n")[2]
    rest = after.partition(b"\n")[0]
    nearby = line[-len(before) :] + b" " + rest
    starts_a_line = before.rstrip(b" [")[-1:] in b"\n"
    if _OID.match(candidate.text) or _VERSION_NEARBY.search(nearby) or (starts_a_line and _HINT_AFTER.match(after)):
        return True
    if _RECORD.search(line + b" " + rest):
        return False
    if candidate.text.endswith(b".0") or _PACKAGE_BEFORE.search(before):
        return True
    if _ALL_LOW.fullmatch(candidate.text) and _IN_PROSE.search(before[-8:]) and not _PLACE_BEFORE.search(before):
        return True
    return bool(_ENDS_LOW.fullmatch(candidate.text) and (_HINT_BEFORE.search(before) or _HINT_NEARBY.search(nearby)))


def _v4(type_: str) -> Confirm:
    return whole_if(lambda candidate: _v4_type(candidate) == type_ and _reads_as_address(candidate, type_))


def _v6(type_: str) -> Confirm:
    def confirm(candidate: Candidate) -> Iterator[Span]:
        text = candidate.text
        if not text.endswith(b"::"):
            text = text.rstrip(b":")
        if b"::" not in text and text.count(b":") == 8:
            text = text.rpartition(b":")[0]  # A port.
        # `items[2048::2]` is a slice.
        plausible = (b"::" in text or text.count(b":") in (6, 7)) and not re.fullmatch(rb"\d+::\d*", text)
        if not plausible or len(text) > 45 or (text == candidate.text and candidate.after(1).isalpha()):
            return
        try:
            address = IPv6Address(text.decode())
        except ValueError:
            return
        if next((found for network, found in _RANGES_V6 if address in network), "") == type_:
            yield candidate.start, candidate.start + len(text)

    return confirm


DETECTORS = (
    Detector(
        "ipv4",
        "IP_ADDRESS",
        _V4,
        _v4("IP_ADDRESS"),
        finds=(
            "from «93.71.204.19»:443, dns «8.8.8.8».",
            "version 2 on «93.71.204.19», http://«93.71.204.19»/a ::ffff:«93.71.204.19»",
            "GET /api/v1 «93.71.204.19»",
            "«5.9.10.1»-«5.9.10.40», «93.71.204.19»-40, host «5.9.10.1»-primary",
            "2024-03-01 10 200 «93.71.204.19» 0.5 «93.71.204.20»\n2024-03-01T10.30.00 «93.71.204.21»",
            "Seen from «5.6.7.8», then «8.8.8.8». Unblock «5.6.7.9»",
            "来自«93.71.204.19»的请求",
        ),
        spares=(
            "10.0.0.1 127.0.0.1 192.168.1.1 255.255.255.0 0.0.0.0 203.0.113.7",
            "Upgraded from 2.1.4.7 to 2.1.4.9; v1.2.3.4; pkg==4.5.5.64; see section 3.1.2.4",
            "Linux 5.15.90.1-microsoft-standard-WSL2\nii  libasound2  1.2.5.1-2  amd64\nv1.2.3.4 -> 1.2.3.5",
            "Conforme o item 9.4.2.1 do edital. 详见第3.2.1.4节。 Viz bod 11.2.3.4",
            '<path d="M9.436 8.265v1.071a.215.215 0 0 1-.214.215.215.215 0 0 1h5c.026.66.32 1.1.71 1.5.84.61 2z"/>',
            "a comment line [3.3.2.4]",
            "Population 1.210.193.122, or 3.100.200.150 €. Kapitel 41.2.3.1",
            "https://example.com/forms.html#h-17.13.4.1",
            "nginx/1.18.0.1 1.3.6.1.4.1.311 1.250.000.000 app-1.2.3.4.tar.gz 300.1.2.3",
        ),
    ),
    Detector(
        "ipv6",
        "IP_ADDRESS",
        _V6,
        _v6("IP_ADDRESS"),
        finds=("[«2a0b:51c4::7e2»]:443 and «2606:4700:0:0:0:0:0:1111»: down, «2A0B:51C4::»/32",),
        spares=("::1 fe80::1 2001:db8::1 [22/Feb/2023:03:54:46] items[2048::2] Face::add",),
    ),
    Detector("private-ipv4", "PRIVATE_IP", _V4, _v4("PRIVATE_IP"), finds=("«10.0.0.1» «172.31.4.2»",)),
    Detector("private-ipv6", "PRIVATE_IP", _V6, _v6("PRIVATE_IP"), finds=("«fe80::1» «fd12:3456::1»",)),
    Detector(
        "mac",
        "MAC_ADDRESS",
        r"(?i)\b(?:[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5,}|[0-9a-f]{4}(?:\.[0-9a-f]{4}){2,})\b",
        whole_if(lambda candidate: len(candidate.text) in (14, 17)),
        finds=("mac:«9a:60:23:83:6e:8b» «9A-60-23-83-6E-8B» «9a60.2383.6e8b»",),
        spares=("fingerprint 9a:60:23:83:6e:8b:11:22:33:44",),
    ),
)
