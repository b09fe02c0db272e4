"""`trusted-context explain`"""

from pathlib import Path
from typing import Annotated

import typer

from trusted_context_server.cli.options import JsonOption
from trusted_context_server.cli.responses import ResponseArgument, ShowContextOption, load_response, write_json
from trusted_context_server.cli.terminal import fail, write


def run(
    response: ResponseArgument,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained page; - is standard output.")
    ] = None,
    show_context: ShowContextOption = False,
    as_json: JsonOption = False,
) -> None:
    """Show how the budget was spent, and the decision on each input."""
    from trusted_context_server.cli.explain_page import page
    from trusted_context_server.cli.explain_text import text
    from trusted_context_server.review.explanation import explain

    explanation = explain(load_response(response), show_context=show_context)
    if str(html) == "-":
        if as_json:
            fail("--json and --html cannot both go to standard output")
        write(page(explanation))
    elif html:
        _save(page(explanation), html, response)
    if as_json:
        write_json(explanation)
    elif not html:
        write(text(explanation))


def _save(page: str, file: Path, response: Path) -> None:
    try:
        if file.exists() and response.exists() and file.samefile(response):
            fail(f"{file}: is the response itself; give --html another name")
        file.write_bytes(page.encode())
    except OSError as error:
        fail(f"{file}: cannot be written: {error.strerror}")
