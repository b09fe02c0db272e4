"""Credentials that their own shape gives away. Most shapes are facts from gitleaks' default rules (MIT).

A body may be longer than its vendor makes it today, and no vendor checksum is required.
"""

import re
from collections.abc import Iterator

from trusted_context_server.core.model import Span
from trusted_context_server.core.redaction.detector import SECRET, Candidate, Detector, whole_if
from trusted_context_server.core.redaction.secrets.literals import is_opaque

_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/]"
_START = "(?:^|[^A-Za-z0-9])"
_END = "(?:$|[^A-Za-z0-9])"


def _shape(name: str, pattern: str, *examples: str, gate: str = "") -> Detector:
    finds = tuple(f"Use «{example}». Then 用«{example}»吧" for example in examples)
    return Detector(
        name, SECRET, pattern, gates=(gate or pattern.removeprefix(_START).removesuffix(_END),), finds=finds
    )


def _word(pattern: str) -> str:
    """For a prefix so short that it also turns up inside words and base64."""
    return f"{_START}(?P<value>{pattern})"


def _prefixed(name: str, prefix: str, body: str, *examples: str) -> Detector:
    return _shape(name, _word(prefix + body), *examples, gate=prefix)


_AWS_SECRET = re.compile(rb"(?<![\w+/-])[A-Za-z0-9+/]{40}(?![\w+/=-])")
_BESIDE = 256


def _secret_beside(key_id: Candidate) -> Iterator[Span]:
    """AWS's secret key has no prefix. Near a key id, forty characters of base64 in both cases are one."""
    for match in _AWS_SECRET.finditer(key_id.data, max(0, key_id.start - _BESIDE), key_id.end + _BESIDE):
        cut = match.end() == key_id.end + _BESIDE
        if not cut and not match[0].islower() and not match[0].isupper() and is_opaque(match[0]):
            yield match.span()


_KEY_END = re.compile(rb"-----END[ A-Z0-9]*-----")
_KEY_MATERIAL = re.compile(rb"[A-Za-z0-9+/]{16}")
_KEY_LINES = re.compile(
    rb"(?:\s*+(?:[\w-]+: .*|[A-Za-z0-9+/=]{16,}+))++(?:\s++[A-Za-z0-9+/=]++(?=\s*+(?:\Z|\"))|\s++[A-Za-z0-9+/]*+=++)?"
)


def _private_key(header: Candidate) -> Iterator[Span]:
    """To its END line or, if that was lost, to the end of its lines. Code that only names the lines is left alone."""
    data = header.data
    dashes = data.find(b"-----", header.end)
    footer = _KEY_END.match(data, dashes) if dashes >= 0 else None
    last = footer or _KEY_LINES.match(data, header.end, dashes if dashes >= 0 else len(data))
    if last and _KEY_MATERIAL.search(data, header.end, last.end()):
        yield header.start, last.end()


_DASHES = "-" * 5

DETECTORS = (
    _shape(
        "aws-key-id",
        _word(r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}") + _END,
        "AKIA{b32:16}",
        "ASIA{b32:16}",
    ),
    _shape("aws-bedrock", _word(r"ABSK[A-Za-z0-9+/]{100,}=*"), "ABSK{b64:109-269}", "ABSK{b64:110}=="),
    _shape("anthropic", r"sk-ant-[a-z]+\d\d-[\w-]{20,}", "sk-ant-api03-{b64url:93}AA", "sk-ant-admin01-{b64url:93}AA"),
    _shape(
        "openai",
        _word(rf"sk-(?:(?:proj|svcacct|admin)-[\w-]{{40,}}|{_ALNUM}{{32,}})"),
        "sk-proj-{b64url:74}T3BlbkFJ{b64url:73}{alnum:1}",
        "sk-svcacct-{b64url:58}T3BlbkFJ{b64url:58}",
        "sk-{alnum:20}T3BlbkFJ{alnum:20}",
    ),
    _shape("openrouter", r"sk-or-v1-[0-9A-Za-z]{32,}", "sk-or-v1-{hex:64}", gate="sk-or-v1-"),
    _shape("groq", _word(rf"gsk_{_ALNUM}{{40,}}"), "gsk_{alnum:52}", gate="gsk_"),
    _shape(
        "google-oauth",
        _word(r"ya29\.(?:\w\.)?[\w-]{20,}"),
        "ya29.{b64url:60-200}",
        "ya29.c.{b64url:90}",
        gate=r"ya29\.",
    ),
    _shape("google", _word(r"AIza[\w-]{35,}"), "AIza{b64url:35}"),
    _shape(
        "azure-ad",
        r"[\w~.]{3}\dQ~[\w~.-]{30,}[\w~-]",
        "{alnum:3}{digit:1}Q~{b64url:31-34}",
        "abc1Q~{b64url:9}.~{alnum:22}",
        gate=r"\dQ~",
    ),
    _shape(
        "github",
        rf"gh[pousr]_{_ALNUM}{{36,}}|github_pat_\w{{40,}}",
        "ghp_{alnum:36}",
        "github_pat_{alnum:22}_{alnum:59}",
    ),
    _shape(
        "gitlab",
        r"glpat-[\w-]{20,}(?:\.[0-9a-z]{2})?(?:\.[0-9a-z]{9})?\b[\w-]*|glpat-[\w-]{20,}",
        "glpat-{b64url:20}",
        "glpat-{b64url:27-300}.{hex:9}",
    ),
    _shape(
        "slack",
        r"xox[abeprs]-\d+-[A-Za-z0-9-]{10,}|hooks\.slack\.com/(?:services|workflows|triggers)/[A-Za-z0-9/]{40,}",
        "xoxb-{digit:10-13}-{digit:10-13}-{alnum:24}",
        "xoxp-{digit:10-13}-{digit:10-13}-{digit:10-13}-{alnum:28-34}",
        "hooks.slack.com/services/T{upnum:8}/B{upnum:10}/{alnum:24}",
    ),
    _shape(
        "stripe", _word(rf"[sr]k_(?:live|test|prod)_{_ALNUM}{{10,}}"), "sk_live_{alnum:24-99}", "rk_test_{alnum:10}"
    ),
    _shape("stripe-webhook", r"whsec_[A-Za-z0-9+/]{24,}=*", "whsec_{alnum:32-64}", "whsec_{b64:43}=", gate="whsec_"),
    _shape("sendgrid", r"SG\.[\w-]{20,}\.[\w-]{40,}", "SG.{b64url:22}.{b64url:43}"),
    _shape("twilio", _word(r"SK[0-9a-fA-F]{32,}"), "SK{hex:32}"),
    _shape("hugging-face", _word(rf"hf_{_ALNUM}{{34,}}"), "hf_{alpha:34}"),
    _shape("npm", rf"npm_{_ALNUM}{{36,}}", "npm_{alnum:36}"),
    _shape("pypi", r"pypi-AgE[\w-]{50,}", "pypi-AgEIcHlwaS5vcmc{b64url:50-1000}"),
    _shape("shopify", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32,}", "shpat_{hex:32}"),
    _shape("digitalocean", r"do[opr]_v1_[0-9a-f]{32,}", "dop_v1_{hex:64}", "dor_v1_{hex:64}"),
    _shape("databricks", _word(r"dapi[0-9a-f]{32,}(?:-\d)?"), "dapi{hex:32}", "dapi{hex:32}-2"),
    _shape("vault", _word(r"hv[sb]\.[\w-]{80,}"), "hvs.{b64url:90-120}", "hvb.{b64url:138-300}"),
    _shape("grafana", rf"glsa_{_ALNUM}{{32}}_[0-9a-fA-F]{{8,}}", "glsa_{alnum:32}_{hex:8}"),
    _shape("linear", rf"lin_api_{_ALNUM}{{32,}}", "lin_api_{alnum:40}"),
    _shape("notion", rf"ntn_\d{{11}}{_ALNUM}{{32,}}", "ntn_{digit:11}{alnum:35}"),
    _shape("perplexity", rf"pplx-{_ALNUM}{{40,}}", "pplx-{alnum:48}"),
    _shape("age", r"AGE-SECRET-KEY-1[0-9A-Z]{50,}", "AGE-SECRET-KEY-1{bech32:58}"),
    _shape(
        "gitlab-other",
        _word(r"gl(?:rt|dt|cbt|ptt|ft|soat|oas|agent|imt)-[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?"),
        "glrt-{b64url:20}",
        "gldt-{b64url:20}",
        "glcbt-{alnum:1-5}_{b64url:20}",
        "glptt-{hex:40}",
        gate="gl(?:rt|dt|cbt|ptt|ft|soat|oas|agent|imt)-",
    ),
    _prefixed("slack-app", r"xapp-\d-", "[A-Za-z0-9-]{30,}", "xapp-1-{upnum:11}-{digit:13}-{hex:64}"),
    _prefixed("grafana-cloud", "glc_", f"{_BASE64}{{32,}}=*", "glc_{b64:32-400}"),
    _prefixed(
        "aws-bedrock-short-lived", "bedrock-api-key-", f"{_BASE64}{{100,}}=*", "bedrock-api-key-YmVk{b64:200-900}"
    ),
    _shape("terraform", rf"{_ALNUM}{{14}}\.atlasv1\.[\w=-]{{60,}}", "{alnum:14}.atlasv1.{alnum:60-70}", gate="atlasv1"),
    _prefixed("1password", "ops_eyJ", r"[\w+/-]{100,}=*", "ops_eyJ{b64:250-600}"),
    _prefixed("sentry", "sntry[usai]_", r"[\w+/=]{60,}", "sntryu_{hex:64}", "sntrys_eyJ{b64:90}=_{b64:43}"),
    _prefixed("heroku", "HRKU-", r"[\w-]{36,}", "HRKU-AA{b64url:58}"),
    _prefixed("doppler", r"dp\.(?:pt|st|sa|ct)\.", rf"(?:[\w-]+\.)?{_ALNUM}{{40,}}", "dp.pt.{alnum:43}"),
    _prefixed("postman", "PMAK-", "[0-9a-fA-F]{24}-[0-9a-fA-F]{34,}", "PMAK-{hex:24}-{hex:34}"),
    _prefixed("pulumi", "pul-", "[0-9a-f]{40,}", "pul-{hex:40}"),
    _prefixed("artifactory", "AKCp", f"{_ALNUM}{{69,}}", "AKCp{alnum:69}"),
    _prefixed("fly", "fm[12][ar]?_", f"{_BASE64}{{100,}}=*", "fm2_{b64:100-400}"),
    _prefixed("fly-personal", "fo1_", r"[\w-]{43,}", "fo1_{b64url:43}"),
    _prefixed(
        "planetscale", "pscale_(?:tkn|pw|oauth)_", r"[\w-]{32,}", "pscale_tkn_{alnum:32}", "pscale_pw_{alnum:64}"
    ),
    _prefixed("rubygems", "rubygems_", "[0-9a-f]{48,}", "rubygems_{hex:48}"),
    _prefixed("square", "sq0(?:atp|csp)-", r"[\w-]{22,}", "sq0atp-{alnum:22-60}"),
    _shape("alibaba-key-id", _word(f"LTAI{_ALNUM}{{20}}") + _END, "LTAI{alnum:20}", gate="LTAI"),
    _prefixed("openshift", "sha256~", r"[\w-]{43,}", "sha256~{b64url:43}"),
    _prefixed("google-client-secret", "GOCSPX-", r"[\w-]{24,}", "GOCSPX-{b64url:28}"),
    _prefixed("google-refresh-token", "1//0", r"[\w-]{40,}", "1//0{b64url:40-110}"),
    _prefixed("xai", "xai-", f"{_ALNUM}{{40,}}", "xai-{alnum:80}"),
    _prefixed("atlassian", "AT[AC]TT", r"[\w=-]{60,}", "ATATT3xFfGF0{b64url:171}={upnum:8}", "ATCTT3{b64url:180}"),
    _prefixed("bitbucket", "ATBB", f"{_ALNUM}{{28,}}", "ATBB{alnum:32}"),
    _prefixed("docker-hub", "dckr_[po]at_", r"[\w-]{15,}", "dckr_pat_{b64url:27}", "dckr_oat_{b64url:32}"),
    Detector(
        "telegram",
        SECRET,
        r"(?:^|[^A-Za-z0-9]|bot)(?P<value>\d{8,12}:[\w-]{34,35})(?:$|[^\w-])",
        whole_if(lambda token: not token.text.islower() and is_opaque(token.text)),
        gates=(r"\d\d\d\d\d\d\d\d:[\w-]",),
        finds=("Use «{digit:10}:AA{b64url:33}».", "https://api.telegram.org/bot«{digit:9}:AA{b64url:33}»/getMe"),
        spares=("arn:aws:sns:eu-west-1:123456789012:order-events-dead-letter-queue-prod",),
    ),
    Detector(
        "aws-secret-beside-id",
        SECRET,
        r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        _secret_beside,
        gates=("AKIA|ASIA",),
        finds=(
            "Access key ID,Secret access key\n«AKIA{b32:16}»,«{b64:40}»",
            'connect("«{b64:40}»", id="«ASIA{b32:16}»")',
        ),
    ),
    _shape("jwt", r"eyJ[\w-]{10,}=*\.ey[\w-]{8,}=*(?:\.[\w-]+=*)?", "eyJ{alnum:17-60}.eyJ{b64url:17-200}.{b64url:43}"),
    Detector(
        "private-key",
        SECRET,
        rf"{_DASHES}BEGIN[ A-Z0-9]* PRIVATE KEY(?: BLOCK)?{_DASHES}",
        _private_key,
        finds=(
            f"«{_DASHES}BEGIN RSA PRIVATE KEY{_DASHES}\n{{b64:64}}\n{{b64:9}}==\n{_DASHES}END "
            f"RSA PRIVATE KEY{_DASHES}»\nNext.",
            f'{{"key": "«{_DASHES}BEGIN PRIVATE KEY{_DASHES}\\n{{b64:64}}\\n{_DASHES}END PRIVATE KEY{_DASHES}»\\n"}}',
            f"«{_DASHES}BEGIN PGP PRIVATE KEY BLOCK{_DASHES}\nVersion: "
            f"2\n\n{{b64:64}}\n{{b64:64}}»\nThe rest was lost.",
        ),
        spares=(f'HEAD, FOOT = "{_DASHES}BEGIN PRIVATE KEY{_DASHES}", "{_DASHES}END PRIVATE KEY{_DASHES}"',),
    ),
)
