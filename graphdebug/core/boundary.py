"""Describes I/O: a call that leaves the process, or a value of chance that comes into it."""

import base64
import hashlib
from dataclasses import dataclass

from graphdebug.core.calls import IoType, ReplySource, name_in
from graphdebug.core.events import CallEvent, EffectEvent, EffectType, Task
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.text import cut, plural
from graphdebug.core.values import Json

NOT_KEPT = "not_kept"
"""The one key of a reply that could not be recorded. Its value says why."""
FRESH_CLOCK = "<clock>"
"""Is reported as a generated id if the user's code has read a clock that no test can replay."""
LIBRARY_FILE = "<library>/"
"""Starts the name of a file that a script's library keeps for itself. Its writes are minor."""
TOO_LARGE = f"it is over {MAX_IO_BYTES >> 20} MB"

_OWNER_MARK = " | "
_MAX_DETAIL = 200
_EFFECT_TYPES: dict[IoType, EffectType] = {"sql": "database", "file": "file", "process": "process"}


@dataclass(eq=False, repr=False, slots=True)
class Io:
    """One call. An adapter fills in the fields up to `is_minor`, and the boundary the rest."""

    type: IoType
    name: str
    """What it acts on, without its values, as in `shop: INSERT INTO refunds`."""
    request: Json
    writes: bool = False
    empty: Json = None
    """The reply of an empty success, if it can have one."""
    is_minor: bool = False
    """True for a write that only serves others, such as a commit. A dry run never holds it."""
    id: str = ""
    node: str = ""
    slot: str = ""
    task: Task | None = None
    file: str = ""
    line: int = 0
    recorded_line: int = 0
    """In a worker that records lines, the number of the line that opened the file."""
    source: ReplySource = "live"
    response: Json = None

    @property
    def is_served(self) -> bool:
        """True if it must not be sent, and `response` is its reply."""
        return self.source != "live"

    @property
    def effect(self) -> tuple[EffectType, str]:
        """Its type and its detail as an effect."""
        detail = self.name
        if self.type == "sql":
            statement = " ".join(cut(self.request["statement"], _MAX_DETAIL).split())
            detail = f"{self.name.rpartition(': ')[0]}: {statement}"
        elif self.type == "file" and "text" not in self.request:
            detail = f"{self.name} ({self.request['action']})"
        elif self.type == "process":
            command = self.request["command"]
            detail = command if isinstance(command, str) else " ".join(command)
        return _EFFECT_TYPES.get(self.type, "request"), detail

    def as_event(self) -> CallEvent | EffectEvent:
        event: CallEvent | EffectEvent
        if self.is_served or not (self.writes or self.type == "http"):
            event = CallEvent(self.node, self.type, self.name, self.source, self._summary())
        else:
            event = EffectEvent(self.node, *self.effect, self.file, self.line, self.type, self.name)
        event.call, event.task = self.id, self.task
        event.request, event.writes = self.request, self.writes
        return event

    def _summary(self) -> str:
        match self.response:
            case {"error": {"args": [str(message), *_]}}:
                return f"failed: {message[:_MAX_DETAIL]}"
            case {"status": int(status), "text": str(text)}:
                return f"{status} {text[:_MAX_DETAIL]}".strip()
            case {"status": int(status)}:
                return f"status {status}"
            case {"rows": list(rows), "columns": [_, *_]}:
                return plural(len(rows), "row")
        return ""


def slot_for(node: str, owner: str) -> str:
    """Returns the slot of I/O that a tool call, or one of a node's parallel tasks, makes."""
    return node if owner == node else f"{node}{_OWNER_MARK}{owner}"


def node_in(slot: str) -> str:
    return slot.partition(_OWNER_MARK)[0]


def owner_in(slot: str) -> str:
    """Returns the name of the tool that made some I/O, or else its node's."""
    node, _, owner = slot.partition(_OWNER_MARK)
    return name_in(owner) if owner.startswith("tool:") else node


def content_json(data: bytes) -> Json:
    """Returns bytes as text if they are UTF-8. Past the bound, only their hash is kept."""
    if len(data) > MAX_IO_BYTES:
        return {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def content_bytes(content: Json) -> bytes | None:
    """Undoes `content_json`, or returns None if that has kept only a hash."""
    if isinstance(content, str):
        return content.encode()
    return base64.b64decode(content["base64"]) if "base64" in content else None
