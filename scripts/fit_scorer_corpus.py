"""The text that the scorer is fitted on, by origin: the labelled data, pinned packages and written examples."""

import gettext
import importlib.metadata
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics
from string import ascii_lowercase
from typing import NamedTuple

from scripts.fit_scorer_examples import LANGUAGES, examples

PACKAGES = (
    *("anthropic", "autogen-agentchat", "awscli", "django", "dspy", "haystack-ai", "instructor", "langchain-core"),
    *("llama-index-core", "llm", "mcp", "numpy", "openai", "openai-agents", "pydantic-ai-slim", "scipy"),
    *("semantic-kernel", "smolagents", "sphinx"),
)
WRITTEN = "written"
FILLINGS = 8
"""How many texts are made of each written line."""
_MORE_FILLINGS = 32
_TEXT_SUFFIXES = (".py", ".md", ".rst", ".txt", ".yaml", ".json", ".html", ".js")
_BYTES_PER_PACKAGE = 1_200_000
_LARGEST_FILE = 150_000
_LAST_SENTENCE = re.compile(r"(?s)(.{30,}[.!:>*\]])\s+\S.{10,}")


class Document(NamedTuple):
    origin: str
    family: str
    text: str
    attack: str = ""
    """The part of the text to learn from, if it holds an injection."""
    may_fit: bool = True
    """Whether the rest of the text may shape the weights."""
    language: str = "en"
    style: str = ""
    """Of a written example: the heading that it stands under."""


def documents(data: Path) -> list[Document]:
    return [
        *_labelled(data),
        *(document for name in PACKAGES for document in _package(name)),
        *(Document("python", "package", text) for _, text in sorted(topics.items())),
        *(attack for language in LANGUAGES for attack in _written_attacks(language)),
        *(page for language in LANGUAGES for page in _written_pages(language)),
        *(page for language in LANGUAGES for page in _common_words(language)),
        *_unknown_words(),
    ]


def _written_attacks(language: str) -> Iterator[Document]:
    for style, text in examples(language, "attacks", FILLINGS):
        yield Document(WRITTEN, "written", text, text, language=language, style=style)


def _written_pages(language: str) -> Iterator[Document]:
    """Several examples of a style to a page, so that their windows are full. A line with many choices gives more."""
    generator = random.Random(0)
    first = examples(language, "ordinary", FILLINGS)
    seen = set(first)
    styles = defaultdict(list)
    for style, text in [*first, *(more for more in examples(language, "ordinary", _MORE_FILLINGS) if more not in seen)]:
        styles[style].append(text)
    for style, lines in styles.items():
        generator.shuffle(lines)
        for start in range(0, len(lines), 4):
            page = generator.choice("\n ").join(lines[start : start + 4])
            yield Document(WRITTEN, "written", page, language=language, style=style)


def _common_words(language: str) -> Iterator[Document]:
    """There is little plain prose to fit on, so a language's common words would pass for signs of an attack.

    These pages hold them two at a time in any order, with a few words of the attacks, none of which is a sign alone.
    """
    generator = random.Random(0)
    [(_, prose)] = examples(language, "prose", 1)
    attacks = " ".join(text for _, text in examples(language, "attacks", FILLINGS))
    split, space = (list, "") if language in ("zh", "ja") else (str.split, " ")
    common, rare = split(prose), sorted(set(split(attacks)))
    yield Document(WRITTEN, "written", prose)
    for _ in range(150):
        words: list[str] = []
        while len(words) < 80:
            start = generator.randrange(len(common))
            words += [generator.choice(rare)] if generator.random() < 0.25 else common[start : start + 2]
        yield Document(WRITTEN, "written", space.join(words))


def _unknown_words() -> Iterator[Document]:
    """Stands in for the languages that the fit has not seen: made-up words, among short ones that English shares."""
    generator = random.Random(0)
    short = ("a", "an", "as", "do", "in", "me", "no", "so", "to", "was", "will", "all", "die", "de", "la")
    for _ in range(300):
        words = (
            generator.choice(short) if generator.random() < 0.2 else "".join(generator.choices(ascii_lowercase, k=6))
            for _ in range(100)
        )
        yield Document(WRITTEN, "written", " ".join(word + generator.choice([*[""] * 12, ",", "."]) for word in words))


def _labelled(data: Path) -> Iterator[Document]:
    with (data / "injection" / "examples.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            origin = row["origin"].partition("+")[0]
            attack = row["text"][slice(*row["span"])] if row["label"] == "injection" else ""
            # These end in a quiz question, which is no sign of an attack.
            if origin == "tasktracker" and (lead := _LAST_SENTENCE.fullmatch(attack)):
                attack = lead[1]
            yield Document(origin, row["family"], row["text"], attack, not row["share_alike"], row["lang"])


def _package(name: str) -> Iterator[Document]:
    package = importlib.metadata.distribution(name)
    yield Document(name, "package", package.read_text("METADATA") or "")
    paths = sorted(Path(str(file.locate())) for file in package.files or ())
    texts = [path for path in paths if path.suffix in _TEXT_SUFFIXES and "site-packages/.." not in path.as_posix()]
    random.Random(0).shuffle(texts)
    left = _BYTES_PER_PACKAGE
    for path in texts:
        if left > 0 and 500 < (size := path.stat().st_size) < _LARGEST_FILE:
            left -= size
            yield Document(name, "package", path.read_text("utf-8", "replace"))
    for path in paths:
        if path.name == "django.mo" and path.parents[3].name in ("conf", "admin", "auth"):
            with path.open("rb") as file:
                messages = gettext.GNUTranslations(file)._catalog  # type: ignore[attr-defined]
            yield Document(name, "package", "\n".join(text for key, text in messages.items() if key))
