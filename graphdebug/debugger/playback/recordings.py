"""The file of recorded calls beside a test. People commit it, so old formats must stay readable."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from graphdebug.core.boundary import NOT_KEPT
from graphdebug.core.calls import STAND_IN, ReplySource, is_named
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.errors import UsageError
from graphdebug.core.limits import MAX_DEPTH
from graphdebug.core.records import from_json, to_json
from graphdebug.core.text import one_line, read_text
from graphdebug.core.values import Json
from graphdebug.debugger.playback.repeats import laid_out, with_repeats, without_repeats
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.debugger.replay.trace import Trace
from graphdebug.store import upgrades
from graphdebug.store.drafts import drafting
from graphdebug.store.model import LoadedCheckpoint, StoredCall

FORMAT = 3

_FOLDER_MARK = "<the project's folder>"
_MAX_NESTING = 4 * MAX_DEPTH
"""A value's stored form is nested more deeply than the value."""
_NEEDED_KEY = {"http": "status", "process": "status", "chance": "value", "mail": "refused"}
_NEEDED_KEY |= dict.fromkeys(("model", "tool", "node"), "ending")
_FLAGS: dict[ReplySource, str] = {
    "stub": "is_stub",
    "pretended": "is_pretended",
    "thread": "is_from_thread",
}


@dataclass(slots=True)
class Recordings:
    by_name: dict[str, Trace] = field(default_factory=dict)
    model: str = ""
    variables: list[str] = field(default_factory=list)
    """The names, never the values, of the provider's variables that were set."""

    @classmethod
    def read(cls, path: Path, folder: Path) -> Self:
        """Reads the file for a project that is now in `folder`. A missing file reads as empty."""
        if not path.exists():
            return cls()
        try:
            data = json.loads(read_text(path).replace(_FOLDER_MARK, _in_json(folder)))
            if data["format"] > FORMAT:
                raise UsageError(
                    f"{path.name} has format {data['format']}, newer than this graphdebug's"
                    f" ({FORMAT}). Upgrade graphdebug"
                )
            data = data | {"recordings": with_repeats(data["recordings"])}
            _check_depth(data)
            named = upgrades.recordings_file(data)["recordings"]
            by_name = {name: _read_trace(each) for name, each in named.items()}
            return cls(by_name, data["model"], data["variables"])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UsageError(
                f"{path} is damaged ({type(error).__name__}: {error})."
                " Restore it, or delete it and record again"
            ) from None

    def write(self, path: Path, folder: Path) -> None:
        """Writes the file, with each long value once, and a mark in place of `folder`."""
        named = {name: _trace_json(each) for name, each in self.by_name.items()}
        data = {"format": FORMAT, "model": self.model, "variables": self.variables}
        text = laid_out(data | {"recordings": without_repeats(named)})
        write_atomically(path, f"{_FOLDER_MARK.join(split_at_folder(text, _in_json(folder)))}\n")


def needed_calls(
    recorded: list[StoredCall],
    made: list[StoredCall],
    stubbed: Collection[str],
    read: Collection[str],
) -> list[StoredCall]:
    """Leaves out the tools and nodes that a test runs itself, or has a stub for in its own text.

    `made` has the calls of a run of that test. A file's old content stays only if it was `read`.
    """
    served = {c.name for c in made if c.source != "live" and not is_named(c.name, stubbed)}
    return [
        replace(each, response={"done": True})
        if each.type == "file" and each.name not in read
        else each
        for each in recorded
        if each.type not in ("tool", "node") or each.name in served
    ]


def portable_start(loaded: LoadedCheckpoint) -> LoadedCheckpoint:
    """Returns a checkpoint with only what a test needs to continue from it, and no file paths."""
    at = loaded.checkpoint
    checkpoint = Checkpoint(
        kind="input",
        status="stopped" if at.is_unfinished else at.status,
        next=at.next,
        next_tools=at.next_tools,
        interrupts=tuple(replace(each, stack=()) for each in at.interrupts),
    )
    return LoadedCheckpoint(checkpoint, {k: v for k, v in loaded.values.items() if k != "tally"})


def split_at_folder(text: str, folder: str) -> list[str]:
    """Splits `text` wherever it names `folder`, and not just a path that is spelled alike."""
    if folder == "/" or folder not in text:
        return [text]
    return re.split(rf"(?:(?<![\w.-])|(?<=\\[nt])){re.escape(folder)}(?![\w-]|\.\w)", text)


def recordings_path(test_file: Path) -> Path:
    return test_file.with_suffix(".recordings.json")


def write_atomically(path: Path, text: str) -> None:
    try:
        with drafting(path) as draft:
            # A lone surrogate becomes its escape, which JSON reads back.
            draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}. Name another file") from None


def _trace_json(trace: Trace) -> dict[str, Json]:
    data: dict[str, Json] = {}
    if period := trace.period:
        data["period"] = [int(period.start), int(period.end) + 1]
    if start := trace.start:
        data["start"] = {"checkpoint": to_json(start.checkpoint), "values": start.values}
    data["calls"] = [_call_json(call) for call in trace.calls if call.type == "model"]
    if others := [_call_json(call) for call in trace.calls if call.type != "model"]:
        data["others"] = others
    return data


def _call_json(call: StoredCall) -> dict[str, Json]:
    data: dict[str, Json] = {"node": call.node, "slot": call.slot}
    if call.type == "model":
        data["match"] = "occurrence" if call.is_loose else "prompt"
    else:
        data |= {"type": call.type, "name": call.name}
        if call.writes:
            data["writes"] = True
        if call.code:
            data["code"] = call.code
    # A model's stub is recorded as the response that it became.
    if call.source in _FLAGS and (call.type, call.source) != ("model", "stub"):
        data[_FLAGS[call.source]] = True
    return data | {"request": call.request, "response": call.response}


def _read_trace(data: dict[str, Json]) -> Trace:
    start = None
    if stored := data.get("start"):
        start = LoadedCheckpoint(from_json(Checkpoint, stored["checkpoint"]), stored["values"])
    return Trace(
        period=Period(*data["period"]) if "period" in data else None,
        start=start,
        calls=[_read_call(each) for each in (*data["calls"], *data.get("others", ()))],
    )


def _check_depth(data: Json) -> None:
    """Raises ValueError if the data is nested too deeply, or holds itself through `$same`."""
    level = [data]
    for _ in range(_MAX_NESTING):
        inner = (item for each in level for item in (each.values() if type(each) is dict else each))
        level = list({id(item): item for item in inner if type(item) in (dict, list)}.values())
    if level:
        raise ValueError(f"it is nested more than {_MAX_NESTING} deep")


def _has_response(call: dict[str, Json]) -> bool:
    response, type_ = call["response"], call.get("type", "model")
    if not (isinstance(response, dict) and response):
        return False
    if type_ == "model" and call.get(_FLAGS["thread"]):
        return {"content", "tool_calls", "message"} <= response.keys()
    if type_ == "model" and call["request"]["api"] != STAND_IN:
        return "content_type" in response and any(map(response.get, ("json", "lines", "events")))
    return NOT_KEPT in response or type_ not in _NEEDED_KEY or _NEEDED_KEY[type_] in response


def _read_call(data: dict[str, Json]) -> StoredCall:
    if not _has_response(data):
        raise ValueError(f"a call of {one_line(data['node'])} has no response")
    call = StoredCall(
        data["node"],
        data.get("slot", ""),
        fingerprint="",
        occurrence=0,
        request=data["request"],
        response=data["response"],
        type=data.get("type", "model"),
        name=data.get("name", ""),
        source=next((source for source, flag in _FLAGS.items() if data.get(flag)), "live"),
        is_loose=data.get("match") == "occurrence",
        writes=data.get("writes", False),
        code=data.get("code", ""),
    )
    return upgrades.upgraded_call(call)


def _in_json(folder: Path) -> str:
    return json.dumps(str(folder), ensure_ascii=False)[1:-1]
