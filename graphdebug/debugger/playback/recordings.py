"""The file of model calls beside a test. People commit it, so old formats must stay readable."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from graphdebug.core.errors import UsageError
from graphdebug.core.text import read_text
from graphdebug.core.values import Json, to_bytes

FORMAT = 1


@dataclass(frozen=True, slots=True)
class RecordedCall:
    """One recorded model call."""

    node: str
    request: Json
    response: Json
    slot: str = ""
    """Which of a node's parallel tasks made it."""
    is_loose: bool = False
    """Its prompt differs between runs, so it is matched by node and occurrence."""


@dataclass(slots=True)
class Recordings:
    recorded_calls: dict[str, list[RecordedCall]] = field(default_factory=dict)
    """By the name that a test gives."""
    model: str = ""
    variables: list[str] = field(default_factory=list)
    """The names, never the values, of the provider's variables that were set."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads the file. A missing file reads as empty."""
        if not path.exists():
            return cls()
        try:
            data = json.loads(read_text(path))
            if data["format"] > FORMAT:
                raise UsageError(
                    f"{path.name} has format {data['format']}, newer than this graphdebug's"
                    f" ({FORMAT}). Upgrade graphdebug"
                )
            calls = [
                RecordedCall(
                    c["node"], c["request"], c["response"], c["slot"], c["match"] == "occurrence"
                )
                for c in data["calls"]
            ]
            recorded_calls = {
                name: [calls[i] for i in used] for name, used in data["recordings"].items()
            }
            return cls(recorded_calls, data["model"], data["variables"])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{path} is damaged ({type(error).__name__}: {error})."
                " Restore it, or delete it and record again"
            ) from None

    def write(self, path: Path) -> None:
        """Writes the file. A call that several branches share is written once."""
        calls: list[Json] = []
        indexes: dict[bytes, int] = {}

        def index_of(recorded_call: RecordedCall) -> int:
            match = "occurrence" if recorded_call.is_loose else "prompt"
            call = {"node": recorded_call.node, "slot": recorded_call.slot, "match": match}
            call |= {"request": recorded_call.request, "response": recorded_call.response}
            index = indexes.setdefault(to_bytes(call), len(calls))
            calls[index:] = calls[index:] or [call]
            return index

        used = {
            name: list(map(index_of, recorded_calls))
            for name, recorded_calls in self.recorded_calls.items()
        }
        data = {"format": FORMAT, "model": self.model, "variables": self.variables}
        text = json.dumps(data | {"recordings": used, "calls": calls}, indent=2, ensure_ascii=False)
        write_atomically(path, f"{text}\n")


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
