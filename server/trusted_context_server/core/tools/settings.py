"""A profile's table for one tool."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from trusted_context_server.core.policy.table import AnyCase, Table, TrustName, Unordered
from trusted_context_server.core.scanning.scanner import compile_pattern
from trusted_context_server.core.tools.results.json_path import parse_path

UNTRACED_TYPES = ("any", "never", "text")
_TYPE = re.compile(r"[a-z][a-z0-9_-]{0,63}")


def _argument_type(name: str) -> str:
    if not _TYPE.fullmatch(name.lower().removesuffix("?")):
        raise ValueError('must be the name of a type, such as "email" or "order_id", with ? after it if it is optional')
    return name.lower()


def _field_type(name: str) -> str:
    if not _TYPE.fullmatch(name.lower()) or name.lower() in UNTRACED_TYPES:
        raise ValueError('must be the name of a type that is traced, such as "email" or "order_id"')
    return name.lower()


def _key(key: str) -> str:
    if "" in key.split("."):
        raise ValueError('must be the name of an argument, or names with dots between them, such as "attachments.id"')
    return key


def _path(path: str) -> str:
    parse_path(path)
    return path


def _pattern(pattern: str) -> str:
    try:
        compile_pattern(pattern)
    except ValueError as error:
        raise ValueError(f"is not an RE2 pattern: {error}") from None
    return pattern


def _sha256(digest: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", digest):
        raise ValueError("must be 64 hexadecimal digits, as `policy draft` and the manifest give them")
    return digest.lower()


class Bound(Table):
    """Decides alone, wherever the value came from."""

    at_most: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """The value is a number from 0 to this."""
    matches: Annotated[str, AfterValidator(_pattern)] | None = None
    """The whole value matches this RE2 pattern."""
    optional: bool = False
    """The argument may be absent, null or empty."""

    @model_validator(mode="after")
    def _bounds_something(self) -> Self:
        if self.at_most is None and self.matches is None:
            raise ValueError("must have at_most or matches")
        return self


def _argument_rule(value: Any, _: ValidatorFunctionWrapHandler) -> str | Bound:
    """Pydantic would report a fault once for each member of the union."""
    if isinstance(value, str):
        return _argument_type(value)
    if not isinstance(value, dict) or not value.keys() <= Bound.model_fields.keys():
        raise ValueError(
            'must be a type such as "email", { at_most = 50 } or { matches = "a|b" }; '
            'the key of a nested argument goes in quotes, as in "attachments.id"'
        )
    return Bound.model_validate(value)


_Path = Annotated[str, AfterValidator(_path)]
_Arguments = dict[Annotated[str, AfterValidator(_key)], Annotated[str | Bound, WrapValidator(_argument_rule)]]


class ToolPolicy(Table):
    definition: Annotated[Literal["trusted", "untrusted"], AnyCase] = "trusted"
    """An untrusted definition is screened and redacted, and lowers the trust of the turn."""
    sha256: Annotated[str, AfterValidator(_sha256)] | None = None
    """The digest of its definition. One that differs leaves the context, and the tool is denied."""
    results: TrustName = "untrusted"
    """The trust of what the tool returns."""
    min_trust: TrustName = "user"
    """The tool is allowed while everything that the model has read is at least this trusted."""
    otherwise: Annotated[Literal["confirm", "deny"], AnyCase] = "confirm"
    """Its verdict when that is not so, and its arguments are not all vouched for."""
    restore: Annotated[list[Annotated[str, AfterValidator(str.upper)]], Unordered] = Field(default_factory=list)
    """The placeholder types that it may be given back."""
    arguments: _Arguments | None = None
    """The type or bound of each argument. A call is allowed when every value in it is vouched for."""
    irreversible: bool = False
    """Only the instructions, the task and the user's messages vouch for its arguments."""
    trusted_fields: dict[_Path, Annotated[str, AfterValidator(_field_type)]] = Field(default_factory=dict)
    """JSONPath = type, for the fields of its results that only the system or the user can set."""
    own_domain_fields: Annotated[list[_Path], Unordered] = Field(default_factory=list)
    """Fields of its results that a stranger can set. One counts when it is one bare address in own_domains."""
