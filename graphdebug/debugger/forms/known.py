"""The forms of payloads that follow a framework's own convention.

Each convention is a function that returns a form, or None for a payload that is not its own.
"""

import copy
from collections.abc import Collection, Sequence

from graphdebug.core.checkpoints import ALIASES, CURRENT, Interrupt
from graphdebug.core.engine_specs import GENKIT
from graphdebug.core.graph import Graph
from graphdebug.core.paths import value_at
from graphdebug.core.values import Json
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import GUESS, Schema

_TEXT: Schema = {"type": "string"}
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


def known_form(interrupt: Interrupt, graph: Graph) -> Form | None:
    """Returns the form of the payload's convention. It may add to a declared schema."""
    if interrupt.schema:
        return _tool_approval(interrupt) or _genkit_restart(interrupt, graph)
    payload = interrupt.payload
    return _agent_inbox(payload) or _ask_user(payload) or _review_middleware(payload)


def _review_middleware(payload: Json) -> Form | None:
    """LangChain's HumanInTheLoopMiddleware, batched: one decision for each tool call, in order."""
    actions = _objects_in(value_at(payload, ["action_requests"]))
    configs = _objects_in(value_at(payload, ["review_configs"]))
    decisions = []
    for index, action in enumerate(actions):
        # Two calls of one tool have a config each, and the one in the same place is its own.
        nearest = [*configs[index : index + 1], *configs]
        config = next((c for c in nearest if c.get("action_name") == action.get("name")), {})
        options = _review_options(action, config.get("allowed_decisions"))
        if not options:
            return None
        decisions.append({"title": str(action.get("name")), "oneOf": options})
    if not decisions:
        return None
    schema = _record({"decisions": _fixed_list(decisions)})
    gist = tuple((str(action.get("name")), _arguments_of(action)) for action in actions)
    return Form("known", schema, "HumanInTheLoopMiddleware", gist=gist)


def _arguments_of(action: dict[str, Json]) -> Json:
    return action.get("args", action.get("arguments", {}))


def _review_options(action: dict[str, Json], allowed: Json) -> list[Schema]:
    arguments = _editable(_arguments_of(action))
    edited = _record({"name": _TEXT | {CURRENT: action.get("name")}, "args": arguments})
    options = {
        "approve": _record({"type": {"const": "approve"}}),
        "edit": _record({"type": {"const": "edit"}, "edited_action": edited}),
        "reject": _record({"type": {"const": "reject"}, "message": _TEXT}, optional=["message"]),
        "respond": _record({"type": {"const": "respond"}, "message": _TEXT | {"minLength": 1}}),
    }
    names = dict.fromkeys(map(str, allowed)) if isinstance(allowed, list) else {}
    return [options[name] for name in names if name in options]


def _tool_approval(interrupt: Interrupt) -> Form | None:
    """The same middleware, for each call. It declares a schema, and we add the call's arguments."""
    arguments = value_at(interrupt.payload, ["args"])
    if value_at(interrupt.payload, ["type"]) != "tool_approval" or not isinstance(arguments, dict):
        return None
    schema = copy.deepcopy(interrupt.schema)
    edited = value_at(schema, ["$defs", "EditedAction", "properties", "args"])
    if not isinstance(edited, dict):
        return None
    model = value_at(schema, ["$defs", str(edited.get("$ref")).rpartition("/")[2]])
    fields = value_at(model if "$ref" in edited else edited, ["properties"])
    if isinstance(fields, dict) and fields:
        for key, value in arguments.items():
            if isinstance(fields.get(key), dict):
                fields[key][CURRENT] = value
    else:
        edited[CURRENT] = arguments
    return Form("declared", schema, "HumanInTheLoopMiddleware's schema")


def _agent_inbox(payload: Json) -> Form | None:
    """Agent Inbox: requests with an `action_request` and a `config`, answered by a list."""
    responses, gist = [], []
    for request in _objects_in([payload] if isinstance(payload, dict) else payload):
        action, config = request.get("action_request"), request.get("config")
        if not isinstance(action, dict) or not isinstance(config, dict):
            return None
        options = [option for flag, option in _inbox_options(action).items() if config.get(flag)]
        if not options:
            return None
        responses.append({"title": str(action.get("action")), "oneOf": options})
        gist.append((str(action.get("action")), action.get("args", {})))
    if not responses:
        return None
    return Form("known", _fixed_list(responses), "Agent Inbox", gist=tuple(gist))


def _inbox_options(action: dict[str, Json]) -> dict[str, Schema]:
    name = _TEXT | {CURRENT: action.get("action")}
    edited = _record({"action": name, "args": _editable(action.get("args", {}))})
    return {
        "allow_accept": _inbox_response("accept", None, "approve"),
        "allow_edit": _inbox_response("edit", edited),
        "allow_respond": _inbox_response("response", _TEXT | {"minLength": 1}, "respond"),
        "allow_ignore": _inbox_response("ignore", None, "reject"),
    }


def _inbox_response(kind: str, arguments: Schema | None, *aliases: str) -> Schema:
    if arguments is None:
        # Clients differ in what they put here: null, the request, or nothing at all.
        unused = {CURRENT: None, "readOnly": True}
        schema = _record({"type": {"const": kind}, "args": unused}, optional=["args"])
    else:
        schema = _record({"type": {"const": kind}, "args": arguments})
    return schema | {ALIASES: list(aliases)}


def _ask_user(payload: Json) -> Form | None:
    """Deep Agents' `ask_user` tool: a list of questions, each answered with text."""
    questions = _objects_in(value_at(payload, ["questions"]))
    if not questions or payload.get("type") != "ask_user" or "tool_call_id" not in payload:
        return None
    answered = _record({"answers": _fixed_list([_answer_to(question) for question in questions])})
    cancelled = _record({"status": {"const": "cancelled"}})
    options = [answered | {"title": "answer"}, cancelled | {"title": "cancel"}]
    return Form("known", {"anyOf": options}, "Deep Agents' ask_user")


def _answer_to(question: dict[str, Json]) -> Schema:
    title = {"title": str(question.get("question"))}
    values = [choice.get("value") for choice in _objects_in(question.get("choices"))]
    # The tool always takes other text beside its choices.
    return title | ({"anyOf": [{"enum": values}, _TEXT]} if values else _TEXT)


def _genkit_restart(interrupt: Interrupt, graph: Graph) -> Form | None:
    """A Genkit tool that is restarted finds its answer in `resumed_metadata`. Adds those keys."""
    tool = graph.node(interrupt.path) if graph.engine == GENKIT.name else None
    if not (tool and tool.source):
        return None
    from graphdebug.debugger.forms.inferred import attribute_form  # Most commands never need it.

    metadata = attribute_form(tool.source, "resumed_metadata", interrupt, graph)
    if not metadata:
        return None
    schema = copy.deepcopy(interrupt.schema)
    for option in schema.get("oneOf", ()):
        if option["properties"]["type"]["const"] in ("approve", "edit"):
            option["properties"]["metadata"] = {"type": "object", GUESS: metadata.schema}
    return Form("declared", schema, "the tool's approval, and its source", metadata.evidence)


def _record(properties: dict[str, Schema], optional: Collection[str] = ()) -> Schema:
    required = [key for key in properties if key not in optional]
    return {"type": "object", "properties": properties, "required": required}


def _fixed_list(items: Sequence[Schema]) -> Schema:
    """Returns the schema of a list with exactly these items, in order."""
    count = len(items)
    return {"type": "array", "prefixItems": list(items), "minItems": count, "maxItems": count}


def _editable(arguments: Json) -> Schema:
    """Returns a schema for editing a tool's current arguments. It allows other arguments too."""
    if not isinstance(arguments, dict) or not arguments:
        return {CURRENT: arguments}
    properties = {
        key: ({"type": _TYPES[type(value)]} if type(value) in _TYPES else {}) | {CURRENT: value}
        for key, value in arguments.items()
    }
    return _record(properties, optional=properties) | {"additionalProperties": True}


def _objects_in(value: Json) -> list[dict[str, Json]]:
    """Returns `value` if it is a list of objects, or else an empty list."""
    is_objects = isinstance(value, list) and all(isinstance(item, dict) for item in value)
    return value if is_objects else []
