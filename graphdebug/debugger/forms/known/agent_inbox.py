"""Agent Inbox: requests with an `action_request` and a `config`, answered by a list."""

from graphdebug.core.checkpoints import Interrupt
from graphdebug.core.values import Json
from graphdebug.debugger.forms.known.parts import TEXT, editable, objects_in, one_each, record
from graphdebug.debugger.forms.model import Form
from graphdebug.debugger.forms.shapes import ALIASES, CURRENT, Schema


def recognise(interrupt: Interrupt) -> Form | None:
    payload = interrupt.payload
    responses, gist = [], []
    for request in objects_in([payload] if isinstance(payload, dict) else payload):
        action, config = request.get("action_request"), request.get("config")
        if not isinstance(action, dict) or not isinstance(config, dict):
            return None
        options = [option for flag, option in _options(action).items() if config.get(flag)]
        if not options:
            return None
        responses.append({"title": str(action.get("action")), "oneOf": options})
        gist.append((str(action.get("action")), action.get("args", {})))
    return (
        Form("known", one_each(responses), "Agent Inbox", gist=tuple(gist)) if responses else None
    )


def _options(action: dict[str, Json]) -> dict[str, Schema]:
    name = TEXT | {CURRENT: action.get("action")}
    edited = record({"action": name, "args": editable(action.get("args", {}))})
    return {
        "allow_accept": _response("accept", None, "approve"),
        "allow_edit": _response("edit", edited),
        "allow_respond": _response("response", TEXT | {"minLength": 1}, "respond"),
        "allow_ignore": _response("ignore", None, "reject"),
    }


def _response(kind: str, arguments: Schema | None, *aliases: str) -> Schema:
    if arguments is None:
        # Clients differ in what they put here: null, the request, or nothing at all.
        schema = record(
            {"type": {"const": kind}, "args": {CURRENT: None, "readOnly": True}}, ["args"]
        )
    else:
        schema = record({"type": {"const": kind}, "args": arguments})
    return schema | {ALIASES: list(aliases)}
