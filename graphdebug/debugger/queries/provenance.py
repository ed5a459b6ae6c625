"""Answers "who wrote this?" for a value in the state."""

from dataclasses import dataclass

from graphdebug.core import patch
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.events import NodeEvent
from graphdebug.core.paths import MISSING, Path, value_at
from graphdebug.core.values import Json, same
from graphdebug.store.history import History

_PAGE = 500


@dataclass(frozen=True, slots=True)
class Write:
    checkpoint: Checkpoint
    writers: tuple[str, ...]
    """The nodes that wrote it, or none for an input or an edit."""
    before: Json
    after: Json


async def writes_to(
    history: History, branch: int, step: int, path: Path, scope: str = "", newest: int = 200
) -> list[Write]:
    """Returns the steps up to `step` that changed the value at `path`, newest first."""
    place = ("scopes", scope, *path) if scope else ("state", *path)
    found: list[Write] = []
    for last in range(step, -1, -_PAGE):
        first = max(last - _PAGE + 1, 0)
        values = (await history.load(branch, first - 1)).values if first else None
        changes = []
        for number, each in enumerate(await history.patches(branch, first, last), first):
            before, values = value_at(values, place), patch.apply(values, each)
            after = value_at(values, place)
            if not same(before, after) and not (scope and after is MISSING):
                changes.append((number, before, after))
        for number, before, after in changes[::-1][: newest - len(found)]:
            [checkpoint] = await history.checkpoints(branch, number, number)
            found.append(
                Write(checkpoint, await _writers(history, branch, checkpoint, path), before, after)
            )
        if len(found) >= newest:
            break
    return found


async def _writers(
    history: History, branch: int, checkpoint: Checkpoint, path: Path
) -> tuple[str, ...]:
    if checkpoint.kind in ("input", "edit"):
        return ()
    events = [event for _, event in await history.events(branch, checkpoint.step, checkpoint.step)]
    updates = [event for event in events if isinstance(event, NodeEvent)]
    named = [each.node for each in updates if value_at(each.update, path[:1]) is not MISSING]
    # A tool's update, or a change made in place, is in no node's update.
    active = [event.node for event in events if event.node]
    return tuple(dict.fromkeys(named or active or checkpoint.next))
