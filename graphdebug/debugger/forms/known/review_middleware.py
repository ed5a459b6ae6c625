"""LangChain's HumanInTheLoopMiddleware, batched: one decision for each tool call, in order."""

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.paths import value_at
from graphdebug.core.values import Json
from graphdebug.debugger.forms.known.parts import TEXT, editable, objects_in, one_each, record
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import CURRENT, Schema


def recognise(interrupt: Interrupt) -> Form | None:
    actions = objects_in(value_at(interrupt.payload, ["action_requests"]))
    configs = objects_in(value_at(interrupt.payload, ["review_configs"]))
    decisions = []
    for index, action in enumerate(actions):
        # Two calls of one tool have a config each, and the one in the same place is its own.
        nearest = [*configs[index : index + 1], *configs]
        config = next((c for c in nearest if c.get("action_name") == action.get("name")), {})
        options = _options(action, config.get("allowed_decisions"))
        if not options:
            return None
        decisions.append({"title": str(action.get("name")), "oneOf": options})
    if not decisions:
        return None
    schema = record({"decisions": one_each(decisions)})
    gist = tuple((str(action.get("name")), _arguments_of(action)) for action in actions)
    return Form("known", schema, "HumanInTheLoopMiddleware", gist=gist)


def _arguments_of(action: dict[str, Json]) -> Json:
    return action.get("args", action.get("arguments", {}))


def _options(action: dict[str, Json], allowed: Json) -> list[Schema]:
    arguments = editable(_arguments_of(action))
    edited = record({"name": TEXT | {CURRENT: action.get("name")}, "args": arguments})
    options = {
        "approve": record({"type": {"const": "approve"}}),
        "edit": record({"type": {"const": "edit"}, "edited_action": edited}),
        "reject": record({"type": {"const": "reject"}, "message": TEXT}, optional=["message"]),
        "respond": record({"type": {"const": "respond"}, "message": TEXT | {"minLength": 1}}),
    }
    names = dict.fromkeys(map(str, allowed)) if isinstance(allowed, list) else {}
    return [options[name] for name in names if name in options]
