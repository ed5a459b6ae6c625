"""Finds the choices that a payload lists, and the part of the answer that they are for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from graphdebug.core.paths import MISSING, Path, value_at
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
_ASKS_TO_PICK = re.compile(r"\b(which|choose|pick|select)\b", re.I)
_SLASHED = re.compile(r"(?<![\w/.:-])\w{1,20}(?: ?/ ?\w{1,20}){1,6}(?![\w/])")
_BULLETED = re.compile(
    r"^ *(?:[-*•]|\d+[.)]) +(?:\*\*|[`'\"])([^*`'\"\n]{1,40}?):?(?:\*\*|[`'\"])", re.MULTILINE
)
_VALUE_KEYS = ("value", "id", "key", "action", "name", "label")
_MAX_CHOICES = 50
_MAX_PROMPT = 2_000


@dataclass(frozen=True, slots=True)
class _List:
    """Some values in the payload that may be choices."""

    name: str
    values: list[Json]
    is_plain: bool = False
    """True if the payload has it as a list of short values, and not as keys, objects or prose."""
    items: list[Json] = field(default_factory=list)
    """Its items, if they are objects or lists. `values` then has the id of each, if any."""
    beside: str = ""
    """The texts that stand beside it in the payload."""

    @property
    def is_decisions(self) -> bool:
        count = sum(bool(_DECISION.fullmatch(str(value))) for value in self.values)
        return count * 2 > len(self.values) > 1

    def shares(self, literals: list[Json]) -> bool:
        return bool(_spellings(self.values) & _spellings(literals))


def note_listed(payload: Json, readings: Readings) -> bool:
    """Adds the payload's choices to `readings`. Returns True if there were any."""
    lists = list(_lists_in(payload, "", depth=3))
    whole = [found for found in lists if found.items and _note_whole_options(found, readings)]
    lists = [found for found in lists if found.values and found not in whole]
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
    return bool(used or whole)


def _note_whole_options(found: _List, readings: Readings) -> bool:
    """Offers the items themselves where the source reads their fields, as in `plan["price"]`."""
    is_named = bool(_NAMED_AS_CHOICES.search(found.name))
    if is_named and not found.values and _is_unread(readings) and not readings[()].whole_options:
        add_new(readings[()].whole_options, *found.items)
        return True
    for path, reading in list(readings.items()):
        keys = readings.keys_in(path)
        columns = {key: [value_at(item, [key]) for item in found.items] for key in keys}
        shared = [key for key, column in columns.items() if MISSING not in column]
        lacks_key = any(readings[(*path, key)].is_needed for key in keys if key not in shared)
        # Where the source reads only the id, the ids are the choices.
        reads_fields = any(columns[key] != found.values for key in shared)
        # A list of drafts to edit has the answer's keys too, but its name is not an option's.
        is_offer = is_named or (len(found.items) > 1 and bool(_ASKS_TO_PICK.search(found.beside)))
        if is_offer and reads_fields and not lacks_key and not reading.whole_options:
            add_new(reading.whole_options, *found.items)
            return True
    return False


def _lists_in(value: Json, name: str, depth: int, beside: str = "") -> Iterator[_List]:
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
        elif all(isinstance(item, dict | list) for item in value):
            key = next((k for k in _VALUE_KEYS if all(_has(item, k) for item in value)), None)
            ids = [item[key] for item in value] if key else []
            yield _List(name, ids, items=value, beside=beside)
    elif isinstance(value, dict) and depth:
        texts = [inner for inner in value.values() if isinstance(inner, str)]
        if name and 1 < len(value) <= _MAX_CHOICES and len(texts) == len(value):
            yield _List(name, list(value))
        beside = " ".join(text[-_MAX_PROMPT:] for text in texts)
        for key, inner in value.items():
            yield from _lists_in(inner, key, depth - 1, beside)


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
    """Returns the part of the answer that a list of decisions is for, where no name says so."""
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
