"""Times several things in turns, so that a busy machine slows them alike."""

import time
from collections.abc import Callable
from statistics import median

Trial = Callable[[int], Callable[[], object]]
"""Given the number of a round, it prepares its input and returns the work to time."""

_WARM_UP = 3


def medians(*trials: Trial, rounds: int, clock: Callable[[], float] = time.process_time) -> list[float]:
    """In milliseconds."""
    samples: list[list[float]] = [[] for _ in trials]
    for number in range(_WARM_UP + rounds):
        for trial, taken in zip(trials, samples, strict=True):
            work = trial(number)
            started = clock()
            work()
            taken.append(1000 * (clock() - started))
    return [median(taken[_WARM_UP:]) for taken in samples]


def report(measure: str, result: str, target: str = "") -> None:
    print(f"{measure:<68}{result}" + (f"   [{target}]" if target else ""), flush=True)
