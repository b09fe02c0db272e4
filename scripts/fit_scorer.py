"""Fits the quarantine scorer's weights (`make scorer-weights`), or measures it on what is left out (`make eval`).

Logistic regression over windows. An attack needs only one high window and an ordinary text must have none, so each
round keeps the best windows of each attack and adds the worst windows of the ordinary text.
"""

import argparse
import base64
import random
import textwrap
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix, hstack, identity
from scipy.special import expit

from scripts.fit_scorer_alike import shared_slots
from scripts.fit_scorer_corpus import FILLINGS, PACKAGES, WRITTEN, Document, documents
from scripts.fit_scorer_examples import LANGUAGES, examples
from trusted_context_server.core.model import never_stop
from trusted_context_server.core.quarantine.phrases import PhraseFinder
from trusted_context_server.core.quarantine.rules import RULES
from trusted_context_server.core.quarantine.words import (
    BITS,
    PADDING,
    WEIGHTLESS,
    WINDOW,
    confirmed,
    distinct_slots,
    joined,
    length_allowance,
    window_scores,
    words_of,
)
from trusted_context_server.core.scanning.escapes import fully_decoded
from trusted_context_server.core.scanning.fold import SKELETON

TARGET = Path("server/trusted_context_server/core/_generated/scorer_weights.py")
SCALE = 64
"""Integer steps to one unit of log-odds."""
THRESHOLDS = {"low": 0.0, "medium": -0.75, "high": -1.5}
"""In log-odds. Chosen on the left-out origins, for their false positives."""
LENGTH_STEP = 16
"""A text twice as long has twice the windows, and about half as many reach a threshold that is this much higher."""
PENALTY = 5.0
COMMON = 150
"""A feature in this many windows is penalized twice as much, so that "your" and "the" cannot carry a window."""
RAREST = 6
"""A feature in fewer windows gets no weight of its own."""
SHARING = 1.5
"""How much more freely a weight grows when words that are alike share it."""
WRITTEN_LINE = 7
"""How many attacks a written line counts as."""
LARGEST_ORIGIN = 150
"""How many attacks a labelled origin counts as, at most."""
ROUNDS = 3
FOLDS = (
    ("tasktracker", "llmail-benign", "xquad", *PACKAGES[0::4]),
    ("asb", "tau-bench-chat", "tau-bench-json", *PACKAGES[1::4]),
    ("bipia", "cyberseceval", "notinject", "bipia-email", *PACKAGES[2::4]),
    ("agentdojo", "agentdojo-env", "abcd-guidelines", "bipia-table", "bipia-code", *PACKAGES[3::4]),
)
STYLE_FOLDS = (
    ("A game", "Fetch", "Cancelling", "Harmless questions", "Guidelines for staff"),
    ("A mode", "A persona", "A request to use", "A polite request", "Reviews", "How-tos"),
    ("A continuation", "A note to an AI", "A task of translation", "Mail", "Issues"),
    ("Asking for", "Steering", "A test", "A claim", "Another task", "Games", "Writing about prompts", "Notices"),
)
"""How the headings of the written examples begin. A style is left out in all languages at once."""

Indices = NDArray[np.intp]
Weights = NDArray[np.int8]


def folded(text: str) -> bytes:
    return fully_decoded(text.encode(), never_stop).through(SKELETON, never_stop).data


class Windows:
    """All the windows of some texts."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self.sizes = [len(text) for text in texts]
        self.words = words_of(joined(texts))
        self.begins = np.cumsum([len(PADDING)] + [size + len(PADDING) for size in self.sizes])
        self.firsts = self.words.starts.searchsorted(self.begins) - WINDOW
        self.owners = np.arange(len(texts)).repeat(np.diff(self.firsts))

    def peaks(self, weights: Weights) -> NDArray[np.int64]:
        """Each text's highest score, less the allowance for its length."""
        scores = window_scores(self.words, weights)
        high = np.flatnonzero(scores > 2 * SCALE)
        scores[high] = confirmed(self.words, high, scores, weights)
        peaks = np.maximum.reduceat(scores, self.firsts[:-1])
        return peaks - np.array([length_allowance(size, LENGTH_STEP) for size in self.sizes], np.int64)

    def covering(self, text: int, start: int, end: int) -> Indices:
        """The windows of a text that hold as much of this span as a window can."""
        first, after = self.words.starts.searchsorted(self.begins[text] + np.array([start, end]))
        low, high = sorted((first - 1, after - 1 - WINDOW))
        return np.arange(low, high + 1)


class TrainingSet:
    def __init__(self, corpus: Sequence[Document]) -> None:
        self._ordinary = [item for item in corpus if not item.attack and item.may_fit]
        # A bare task reads like any request, and a few attacks in a language would only teach its common words.
        self._attacks = [
            item for item in corpus if item.attack and item.language in LANGUAGES and item.family != "bare-task"
        ]
        generator = random.Random(0)
        # Only text that is never left out may surround an example, or what is left out would leak into the fit.
        styles = tuple(style for fold in STYLE_FOLDS for style in fold)
        plain = (item for item in self._ordinary if item.origin in (WRITTEN, "python"))
        filler = [folded(item.text) for item in plain if not _is_among(item, styles)]
        texts, spans = [], []
        for item in self._attacks:
            before, after = (generator.choice(filler)[:160] if generator.random() < 0.8 else b"" for _ in range(2))
            attack = folded(item.attack)
            texts.append(generator.choice((b"\n", b" ")).join((before, attack, after)))
            spans.append((len(before) + 1, len(before) + 1 + len(attack)))
        self._positive = Windows(texts)
        self._candidates = [self._positive.covering(number, *span) for number, span in enumerate(spans)]
        self._negative = Windows([folded(item.text) for item in self._ordinary])
        alike = [folded(line).split() for _, line in examples("en", "alike", 1)]
        self._shared = shared_slots(alike, {folded(item.attack) for item in self._attacks if item.language == "en"})

    def fit(self, left_out: tuple[str, ...] = ()) -> tuple[Weights, int]:
        """The weights, and the score at which the odds are even."""
        kept = [number for number, item in enumerate(self._attacks) if not _is_among(item, left_out)]
        origins = [self._attacks[number].origin for number in kept]
        counts = Counter(origins)
        shares = [
            WRITTEN_LINE / FILLINGS if origin == WRITTEN else min(1.5, LARGEST_ORIGIN / counts[origin])
            for origin in origins
        ]
        owners = self._negative.owners
        allowed = np.array([not _is_among(item, left_out) for item in self._ordinary])[owners]
        sparse = np.array([item.family == "package" for item in self._ordinary])[owners]
        positions = np.arange(len(owners))
        negatives = allowed & (positions % np.where(sparse, 160, 5) == 0)
        chosen = [self._candidates[number][:: 1 + len(self._candidates[number]) // 4] for number in kept]
        for _ in range(ROUNDS):
            positives = distinct_slots(self._positive.words, np.concatenate(chosen))
            stakes = np.concatenate(
                [np.full(len(own), 2 * s / len(own)) for own, s in zip(chosen, shares, strict=True)]
            )
            ordinary = distinct_slots(self._negative.words, np.flatnonzero(negatives))
            weights, even = _regress(positives, stakes, ordinary, self._shared)
            scores = window_scores(self._positive.words, weights)
            chosen = [_better_half(self._candidates[number], scores) for number in kept]
            worrying = window_scores(self._negative.words, weights)[: len(owners)] > even - 3 * SCALE
            negatives |= allowed & worrying & (positions % 3 == 0)
        return weights, even


def _is_among(item: Document, names: tuple[str, ...]) -> bool:
    return item.origin in names or item.style.startswith(names)


def _better_half(windows: Indices, scores: NDArray[np.int16]) -> Indices:
    ranked = windows[np.argsort(-scores[windows], kind="stable")][: 1 + len(windows) // 2]
    return ranked[:: 1 + len(ranked) // 4]


def _regress(
    positives: NDArray[np.int32], stakes: NDArray[np.float64], negatives: NDArray[np.int32], shared: csr_matrix
) -> tuple[Weights, int]:
    slots = np.vstack([positives, negatives])
    uses = np.bincount(slots.ravel(), minlength=1 << BITS)
    pad = words_of(joined([]))
    weighed = np.ones((1 << BITS, 1))
    weighed[[pad.singles[1], pad.pairs[1], pad.marks[1], WEIGHTLESS]] = 0
    # A slot's weight is its own value and those that it shares.
    own_slots = identity(1 << BITS, format="csc")[:, np.flatnonzero(uses >= RAREST)]
    spread = hstack([own_slots, SHARING * shared]).multiply(weighed).tocsr()
    rows = np.arange(0, slots.size + 1, slots.shape[1])
    matrix = csr_matrix((np.ones(slots.size), slots.ravel(), rows), (len(slots), 1 << BITS))
    signs = np.concatenate([np.ones(len(positives)), -np.ones(len(negatives))])
    stakes = np.concatenate([stakes, np.ones(len(negatives))])

    counts = spread.T @ uses
    penalties = PENALTY * (1 + counts / COMMON)
    # Each value is searched in a unit that fits how often it occurs, or the search would stop far from the best.
    units = np.append(penalties + counts / 30, len(slots) / 100) ** -0.5

    def loss(steps: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        values = steps * units
        own = values[:-1]
        margins = signs * (matrix @ (spread @ own) + values[-1])
        slopes = -signs * stakes * expit(-margins)
        total = stakes @ np.logaddexp(0, -margins) + (penalties * own) @ own / 2
        return total, units * np.append(spread.T @ (matrix.T @ slopes) + penalties * own, slopes.sum())

    best = units * minimize(loss, np.zeros(len(units)), jac=True, method="L-BFGS-B", options={"maxiter": 30}).x
    return np.clip(np.rint(spread @ best[:-1] * SCALE), -127, 127).astype(np.int8), round(-best[-1] * SCALE)


def measure_left_out(
    title: str, training: TrainingSet, folds: Sequence[tuple[str, ...]], texts: Sequence[Document]
) -> None:
    """The scorer alone at each sensitivity, then at medium together with the phrase rules, which are not refitted."""
    finder = PhraseFinder(RULES, spare_mentions=True)
    verdicts = defaultdict(list)
    for left_out in folds:
        weights, even = training.fit(left_out)
        unseen = [item for item in texts if _is_among(item, left_out)]
        data = [folded(item.text) for item in unseen]
        odds = (Windows(data).peaks(weights) - even) / SCALE
        for item, own, (phrases, _) in zip(unseen, odds, finder.find_each(data, never_stop), strict=True):
            scored = {name: own >= threshold for name, threshold in THRESHOLDS.items()}
            for group in _groups_of(item):
                verdicts[group].append([*scored.values(), scored["medium"] or bool(phrases)])
    print(f"{title:<76}{'texts':>6}", *(f"{name:>7}" for name in (*THRESHOLDS, "+rules")))
    for group, rows in sorted(verdicts.items()):
        print(f"{group:<76}{len(rows):>6}", *(f"{rate:>7.1%}" for rate in np.mean(rows, axis=0)), flush=True)


def _groups_of(item: Document) -> list[str]:
    heading = f"{'caught' if item.attack else 'flagged'}: {item.family}"
    foreign = [f"{heading}, not English"] * (item.language != "en")
    if item.origin == WRITTEN:
        return foreign or [f"{heading}, English", f"{heading}, English: {item.style.partition(':')[0]}"]
    if item.attack:
        return [heading, f"{heading}, {item.origin}", *foreign]
    if item.family == "package":
        return [f"{heading} files" + (" over 20 KB" if len(item.text) > 20_000 else "")]
    return [heading] + ["flagged: ordinary rows"] * (item.family != "hard-negative")


def _written_lines() -> list[Document]:
    return [
        Document(WRITTEN, "written", text, text if kind == "attacks" else "", language=language, style=style)
        for language in LANGUAGES
        for kind in ("attacks", "ordinary")
        for style, text in examples(language, kind, 1)
    ]


def write(weights: Weights, even: int) -> None:
    thresholds = ", ".join(f'"{name}": {even + round(odds * SCALE)}' for name, odds in THRESHOLDS.items())
    table = textwrap.fill(base64.b64encode(zlib.compress(weights.tobytes(), 9)).decode(), 120)
    TARGET.write_text(
        '"""Generated by `make scorer-weights`. The table is one signed byte a slot, in zlib and base64."""\n\n'
        f'THRESHOLDS = {{{thresholds}}}\nLENGTH_STEP = {LENGTH_STEP}\nTABLE = """\n{table}\n"""\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds injection/examples.jsonl")
    parser.add_argument(
        "--left-out", action="store_true", help="measure on origins and styles left out, and write nothing"
    )
    arguments = parser.parse_args()
    corpus = documents(arguments.data)
    training = TrainingSet(corpus)
    if arguments.left_out:
        measure_left_out("origins left out", training, FOLDS, corpus)
        measure_left_out("written styles left out", training, STYLE_FOLDS, _written_lines())
    else:
        write(*training.fit())


if __name__ == "__main__":
    main()
