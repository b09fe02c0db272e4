"""Notices that files have changed, by their content, so that a swapped symlink counts like a rewrite."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from pathlib import Path

Contents = tuple[bytes | None, ...]
_POLL_SECONDS = 1.0
_SETTLE_SECONDS = 0.1


def read_all(paths: Sequence[Path]) -> Contents:
    """None stands for a file that cannot be read."""
    return tuple(map(_read, paths))


async def changes(paths: Sequence[Path], seen: Contents, asked: asyncio.Event) -> AsyncIterator[Contents]:
    """The contents, each time that they have changed and come to rest, and each time that `asked` is set."""
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                await asked.wait()
        forced = asked.is_set()
        asked.clear()
        contents = await asyncio.to_thread(read_all, paths)
        if contents != seen or forced:
            # The first half of a file can be valid by itself.
            while contents != seen:
                seen = contents
                await asyncio.sleep(_SETTLE_SECONDS)
                contents = await asyncio.to_thread(read_all, paths)
            yield contents


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None  # Reading a pipe again could block for ever.
    except OSError:
        return None
