"""Email addresses."""

import re
from collections.abc import Iterator

import regex

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import Candidate, Detector
from trusted_context_server.core.redaction.secrets.literals import is_opaque

# Text in these scripts may touch an address on either side, with no space.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]"
# The long vowel of Japanese has been folded to `-`. A word for "is" ends the sentence's own text.
_UNSPACED_NAME = rf"{_UNSPACED}(?:(?!は\P{{Hiragana}}|[是为為])[{_UNSPACED}0-9_.+-]){{0,24}}"
_LOCAL = regex.compile(
    rf"(?rV1)\"\w[^\"@\n]{{0,63}}(?<![\[({{,:+= ])\"|"
    rf"(?:{_UNSPACED_NAME}(?:[_.+]|(?<=\p{{Katakana}})-))?[0-9_{_LETTER}](?:[0-9_.+'’{_LETTER}-]|\\(?=[_.+-]))*|"
    rf"(?:[0-9A-Za-z]+[_.])?(?!は\P{{Hiragana}}|[是为為]){_UNSPACED_NAME}"
)
_IDN_TLD = (
    "中国|中國|公司|网络|網絡|网址|在线|商城|广告|测试|測試|香港|台灣|台湾|新加坡|"
    "日本|コム|みんな|テスト|한국|닷컴|닷넷|테스트|ไทย|คอม|ລາວ"
)
_DOMAIN = regex.compile(
    rf"(?V1)(?:[0-9_{_LETTER}-]+\.)+(?:xn--[a-z0-9-]+|[A-Za-z]{{2,}}(?![A-Za-z])|{_LETTER}{{2,}})"
    rf"|(?:[\p{{L}}\p{{M}}0-9-]+\.)+(?:{_IDN_TLD}|(?:com|net|org|info|biz|example|cn|hk|jp|kr|sg|th|tw)(?![a-z]))"
)
_NOT_A_DOMAIN = re.compile(
    r"v?\d+\.\d+[.-].*|.*\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|m?js|json|[jt]sx|ts|tgz|ya?ml|patch|"
    r"service|socket|timer|target|mount|slice)|"
    r"(?:latin|cyrillic|valencia|euro|quot|boldquot)\.(?:po|mo|qm|utf)|"  # locales
    r"(?:org\.)?odata\.(?!(?:com|org|net|[a-hj-z][a-z])\Z).*|microsoft\.(?:graph|dynamics|powerapps)\..*|"  # OData
    r".*\.(?!com|org|net|edu|gov|info)(?-i:[a-z]{3,}(?:[A-Z][a-z]+)+)",  # a member in camel case
    re.I,
)
# SSH names its algorithms and extensions `name@domain`.
_SSH_NAME = re.compile(
    r"(?:sk|webauthn|ssh|ecdsa|ecdh|rsa\d*|aes\d{3}|[hu]mac|chacha20|curve\d{3,5}|(?:sntrup|mlkem)\d\w*|diffie|x509v3|"
    r"rijndael|twofish\d*|seed|serpent\d*|kex)"
    r"(?:-(?:[a-z]*\d[a-z\d.]*|sk|ssh|ecdsa|rsa|dss|xmss|sign|cert|hellman|group|exchange|kyber|gcm|ctr|cbc|ocb|etm|"
    r"strict|[cs]))+@.*|keepalive@.*|"
    r"(?:.*[-\d].*|[fl]?(?:statvfs|sync|setstat)|hardlink|limits|ping|eow|etm|tun|query|publickey|zlib)"
    r"@(?:openssh\.(?:com|org)|libssh\.org|putty\.projects\.tartarus\.org)"
)
_LABELLED_RECEIVER = re.compile(r"(?:this|super)@[A-Z]\w*\..*")
_REMOTE_COMMAND = re.compile(r"(?:^|[\n$`;&|] ?)(?:ssh|sftp|mosh|ssh-copy-id)(?: -\w++(?: (?!-)[\w~/.=:-]++)?)*+ \Z")
_URL_USER = re.compile(rb'://[^\s/@:]*:(?!\d+[/#])[^\s"?=,]*\Z')
_URL_TOKEN = re.compile(r"https?://([\w.-]{20,})\Z", re.ASCII)
_LONGEST_PART = 320
_COMMON_TLD = "com|org|net|edu|gov|mil|int|info|biz|dev|app"
# `&` and `=` may be part of an address, but more often join it to a query or a key. These are read backwards.
_SHARED = regex.compile(rf"(?rV1)(?:[0-9_.+{_LETTER}-]++&)++")
_QUERY = re.compile(r"(?:\?\S*|&\w+=[^\s&]*&|=\d+&)\Z")
_FORWARDED = regex.compile(r"(?ria)\b(?:SRS[01]|prvs)=[\w.+/=-]+=")
_BOUNCE = regex.compile(r"(?ra)\w[\w.+-]*=")
_BOUNCE_MARK = re.compile(r"(?i)\+|(?:bounces?|return)-")
_ENCODED_DOMAIN = re.compile(rf"(?i)[\w.-]+\.(?:{_COMMON_TLD}|co\.[a-z]{{2}})")
_ATTRIBUTE = re.compile(r".*\.(?:data|weights?|bias|grad|values|shape|real|imag|matrix)")
_OPERATOR = re.compile(r"(?: [=+*/-]|[+*/-]=|\breturn) \(?\Z")
_SHORT_OPERANDS = re.compile(rf"[A-Za-z]\w?@[A-Za-z]\w?\.(?!(?:{_COMMON_TLD})\Z)[a-z]{{3,}}")


def _joined_head(before: str, local: str) -> str:
    """What belongs to the address ahead of a `&` or `=`: a second name, or the start of a bounce address."""
    if before.endswith("&") and (shared := _SHARED.match(before)) and not _QUERY.search(before):
        return shared[0]
    if not before.endswith("="):
        return ""
    if forwarded := _FORWARDED.match(before):
        return forwarded[0]
    bounce = _BOUNCE.match(before) if "." in local else None
    return bounce[0] if bounce and (_BOUNCE_MARK.search(bounce[0]) or _ENCODED_DOMAIN.fullmatch(local)) else ""


def _is_code(before: str, local: str, domain: str) -> bool:
    """The name of an algorithm, Kotlin's `this@Outer.member`, or a matrix product."""
    whole = f"{local}@{domain}"
    if _SSH_NAME.fullmatch(whole) or _LABELLED_RECEIVER.fullmatch(whole):
        return True
    return bool(_ATTRIBUTE.fullmatch(domain) or (_SHORT_OPERANDS.fullmatch(whole) and _OPERATOR.search(before)))


def _address(candidate: Candidate) -> Iterator[Span]:
    data, at = candidate.data, candidate.start
    # Neither side is read past a neighbouring `@`, so a text full of them costs little for each.
    before = candidate.before(_LONGEST_PART).rpartition(b"@")[2].decode(errors="ignore")
    after = data[at + 1 : at + _LONGEST_PART].partition(b"@")[0].decode(errors="ignore")
    after = after.partition("E<gt>")[0]  # POD's closing bracket.
    local, domain = _LOCAL.match(before), _DOMAIN.match(after)
    if not local or not domain or _NOT_A_DOMAIN.fullmatch(domain[0]) or after.startswith("()", domain.end()):
        return
    remote = local[0] in ("git", "hg") and (after.startswith((":", "/"), domain.end()) or domain[0].startswith("git"))
    if remote or _URL_USER.search(data, max(0, at - _LONGEST_PART), at):
        return
    if "://" in before and (token := _URL_TOKEN.search(before)) and is_opaque(token[1].encode()):
        return  # It is removed as a secret, and its host stays.
    name = local[0].rpartition("...")[2] or local[0]
    before = before.removesuffix(name)
    if after.startswith((":/", ":~/"), domain.end()) or _REMOTE_COMMAND.search(before[-80:]):
        return  # An account on a machine.
    if not _is_code(before[-16:], name, domain[0]):
        head = _joined_head(before[-64:], name)
        start = at - len((head + name).encode())
        if data[start - 1 : start] == b"@":  # That was the domain of the address before.
            start += len(head.encode())
        yield start, at + 1 + len(domain[0].encode())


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
            "«john&mary@example.com», «ada\\_l@example.com», «a@example.com»&«b@example.com»",
            "«bounce+ada=example.com@mail.example.org» «SRS0=a1b=XY=example.com=ada@example.org»",
            "?who=«ada@example.com»&list=1&«bob@example.com» user=«ada.byron@example.com»",
            "Or write to...«ada@example.com» or «ada..b@example.jp»",
            "email = «ada@example.agency»",
            "«ada&#64;example.com» «ａｄａ＠ｅｘａｍｐｌｅ．ｃｏｍ»",
        ),
        spares=(
            "npm install left-pad@1.3.0 @scope/kit@2.0.0-rc.next",
            "git clone git@example.com:acme/app.git",
            "icon@2x.png and getty@tty1.service",
            "@app.route('/')\ny = a@b.transpose()",
            "y = W@x.data\nz = A@b.coef + hidden@layer.weight",
            "https://example.com/@ada.byron",
        ),
    ),
)
