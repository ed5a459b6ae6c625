"""A branch and its events as the JSON that `--json` prints."""

from collections import defaultdict
from collections.abc import Iterable

from graphdebug.core.calls import Stub
from graphdebug.core.chat import output_of
from graphdebug.core.checkpoints import Checkpoint, Decision, GraphWarning, Interrupt
from graphdebug.core.events import Event
from graphdebug.core.records import from_json, to_json, to_tagged_json
from graphdebug.core.references import resolve
from graphdebug.core.values import Json, to_bytes
from graphdebug.debugger.queries.differences import shared_length
from graphdebug.debugger.queries.questions import form_of
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.store.history import History
from graphdebug.store.model import LoadedCheckpoint, Ref

_MIN_REPEAT = 10

_Window = tuple[int, ...]


def output_at(loaded: LoadedCheckpoint) -> str | None:
    """Returns the graph's last reply, if its turn is over."""
    return output_of(loaded.state) if loaded.checkpoint.status == "done" else None


async def branch_report(
    history: History,
    branch: int,
    loaded: LoadedCheckpoint,
    model_calls: dict[str, int] | None = None,
) -> dict[str, Json]:
    """Returns the report of `branch` as it was at `loaded`."""
    checkpoint = loaded.checkpoint
    landmarks = await history.landmarks(branch, 0, checkpoint.step)
    warnings = dict.fromkeys(warning for each in landmarks for warning in each.warnings)
    warnings |= dict.fromkeys(from_json(GraphWarning, each) for each in totals_of(loaded).warnings)
    failure, standing = checkpoint.failure, await history.standing(branch)
    intents = standing.intents if checkpoint.step == await history.tip(branch) else []
    graph = await history.graph(checkpoint.code)
    return {
        "branch": str(Ref(history.run, branch)),
        "live": standing.kind == "live",
        "guard": checkpoint.guard,
        "running": standing.is_running,
        "status": checkpoint.status,
        "step": checkpoint.step,
        "path": await history.path(branch, checkpoint.step),
        "next": list(checkpoint.next),
        "input": resolve([each.input for each in landmarks if each.kind == "input"][-1]),
        "state": loaded.state,
        "output": output_at(loaded),
        "interrupts": [await _asked(history, checkpoint, each) for each in checkpoint.interrupts],
        "decisions": [decision_report(made) for each in landmarks for made in each.decisions],
        "model_calls": model_calls or {"live": 0, "recorded": 0},
        "tokens": totals_of(loaded).tokens,
        "nodes": {node: to_json(each) for node, each in totals_of(loaded).by_node().items()},
        "store": loaded.store,
        "globals": loaded.globals,
        "not_rewound": [*graph.not_rewound, *loaded.values.get("unrewound", ())],
        **({"left_out": graph.left_out} if graph.left_out else {}),
        "code_versions": totals_of(loaded).versions,
        "warnings": [
            {"node": each.node, "file": each.file, "line": each.line, "message": each.message}
            for each in warnings
        ],
        "held": checkpoint.held and checkpoint.held.report(),
        "unsettled_writes": [
            {"node": each.node, "tool": each.tool, "effect": each.effect}
            for each in intents
            if not each.has_result
        ],
        "stubs": [stub_report(stub) for stub in checkpoint.stubs],
        "error": str(failure) if failure else None,
        "traceback": (failure and failure.traceback) or None,
    }


def stub_report(stub: Stub) -> dict[str, Json]:
    report = {"kind": stub.type, "name": stub.name, "action": stub.action}
    only = {"node": stub.only.node} if stub.only else {}
    return report | only | {"value": resolve(stub.value), "used": bool(stub.used_at)}


def decision_report(decision: Decision) -> dict[str, Json]:
    asked = decision.interrupt
    report = {"number": decision.number, "node": asked.node, "answer": resolve(decision.answer)}
    extras = {"goto": decision.goto, "update": resolve(decision.update)}
    return report | _task_of(asked) | {key: value for key, value in extras.items() if value}


def _task_of(interrupt: Interrupt) -> dict[str, Json]:
    return {"task": to_json(interrupt.task)} if interrupt.task else {}


async def _asked(history: History, checkpoint: Checkpoint, interrupt: Interrupt) -> Json:
    form = await form_of(history, checkpoint, interrupt)
    inside = {"scope": list(interrupt.scope), "state": interrupt.state} if interrupt.scope else {}
    return {
        "id": interrupt.id,
        "node": interrupt.node,
        "payload": interrupt.payload,
        "form": {"source": form.source, "schema": form.schema},
        **inside,
        **_task_of(interrupt),
    }


def printed_events(events: Iterable[tuple[int, Event]]) -> list[dict[str, Json]]:
    """Returns events as JSON, with a reference in place of messages that an earlier event had."""
    repeats: dict[tuple[str, ...], _Repeats] = defaultdict(_Repeats)

    def shortened(value: Json, path: tuple[str, ...], index: int) -> Json:
        if isinstance(value, dict) and len(path) < 2:
            return {key: shortened(part, (*path, key), index) for key, part in value.items()}
        is_long = isinstance(value, list) and len(value) >= _MIN_REPEAT
        return repeats[path].shorten(value, index) if is_long else value

    return [
        {"step": step, **shortened(to_tagged_json(event), (), index)}
        for index, (step, event) in enumerate(events)
    ]


class _Repeats:
    """Finds what the lists at one place in the events have in common."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        """Equal items have one number."""
        self._known: dict[int, tuple[int, Json]] = {}
        """By its id, each item's number. The item is kept, so that the id stays its own."""
        self._lists: dict[int, list[int]] = {}
        self._places: dict[_Window, tuple[int, int]] = {}
        """The latest event that has these items in a row, and where they start in it."""

    def shorten(self, items: list[Json], event: int) -> list[Json]:
        numbers = self._lists[event] = list(map(self._number_of, items))
        windows = list(zip(*(numbers[n:] for n in range(_MIN_REPEAT)), strict=False))
        short: list[Json] = []
        at = 0
        while at < len(items):
            place = self._places.get(windows[at]) if at < len(windows) else None
            if place and isinstance(items[at], dict):
                earlier, start = place
                count = shared_length(self._lists[earlier][start:], numbers[at:])
                short.append({"$repeats": earlier, "start": start, "count": count})
                at += count
            else:
                short.append(items[at])
                at += 1
        self._places.update((windows[n], (event, n)) for n in reversed(range(len(windows))))
        return short

    def _number_of(self, item: Json) -> int:
        if id(item) not in self._known:
            number = self._numbers.setdefault(to_bytes(item), len(self._numbers))
            self._known[id(item)] = number, item
        return self._known[id(item)][0]
