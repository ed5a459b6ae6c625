"""Finds the choices that a payload lists, and the part of the answer that they are for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from graphdebug.core.paths import Path
from graphdebug.core.values import Json
from graphdebug.debugger.forms.inferred.readings import Readings, add_new

_NAMED_AS_CHOICES = re.compile(
    r"option|choice|allowed|valid_|available|possible|button|^(actions|decisions|enum)$", re.I
)
_NAMED_AS_DECISION = re.compile(r"action|decision|choice|select|option|status|verdict|type", re.I)
_DECISION = re.compile(
    r"(y|yes|n|no|ok|approved?|reject(ed)?|accept|decline|deny|confirm|cancel|edit|revise|modify"
    r"|continue|proceed|stop|abort|skip|retry)",
    re.I,
)
_ASKS = re.compile(r"(?:\b(?:which|choose|pick|select|options?|reply with)\b.*|\?)\s*\Z", re.I)
_SLASHED = re.compile(r"(?<![\w/.:-])\w{1,20}(?: ?/ ?\w{1,20}){1,6}(?![\w/])")
_BULLETED = re.compile(
    r"^ *(?:[-*•]|\d+[.)]) +(?:\*\*|[`'\"])([^*`'\"\n]{1,40}?):?(?:\*\*|[`'\"])", re.MULTILINE
)
_VALUE_KEYS = ("value", "id", "key", "action", "name", "label")
_MAX_CHOICES = 50
_MAX_PROMPT = 2_000


@dataclass(frozen=True, slots=True)
class _List:
    name: str
    values: list[Json]
    is_plain: bool = False
    """True if it is a list of short values, and not as keys, objects or prose."""

    @property
    def is_decisions(self) -> bool:
        count = sum(bool(_DECISION.fullmatch(str(value))) for value in self.values)
        return count * 2 > len(self.values) > 1

    def shares(self, literals: list[Json]) -> bool:
        return bool(_spellings(self.values) & _spellings(literals))


def note_listed(payload: Json, readings: Readings) -> bool:
    """Adds the payload's choices to `readings`. Returns True if there were any."""
    lists = list(_lists_in(payload, "", depth=3))
    named = [found for found in lists if _NAMED_AS_CHOICES.search(found.name)]
    plain = [found for found in lists if found.is_plain]
    # The strongest evidence comes first. The weakest is that there is no other list.
    likely = [*named, *(found for found in lists if found.is_decisions)]
    placed = [(found, _compared_with(found, readings)) for found in (*likely, *lists)]
    placed += [(found, _named_like(found, readings)) for found in (*named, *plain)]
    placed += [(found, _free_part(found, readings)) for found in likely]
    if len(plain) == 1 and _is_unread(readings):
        placed.append((plain[0], ()))
    used: list[_List] = []
    for found, path in placed:
        if path is not None and found not in used and not readings[path].listed:
            add_new(readings[path].listed, *found.values)
            used.append(found)
    return bool(used)


def _lists_in(value: Json, name: str, depth: int) -> Iterator[_List]:
    if isinstance(value, str):
        prompt = value[-_MAX_PROMPT:]
        marked = list(_BULLETED.finditer(prompt))
        # A list that follows no question is more likely a draft, or a summary.
        if 1 < len(marked) <= _MAX_CHOICES and _ASKS.search(prompt[: marked[0].start()]):
            yield _List("options", [each[1] for each in marked])
        for match in _SLASHED.finditer(prompt):
            words = [word.strip() for word in match[0].split("/")]
            is_bracketed = match.string[match.start() - 1 : match.start()] in ("(", "[")
            found = _List("options" if is_bracketed and words[0].isalpha() else "", words)
            if found.name or found.is_decisions:
                yield found
    elif isinstance(value, list) and 0 < len(value) <= _MAX_CHOICES:
        if all(isinstance(item, str | int | float) for item in value):
            is_short = all(len(str(item)) <= 40 and str(item).count(" ") < 4 for item in value)
            yield _List(name, value, is_plain=is_short and len(value) > 1)
        elif key := next((k for k in _VALUE_KEYS if all(_has(item, k) for item in value)), None):
            yield _List(name, [item[key] for item in value])
    elif isinstance(value, dict) and depth:
        if (
            name
            and 1 < len(value) <= _MAX_CHOICES
            and all(isinstance(v, str) for v in value.values())
        ):
            yield _List(name, list(value))
        for key, inner in value.items():
            yield from _lists_in(inner, key, depth - 1)


def _has(item: Json, key: str) -> bool:
    return isinstance(item, dict) and isinstance(item.get(key), str | int)


def _spellings(values: list[Json]) -> set[str]:
    return {str(value).lower() for value in values}


def _compared_with(found: _List, readings: Readings) -> Path | None:
    paths = [path for path, reading in readings.items() if found.shares(reading.literals)]
    return max(paths, key=len, default=None)


def _named_like(found: _List, readings: Readings) -> Path | None:
    """Returns the key that a list is named after: `carrier` for `carriers` or `carrier_options`."""
    words = found.name.lower().split("_")
    for path, reading in readings.items():
        key = str(path[-1]).lower() if path else ""
        is_named = key and key != found.name.lower() and {key, f"{key}s"} & set(words)
        if is_named and _could_take(found, reading.literals, reading.types):
            return path
    return None


def _free_part(found: _List, readings: Readings) -> Path | None:
    keys = readings.keys_in(())
    if len(keys) > 1:
        keys = [key for key in keys if _NAMED_AS_DECISION.search(str(key))][:1]
    if readings.keys_in(()) and not keys:
        return None
    reading = readings[tuple(keys)]
    # With `if answer:`, offering "no" would approve.
    is_flag = isinstance(reading.default, bool) or (reading.is_tested and found.is_decisions)
    if is_flag and "string" not in reading.types:
        return None
    return tuple(keys) if _could_take(found, reading.literals, reading.types) else None


def _could_take(found: _List, literals: list[Json], types: list[str]) -> bool:
    kinds = {"string"} if isinstance(found.values[0], str) else {"integer", "number", "boolean"}
    # Decisions that the source never names are for some other part, or for none.
    return not (literals and found.is_decisions) and (not types or bool(kinds & set(types)))


def _is_unread(readings: Readings) -> bool:
    reading = readings[()]
    is_decided = reading.literals or reading.is_tested or reading.bounds
    return not is_decided and not reading.types
