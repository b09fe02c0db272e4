"""The compiler in process: against the plain baseline, and as its input grows."""

from collections.abc import Callable
from functools import partial
from itertools import count

from benchmarks.baseline import compile_plainly
from benchmarks.corpus import reference_request
from benchmarks.timing import Trial, medians, report
from trusted_context_server import Compiler

_seeds = count()


def cold(compiler: Compiler, **shape: int) -> Trial:
    """Compiles content that the process has not seen."""
    return lambda _: partial(compiler.compile, reference_request(next(_seeds), **shape))


def against_baseline(compiler: Compiler) -> None:
    for label, shape in (("reference request", {}), ("with a budget that holds all", {"max_tokens": 200_000})):

        def plain(number: int, shape: dict[str, int] = shape) -> Callable[[], object]:
            return partial(compile_plainly, reference_request(number, **shape))

        ours, theirs = medians(cold(compiler, **shape), plain, rounds=40)
        result = f"{ours:.2f} ms against {theirs:.2f} ms: {theirs / ours:.1f} times as fast"
        report(f"{label}, against the plain baseline", result, "" if shape else "at least 3")


def growth(compiler: Compiler) -> None:
    """The budget holds everything, so that no work is skipped for lack of room."""
    whole = partial(cold, compiler, max_tokens=2_000_000)
    base, more, larger = medians(whole(), whole(count=1000), whole(size=20_480), rounds=9)
    report("ten times the sources", f"{more / base:.1f} times the CPU", "at most 12")
    report("ten times the bytes", f"{larger / base:.1f} times the CPU", "at most 12")


def main() -> None:
    compiler = Compiler()
    against_baseline(compiler)
    growth(compiler)
