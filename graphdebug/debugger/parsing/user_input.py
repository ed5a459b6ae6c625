"""A value as it is typed on a command line or at a prompt: JSON, `@file` or text."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

from graphdebug.core.errors import UsageError
from graphdebug.core.limits import MAX_DEPTH, MAX_STEP_BYTES
from graphdebug.core.text import one_line, read_text
from graphdebug.core.values import Json


@dataclass(frozen=True, slots=True)
class UserInput:
    value: Json
    text: str | None = None
    """What was typed, which a form that wants text takes in place of a number or a boolean.

    It is None for a value that was given as data.
    """
    is_stored: bool = False
    """True for a value from a stored run or a test, in which `<secret NAME>` is a reference."""


class ForAll(UserInput):
    """One answer for all the questions that are waiting at once."""


def read_user_input(text: str) -> UserInput:
    if text.startswith("@") and len(text) > 1:
        return parse_user_input(_read_file(text[1:]).removesuffix("\n"), text[1:])
    return parse_user_input(text)


def read_turns(file: str) -> list[UserInput]:
    """Returns an input for each line that is not blank. In a line, `@` names no file."""
    lines = enumerate(map(str.strip, _read_file(file).split("\n")), 1)
    is_json = file.lower().endswith((".json", ".jsonl", ".ndjson"))
    turns = [_parse(line, f"{file} line {n}", is_json=is_json) for n, line in lines if line]
    if not turns:
        raise UsageError(f"{file} is blank. Write each turn on a line of its own")
    return turns


def _read_file(name: str) -> str:
    file = Path(os.path.expanduser(name))
    if os.path.isfile(file) and file.stat().st_size > MAX_STEP_BYTES:
        raise UsageError(
            f"{name} is too large to store: a step may add {MAX_STEP_BYTES >> 20} MB."
            " Give the graph the file's path instead"
        )
    return read_text(file)


def parse_user_input(text: str, file: str = "") -> UserInput:
    """Parses `text` as JSON, or else keeps it as text. Raises UsageError for broken JSON."""
    return _parse(text, file or one_line(text, 40), is_json=file.lower().endswith(".json"))


def _parse(text: str, name: str, *, is_json: bool) -> UserInput:
    try:
        value = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError as error:
        if not (text.lstrip().startswith(("{", "[")) or is_json):
            return UserInput(text, text)
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            line = f"line {error.lineno}, " if "\n" in text else ""
            cause = f"{error.msg} at {line}column {error.colno}"
        raise UsageError(
            f"{name} is not valid JSON: {cause}. Fix it, or quote it as a JSON string to send text"
        ) from None
    if _is_too_deep(value):
        raise _too_deep(name)
    return UserInput(value, value if isinstance(value, str) else text)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"JSON has no number {text}")
    return number


def _is_too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = (item for item in level if isinstance(item, dict | list))
        level = [
            x for item in containers for x in (item.values() if isinstance(item, dict) else item)
        ]
    return bool(level)


def _too_deep(name: str) -> UsageError:
    return UsageError(f"{name} is nested over {MAX_DEPTH} deep. Flatten it")
