"""Reads a stored run's questions: their forms, and the tool calls that an answer rejected."""

from graphdebug.core.checkpoints import Checkpoint, Interrupt
from graphdebug.core.paths import value_at
from graphdebug.core.values import Json
from graphdebug.debugger.forms import Form, form_for
from graphdebug.store.history import History

_REMEMBERED_DECISIONS = 50


async def form_of(history: History, checkpoint: Checkpoint, interrupt: Interrupt) -> Form:
    """Returns the form for `interrupt`, which `checkpoint` holds."""
    graph = await history.graph(checkpoint.code)
    decisions = [] if interrupt.schema else await history.all_decisions(_REMEMBERED_DECISIONS)
    earlier = [each.answer for each in decisions if each.interrupt.call_site == interrupt.call_site]
    return form_for(interrupt, graph, earlier)


def rejected_calls(checkpoint: Checkpoint) -> list[tuple[Json, Json]]:
    """Returns the tool's name and the arguments of each call that a checkpoint's decisions reject.

    A question is about one call, or about a list of them that gets a list of answers.
    """
    rejected = []
    for decision in checkpoint.decisions:
        calls = value_at(decision.interrupt.payload, ["action_requests"])
        answers = value_at(decision.answer, ["decisions"])
        if not (isinstance(calls, list) and isinstance(answers, list)):
            calls, answers = [decision.interrupt.payload], [decision.answer]
        for call, answer in zip(calls, answers, strict=False):
            if isinstance(call, dict) and _is_rejection(answer):
                name = call.get("tool") or call.get("name")
                rejected.append((name, call.get("args", call.get("arguments"))))
    return rejected


def _is_rejection(answer: Json) -> bool:
    match answer:
        case {"type": "reject"} | {"status": "rejected"} | {"approved": False}:
            return True
    return False
