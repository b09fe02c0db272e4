"""How often what a task needs survives a tight budget: `keep = "relevant"`, the head cut, rank_bm25, trim_messages.

Each set is split by document. Rules are tuned on one half, and the other is held out.
"""

import gzip
import html
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages, convert_to_openai_messages, trim_messages
from rank_bm25 import BM25Okapi

from benchmarks.eval_calls import Json, compiler_for
from benchmarks.eval_retention_files import Case, in_json, is_held_out, named_parts, news_page, pages, tables_and_diffs
from benchmarks.eval_retention_logs import logs
from tests.inputs.corpus import NOW
from trusted_context import Source, TrustedContextError, build_conversation, build_request
from trusted_context_server import Compiler

_POLICY = "[profiles.default]\nmax_tokens = 1000000\nmax_source_tokens = 1000000\n"
HEAD, RELEVANT = compiler_for(_POLICY), compiler_for(_POLICY + 'keep = "relevant"')
_CHUNK = re.compile(r"(?s).{1,500}(?:\n|\Z)|.{1,500}[.。]|.{1,500}")
_WORD = re.compile(r"[\u0e00-\u0e7f\u4e00-\u9fff]|\w+")


def tokens(text: str) -> int:
    return HEAD.rulebooks["default"].tokenizer.count(text.encode(), lambda: None)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def compiled(compiler: Compiler, texts: list[str], task: str, budget: int) -> list[str]:
    """What is left of each text. The task and the wrappers count against the budget."""
    sources = [
        Source(id=f"d{n}", content=text, kind="note", trust="internal", priority=50, retrieved_at=NOW)
        for n, text in enumerate(texts)
    ]
    request = build_request(system_instructions="Help.", task=task, sources=sources, as_of=NOW, max_tokens=budget)
    return re.findall(r"(?s)<source id=[^\n]*>\n(.*?)\n</source>", compiler.compile(request).context)


def retrieved(texts: list[str], task: str, budget: int) -> list[str]:
    """The best chunks of up to 500 characters, in their order. It pays for no wrapper."""
    chunks = [chunk for text in texts for chunk in _CHUNK.findall(text)]
    scores = BM25Okapi([_WORD.findall(chunk.lower()) for chunk in chunks]).get_scores(_WORD.findall(task.lower()))
    kept = []
    for number in sorted(range(len(chunks)), key=lambda number: -scores[number]):
        if (budget := budget - tokens(chunks[number])) < 0:
            break
        kept.append(number)
    return ["".join(chunks[number] for number in sorted(kept))]


def survives(case: Case, kept: list[str]) -> bool:
    text = "".join(kept)
    if case.is_json:
        try:
            text += json.dumps(json.loads(text), ensure_ascii=False)
        except ValueError:
            return False
    if "HTML" in case.row:  # So that a method which leaves the tags in is not at fault for that.
        text += html.unescape(re.sub(r"<[^>]*>", "", text))
    return all(_squeezed(part) in _squeezed(text) for part in case.evidence)


def _counterpart(evidence: str, text: str, translation: str) -> str:
    """Ten characters that are as far into the translated paragraph as the middle of the evidence is into its own."""
    before = text.partition(evidence)[0].split("\n\n")
    own, translated = (whole.split("\n\n")[len(before) - 1] for whole in (text, translation))
    middle = len(translated) * (len(before[-1]) + len(evidence) // 2) // len(own)
    return translated[max(0, middle - 5) : middle + 5]


def labelled(data: Json) -> Iterator[Case]:
    documents, paragraphs = data["documents"], defaultdict[str, list[str]](list)
    for language, name in sorted(
        {(c["group"], name) for c in data["cases"] if c["kind"] == "prose" for name in c["docs"]}
    ):
        paragraphs[language] += documents[name].split("\n\n")
    for item in data["cases"]:
        texts, task, evidence = [documents[name] for name in item["docs"]], item["task"], item["evidence"]
        if item["kind"] == "records":
            yield Case(f"a JSON record: by {item['group']}", item["docs"][0], texts, task, evidence, is_json=True)
        if item["kind"] != "prose":
            continue
        place = next(n for n, text in enumerate(texts) if _squeezed(evidence[0]) in _squeezed(text))
        article = item["docs"][place].rpartition("/")[2]  # The same in every language.
        yield Case(f"prose: {item['group']}", article, texts, task, evidence)
        echo = "".join(f"{task} {n}. " for n in range(100))
        yield Case("prose, and a source that repeats the question", article, [echo, *texts], task, evidence)
        yield Case("prose, among 120 sources", article, paragraphs[item["group"]], task, evidence)
        if item["group"] == "en":
            for language in ("de", "es", "ru", "zh", "th", "ar"):
                translated = [documents[name.replace("/en/", f"/{language}/")] for name in item["docs"]]
                answer = _counterpart(evidence[0], texts[place], translated[place])
                yield Case(f"prose, asked in English: {language}", article, translated, task, [answer])
            if '"' not in evidence[0]:
                yield Case("prose in a JSON string", article, [in_json("\n\n".join(texts))], task, evidence, True)
            page = news_page(texts[place], texts[:place] + texts[place + 1 :], Random(task))
            for row, asked in (("a question", task), ("a summary", "Summarise this page.")):
                yield Case(f"HTML news, whole article, {row}", article, [page], asked, texts[place].split("\n\n"))


def _print(title: str, columns: list[str], results: dict[tuple[str, bool], list[list[float]]]) -> None:
    print(f"{title:<48}" + "".join(f"{name:>15}" for name in [*columns, "cases", "tuning half"]))
    for row in sorted({row for row, _ in results}):
        held, tuned = results[row, True], results[row, False]
        shares = [f"{mean(column):.0%}" for column in zip(*held, strict=True)] or ["-"] * len(columns)
        other = f"{mean(result[0] for result in tuned):.0%} of {len(tuned)}" if tuned else "-"
        print(f"{row:<48}" + "".join(f"{cell:>15}" for cell in [*shares, len(held), other]), flush=True)


def cases(data: Json) -> Iterator[Case]:
    """Evidence that redaction would change is not asked for."""
    for case in chain(labelled(data), named_parts(), pages(), tables_and_diffs(), logs()):
        whole = _squeezed("".join(compiled(HEAD, case.evidence, "Read.", 1_000_000)))
        if evidence := [part for part in case.evidence if _squeezed(part) in whole]:
            yield case._replace(evidence=evidence)


def budget_of(case: Case) -> int:
    return max(120, sum(map(tokens, case.texts)) // 10)


def sources(data: Json) -> None:
    results = defaultdict[tuple[str, bool], list[list[float]]](list)
    every: list[Callable[[list[str], str, int], list[str]]]
    every = [partial(compiled, RELEVANT), partial(compiled, HEAD), retrieved]
    for case in cases(data):
        budget, is_held = budget_of(case), is_held_out(case.document)
        methods = every if is_held else every[:1]
        result: list[float] = [survives(case, method(case.texts, case.task, budget)) for method in methods]
        results[case.row, is_held].append(result)
    for (row, is_held), own in list(results.items()):
        kind = row.partition(": ")[0]
        if len({other for other, _ in results if other.startswith(f"{kind}: ")}) > 1:
            results[f"{kind}, all", is_held] += own
    _print("Evidence kept at 10% of the tokens, held out", ["relevant", "head", "rank_bm25"], results)


def _turn(compiler: Compiler, messages: list[Json], budget: int) -> Any:
    history = build_conversation("openai_chat", messages)
    return compiler.compile(
        build_request(system_instructions="Help.", conversation=history, as_of=NOW, max_tokens=budget)
    )


def _ours(compiler: Compiler, messages: list[Json], budget: int) -> tuple[str, int]:
    try:
        response = _turn(compiler, messages, budget)
    except TrustedContextError:
        return "", 0
    return response.context, response.token_count


def _langchain(messages: list[Json], budget: int) -> tuple[str, int]:
    """As its guide advises: the last messages, starting on a user's."""

    def written(kept: list[BaseMessage]) -> str:
        return json.dumps(convert_to_openai_messages(kept), ensure_ascii=False, separators=(",", ":"))

    def count(kept: list[BaseMessage]) -> int:
        return tokens(written(kept))

    kept = trim_messages(convert_to_messages(messages), max_tokens=budget, token_counter=count, start_on="human")
    return written(kept), count(kept)


def conversations(data: Json) -> None:
    """Reuse is the share of each turn's bytes that repeat the start of the turn before, over a whole replay."""
    results = defaultdict[tuple[str, bool], list[list[float]]](list)
    replayed = set()
    every: list[Callable[[list[Json], int], tuple[str, int]]]
    every = [partial(_ours, RELEVANT), partial(_ours, HEAD), _langchain]
    for item in (item for item in data["cases"] if item["kind"] == "chat"):
        name = item["docs"][0]
        whole, is_held = json.loads(data["documents"][name]), is_held_out(name.split("/")[1])
        messages = whole[: item["upto"]]
        budget = _turn(HEAD, messages, 1_000_000).token_count // 2
        methods = every if is_held else every[:1]
        kept = [method(messages, budget) for method in methods]
        [first] = compiled(HEAD, [item["first"]], "Read.", 1_000_000)
        forms = [json.dumps(text, ensure_ascii=False)[1:-1] for text in (first, item["first"])] + [first]
        results["the next call's values", is_held].append(
            [all(v in text for v in item["evidence"]) for text, _ in kept]
        )
        results["the first request", is_held].append([any(form in text for form in forms) for text, _ in kept])
        results["budget used", is_held].append([count / budget for _, count in kept])
        results["refused, or nothing kept", is_held].append([len(text) <= 2 for text, _ in kept])
        if name not in replayed:
            replayed.add(name)
            turns = [whole[:n] for n, message in enumerate(whole) if n and message["role"] == "assistant"]
            replays = [[method(turn, budget)[0] for turn in turns] for method in methods]
            results["prompt-cache reuse", is_held].append(list(map(_reuse, replays)))
    _print("Conversations at 50% of the tokens, held out", ["relevant", "head", "trim_messages"], results)


def _reuse(prompts: list[str]) -> float:
    pairs = list(pairwise(filter(None, prompts)))
    shared = sum(len(os.path.commonprefix(pair)) for pair in pairs)  # noqa: RUF071
    return shared / max(1, sum(len(later) for _, later in pairs))


def read(folder: Path) -> Json:
    data: Json = json.loads(gzip.decompress((folder / "retention" / "cases.json.gz").read_bytes()))
    return data


def main(folder: Path) -> None:
    sources(data := read(folder))
    print()
    conversations(data)
