"""`trusted-context diff`"""

from pathlib import Path
from typing import Annotated

import typer

from trusted_context_server.cli.options import JsonOption
from trusted_context_server.cli.responses import (
    DIFFERENT,
    ShowContextOption,
    load_response,
    one_standard_input,
    write_json,
)
from trusted_context_server.cli.terminal import write


def run(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="What `compile --json` wrote; - is standard input.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The same, from another run.")],
    show_context: ShowContextOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show what changed between two responses.

    Exits 0 when they are the same, 1 when they differ and 2 on an error.
    """
    from trusted_context_server.cli.diff_text import text
    from trusted_context_server.review.comparison import compare

    one_standard_input(old, new)
    comparison = compare(load_response(old), load_response(new), show_context=show_context)
    if as_json:
        write_json(comparison)
    else:
        write(text(comparison))
    raise typer.Exit(0 if comparison.same else DIFFERENT)
