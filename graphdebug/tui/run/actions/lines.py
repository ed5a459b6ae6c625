"""Opens a step, a node or a tool call as source."""

import asyncio
from functools import partial

from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.events import Event, NodeEvent, ToolEvent
from graphdebug.core.paths import MISSING
from graphdebug.core.values import Json
from graphdebug.debugger.lines import origins
from graphdebug.debugger.lines.model import Line
from graphdebug.debugger.lines.rerun import LineRerunner
from graphdebug.debugger.lines.step import StepLines
from graphdebug.debugger.options import Overrides
from graphdebug.debugger.queries.totals import totals_of
from graphdebug.debugger.replay.trace import MOVES
from graphdebug.debugger.session.controller import Activity
from graphdebug.debugger.session.listener import require_trust
from graphdebug.store.model import Ref
from graphdebug.tui.run.lines.screen import LinesScreen
from graphdebug.tui.run.view import RunView

_HEAD_START_SECONDS = 0.05


async def open_lines(view: RunView) -> None:
    """Opens the event, the message or the node under the cursor, or else the selected step."""
    step, event = await view.pointed_at()
    selected, node_map = view.cursor.selected, view.screen.panes.node_map
    if node_map.has_focus and (node := node_map.picked) in node_map.topology.nodes:
        event, checkpoint = NodeEvent(node, None, None), selected.checkpoint
        has_stopped_in_it = checkpoint.is_unfinished or checkpoint.interrupts
        if not (has_stopped_in_it and node in checkpoint.next):
            step = totals_of(selected.loaded).last.get(node)
            if step is None:
                raise UsageError(f"{node} has not run by this checkpoint. Select a later one")
    await show_lines(view, selected.step if step is None else step, event)


async def trace_result(view: RunView) -> None:
    """Opens the tool call under the cursor at the line that made its result."""
    step, event = await view.pointed_at()
    if step is None or not isinstance(event, ToolEvent):
        raise UsageError("that is no tool's result. Move to one, or press L for this step's lines")
    await show_lines(view, step, event, event.result)


async def show_lines(
    view: RunView, step: int, event: Event | None = None, value: Json = MISSING, key: str | int = ""
) -> None:
    """Opens a step as source, at the line that made `value`, or else at that of `event`.

    `key` is the name under which the value is stored, and picks among equal values.
    """
    await view.controller.wait_until_idle()
    ref = view.cursor.selected.ref
    step = await _step_with_code(view, ref, step)
    # Its question would otherwise be under the new screen.
    await require_trust(view.controller.store, ref.run, view.controller.listener)
    run = partial(_run_again, view, ref, step, event if isinstance(event, ToolEvent) else None)
    screen = LinesScreen(view, partial(run, reloads=True))
    running = asyncio.create_task(run(reloads=False))
    try:
        await asyncio.sleep(0)
        view.screen.keyboard.hold()  # Keys are for the new screen.
        # The worker gets its move first, and the screen is then set up while that runs.
        await asyncio.wait([running], timeout=_HEAD_START_SECONDS)
        await view.screen.app.push_screen(screen)
        view.screen.keyboard.release()
        found = await running
    except (UsageError, Stopped):
        screen.dismiss()
        raise
    finally:
        running.cancel()
    origin = None if value is MISSING else origins.origin_of(found.lines, value, key)
    screen.show_step(found, found.line_that_ended_it() or origin or _start_of(found, event))


async def _step_with_code(view: RunView, ref: Ref, step: int) -> int:
    """Returns the first step from `step` on that ran code, unlike an input or a decision."""
    for checkpoint in await view.controller.history.checkpoints(ref.branch, step, step + 50):
        if checkpoint.kind not in MOVES:
            return checkpoint.step
    raise UsageError("no code has run since this checkpoint. s runs a step")


async def _run_again(
    view: RunView, ref: Ref, step: int, tool: ToolEvent | None, *, reloads: bool
) -> StepLines:
    controller, opening = view.controller, view.screen.opening
    if view.line_rerunner is None:
        overrides = opening.overrides if opening.ref else Overrides()
        rerunner = LineRerunner(controller.store, controller.listener, overrides)
        view.line_rerunner = await view.resources.enter_async_context(rerunner)
    async with controller.operation(Activity.LOADING, on_stop=view.line_rerunner.stop):
        if reloads:
            await view.line_rerunner.close()
        found = await view.line_rerunner.run(ref, step, tool)
    if not found.lines:
        what = f"{tool.name} in step {step}" if tool else f"step {step}"
        raise UsageError(". ".join([f"none of your lines ran for {what}", *found.remarks()]))
    return found


def _start_of(found: StepLines, event: Event | None) -> Line:
    """Returns the line that made a call, or else the first of its node."""
    if event and (made := found.line_of(event)):
        return made
    firsts = found.lines.first_of_each_lane()
    own = [each for each in firsts if each.lane.node in ([event.node] if event else found.nodes)]
    of_its_task = [each for each in own if event and each.lane.task == event.task]
    return (of_its_task or own or firsts)[0]
