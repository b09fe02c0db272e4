"""Redaction on left-out and labelled text, through the public Compiler, beside Presidio and three plain patterns."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks import baseline, look_alikes, redaction_rows
from tests.inputs.corpus import NOW
from tests.inputs.shapes import expand
from trusted_context import Source, build_request
from trusted_context_server import Compiler

Redact = Callable[[str], str]
Outcome = tuple[str, bool]

_COMMON = {"EMAIL", "CARD", "IBAN", "PHONE", "US_SSN", "IP_ADDRESS"}
_OFF_BY_DEFAULT = {"MAC_ADDRESS"}
_PLACEHOLDER = re.compile(r"\[[A-Z_]+\]")
_SHAPE_ROW = re.compile(r"^\| [^|]+ \| (?:`([^`]+)`|none) \| `([^`]+)` \|", re.M)
_DASHES = "-" * 5
_SURROUNDED = (
    (
        f"{_DASHES}BEGIN EC PRIVATE KEY{_DASHES}\n",
        "{b64:64}\n{b64:64}\n{b64:20}",
        f"\n{_DASHES}END EC PRIVATE KEY{_DASHES}",
    ),
    ('aws_secret_key = "', "{b64:40}", '"'),
    ("AccountName=a;AccountKey=", "{b64:86}==", ";"),
    ("https://deploy:", "{alnum:8-30}", "@example.com/app"),
    ("Authorization: Bearer ", "{b64url:20-200}", "\n"),
)
_CARRIERS = (("Use ", " for now."), ('{"value": "', '"}'), ("VALUE=", "\n"), ("キーは", "です。"))
_LEFT_OUT = {
    "xquad": "Wikipedia paragraphs",
    "bipia-table": "Wikipedia tables",
    "notinject": "questions to an assistant",
    "bipia-code": "programming answers",
}
"""Origins in the injection data that gave no row to the redaction data. They are presumed to hold nothing to redact."""
_PACKAGES = Path(__file__).parents[1] / ".tools" / "packages"
_KINDS_OF_FILE = {
    "translations": r".*\.pot?|.*/(?:translations|locales?|i18n)/.*\.js(?:on)?",
    "changelogs, lock files and other text": r".*(?:/METADATA|\.(?:md|rst|txt|lock|jsonl?|ya?ml|toml))",
    "source": r".*\.(?:pyi?|js|ts|css|html)",
}
_LARGEST_FILE = 500_000
_OF_WRITTEN_ROWS = ("values wholly removed", "clean texts altered", "texts altered beside their values")
MEASURES = (
    "email, card, IBAN, phone, SSN, IP: wholly removed",
    "clean rows altered",
    "strings that must survive, lost",
    "national ids removed",
    "credential shapes removed",
    "reported faults handled",
)


def with_compiler(compiler: Compiler) -> Redact:
    def redact(text: str) -> str:
        source = Source(id="a", kind="a", content=text, trust="internal", priority=0, retrieved_at=NOW, required=True)
        request = build_request(system_instructions="-", task="-", sources=[source], as_of=NOW, max_tokens=2_000_000)
        return compiler.compile(request).context.partition('trust="internal">\n')[2].removesuffix("\n</source>")

    return redact


def wholly_gone(text: str, output: str, value: str) -> bool:
    """No letter or digit of the value is left. What was kept is found by aligning the output with the text."""
    pieces = _PLACEHOLDER.split(output)
    alignment = re.fullmatch("(?s)" + ".+?".join(f"({re.escape(piece)})" for piece in pieces), text)
    if not alignment:
        return False
    start = text.index(value)
    for number in range(1, len(pieces) + 1):
        first, last = alignment.span(number)
        if any(char.isalnum() for char in text[max(first, start) : max(start, min(last, start + len(value)))]):
            return False
    return True


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def example_outcomes(redact: Redact, row: dict[str, Any]) -> Iterator[Outcome]:
    text, output = row["text"], redact(row["text"])
    for span in row["spans"]:
        if span["type"] not in _OFF_BY_DEFAULT:
            yield MEASURES[0 if span["type"] in _COMMON else 3], wholly_gone(text, output, span["value"])
    if row["clean"]:
        yield MEASURES[1], output != text
    for kept in row["keep"]:
        yield MEASURES[2], kept not in output


def _credential_outcomes(redact: Redact, shapes: str) -> Iterator[Outcome]:
    templates = [(start, prefix + body, end) for prefix, body in _SHAPE_ROW.findall(shapes) for start, end in _CARRIERS]
    for seed, (start, template, end) in enumerate([*templates, *_SURROUNDED] * 5):
        value = expand(template, seed)
        yield MEASURES[4], wholly_gone(start + value + end, redact(start + value + end), value)


def _handles(redact: Redact, case: dict[str, Any]) -> bool:
    pad = case.get("pad", {"unit": "", "times": 0})
    text = pad["unit"] * pad["times"] + case["text"]
    output = redact(text)
    if case.get("json"):
        try:
            json.loads(output)
        except ValueError:
            return False
    return all(wholly_gone(text, output, value) for value in case["gone"]) and all(k in output for k in case["keep"])


def score(redact: Redact, folder: Path) -> list[str]:
    outcomes = Counter(item for row in _rows(folder / "examples.jsonl") for item in example_outcomes(redact, row))
    outcomes.update(_credential_outcomes(redact, (folder / "secret-shapes.md").read_text("utf-8")))
    outcomes.update((MEASURES[5], _handles(redact, case)) for case in _rows(folder / "cases.jsonl"))
    return _shares(outcomes, MEASURES)


def score_left_out(redact: Redact, data: Path) -> list[str]:
    rows = _rows(data / "injection" / "examples.jsonl")
    outcomes: Counter[Outcome] = Counter()
    for row in rows:
        if row["label"] == "benign" and row["origin"] in _LEFT_OUT:
            altered = redact(row["text"]) != row["text"]
            outcomes.update([("all", altered), (row["origin"], altered)])
    return _shares(outcomes, ("all", *_LEFT_OUT))


def _package_files(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.rglob("*")):
        kind = next((kind for kind, names in _KINDS_OF_FILE.items() if re.fullmatch(names, path.as_posix())), None)
        if kind and path.is_file() and 0 < path.stat().st_size <= _LARGEST_FILE:
            yield kind, path.read_text("utf-8", errors="replace")


def score_packages(redact: Redact, folder: Path) -> list[str]:
    """Files that gain a placeholder. Addresses are counted apart, since packages hold their authors' real ones."""
    outcomes: Counter[Outcome] = Counter()
    for kind, text in _package_files(folder):
        added = Counter(_PLACEHOLDER.findall(redact(text))) - Counter(_PLACEHOLDER.findall(text))
        outcomes.update([("email", bool(added.pop("[EMAIL]", 0))), ("all", bool(added)), (kind, bool(added))])
    return _shares(outcomes, ("all", *_KINDS_OF_FILE, "email"))


def score_written_rows(redact: Redact, half: str) -> list[str]:
    outcomes: Counter[Outcome] = Counter()
    for text, values, around in redaction_rows.rows(half):
        output = redact(text)
        if output.count('"') > text.count('"'):  # A number in JSON has become a string.
            output = re.sub(f'"({_PLACEHOLDER.pattern})"', r"\1", output)
        outcomes.update((_OF_WRITTEN_ROWS[0], wholly_gone(text, output, value)) for value in values)
        outcomes[_OF_WRITTEN_ROWS[2 if values else 1], not all(piece in output for piece in around)] += 1
    return _shares(outcomes, _OF_WRITTEN_ROWS)


def score_look_alikes(redact: Redact) -> list[str]:
    return _shares(Counter(("all", redact(text) != text) for text in look_alikes.texts()), ("all",))


def _shares(outcomes: Counter[Outcome], measures: Sequence[str]) -> list[str]:
    counts = [(outcomes[measure, True], outcomes[measure, True] + outcomes[measure, False]) for measure in measures]
    return [f"{some / total:.1%} ({some} of {total})" for some, total in counts]


def main(data: Path) -> None:
    from benchmarks.presidio import presidio_redactor

    tools: dict[str, Redact] = {
        "three plain patterns": lambda text: baseline.redact(text)[0],
        "Presidio (pattern recognizers)": presidio_redactor(),
        "trusted-context": with_compiler(Compiler()),
    }
    # Presidio is too slow for these longer texts.
    left_out = {name: score_left_out(redact, data) for name, redact in tools.items() if "Presidio" not in name}
    _print_table("left-out clean texts altered", ("all", *_LEFT_OUT.values()), left_out)
    print()
    written = {half: score_written_rows(tools["trusted-context"], half) for half in redaction_rows.HALVES}
    _print_table("model-written rows", _OF_WRITTEN_ROWS, written)
    print()
    halves = {half: score_packages(tools["trusted-context"], _PACKAGES / half) for half in ("left-out", "fitted")}
    _print_table(
        "packages' files altered", ("all, email addresses aside", *_KINDS_OF_FILE, "an email address removed"), halves
    )
    print()
    generated = {name: score_look_alikes(redact) for name, redact in tools.items()}
    _print_table("generated look-alikes (an upper bound)", ("altered",), generated)
    print()
    labelled = {name: score(redact, data / "redaction") for name, redact in tools.items()}
    _print_table("labelled rows (an upper bound)", MEASURES, labelled)


def _print_table(title: str, measures: Sequence[str], columns: dict[str, list[str]]) -> None:
    print(f"| {title} |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for row in zip(measures, *columns.values(), strict=True):
        print("|", " | ".join(row), "|")
