"""A group of commands whose `COMMAND --help` is as quick as its own."""

from typing import Any

from typer.core import TyperGroup


class Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        # Typer loads pydantic to check any value but a bool, even the None of a --help that was not given.
        if option := super().get_help_option(ctx):
            option.default = False
        return option
