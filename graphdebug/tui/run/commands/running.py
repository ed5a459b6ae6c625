"""The commands that make the graph run: one loop of going, asking and answering."""

from functools import partial

from graphdebug.core.errors import UsageError
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.inputs import input_for
from graphdebug.debugger.queries.replays import reruns
from graphdebug.debugger.session.driver import Stopped
from graphdebug.debugger.session.session import Halt, QuestionChanged
from graphdebug.tui.dialogs.confirm import Confirm
from graphdebug.tui.render.events import rerun_lines
from graphdebug.tui.run.cursor import Selection
from graphdebug.tui.run.questions import Asking, input_question, interrupt_question
from graphdebug.tui.run.view import Desk


async def begin(desk: Desk) -> None:
    """Show a stored run's tip, or load a new run and stop before its first node."""
    session, bench, typed = desk.session, desk.bench, desk.screen.opening.input
    async with desk.working("loading"):
        if session.has_started:
            await bench.read_branches()
            await bench.select(session.branch)
        else:
            graph = desk.painter.graph = await session.load()
            if typed or graph.default_input is not None:
                await bench.start(input_for(graph, typed))
            python = session.launch.python and f"Running in {session.launch.python}"
            limits = "? lists this engine's limits" if graph.limits else ""
            desk.say(". ".join(filter(None, [python, limits])))
    if not bench.selection:
        await _ask_for_input(desk)
    elif bench.selected.checkpoint.status == "paused":
        await ask(desk)


async def step(desk: Desk) -> None:
    await go(desk, one_step=True)


async def go(desk: Desk, *, one_step: bool = False) -> None:
    await desk.wait_for_turn()
    selected = desk.bench.selected
    if selected.checkpoint.status == "paused":
        await ask(desk, one_step=one_step)
    elif selected.checkpoint.status == "done":
        desk.say(f"{selected.ref} is done. r replays a decision, and n starts the next turn")
    elif desk.bench.is_at_tip or await _agrees_to_branch(desk):
        await run_on(desk, one_step=one_step)


async def run_on(desk: Desk, *, one_step: bool = False) -> None:
    async with desk.working("stepping" if one_step else "running"):
        halt = await desk.bench.go(one_step=one_step)
    await _report(desk, halt, one_step=one_step)


async def stop(desk: Desk) -> None:
    if desk.is_busy:
        desk.stop()
    desk.say("Stopping. Finished steps are kept" if desk.is_busy else "Nothing is running")


async def answer(desk: Desk) -> None:
    await desk.wait_for_turn()
    if not desk.bench.selected.checkpoint.interrupts:
        raise UsageError("no question waits at this checkpoint")
    await ask(desk)


async def replay(desk: Desk) -> None:
    await desk.wait_for_turn()
    origin = desk.bench.selected
    pause, _ = await desk.bench.decision_to_replay()
    await desk.select(origin.branch, pause)
    await ask(desk, back_to=origin)


async def next_turn(desk: Desk) -> None:
    await desk.wait_for_turn()
    selection = desk.bench.selection
    if selection and selection.checkpoint.status != "done":
        raise UsageError(f"this turn is {selection.checkpoint.status}. Finish it first")
    await _ask_for_input(desk)


async def reload(desk: Desk) -> None:
    await desk.wait_for_turn()
    bench = desk.bench
    if not bench.selection:
        await desk.session.close()
        await begin(desk)
        return
    async with desk.working("loading"):
        await bench.reload()
    desk.say(f"Reloaded at step {bench.selected.step}")
    if bench.selected.checkpoint.status == "failed" and bench.is_at_tip:
        await run_on(desk)


async def ask(
    desk: Desk,
    index: int | None = None,
    *,
    one_step: bool = False,
    back_to: Selection | None = None,
) -> None:
    """Open the form of an interrupt at the selected pause. Where one was answered, it replays."""
    if desk.question and index is None:
        desk.question.form.focus_first()
        return
    interrupts = desk.bench.selected.checkpoint.interrupts
    old = await desk.bench.decision_after_selection()
    if index is None:
        index = next((n for n, i in enumerate(interrupts) if old and i.id == old.interrupt.id), 0)
    interrupt = interrupts[index]
    if interrupt.unanswerable and len(interrupts) == 1:
        raise UsageError(f"{interrupt.node} takes no answer: {interrupt.unanswerable}")
    asking = Asking(
        send=lambda value: desk.start(
            partial(_send_answer, desk, interrupt.id, value, one_step=one_step)
        ),
        leave=lambda: desk.start(partial(_leave, desk, back_to)),
        switch=lambda other: desk.start(
            partial(ask, desk, other, one_step=one_step, back_to=back_to)
        ),
    )
    question = await interrupt_question(desk.bench, index, old, asking, one_step=one_step)
    await desk.open_question(question)


async def _send_answer(desk: Desk, interrupt_id: str, value: Json, *, one_step: bool) -> None:
    if desk.is_busy or not desk.question:
        return
    desk.say("")
    async with desk.working("stepping" if one_step else "running"):
        try:
            await desk.bench.answer(interrupt_id, value)
        except QuestionChanged as changed:
            halt = Halt("paused", changed.message)
        except Stopped:
            raise
        except UsageError as error:
            if error.traceback or not desk.question:
                raise
            desk.question.form.show_error(error.message)
            return
        else:
            desk.close_question()
            halt = await desk.bench.go(one_step=one_step)
    desk.close_question()
    await _report(desk, halt, one_step=one_step)


async def _ask_for_input(desk: Desk) -> None:
    graph = desk.painter.graph
    if graph is None:
        raise UsageError("the graph is not loaded. R loads it")
    asking = Asking(
        lambda value: desk.start(partial(_send_input, desk, value)), desk.close_question
    )
    await desk.open_question(input_question(graph, asking, is_first=not desk.bench.selection))


async def _send_input(desk: Desk, value: Json) -> None:
    if desk.is_busy or not (question := desk.question):
        return
    is_first = not desk.bench.selection
    async with desk.working("loading"):
        try:
            await desk.bench.start(value)
        except UsageError as error:
            question.form.show_error(error.message)
            return
    desk.close_question()
    if not is_first:
        await run_on(desk)


async def _leave(desk: Desk, back_to: Selection | None) -> None:
    desk.close_question()
    if back_to:
        await desk.select(back_to.branch, back_to.step)


async def _agrees_to_branch(desk: Desk) -> bool:
    selected = desk.bench.selected
    due = await reruns(desk.session.history, selected.branch, selected.moment)
    question = f"Run on from step {selected.step}, as a new branch?"
    return bool(await desk.dialog(Confirm(question, rerun_lines(due))))


async def _report(desk: Desk, halt: Halt, *, one_step: bool) -> None:
    if halt.detail:
        desk.say(f"Stopped: {halt.detail}" if halt.reason == "breakpoint" else halt.detail)
    elif halt.reason == "static pause":
        desk.say("The graph pauses here by itself, and takes no answer. c goes on")
    elif halt.reason == "stopped" and not one_step:
        to_the_tip = "" if desk.bench.is_following else "End selects the last checkpoint, and "
        desk.say(f"Stopped. {to_the_tip}c goes on")
    if desk.bench.is_following and desk.bench.selected.checkpoint.status == "paused":
        await ask(desk, one_step=one_step)
