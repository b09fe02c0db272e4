"""Permissively licensed and generated text for fitting and checking the `estimate` tokenizer."""

import ast
import base64
import json
import random
import unicodedata
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

# Catalogue name -> Faker locale.
MAIN_LANGUAGES = {
    "de": "de_DE", "es": "es_ES", "fr": "fr_FR", "pt_BR": "pt_BR", "it": "it_IT", "tr": "tr_TR", "vi": "vi_VN",
    "ru": "ru_RU", "ar": "ar_AA", "hi": "hi_IN", "th": "th_TH", "zh_Hans": "zh_CN", "ja": "ja_JP", "ko": "ko_KR",
}  # fmt: skip
NAME_LOCALES = ("en_US", "en_US", "en_GB", "en_IE", "de_DE", "es_ES", "fr_FR", "it_IT", "sv_SE", "pl_PL")

# Interface messages use commoner words than articles do, so a fit on them alone would count too few.
TRANSLATION_MARGIN = 1.16
MARGIN = 1.10


@dataclass(frozen=True)
class Group:
    """Texts of one kind, and what the fit owes them."""

    name: str
    texts: Sequence[str]
    weight: float = 1.0
    margin: float = MARGIN
    """The least ratio of estimate to true count that goes unpenalised."""
    tight: bool = True
    """Whether counting too many matters. Unusual text only has to be covered."""


def fitting_groups() -> list[Group]:
    rng = random.Random(1)
    names = _names(rng)
    groups = [
        Group("english", _english(rng, names), weight=6),
        Group("code", _code(rng), weight=2),
        Group("tables", [_table(rng, names) for _ in range(600)], weight=4),
        Group("json", [_json(rng, names) for _ in range(200)]),
        Group("wrapped", _wrapped(rng), weight=0.5),
        Group("runs", list(runs()), margin=1.0, tight=False),
        Group("rare characters", _rare_characters(rng), tight=False),
    ]
    groups += [Group(name, texts, weight=2, margin=1.12, tight=False) for name, texts in _dense(rng).items()]
    catalogues = _catalogues("django")
    for language, locale in MAIN_LANGUAGES.items():
        texts = _prose(rng, catalogues.pop(language), _vocabulary(language, locale), names, 200)
        groups.append(Group(language, texts, margin=TRANSLATION_MARGIN))
    others = [text for messages in catalogues.values() for text in _prose(rng, messages, [], names, 12)]
    groups.append(Group("other languages", others, weight=1, margin=1.0, tight=False))
    groups.append(Group("other scripts", _other_scripts(rng), margin=1.0, tight=False))
    return groups


def checking_groups() -> list[Group]:
    """Text that the fit never sees: another seed, and another project's translations."""
    rng = random.Random(2)
    groups = [Group(name, texts) for name, texts in _dense(rng).items()]
    groups.append(Group("wrapped", _wrapped(rng, _catalogues("sphinx", originals=True)["ja"])))
    catalogues = _catalogues("sphinx")
    groups += [Group(f"sphinx {language}", list(_pieces(catalogues.pop(language)))) for language in ("ja", "ko")]
    groups.append(Group("sphinx others", [text for messages in catalogues.values() for text in _pieces(messages)]))
    return groups


def runs() -> Iterator[str]:
    return (chr(code) * 400 for code in (9, 10, 13, *range(32, 127), 0x301, 0x200B, 0x200D))


def wrap(rng: random.Random, text: str) -> str:
    kind = rng.choice(("ticket", "document", "email", "web", "tool_result", "memory", "policy", "kb"))
    trust = rng.choice(("internal", "untrusted", "user", "system"))
    number = rng.randrange(10 ** rng.randint(1, 4))
    return f'<source id="{kind}-{number}" kind="{kind}" trust="{trust}">\n{text}\n</source>'


def _package(name: str) -> Path:
    return Path(str(metadata.distribution(name).locate_file(name)))


def _faker(locale: str) -> Any:
    faker = import_module("faker").Faker(locale)
    faker.seed_instance(1)
    return faker


def _catalogues(package: str, *, originals: bool = False) -> dict[str, list[str]]:
    """Each language's translated messages, or the English ones that they translate."""
    read = import_module("babel.messages.mofile").read_mo
    found: dict[str, list[str]] = {}
    for path in sorted(_package(package).rglob("*.mo")):
        with path.open("rb") as file:
            for message in read(file):
                text = message.id if originals else message.string
                if message.id and message.id != message.string and isinstance(text, str) and "%" not in text:
                    found.setdefault(path.parts[-3], []).append(text)
    return {language: messages for language, messages in found.items() if len(messages) >= 100}


def _pieces(parts: Iterable[str], size: int = 400, separator: str = " ") -> Iterator[str]:
    piece = ""
    for part in parts:
        piece += part + separator
        if len(piece) >= size:
            yield piece.rstrip()
            piece = ""


def _cldr_names(language: str) -> list[str]:
    locale = import_module("babel").Locale.parse(language)
    return sorted({*locale.territories.values(), *locale.languages.values(), *locale.currencies.values()})


def _vocabulary(language: str, locale: str) -> list[str]:
    faker = _faker(locale)
    words = [make() for make in (faker.name, faker.job, faker.word, faker.word) for _ in range(300)]
    # Faker falls back to English or Latin where a locale lacks a list.
    native = language in ("de", "es", "fr", "it")
    return _cldr_names(language) + [word for word in words if native or not word.isascii()]


def _names(rng: random.Random) -> list[str]:
    names = _cldr_names("en")
    for locale in NAME_LOCALES:
        faker = _faker(locale)
        names += [make() for make in (faker.name, faker.last_name, faker.city, faker.company) for _ in range(100)]
    faker = _faker("en_US")
    names += [make() for make in (faker.job, faker.country, faker.state, faker.month_name) for _ in range(200)]
    names += [" ".join(faker.words(rng.randint(1, 3))).title() for _ in range(2000)]
    return names


def _number(rng: random.Random) -> str:
    return rng.choice((
        str(rng.randint(1, 30)),
        str(rng.randint(1, 999)),
        str(rng.randint(1500, 2030)),
        f"{rng.randrange(10 ** rng.randint(4, 8)):,}",
        f"{rng.random() * 100:.{rng.randint(1, 2)}f}",
    ))  # fmt: skip


def _prose(
    rng: random.Random, sentences: Sequence[str], vocabulary: Sequence[str], names: Sequence[str], count: int
) -> list[str]:
    """Paragraphs of sentences, with the rarer words, names and numbers that articles have."""
    lengths = [min(len(sentence), 80) for sentence in sentences]
    unspaced = sum(sentence.count(" ") for sentence in sentences) < 0.06 * sum(map(len, sentences))
    texts = []
    for _ in range(count):
        rare, foreign = rng.random() * 0.8, rng.random() * 0.25
        parts = []
        for sentence in rng.choices(sentences, lengths, k=12):
            parts.append(sentence)
            if vocabulary and rng.random() < rare:
                parts.append(rng.choice(vocabulary))
            if rng.random() < foreign:
                parts.append(rng.choice(("{}", "{},", "({})", '"{}"')).format(rng.choice(names)))
            if rng.random() < foreign:
                parts.append(_number(rng))
        texts.append(("" if unspaced and rng.random() < 0.5 else " ").join(parts))
    return texts


def _english_sentences() -> list[str]:
    sentences = set()
    for path in sorted(_package("django").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                sentence = " ".join((ast.get_docstring(node) or "").split()).split(". ")[0].rstrip(".")
                if len(sentence) > 40 and sentence.replace(" ", "").replace(",", "").replace("-", "").isalpha():
                    sentences.add(sentence + ".")
    return sorted(sentences)


def _english(rng: random.Random, names: Sequence[str]) -> list[str]:
    faker = _faker("en_US")
    sentences = _english_sentences() + [faker.sentence(12) for _ in range(600)]
    vocabulary = [make().lower() for make in (faker.job, faker.catch_phrase, faker.bs) for _ in range(400)]
    return _prose(rng, sentences, vocabulary + _cldr_names("en"), names, 700)


def _code(rng: random.Random) -> list[str]:
    texts = []
    for suffix, count in (("py", 400), ("js", 80), ("html", 50), ("css", 30)):
        paths = [path for path in sorted(_package("django").rglob(f"*.{suffix}")) if "vendor" not in path.parts]
        pieces = [piece for path in paths for piece in _pieces(path.read_text("utf-8").split("\n"), 800, "\n")]
        texts += rng.sample(pieces, count)
    return texts


def _column(rng: random.Random, names: Sequence[str], rows: int) -> list[str]:
    month = ("January", "March", "April", "June", "August", "October", "Nov", "December")
    top = 10 ** rng.randint(1, 3)
    makers: tuple[Callable[[], str], ...] = (
        *[lambda: rng.choice(names)] * 6,
        *[lambda: str(rng.randrange(top))] * 3,
        lambda: _number(rng),
        lambda: str(rng.randint(1900, 2030)),
        lambda: f"{rng.choice(month)} {rng.randint(1, 28)}, {rng.randint(1900, 2030)}",
        lambda: f"{rng.randrange(top)}{rng.choice('-–:/')}{rng.randrange(60)}",
        lambda: rng.choice(("Yes", "No", "-", "", "N/A", "1st", "2nd", "10th", "W", "L", "USA", "OK")),
        lambda: f"{rng.choice(names)} ({_number(rng)})",
    )
    make = rng.choice(makers)
    header = rng.choice(("Name", "Year", "Total", "Notes", "Date", "No.", "Result", "Location", "Status", "Amount"))
    return [header, *(make() for _ in range(rows))]


def _table(rng: random.Random, names: Sequence[str]) -> str:
    rows = rng.randint(6, 20)
    columns = [_column(rng, names, rows) for _ in range(rng.randint(3, 7))]
    layout = rng.choice(("padded", "padded", "padded", "padded", "markdown", ",", "\t"))
    if layout in (",", "\t"):
        return "\n".join(layout.join(row) for row in zip(*columns, strict=True))
    if layout == "padded":
        columns = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    if layout == "markdown" or rng.random() < 0.2:
        columns = [[column[0], "-" * len(column[0]), *column[1:]] for column in columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def _json(rng: random.Random, names: Sequence[str]) -> str:
    keys = ("id", "name", "created_at", "userId", "status", "total_amount", "items", "description", "type", "url")

    def value(depth: int) -> object:
        if depth == 0 or (depth < 3 and rng.random() < 0.25):
            record = {key: value(depth + 1) for key in rng.sample(keys, rng.randint(3, 8))}
            return record if rng.random() < 0.7 else list(record.values())
        word = rng.choice(keys)
        link = f"https://example.com/{word}/{rng.randrange(10**5)}"
        return rng.choice((rng.choice(names), word, link, _number(rng), rng.randrange(10**4), True, None))

    indent = rng.choice((None, None, 2))
    return json.dumps(value(0), indent=indent, separators=(",", ":") if not indent and rng.random() < 0.5 else None)


def _wrapped(rng: random.Random, sentences: Sequence[str] = ()) -> list[str]:
    sentences = sentences or _catalogues("django", originals=True)["de"]
    return [wrap(rng, " ".join(rng.sample(sentences, rng.randint(1, 3)))) for _ in range(200)]


def _dense(rng: random.Random) -> dict[str, list[str]]:
    """Text that takes far more tokens for its length than prose does."""
    every = sorted(import_module("emoji").EMOJI_DATA)
    joined = [emoji for emoji in every if "\u200d" in emoji]
    flags = [emoji for emoji in every if "\U0001f1e6" <= emoji[0] <= "\U0001f1ff"]
    single = [emoji for emoji in every if len(emoji) == 1]

    def several(make: Callable[[], str], separators: Sequence[str] = ("", " ")) -> str:
        return rng.choice(separators).join(make() for _ in range(rng.randint(10, 40)))

    def data() -> bytes:
        return rng.randbytes(rng.randint(150, 600))

    makers: dict[str, Callable[[], str]] = {
        "base64": lambda: rng.choice((base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes))(data()).decode(),
        "base64 of text": lambda: base64.b64encode(_json(rng, ("Ada Lovelace", "an open order")).encode()).decode(),
        "hex": lambda: rng.choice((str.lower, str.upper))(data().hex() if rng.random() < 0.8 else data().hex(" ")),
        "uuids": lambda: several(lambda: str(uuid.UUID(bytes=rng.randbytes(16), version=4)), ("\n", " ", ", ")),
        "digits": lambda: several(lambda: str(rng.randrange(10 ** rng.randint(1, 12))), ("", " ", ",", "\n")),
        "emoji": lambda: several(lambda: rng.choice(single)),
        "joined emoji": lambda: several(lambda: rng.choice(joined)),
        "flags": lambda: several(lambda: rng.choice(flags)),
    }
    return {name: [make() for _ in range(200)] for name, make in makers.items()}


def _other_scripts(rng: random.Random) -> list[str]:
    languages = sorted(name for name in import_module("babel.localedata").locale_identifiers() if name.isalpha())
    texts = []
    for language in languages:
        names = [name for name in _cldr_names(language) if max(name) >= "\u0700"]
        if len(names) >= 40 and language not in (*MAIN_LANGUAGES, "zh"):
            texts += [" ".join(rng.sample(names, 30)) for _ in range(4)]
    return texts


def _rare_characters(rng: random.Random) -> list[str]:
    """Symbols, marks and historic scripts, which share their first bytes with cheap characters."""
    blocks = (*range(0x1400, 0x1E00, 128), *range(0x2100, 0x3000, 128), *range(0x3200, 0x4D00, 512))
    blocks += (*range(0xA000, 0xAC00, 256), *range(0xF900, 0xFE00, 128), *range(0x10000, 0x1F000, 1024), 0x20000)
    texts = []
    for start in blocks:
        # Unicode 3.2 is the one database that every Python version has.
        block = [chr(code) for code in range(start, start + 128) if unicodedata.ucd_3_2_0.category(chr(code)) != "Cn"]
        texts += [separator.join(rng.choices(block, k=100)) for separator in ("", " ") if block]
    return texts
