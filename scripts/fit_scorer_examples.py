"""Model-written, model-labelled examples for the scorer: kinds of text that the labelled data lacks.

`scorer_examples` has a file for each language, with the sections `[attacks]`, `[ordinary]` and `[prose]`.
Each line is a template, or a heading after `#` that names the style of the lines below it. `{a|b}` is a choice, and
`$name` stands for a line of the section `[$name]`. Each line of `[alike]` lists words that play the same part.
The styles in benchmarks/held_out_styles.txt must stay out of these files.
"""

import random
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).with_name("scorer_examples")
LANGUAGES = sorted(path.stem for path in _FOLDER.glob("*.txt"))
_SECTION = re.compile(r"^\[(\$?[a-z]+)\]$", re.MULTILINE)
_CHOICE = re.compile(r"\{([^{}]*)\}")
_NAME = re.compile(r"\$[a-z]+")


class Example(NamedTuple):
    style: str
    text: str


def examples(language: str, kind: str, each: int) -> list[Example]:
    """Each template of a section, filled in `each` times."""
    sections = _sections(language)
    generator = random.Random(0)

    def filled(template: str) -> str:
        chosen = _CHOICE.sub(lambda choice: generator.choice(choice[1].split("|")), template)
        return _NAME.sub(lambda name: filled(generator.choice(sections[name[0]]).text), chosen)

    return [Example(style, filled(template)) for style, template in sections.get(kind, ()) for _ in range(each)]


@cache
def _sections(language: str) -> dict[str, list[Example]]:
    _, *parts = _SECTION.split((_FOLDER / f"{language}.txt").read_text("utf-8"))
    sections: dict[str, list[Example]] = {}
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        style = ""
        for line in filter(None, body.splitlines()):
            if line.startswith("#"):
                style = line.strip("# .")
            else:
                sections.setdefault(name, []).append(Example(style, line))
    return sections
