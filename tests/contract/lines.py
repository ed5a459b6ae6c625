"""Opens each step of a bench's turn as lines."""

from graphdebug.debugger.lines.rerun import LineRerunner
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.queries.calls import calls_of
from graphdebug.debugger.replay.trace import MOVES
from graphdebug.debugger.session.listener import Listener


def rerunner_for(bench):
    return LineRerunner(bench.controller.store, Listener(), Overrides())


async def functions_by_step(bench, rerunner):
    """The functions that ran in each step, which must end as the stored one did."""
    controller, functions = bench.controller, []
    for checkpoint in await controller.history.checkpoints(controller.branch, bench.first_step):
        if checkpoint.kind not in MOVES:
            found = await rerunner.run(controller.ref, checkpoint.step)
            assert (found.difference, found.has_new_code) == ("", False), checkpoint
            functions.append({line.statement.function for line in found.lines})
    return functions


async def results_by_tool(bench, rerunner):
    """What the lines of each tool call return, beside its name."""
    controller, results = bench.controller, []
    for call in await calls_of(controller.history, controller.branch):
        if call.type == "tool" and call.step > bench.first_step:
            found = await rerunner.run(controller.ref, call.step, call.event)
            returned = list(found.lines.notes("gave"))
            results.append((call.name, returned[-1].value if returned else None))
    return results
