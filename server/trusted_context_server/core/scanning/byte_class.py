"""Says which bytes of a text belong to a set."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray


class ByteClass:
    """It compares with each range in turn. For a few ranges that is faster than a table."""

    def __init__(self, members: Iterable[int]) -> None:
        runs = groupby(enumerate(sorted(members)), lambda item: item[1] - item[0])
        ranges = ([byte for _, byte in run] for _, run in runs)
        self._ranges = [(np.uint8(run[0]), np.uint8(run[-1] - run[0])) for run in ranges]

    def mask(self, codes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        mask = np.zeros(len(codes), np.bool_)
        for first, width in self._ranges:
            mask |= codes - first <= width if width else codes == first  # A lower byte wraps round to a high one.
        return mask
