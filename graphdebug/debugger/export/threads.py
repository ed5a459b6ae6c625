"""Makes a test's recordings and stubs from the replies and results of an imported thread."""

from collections import defaultdict
from dataclasses import replace

from graphdebug.core.calls import CallPosition, Stub
from graphdebug.core.events import NodeEvent, ToolEvent
from graphdebug.core.graph import Graph
from graphdebug.core.values import Json, same
from graphdebug.debugger.options import Options
from graphdebug.debugger.replay.replayer import Replay, Replayer
from graphdebug.debugger.replay.trace import Trace
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.targets.providers import offline_variables
from graphdebug.store.model import Ref, StoredCall
from graphdebug.store.store import Store


def imported_part(trace: Trace) -> Trace:
    """Returns the steps of a trace that were read from a thread, up to the last that ran a node."""
    events = (pair for segment in trace.segments for pair in segment.events)
    steps = (step for step, event in events if isinstance(event, NodeEvent) and event.ms is None)
    last = max(steps, default=-1)
    segments = []
    for segment in trace.segments:
        if kept := [each for each in segment.checkpoints if each.step <= last]:
            segments.append(replace(segment, checkpoints=kept, end=kept[-1]))
    return replace(trace, segments=segments)


async def replay_thread(
    copy: Store, ref: Ref, imported: Trace, options: Options
) -> tuple[Replay, list[StoredCall]]:
    """Runs the imported steps, and returns the thread's calls with the requests of today's code."""
    options = replace(options, allows_dummy_credentials=True)
    async with await Controller.open(copy, ref, options) as controller:
        with offline_variables(controller.launch, imported.calls):
            await controller.load()
            first = imported.start.checkpoint.step + 1 if imported.start else 0
            if imported.start:
                await controller.seek(ref.branch, first - 1, fork=True)
            else:
                controller.session.seek_before_input(ref.branch)
            controller.session.follow(ref.branch, ())
            replay = await Replayer(controller, imported).repeat()
        calls = await controller.history.calls(controller.branch, first=first, models_only=False)
        return replay, [call for call in calls if call.source == "thread"]


def with_results_as_stubs(
    trace: Trace, graph: Graph, options: Options
) -> tuple[Options, list[Stub]]:
    """Returns `options` with a stub for each tool that has one result, and the other results.

    A tool that has asked gets none, as it must run up to its question.
    """
    outcomes: dict[str, list[Json]] = defaultdict(list)
    results = [call for call in trace.calls if (call.type, call.source) == ("tool", "thread")]
    for call in results:
        outcomes[call.name].append(call.response)
    events = (event for segment in trace.segments for _, event in segment.events)
    others = {
        each.name for each in events if isinstance(each, ToolEvent) and each.origin != "thread"
    }
    names = {tool for node in graph.nodes for tool in node.tools} - others
    stated = {
        name: every[0]["value"]["stub"]
        for name, every in outcomes.items()
        if name in names and all(_is_like_a_stub_of(every[0], each) for each in every)
    }
    recorded = [
        Stub("tool", call.name, "return", _shown(call.response), CallPosition(call.node))
        for call in results
        if call.name not in stated
    ]
    return replace(options, stubs={**stated, **options.stubs}), recorded


def _is_like_a_stub_of(first: Json, outcome: Json) -> bool:
    value = outcome["value"]
    is_plain = "stub" in value and not outcome.get("answers")
    return is_plain and same(value["stub"], first["value"]["stub"])


def _shown(outcome: Json) -> Json:
    return outcome["value"].get("stub", outcome["summary"])
