"""Describes and compares writes by their values, and gives each the form that a test states."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from graphdebug.core.boundary import LIBRARY_FILE
from graphdebug.core.calls import CallType
from graphdebug.core.paths import MISSING, format_path
from graphdebug.core.sql import parameter_names
from graphdebug.core.text import brief, one_line
from graphdebug.core.values import Json
from graphdebug.debugger.queries.differences import Difference, describe_value, word_differences
from graphdebug.debugger.queries.volatile import Tolerance
from graphdebug.store import upgrades
from graphdebug.store.model import StoredCall

_MAX_CHANGES = 8
_MAX_COMPARED = 500
_CONTEXT = 30
# Whether a folder or a database has to be made depends on the disk, and not on the code.
_NOT_COMPARED = ("folder made", "database made", "touched")


def writes_in(calls: Iterable[StoredCall]) -> list[StoredCall]:
    """Returns the writes that must stay the same from one run to the next."""
    return [
        call
        for call in calls
        if call.writes and not (call.type == "file" and call.request["action"] in _NOT_COMPARED)
        if not call.name.startswith(LIBRARY_FILE)
    ]


def unmatched_writes(
    olds: list[StoredCall], news: list[StoredCall], tolerance: Tolerance
) -> tuple[list[StoredCall], list[StoredCall]]:
    """Returns the writes of each side for which the same node has no equal one on the other."""
    due: dict[tuple[str, ...], list[StoredCall]] = defaultdict(list)
    for old in reversed(olds):
        due[old.node, old.type, old.name].append(old)
    left = []
    for new in news:
        peers = due[new.node, new.type, new.name]
        for index in range(len(peers))[::-1][:_MAX_COMPARED]:
            old = peers[index].request
            if tolerance.matches(old, upgrades.request_as_in(old, new.request)):
                del peers[index]
                break
        else:
            left.append(new)
    return [old for peers in due.values() for old in reversed(peers)], left


def whole_request(type_: CallType, name: str, request: Json) -> Json:
    """Returns a request with its method and URL, which HTTP keeps in the call's name."""
    if type_ != "http":
        return request
    method, _, url = name.partition(" ")
    return {"method": method, "url": url, **{k: v for k, v in (request or {}).items() if v}}


def pinned(type_: CallType, name: str, request: Json) -> dict[str, Json]:
    """Returns a write as a test states it. Its first key is its kind."""
    rest = {key: value for key, value in request.items() if value not in (None, {}, [])}
    match type_:
        case "sql":
            rest.pop("method", None)
            return {"sql": rest.pop("statement"), **rest}
        case "file" if "text" in rest:
            return {"file": name, rest["action"]: rest["text"]}
        case "file":
            return {"file": rest.pop("path"), **rest}
        case "process":
            return {"process": rest.pop("command"), **rest}
        case "mail":
            return {"mail": rest.pop("to", []), **rest}
        case "tool":
            return {"mcp": name, "arguments": request}
    return {type_: name.removeprefix("MCP tool "), **rest}


def describe_request_values(type_: CallType, name: str, request: Json, width: int = 200) -> str:
    """Returns what a request carries besides its name and its statement, or ""."""
    _, *values = pinned(type_, name, request).items()
    parts = (
        brief(value, width) if key in ("parameters", "body") else f"{key} {brief(value, width)}"
        for key, value in values
        if key not in ("action", "headers", "from")
    )
    return one_line(" ".join(parts), width)


def describe_request_changes(old: Json, differences: Iterable[Difference]) -> list[str]:
    """Returns a line for each difference from the request `old`, such as `amount 315 → 390`."""
    return [
        one_line(f"{_label_of(each, old)} {_change_in(each)}".strip(), 400)
        for each in islice(differences, _MAX_CHANGES)
    ]


def _label_of(difference: Difference, old: Json) -> str:
    match difference.path:
        case ("parameters", *rows, int(index)) if not rows[1:]:
            statement = old.get("statement") or old.get("sql") or ""
            if name := parameter_names(str(statement)).get(index):
                return name
        case ("parameters" | "body" | "arguments", str(), *_):
            return format_path(difference.path[1:])
    return format_path(difference.path)


def _change_in(difference: Difference) -> str:
    old, new = difference.left, difference.right
    if isinstance(old, str) and isinstance(new, str) and old.strip() != new.strip():
        return "".join(_changed_words(old, new)).strip()
    return f"{_shown(old)} → {_shown(new)}"


def _changed_words(old: str, new: str) -> Iterator[str]:
    """Yields a text's pieces, with each change as `old → new`.

    Unless one word is all that changed, each change is in brackets, to show where it ends.
    """
    pieces = word_differences(old, new)
    is_one_word = all(
        text.isprintable() and " " not in text for side, text in pieces if side != "both"
    )
    is_one_swap = [side for side, _ in pieces if side != "both"] == ["left", "right"]
    removed = added = ""
    for index, (side, text) in enumerate([*pieces, ("both", "")]):
        if side == "left":
            removed = text
        elif side == "right":
            added = text
        else:
            if removed or added:
                change = f"{removed or '∅'} → {added or '∅'}"
                yield change if is_one_word and is_one_swap else f"[{change}]"
            removed = added = ""
            start = text[:_CONTEXT] if index else ""
            yield f"{start}…{text[-_CONTEXT:]}" if len(text) > 2 * _CONTEXT else text


def _shown(value: Json) -> str:
    return "∅" if value is MISSING else describe_value(value)
