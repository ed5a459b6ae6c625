"""Opens each step of a bench's turn as lines."""

from tests.support.controllers import line_rerunner, listed_calls, steps_with_lines


def rerunner_for(bench):
    return line_rerunner(bench.controller.store)


async def functions_by_step(bench, rerunner):
    """The functions that ran in each step, which must end as the stored one did."""
    controller, functions = bench.controller, []
    for checkpoint in await steps_with_lines(controller, bench.first_step):
        found = await rerunner.run(controller.ref, checkpoint.step)
        assert (found.difference, found.has_new_code) == ("", False), checkpoint
        functions.append({line.statement.function for line in found.lines})
    return functions


async def results_by_tool(bench, rerunner):
    """What the lines of each tool call return, beside its name."""
    controller, results = bench.controller, []
    for call in await listed_calls(controller):
        if call.type == "tool" and call.step > bench.first_step:
            found = await rerunner.run(controller.ref, call.step, call.event)
            returned = list(found.lines.notes("gave"))
            results.append((call.name, returned[-1].value if returned else None))
    return results
