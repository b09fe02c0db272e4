"""Short texts with and without personal values, in two halves. They are model-written and model-labelled.

Each line of the two files is one text. `⏎` is a line break, and `«…»` marks a value; all else must survive. Numbers
with a checksum, such as `<card>`, and credentials, such as `{hex:32}`, are drawn at run time.
"""

import hashlib
import random
import re
from collections.abc import Iterator
from pathlib import Path

from stdnum import iban, luhn, numdb
from stdnum.es import dni
from stdnum.pl import pesel

from tests.inputs.shapes import expand

HALVES = ("left out", "fitted")
_DRAWN = re.compile(r"<(card|amex|iban|nrb|pesel|cpf|dni)([4.-]?)(?::([A-Z]{2}))?>")


def _digits(rng: random.Random, count: int) -> str:
    return "".join(rng.choices("0123456789", k=count))


def _iban(rng: random.Random, country: str) -> str:
    layout = re.findall(r"(\d+)!(\w)", numdb.get("iban").info(country)[0][1]["bban"])
    account = "".join("BANK"[: int(size)] if kind == "a" else _digits(rng, int(size)) for size, kind in layout)
    return f"{country}{iban.calc_check_digits(f'{country}00{account}')}{account}"


def _number(rng: random.Random, kind: str, country: str) -> str:
    if kind in ("iban", "nrb"):
        return _iban(rng, country) if country else _iban(rng, "PL")[2:]
    if kind == "pesel":
        body = f"{rng.randrange(50, 99)}0{rng.randrange(1, 10)}{rng.randrange(10, 28)}{_digits(rng, 4)}"
        return f"{body}{pesel.calc_check_digit(body)}"
    if kind == "dni":
        body = _digits(rng, 8)
        return f"{body}{dni.calc_check_digit(body)}"
    if kind == "cpf":
        body = _digits(rng, 9)
        for _ in range(2):
            body += str(sum(weight * int(digit) for weight, digit in enumerate(body[::-1], 2)) * 10 % 11 % 10)
        return body
    body = "37" + _digits(rng, 12) if kind == "amex" else rng.choice(("41", "45", "51", "55")) + _digits(rng, 13)
    return f"{body}{luhn.calc_check_digit(body)}"


def _filled(line: str) -> str:
    rng = random.Random(line)

    def printed(match: re.Match[str]) -> str:
        number = _number(rng, match[1], match[3])
        if match[1] == "nrb":
            return " ".join([number[:2], *re.findall("....", number[2:])])
        if match[1] == "cpf" and match[2]:
            return f"{number[:3]}.{number[3:6]}.{number[6:9]}-{number[9:]}"
        return match[2].replace("4", " ").join(re.findall(".{1,4}", number))

    return expand(_DRAWN.sub(printed, line.replace("⏎", "\n")), rng.randrange(2**32))


def rows(half: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each text of one half, with its values and the stretches between them. A line's hash decides its half."""
    for name in ("clean.txt", "values.txt"):
        for line in Path(__file__).with_name(name).read_text("utf-8").splitlines():
            if HALVES[hashlib.sha256(line.encode()).digest()[0] % 2] == half:
                pieces = re.split("[«»]", _filled(line))
                yield "".join(pieces), pieces[1::2], pieces[::2]
