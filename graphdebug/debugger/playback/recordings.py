"""The file of recorded calls beside a test. People commit it, so old formats must stay readable."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from graphdebug.core.calls import CallType
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.errors import UsageError
from graphdebug.core.records import from_json, to_json
from graphdebug.core.text import read_text
from graphdebug.core.values import Json
from graphdebug.debugger.playback.repeats import laid_out, with_repeats, without_repeats
from graphdebug.debugger.queries.clock_text import Period
from graphdebug.store import upgrades
from graphdebug.store.model import LoadedCheckpoint

FORMAT = 2

_FOLDER_MARK = "<the project's folder>"


@dataclass(frozen=True, slots=True)
class RecordedCall:
    """One recorded call."""

    node: str
    request: Json
    response: Json
    slot: str = ""
    """Which of a node's parallel tasks made it."""
    is_loose: bool = False
    """Its prompt differs between runs, so it is matched by node and occurrence."""
    type: CallType = "model"
    name: str = ""
    is_stub: bool = False


@dataclass(frozen=True, slots=True)
class Recording:
    """What one test replays."""

    calls: list[RecordedCall] = field(default_factory=list)
    period: Period | None = None
    """When the calls were made, which tells the dates in them that were that run's own."""
    start: LoadedCheckpoint | None = None
    """The checkpoint that the test starts from, if it does not start with an input."""
    others: list[RecordedCall] = field(default_factory=list)
    """The calls of tools, nodes and web services. `calls` has those of models."""

    @property
    def has_calls(self) -> bool:
        return bool(self.calls or self.others)


@dataclass(slots=True)
class Recordings:
    by_name: dict[str, Recording] = field(default_factory=dict)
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
            named = upgrades.recordings_file(data)["recordings"]
            by_name = {name: _read_recording(each) for name, each in named.items()}
            return cls(by_name, data["model"], data["variables"])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{path} is damaged ({type(error).__name__}: {error})."
                " Restore it, or delete it and record again"
            ) from None

    def write(self, path: Path, folder: Path) -> None:
        """Writes the file, with each long value once, and a mark in place of `folder`."""
        named = {name: _recording_json(each) for name, each in self.by_name.items()}
        data = {"format": FORMAT, "model": self.model, "variables": self.variables}
        text = laid_out(data | {"recordings": without_repeats(named)})
        write_atomically(path, f"{_FOLDER_MARK.join(split_at_folder(text, _in_json(folder)))}\n")


def split_at_folder(text: str, folder: str) -> list[str]:
    """Splits `text` wherever it names `folder`, and not just a path that is spelled alike."""
    if folder == "/" or folder not in text:
        return [text]
    return re.split(rf"(?:(?<![\w.-])|(?<=\\[nt])){re.escape(folder)}(?![\w-]|\.\w)", text)


def recordings_path(test_file: Path) -> Path:
    return test_file.with_suffix(".recordings.json")


def write_atomically(path: Path, text: str) -> None:
    """Writes a file atomically, so that a reader or a crash never leaves half of it in use."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A lone surrogate becomes its escape, which JSON reads back.
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
    except OSError as error:
        raise UsageError(f"can't write {path}: {error.strerror}. Name another file") from None


def _recording_json(recording: Recording) -> dict[str, Json]:
    data: dict[str, Json] = {}
    if period := recording.period:
        data["period"] = [int(period.start), int(period.end) + 1]
    if start := recording.start:
        data["start"] = {"checkpoint": to_json(start.checkpoint), "values": start.values}
    data["calls"] = [
        {
            "node": call.node,
            "slot": call.slot,
            "match": "occurrence" if call.is_loose else "prompt",
            "request": call.request,
            "response": call.response,
        }
        for call in recording.calls
    ]
    if recording.others:
        data["others"] = list(map(to_json, recording.others))
    return data


def _read_recording(data: dict[str, Json]) -> Recording:
    calls = [
        RecordedCall(c["node"], c["request"], c["response"], c["slot"], c["match"] == "occurrence")
        for c in data["calls"]
    ]
    start = data.get("start")
    return Recording(
        calls,
        Period(*data["period"]) if "period" in data else None,
        start and LoadedCheckpoint(from_json(Checkpoint, start["checkpoint"]), start["values"]),
        [from_json(RecordedCall, each) for each in data.get("others", ())],
    )


def _in_json(folder: Path) -> str:
    return json.dumps(str(folder), ensure_ascii=False)[1:-1]
