"""Turns `--stub`, `--fail` and `replay --call` into stubs, and refuses those that can't work."""

from dataclasses import replace
from typing import NamedTuple

from graphdebug.core.calls import (
    CHAT_APIS,
    STAND_IN,
    START_UP,
    CallPosition,
    CallType,
    Stub,
    is_named,
)
from graphdebug.core.checkpoints import Checkpoint
from graphdebug.core.engine_specs import Capability
from graphdebug.core.errors import UsageError
from graphdebug.core.events import ModelEvent, task_path
from graphdebug.core.graph import Graph
from graphdebug.core.paths import MISSING
from graphdebug.core.references import escape
from graphdebug.core.text import brief, listing, one_line
from graphdebug.core.values import Json, digest_of
from graphdebug.debugger.options import Options
from graphdebug.debugger.queries.calls import ListedCall, calls_of, numbered
from graphdebug.store.history import History
from graphdebug.store.model import Ref, StoredCall

_REPLY_SHAPE = (
    """text, or an object such as '{"content": "", "tool_calls": [{"name": "pay", "args": {}}]}'"""
)
_IGNORED_KEYS = ("type", "role", "finish_reason", "reasoning")


class CallChange(NamedTuple):
    """What to try on one call. With nothing set, the call is made again."""

    reply: Json = MISSING
    model: str = ""
    system: str | None = None


async def named_stubs(graph: Graph, history: History, options: Options) -> list[Stub]:
    """Returns the options' stubs. A name that is both a tool's and a node's stands for the tool."""
    results, errors, allowed = options.stubs, options.fails, options.policy.allowed
    if (results or errors) and (cause := graph.lacks(Capability.STUB_CODE)):
        raise UsageError(f"{cause}. Change a call's reply with: replay --call N --reply V")
    tools = {*graph.tools, *(tool for node in graph.nodes for tool in node.tools)}
    tools |= await history.tool_names()
    nodes = [node.path for node in graph.nodes]

    def type_of(name: str) -> CallType:
        if sum(name in given for given in (results, errors, allowed)) > 1:
            raise UsageError(
                f"{one_line(name)} has more than one of a stub, a failure and --allow. Keep one"
            )
        if name in tools:
            return "tool"
        if any(is_named(path, [name]) for path in nodes):
            return "node"
        known = f"Its tools are {listing(sorted(tools))}, and its" if tools else "Its"
        raise UsageError(
            one_line(
                f"the graph has no tool or node {name}. {known} nodes are {listing(nodes)}", 2_000
            )
        )

    for name in set(allowed) - {START_UP}:
        type_of(name)
    stubs = [Stub(type_of(name), name, "return", value) for name, value in results.items()]
    for stub in stubs:
        if stub.type == "node" and not _may_return(graph, stub):
            raise UsageError(
                f"{one_line(stub.name)} is a node, so its stub is an update of the state, such as"
                f""" '{{"key": "value"}}', and not {brief(stub.value, 40)}"""
            )
    return stubs + [Stub(type_of(name), name, "fail", text) for name, text in errors.items()]


async def stubs_as_in(history: History, branch: int, stored: Checkpoint) -> list[Stub]:
    """Returns the stubs that make a stored step go again as it went."""
    return [await _loosened(stub, history, branch, stored.step) for stub in stored.stubs]


async def _loosened(stub: Stub, history: History, branch: int, step: int) -> Stub:
    """Returns a one-call stub that ignores the request, which may hold that day's date."""
    if not (stub.only and stub.used_at == step) or stub.action == "send":
        return stub
    calls = await history.calls(branch, step, first=step, models_only=False)
    peers = [each for each in calls if (each.type, each.node) == (stub.type, stub.only.node)]
    only = CallPosition(stub.only.node, stub.only.task)
    return replace(stub, only=only, used_at=0) if len(peers) == 1 else stub


async def stub_for_call(
    history: History, branch: int, number: int, change: CallChange
) -> tuple[int, Stub]:
    """Returns the step in which a branch's call was made, and the stub that changes it."""
    calls = await calls_of(history, branch)
    call = numbered(calls, number, Ref(history.run, branch))
    stored = await history.call_of(branch, call.step, call.event)
    name = "" if call.type == "model" else call.name
    only = await _position_of(history, branch, call, calls, stored)
    sent = {"model": change.model} if change.model else {}
    sent |= {} if change.system is None else {"system": change.system}
    if sent and change.reply is not MISSING:
        raise UsageError("a call with a given reply is not sent. Change its reply or its request")
    if isinstance(event := call.event, ModelEvent):
        _check_can_edit(number, event, stored, change)
        if change.reply is not MISSING:
            return call.step, Stub(
                "model", name, "return", escape(_as_reply(change.reply, event)), only
            )
    elif call.type not in ("tool", "http") and (sent or change.reply is not MISSING):
        raise UsageError(
            f"call {number} ({call.type}) can only be made again. Give its tool or node a --stub"
        )
    elif sent:
        kind = "a tool call" if call.type == "tool" else "an HTTP request"
        raise UsageError(f"call {number} is {kind}, so it has no model or prompt. Give it a reply")
    elif change.reply is not MISSING:
        return call.step, Stub(call.type, name, "return", escape(change.reply), only)
    return call.step, Stub(call.type, name, "send", escape(sent), only)


def _may_return(graph: Graph, stub: Stub) -> bool:
    kinds = {node.kind for node in graph.nodes if is_named(node.path, [stub.name])}
    return isinstance(stub.value, dict | None) or kinds <= {"task", "entrypoint"}


async def _position_of(
    history: History,
    branch: int,
    call: ListedCall,
    calls: list[ListedCall],
    stored: StoredCall | None,
) -> CallPosition:
    event = call.event
    alike = [each for each in calls if each.is_like(call)]
    earlier, fingerprint = alike[: alike.index(call)], ""
    if stored and len(alike) > 1:
        # Calls that run side by side may start in another order next time.
        fingerprint = stored.fingerprint
        others = [await history.call_of(branch, each.step, each.event) for each in earlier]
        earlier = [
            e
            for e, other in zip(earlier, others, strict=True)
            if other and other.fingerprint == fingerprint
        ]
    return CallPosition(event.node, task_path(event.task), fingerprint, len(earlier))


def _check_can_edit(
    number: int, event: ModelEvent, stored: StoredCall | None, change: CallChange
) -> None:
    if event.model == STAND_IN and not event.url:
        if change.model:
            raise UsageError(
                f"call {number} went to a stand-in, which can't be swapped for one call."
                " Replay from a step with --model"
            )
        return
    is_edit = change.reply is not MISSING or change.system is not None
    if is_edit and stored and (api := stored.request["api"]) not in CHAT_APIS:
        raise UsageError(f"call {number} is in the {api} API, where only the model can be changed")


def _as_reply(value: Json, event: ModelEvent) -> Json:
    """Returns a reply in full. A tool call keeps the id of the old call in its place."""
    reply = {"content": value} if isinstance(value, str) else value
    refusal = UsageError(f"a model's reply is {_REPLY_SHAPE}, not {brief(value, 60)}")
    if not isinstance(reply, dict) or reply.keys() - {"content", "tool_calls", *_IGNORED_KEYS}:
        raise refusal
    text, calls = reply.get("content") or "", reply.get("tool_calls") or []
    if not (isinstance(text, str) and isinstance(calls, list) and (text or calls or value == "")):
        raise refusal
    old_ids = [call["id"] for call in (event.reply or {}).get("tool_calls", ())]
    offered, made = _tools_in((event.request or {}).get("tools")), []
    for index, call in enumerate(calls):
        match call:
            case {"name": str(name)} if isinstance(call.get("args", {}), dict) and not (
                call.keys() - {"id", "name", "args", "type"}
            ):
                if offered and name not in offered:
                    raise UsageError(
                        f"that call had no tool {one_line(name)}. It had {listing(offered)}"
                    )
                call_id = call.get("id") or "".join(old_ids[index : index + 1])
                call_id = call_id or f"call_{digest_of([event.messages, index])[:12]}"
                made.append({"id": str(call_id), "name": name, "args": call.get("args", {})})
            case _:
                raise refusal
    return {"content": text, "tool_calls": made}


def _tools_in(declared: Json) -> list[str]:
    """Returns the names in a request's `tools`, in whichever API's form."""
    if isinstance(declared, list):
        return [name for each in declared for name in _tools_in(each)]
    if not isinstance(declared, dict):
        return []
    if isinstance(declared.get("name"), str):
        return [declared["name"]]
    return _tools_in(list(declared.values()))
