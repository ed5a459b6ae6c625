"""Validates a value against a JSON Schema, with pydantic's rules for formats and `multipleOf`.

Pydantic validates the answer again inside the graph, so the two must agree. It is imported only
for a schema that needs it. The schema library is slow to import too, so import this module late.
"""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.exceptions import relevance
from jsonschema.validators import extend, validator_for
from referencing import Registry

from graphdebug.core.values import Json
from graphdebug.debugger.forms.formats import FORMATS

# Pydantic needs another package to check an address in full. These dots all count as one.
_EMAIL = re.compile(r"(?s).+@[^@]*[.。．｡][^@]+")


def main_error(schema: Json, value: Json) -> ValidationError | None:
    """Returns the error that best explains why `value` is invalid, or None if it is valid."""
    validator_class = _with_pydantic_multiples(validator_for(schema, Draft202012Validator))
    # The default registry would download a remote $ref. An empty one can't.
    validator = validator_class(schema, registry=Registry(), format_checker=_format_checker())
    error = max(validator.iter_errors(value), key=relevance, default=None)
    while error and len(branches := _intended_branches(error.context or ())) == 1:
        error = max(branches[0], key=relevance)
    return error


def _intended_branches(errors: Iterable[ValidationError]) -> list[list[ValidationError]]:
    """Groups a union's errors by branch, and returns the branches that the value is closest to."""
    branches: dict[str | int, list[ValidationError]] = {}
    for error in errors:
        branches.setdefault(error.relative_schema_path[0], []).append(error)
    possible = [branch for branch in branches.values() if not any(map(_rules_out_branch, branch))]
    closest = min(map(_structural_errors, possible), default=0)
    return [branch for branch in possible if _structural_errors(branch) == closest]


def _rules_out_branch(error: ValidationError) -> bool:
    return error.validator == "const" or (error.validator == "type" and not error.relative_path)


def _structural_errors(errors: list[ValidationError]) -> int:
    return sum(error.validator in ("type", "required") for error in errors)


@functools.cache
def _with_pydantic_multiples(validator_class: Any) -> Any:
    extended: Callable[..., Any] = extend
    return extended(validator_class, {"multipleOf": _multiple_of})


def _multiple_of(
    validator: Any, step: float, value: Json, schema: Json
) -> Iterator[ValidationError]:
    if not validator.is_type(value, "number"):
        return
    if isinstance(value, int) and isinstance(step, int):
        is_multiple = value % step == 0
    else:
        from pydantic import Field

        # Pydantic allows for rounding: in floats, 19.99 is not an exact multiple of 0.01.
        is_multiple = _accepts(Annotated[float, Field(multiple_of=step)], value)
    if not is_multiple:
        yield ValidationError(f"{value!r} is not a multiple of {step}")


@functools.cache
def _format_checker() -> FormatChecker:
    checker = FormatChecker(formats=())
    for name in FORMATS:
        checker.checks(name)(functools.partial(_has_format, name))
    return checker


def _has_format(name: str, value: object) -> bool:
    if not isinstance(value, str):
        return True
    if name in ("email", "name-email"):
        return bool(_EMAIL.match(value))
    return _accepts(_format_types()[name], value)


def _accepts(annotation: Any, value: Json) -> bool:
    from pydantic import TypeAdapter

    try:
        TypeAdapter(annotation).validate_python(value)
    except (ValueError, ArithmeticError, OSError):  # Pydantic lets some parsers' errors through.
        return False
    return True


@functools.cache
def _format_types() -> dict[str, Any]:
    """Returns the most lenient type that pydantic describes with each format."""
    import datetime
    import ipaddress
    from fractions import Fraction
    from uuid import UUID
    from zoneinfo import ZoneInfo

    import pydantic
    from pydantic.types import UuidVersion
    from pydantic_core import MultiHostUrl

    uuid_version: Callable[[int], object] = UuidVersion  # type: ignore[assignment]
    return {
        "date": datetime.date,
        "date-time": datetime.datetime,
        "time": datetime.time,
        "duration": datetime.timedelta,
        "zoneinfo": ZoneInfo,
        "uri": pydantic.AnyUrl,
        "multi-host-uri": MultiHostUrl,
        "uuid": UUID,
        **{f"uuid{n}": Annotated[UUID, uuid_version(n)] for n in (1, 3, 4, 5, 6, 7, 8)},
        "ipv4": ipaddress.IPv4Address,
        "ipv6": ipaddress.IPv6Address,
        "ipvanyaddress": pydantic.IPvAnyAddress,
        "ipv4interface": ipaddress.IPv4Interface,
        "ipv6interface": ipaddress.IPv6Interface,
        "ipvanyinterface": pydantic.IPvAnyInterface,
        "ipv4network": ipaddress.IPv4Network,
        "ipv6network": ipaddress.IPv6Network,
        "ipvanynetwork": pydantic.IPvAnyNetwork,
        "regex": re.Pattern[str],
        "fraction": Fraction,
        "base64": pydantic.Base64Bytes,
        # Plain bytes get this format too, if the model only writes them as Base64.
        "base64url": bytes,
    }
