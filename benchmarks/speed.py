"""The compiler in process: against other ways to do the job, with its cache, and as its input grows."""

import hashlib
import json
import sysconfig
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count, islice
from pydoc_data.topics import topics
from typing import Any

import re2

from benchmarks import baseline
from benchmarks.eval_calls import compiler_for
from benchmarks.eval_retention_files import installed
from benchmarks.eval_retention_logs import log
from benchmarks.timing import Trial, medians, report
from tests.inputs.corpus import NOW, orders, reference_request
from tests.inputs.dialogue import FORMATS, Say, Use, spell, support_turns, tool
from trusted_context import CompileRequest, Source, build_conversation, build_request
from trusted_context.v1 import compiler_pb2 as pb
from trusted_context_server import Compiler

_ROUNDS = 100
_KEY = "k" * 16
_seeds = count()


def cold(run: Callable[[CompileRequest], object], **shape: Any) -> Trial:
    """On content that the process has not seen."""
    return lambda _: partial(run, reference_request(next(_seeds), **shape))


def _versus(ours: float, theirs: float) -> str:
    return f"{ours:.2f} ms against {theirs:.2f} ms"


def against_baseline(compiler: Compiler) -> None:
    """It comes first, so that its early rounds show the scanners before their automata are built."""
    cases: list[tuple[str, int, dict[str, Any], str]] = [
        ("in the first 20 calls of a process", 17, {}, ""),
        ("after those", _ROUNDS, {}, "at least 1.2"),
        ("with a budget that holds every source", 30, {"max_tokens": 200_000}, ""),
        ("on JSON full of ids, dates and addresses", 30, {"contents": orders}, ""),
    ]
    for label, rounds, shape, target in cases:
        ours, plain = medians(cold(compiler.compile, **shape), cold(baseline.compile_plainly, **shape), rounds=rounds)
        result = f"{_versus(ours, plain)}: {plain / ours:.1f} times as fast"
        report(f"cold against the baseline, {label}", result, target)


def against_presidio(compiler: Compiler) -> None:
    from benchmarks.presidio import presidio_redactor

    def scan(redact: Callable[[str], str]) -> Trial:
        return cold(lambda request: [redact(source.content) for source in request.sources])

    rivals = scan(presidio_redactor(every_type=True)), scan(presidio_redactor())
    ours, *theirs = medians(cold(compiler.compile), *rivals, rounds=9)
    for label, presidio in zip(("all its pattern recognizers", "those for the same types"), theirs, strict=True):
        result = f"{_versus(ours, presidio)}: {presidio / ours:.0f} times as fast"
        report(f"cold against Presidio, {label}", result)


def against_floor(compiler: Compiler) -> None:
    patterns = re2.Set.SearchSet()
    for pattern in baseline.PATTERNS:
        patterns.Add(pattern.encode())
    patterns.Compile()

    def floor(_: int) -> Callable[[], object]:
        contents = [source.content.encode() for source in reference_request(next(_seeds)).sources]
        return lambda: [(hashlib.sha256(data).digest(), patterns.Match(data)) for data in contents]

    ours, least = medians(cold(compiler.compile), floor, rounds=30)
    report("cold against SHA-256 and one RE2 pass", f"{_versus(ours, least)}: {ours / least:.0f} times the CPU")


def with_tiktoken() -> None:
    import tiktoken

    compiler = compiler_for('profiles.default.tokenizer = "tiktoken:o200k_base"')
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary

    def once(_: int) -> Callable[[], object]:
        return partial(encode, compiler.compile(reference_request(next(_seeds))).context)

    ours, alone = medians(cold(compiler.compile), once, rounds=30)
    result = f"{_versus(ours, alone)}: {ours / alone:.1f} times the CPU"
    report("cold with o200k_base against tokenizing once", result)


def conversation(seed: int, turns: int) -> CompileRequest:
    """Each turn has a question, a tool call, a result of 2 KB and an answer."""
    steps = [step for turn in islice(support_turns(seed, 2048), turns) for step in turn]
    history = build_conversation("openai_chat", spell(steps, "openai_chat"), [tool("search", "openai_chat")])
    return build_request(system_instructions="Help.", conversation=history, as_of=NOW, max_tokens=2_000_000)


def next_turn(compiler: Compiler) -> None:
    def unseen(_: int) -> Callable[[], object]:
        return partial(compiler.compile, conversation(next(_seeds), 50))

    def mostly_seen(_: int) -> Callable[[], object]:
        compiler.compile(conversation(seed := next(_seeds), 45))
        return partial(compiler.compile, conversation(seed, 50))

    warm, first = medians(mostly_seen, unseen, rounds=30)
    result = f"{_versus(warm, first)}: {first / warm:.1f} times as fast"
    report("a conversation, nine tenths seen, against cold", result)


def floor_of(turn: CompileRequest) -> Callable[[], object]:
    """One json.loads, json.dumps and SHA-256 of the messages."""
    text = turn.conversation.messages_json
    return lambda: hashlib.sha256(json.dumps(json.loads(text)).encode()).digest()


def turn_against_floor(
    compiler: Compiler, steps: list[Say | Use], format_: str, budget: int | None, key: str = ""
) -> str:
    """Each round adds a turn to the history."""
    rounds, turns, requests = 11, support_turns(next(_seeds), 2048), list[CompileRequest]()
    for _ in range(rounds + 4):
        steps = [*steps, *next(turns)]
        history = build_conversation(format_, spell(steps, format_), [tool("search", format_)])
        requests.append(build_request(system_instructions="Help.", conversation=history, as_of=NOW, max_tokens=budget))
        requests[-1].placeholder_key = key
    compiler.compile(requests[0])

    def floor(number: int) -> Callable[[], object]:
        return floor_of(requests[number + 1])

    ours, least = medians(lambda number: partial(compiler.compile, requests[number + 1]), floor, rounds=rounds)
    return f"{_versus(ours, least)}: {ours / least:.1f} times the floor"


def large_result() -> list[Say | Use]:
    """2 MB of JSON without a space, full of addresses."""
    rows = [{"id": n, "email": f"buyer{n}@example.com", "status": "active"} for n in range(32_000)]
    return [Say("user", "List the buyers."), Use([("search", {}, json.dumps(rows, separators=(",", ":")))])]


def later_turns() -> None:
    steps = [step for turn in islice(support_turns(next(_seeds), 2048), 200) for step in turn]
    for format_ in FORMATS:
        for label, budget in (("most evicted", None), ("all kept", 2_000_000)):
            result = turn_against_floor(Compiler(), steps, format_, budget)
            report(f"a turn after 200, {format_}, {label}", result, "at most 6")
    large = large_result()
    for keep in ("head", "relevant"):
        for label, history, budget in (("kept", large, 2_000_000), ("evicted", [*large, *steps[:179]], None)):
            result = turn_against_floor(compiler_for(f'profiles.default.keep = "{keep}"'), history, FORMATS[0], budget)
            report(f"a turn after a result of 2 MB, {label}, keep = {keep}", result, "at most 10")
    compiler = compiler_for('profiles.default.keep = "relevant"')
    result = turn_against_floor(compiler, [*large, *steps[:100]], FORMATS[0], None, _KEY)
    report("a turn after a result of 2 MB, cleared, with a placeholder key", result, "at most 10")


def growth(compiler: Compiler) -> None:
    """The budget holds everything, so that no work is skipped for lack of room."""
    whole = partial(cold, compiler.compile, max_tokens=2_000_000)

    def talk(turns: int) -> Trial:
        return lambda _: partial(compiler.compile, conversation(next(_seeds), turns))

    base, more, larger, short, long = medians(
        whole(), whole(count=1000), whole(size=20_480), talk(50), talk(500), rounds=21
    )
    for what, ratio in (("sources", more / base), ("bytes", larger / base), ("messages", long / short)):
        report(f"ten times the {what}", f"{ratio:.1f} times the CPU")


def checking_calls() -> None:
    """Each trial has a conversation of its own, compiled once before the clock starts."""
    compiler = compiler_for('profiles.default.tools.send.arguments = { to = "email", order = "order_id" }')

    def compiled(turns: int, calls: int, *, vouched: bool) -> pb.CheckCallsRequest:
        values = [{"to": f"buyer{n}@example.com", "order": f"A-{70000 + n}"} for n in range(calls)]
        steps = [step for turn in islice(support_turns(next(_seeds), 2048), turns) for step in turn]
        steps.append(Say("user", f"Send these: {values}" if vouched else "Go on."))
        tools = [tool(name, "openai_chat") for name in ("search", "send")]
        history = build_conversation("openai_chat", spell(steps, "openai_chat"), tools)
        turn = build_request(system_instructions="Help.", conversation=history, as_of=NOW, max_tokens=2_000_000)
        made = [pb.ToolCall(name="send", arguments_json=json.dumps(value)) for value in values]
        return pb.CheckCallsRequest(turn=turn, lowest_trust=compiler.compile(turn).manifest.lowest_trust, calls=made)

    def check(turns: int, calls: int, *, vouched: bool) -> Trial:
        reason = pb.CALL_REASON_VOUCHED if vouched else pb.CALL_REASON_NOT_VOUCHED
        rulings = compiler.check_calls(compiled(turns, calls, vouched=vouched)).rulings
        if {ruling.reason for ruling in rulings} != {reason}:
            raise RuntimeError("The calls do not get the ruling that is to be timed.")
        return lambda _: partial(compiler.check_calls, compiled(turns, calls, vouched=vouched))

    def again(_: int) -> Callable[[], object]:
        return partial(compiler.compile, compiled(50, 1, vouched=True).turn)

    for label, vouched in (("vouched for", True), ("from nowhere", False)):
        ours, recompile = medians(check(50, 1, vouched=vouched), again, rounds=21)
        result = f"{_versus(ours, recompile)}: {ours / recompile:.2f} times the CPU"
        report(f"checking a call against compiling again, {label}", result, "at most 1")
        # A few values are searched for one by one, and more by words. The first pair crosses that step.
        for calls in (5, 10):
            small, large = medians(check(50, calls, vouched=vouched), check(500, 10 * calls, vouched=vouched), rounds=7)
            report(f"ten times the history and the {calls} calls, {label}", f"{large / small:.1f} times the CPU")
    checking_after_a_large_result()


def checking_after_a_large_result() -> None:
    """The call has one placeholder, whose value stands in the result."""
    compiler = compiler_for(
        """[profiles.default]
        redaction.reversible = true
        tools.search.results = "internal"
        tools.send = { min_trust = "user", arguments = { to = "email" }, restore = ["EMAIL"] }"""
    )
    tools = [tool(name, "openai_chat") for name in ("search", "send")]
    history = build_conversation("openai_chat", spell(large_result(), "openai_chat"), tools)
    turn = build_request(system_instructions="Help.", conversation=history, as_of=NOW, placeholder_key=_KEY)
    values = compiler.compile(turn).placeholders
    calls = [pb.ToolCall(name="send", arguments_json=json.dumps({"to": min(values)}))]

    def check(gathered: Mapping[str, str]) -> Trial:
        request = pb.CheckCallsRequest(
            turn=turn, lowest_trust=pb.TRUST_LEVEL_UNTRUSTED, calls=calls, placeholders=gathered
        )
        if compiler.check_calls(request).rulings[0].reason != pb.CALL_REASON_VOUCHED:
            raise RuntimeError("The call does not get the ruling that is to be timed.")
        return lambda _: partial(compiler.check_calls, request)

    *both, least = medians(check(values), check({}), lambda _: floor_of(turn), rounds=11)
    for label, ours in zip(("with", "without"), both, strict=True):
        result = f"{_versus(ours, least)}: {ours / least:.1f} times the floor"
        report(f"a check after a result of 2 MB, {label} placeholders", result, "at most 10")


def keeping_what_is_relevant() -> None:
    """The cache is off. A kind that this machine has no files of is left out."""
    policy = "[profiles.default]\nmax_source_tokens = 1000000\n"
    compilers = [compiler_for(policy + keep, cache_entries=0) for keep in ('keep = "relevant"', "")]

    def extra(contents: list[str], budget: int) -> tuple[float, float]:
        sources = [
            Source(id=f"s{number}", content=text, kind="note", trust="internal", priority=50, retrieved_at=NOW)
            for number, text in enumerate(contents)
        ]
        task = "Why does the worker fail to read the stream after a timeout?"
        request = build_request(system_instructions="Help.", task=task, sources=sources, as_of=NOW, max_tokens=budget)

        def trial(compiler: Compiler) -> Trial:
            return lambda _: partial(compiler.compile, request)

        ours, head = medians(*map(trial, compilers), rounds=21)
        return ours, head

    inputs = {kind: [text] for kind, text in large_texts().items()}
    inputs["100 sources"] = [source.content for source in reference_request(next(_seeds)).sources]
    for kind, contents in inputs.items():
        for label, budget, target in (("cut", 5000, "at most 20 ms more"), ("all fits", 500_000, "no more")):
            ours, head = extra(contents, budget)
            report(
                f"relevant against head, 200 KB of {kind}, {label}",
                f"{_versus(ours, head)}: {ours - head:+.1f} ms",
                target,
            )


def large_texts(size: int = 200_000) -> dict[str, str]:
    def joined(*patterns: str) -> str:
        return "\n".join(text for _, text in islice(installed(*patterns), 14))

    texts = {
        "prose": joined("/usr/share/common-licenses/*") + "\n\n".join(text for _, text in sorted(topics.items())),
        "Markdown": joined("/usr/share/doc/nodejs/api/*.md"),
        "code": joined(f"{sysconfig.get_path('stdlib')}/*.py"),
        "log": log("syslog", 1, 4000)[0],
        "HTML": joined("/usr/share/doc/nodejs/api/*.html"),
    }
    cut = {
        kind: data[:size].decode(errors="ignore") for kind, text in texts.items() if len(data := text.encode()) >= size
    }
    records = [
        {"id": f"A-{n}", "status": "shipped", "note": f"Left at door {n % 97}, after a call."}
        for n in range(size // 80)
    ]
    return cut | {"JSON": json.dumps(records)}


def main() -> None:
    compiler = Compiler()
    against_baseline(compiler)
    against_floor(compiler)
    with_tiktoken()
    next_turn(compiler)
    later_turns()
    growth(compiler)
    checking_calls()
    keeping_what_is_relevant()
    against_presidio(compiler)
