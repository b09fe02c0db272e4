"""The trusted-context compiler, its service and its command line."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trusted_context_server.compiler import Compiler
    from trusted_context_server.core.model import Limits
    from trusted_context_server.policy_file import PolicyError

__all__ = ["Compiler", "Limits", "PolicyError"]

_HOMES = {"Compiler": "compiler", "Limits": "core.model", "PolicyError": "policy_file"}


def __getattr__(name: str) -> object:
    """Imports late, so that `--help` and `health` do not load the compiler."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
