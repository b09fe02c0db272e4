"""Email addresses."""

import re
from collections.abc import Iterator

import regex

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector

# Scripts that put spaces between words. Chinese, Japanese, Korean and Thai text may touch an address on either side.
_SPACED = r"\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Devanagari}\p{Arabic}\p{Hebrew}"
_LETTER = rf"[[{_SPACED}\p{{Inherited}}]&&[\p{{L}}\p{{M}}]]"
_LOCAL = regex.compile(rf"(?rV1)\"[^\"@\n]{{1,64}}\"|[0-9_{_LETTER}][0-9_.+'’{_LETTER}-]*|[\p{{L}}0-9]{{1,12}}")
_IDN_TLD = "中国|中國|公司|网络|香港|台灣|日本|한국|ไทย"
_DOMAIN = regex.compile(
    rf"(?V1)(?:[0-9_{_LETTER}-]+\.)+(?:xn--[a-z0-9-]+|[A-Za-z]{{2,}}(?![A-Za-z])|{_LETTER}{{2,}})"
    rf"|(?:[\p{{L}}0-9-]+\.)+(?:{_IDN_TLD}|(?:com|net|org|cn|jp|kr|tw)(?![a-z]))"
)
_NOT_A_DOMAIN = re.compile(
    r"v?\d+\.\d+[.-].*|.*\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|js|json|ts|tgz|ya?ml|service|socket|timer)", re.I
)
_URL_USER = re.compile(rb'://[^\s/@:]*:(?!\d+[/#])[^\s"?=,]*\Z')
_LONGEST_PART = 320


def _address(candidate: Candidate) -> Iterator[Span]:
    data, at = candidate.data, candidate.start
    # Neither side is read past a neighbouring `@`, so a text full of them costs little for each.
    before = candidate.before(_LONGEST_PART).rpartition(b"@")[2]
    after = data[at + 1 : at + _LONGEST_PART].partition(b"@")[0].decode(errors="ignore")
    local, domain = _LOCAL.match(before.decode(errors="ignore")), _DOMAIN.match(after)
    if not local or not domain or _NOT_A_DOMAIN.fullmatch(domain[0]) or after.startswith("()", domain.end()):
        return
    remote = local[0] in ("git", "hg") and (after.startswith((":", "/"), domain.end()) or domain[0].startswith("git"))
    if not remote and not _URL_USER.search(data, max(0, at - _LONGEST_PART), at):
        yield at - len(local[0].encode()), at + 1 + len(domain[0].encode())


DETECTORS = (
    Detector(
        "email",
        "EMAIL",
        r"@(?:(?:[\w-]|[^\x00-\x7f])+\.)+(?:[A-Za-z]{2}|[^\x00-\x7f])",
        _address,
        gates=("@[^ \t\n.]+\\.",),
        finds=(
            "Write to «ada.byron+news@mail.example.co.uk».",
            "'«sean.o'neil@example.ie»', «a@example.com»,«b@163.com»",
            "邮箱«józef.król@przykład.pl»谢谢 или «иван@пример.рф»",
            "联系 «用户@例子.中国» 吧",
            'mailto:«"ada byron"@example.com»',
            "«ada&#64;example.com» «ａｄａ＠ｅｘａｍｐｌｅ．ｃｏｍ»",
        ),
        spares=(
            "npm install left-pad@1.3.0 @scope/kit@2.0.0-rc.next",
            "git clone git@example.com:acme/app.git",
            "icon@2x.png and getty@tty1.service",
            "@app.route('/')\ny = a@b.transpose()",
            "https://example.com/@ada.byron",
        ),
    ),
)
