"""Sorts a branch's stubs into those that its test states, and those that its recording holds."""

from dataclasses import replace

from graphdebug.core.calls import Stub, is_named
from graphdebug.core.events import CallEvent, Event, NodeEvent, ToolEvent
from graphdebug.debugger.options import Options
from graphdebug.debugger.replay.trace import Trace


def with_stubs_of(trace: Trace, options: Options) -> tuple[Options, list[Stub]]:
    """Returns `options` with the stubs that took every call of their name, and the other stubs."""
    every = (stub for each in trace.segments for step in each.checkpoints for stub in step.stubs)
    used: list[Stub] = []
    for stub in every:
        if stub.used_at and (unmarked := replace(stub, used_at=0)) not in used:
            used.append(unmarked)
    events = [event for each in trace.segments for _, event in each.events]
    whole = [
        stub
        for stub in used
        if not stub.only
        and sum(each.name == stub.name for each in used) == 1
        and not _has_really_run(stub, events)
    ]
    allowed = tuple(name for name in options.policy.allowed if all(s.name != name for s in whole))
    options = replace(
        options,
        policy=replace(options.policy, allowed=allowed),
        stubs={stub.name: stub.value for stub in whole if stub.action == "return"},
        fails={stub.name: stub.value for stub in whole if stub.action == "fail"},
    )
    return options, [stub for stub in used if stub not in whole]


def _has_really_run(stub: Stub, events: list[Event]) -> bool:
    if stub.type == "tool":
        return any(
            isinstance(event, ToolEvent) and event.name == stub.name and event.origin != "stub"
            for event in events
        )
    own = [event for event in events if is_named(event.node, [stub.name])]
    stubbed = sum(isinstance(event, CallEvent) and event.origin == "stub" for event in own)
    return sum(isinstance(event, NodeEvent) for event in own) > stubbed
