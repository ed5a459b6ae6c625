"""Moves the graph: step, continue, answer, update, replay and reload."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rich.text import Text

from graphdebug.core.checkpoints import Interrupt, StopReason
from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.text import brief, one_line, plural
from graphdebug.core.values import Json
from graphdebug.debugger.parsing.inputs import check_turns
from graphdebug.debugger.queries.descriptions import describe_intent
from graphdebug.debugger.queries.replays import reruns
from graphdebug.debugger.replay.replayer import Replayer
from graphdebug.debugger.session.changed_code import QuestionChanged
from graphdebug.debugger.session.controller import Activity, check_answerable, check_can_start
from graphdebug.tui.dialogs import Confirm, Picker
from graphdebug.tui.navigation import Failed
from graphdebug.tui.render.events import rerun_lines
from graphdebug.tui.run.cursor import Selection
from graphdebug.tui.run.questions import (
    AS_NODE,
    QuestionCallbacks,
    input_question,
    interrupt_question,
    names_of,
    update_question,
)
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.rows import Item


async def open_run(view: RunView) -> bool:
    """Returns False if the user stopped the load, or it failed."""
    try:
        await _show_first_checkpoint(view)
    except Stopped:
        view.say("Stopped. R loads the graph again")
    except UsageError as error:
        view.screen.post_message(Failed(error))
    else:
        return True
    return False


async def _show_first_checkpoint(view: RunView) -> None:
    """Shows a stored run's tip, or loads a new run and stops before its first node."""
    controller, cursor, turns = view.controller, view.cursor, view.screen.opening.turns
    async with view.controller.operation(Activity.LOADING):
        if controller.has_started:
            await cursor.read_branches()
            await cursor.select(controller.branch)
            standing = await controller.history.standing(controller.branch)
            if standing.is_running:
                view.say(f"Another command is running {controller.ref}")
            elif standing.intents:
                view.say(describe_intent(min(standing.intents, key=lambda each: each.has_result)))
        else:
            graph = view.updater.graph = await controller.load()
            check_turns(graph, turns)
            if turns or graph.default_input is not None:
                await cursor.start(turns[0] if turns else None)
            cursor.given_turns = list(turns[1:])
            python = controller.launch.python and f"Running in {controller.launch.python}"
            limits = "? lists this engine's limits" if graph.limits else ""
            view.say(". ".join(filter(None, [_turns_left(view), python, limits])))
    if not cursor.selection:
        await _ask_for_input(view)
    elif cursor.selected.checkpoint.status == "paused":
        await open_question(view)


async def step(view: RunView) -> None:
    await continue_run(view, one_step=True)


async def continue_run(view: RunView, *, one_step: bool = False) -> None:
    await view.controller.wait_until_idle()
    selected = view.cursor.selected
    if selected.checkpoint.status == "paused":
        await open_question(view, one_step=one_step)
    elif selected.checkpoint.status == "done" and not (
        view.cursor.has_later_turns or await view.cursor.is_given_turn_due()
    ):
        view.say(f"{selected.ref} is done. r replays a decision, and n starts the next turn")
    elif view.cursor.is_at_tip:
        await run_from_selection(view, one_step=one_step)
    elif await _agrees_to_branch(view):
        await (run_from_selection(view, one_step=True) if one_step else run_new_branch(view))


async def offer_later_turns(view: RunView, origin: Selection) -> bool:
    """Asks whether the branch just made from `origin` should get the turns that followed it."""
    cursor = view.cursor
    if cursor.selected.branch == origin.branch:
        return False
    later = await Replayer.after(view.controller, origin.branch, origin.step)
    if not later.inputs_left:
        return False
    question = f"Send the {plural(len(later.inputs_left), 'later turn')} again?"
    text = "Their answers are sent too, and their tools run. It stops where they no longer fit."
    if agrees := bool(await view.dialog(Confirm(question, [Text(text)]))):
        cursor.later_turns[cursor.selected.branch] = later
    return agrees


async def run_from_selection(view: RunView, *, one_step: bool = False) -> None:
    async with view.controller.operation(_activity(one_step)):
        stop = await view.cursor.run(one_step=one_step)
    await _report(view, stop, one_step=one_step)


async def run_new_branch(view: RunView) -> None:
    """Runs from a past checkpoint, and offers the later turns once the branch is there."""
    origin = view.cursor.selected
    async with view.controller.operation(Activity.RUNNING):
        stop = await view.cursor.run(one_step=True)
        has_more = await offer_later_turns(view, origin) and stop.reason in ("done", "paused")
        if has_more or stop.reason == "stepped":
            stop = await view.cursor.run()
    await _report(view, stop, one_step=False)


async def toggle_dry_run(view: RunView) -> None:
    policy = await view.cursor.policy()
    view.controller.policy = policy = replace(policy, dry_run=not policy.is_dry, pretend=False)
    view.updater.repaint()
    if policy.is_dry:
        view.say("Dry run: reads and writes are replayed, and any other write is held")
    elif policy.writes_unasked:
        view.say("Tools and nodes really run, and write without a question")
    else:
        view.say("Tools and nodes really run. A re-run asks before it writes")


async def toggle_pretending(view: RunView) -> None:
    policy = await view.cursor.policy()
    pretends = not (policy.is_dry and policy.pretend)
    view.controller.policy = replace(policy, dry_run=True, pretend=pretends)
    view.updater.repaint()
    if pretends:
        view.say("Dry run: a new or changed write is not sent, and the code goes on")
    else:
        view.say("Dry run: a new or changed write is held. D leaves the dry run")


async def toggle_streaming(view: RunView) -> None:
    view.controller.session.toggle_streaming()
    view.updater.repaint()
    how = (
        "are asked to stream"
        if view.controller.session.streams
        else "stream only if the program asks"
    )
    view.say(f"From the next step, chat models {how}")


async def answer(view: RunView) -> None:
    """Opens the waiting question. A static pause has none, and takes an update."""
    await view.controller.wait_until_idle()
    checkpoint = view.cursor.selected.checkpoint
    if checkpoint.static_pause:
        await update(view)
    elif checkpoint.interrupts:
        await open_question(view)
    else:
        raise UsageError("no question is waiting at this checkpoint")


async def update(view: RunView) -> None:
    await view.controller.wait_until_idle()
    selected = view.cursor.selected
    graph = await view.controller.history.graph(selected.checkpoint.code)
    asking = QuestionCallbacks(
        lambda value: view.start(partial(_send_update, view, value)), view.close_question
    )
    await view.show_question(update_question(graph, selected.loaded, asking))


async def choose_goto(view: RunView) -> None:
    """Picks a node that the graph also goes to when the open question is answered."""
    question, graph = view.question, view.updater.graph
    if not (question and graph):
        return
    items = [Item(Text(one_line(name)), name) for name in graph.root_names]
    picker = Picker("With the answer, also go to", [*items, Item(Text("no other node", "dim"), "")])
    if (node := await view.dialog(picker)) is not None:
        question.set_goto(node)


async def pick_question(view: RunView) -> None:
    question, waiting = view.question, view.cursor.selected.checkpoint.interrupts
    items = [
        Item(Text.assemble((f"{name}  ", "bold"), brief(each.payload)), index)
        for index, (name, each) in enumerate(zip(names_of(waiting), waiting, strict=True))
    ]
    index = await view.dialog(Picker("Waiting questions", items, wide=True))
    if question and index is not None:
        question.switch(index)


async def replay(view: RunView) -> None:
    await view.controller.wait_until_idle()
    origin = view.cursor.selected
    pause = await view.cursor.pause_to_replay(await _step_at_cursor(view), view.updater.focus.task)
    await view.select(origin.branch, pause)
    await open_question(view, back_to=origin)


async def next_turn(view: RunView) -> None:
    await view.controller.wait_until_idle()
    if (selection := view.cursor.selection) and selection.checkpoint.status != "paused":
        check_can_start(selection.ref, selection.checkpoint)
    await _ask_for_input(view)


async def reload(view: RunView) -> None:
    await view.controller.wait_until_idle()
    cursor = view.cursor
    if not cursor.selection:
        await view.controller.close()
        await _show_first_checkpoint(view)
        return
    async with view.controller.operation(Activity.LOADING):
        await cursor.reload()
    view.say(f"Reloaded at step {cursor.selected.step}")
    if cursor.selected.checkpoint.status == "failed" and cursor.is_at_tip:
        await run_from_selection(view)


async def open_question(
    view: RunView,
    index: int | None = None,
    *,
    one_step: bool = False,
    back_to: Selection | None = None,
) -> None:
    """Opens an interrupt's form at the selected pause. Answering a past pause makes a replay."""
    if view.question and index is None:
        view.question.form.focus_first()
        return
    interrupts = view.cursor.selected.checkpoint.interrupts
    old = await view.cursor.decision_after_selection()
    if index is None:
        task, waiting = view.updater.focus.task, list(enumerate(interrupts))
        likely = [n for n, each in waiting if task and task.holds(each.task)]
        likely += [n for n, each in waiting if old and each.id == old.interrupt.id]
        index = likely[0] if likely else 0
    interrupt = interrupts[index]
    if len(interrupts) == 1:
        check_answerable(view.cursor.selected.ref, view.cursor.selected.checkpoint, interrupt)
    alike = tuple(each for each in interrupts if each.path == interrupt.path)

    def sender(asked: tuple[Interrupt, ...]) -> Callable[[Json], None]:
        return lambda value: view.start(
            partial(_send_answer, view, asked, value, one_step=one_step)
        )

    asking = QuestionCallbacks(
        send=sender((interrupt,)),
        send_to_all=sender(alike) if alike[1:] else None,
        leave=lambda: view.start(partial(_leave, view, back_to)),
        switch=lambda other: view.start(
            partial(open_question, view, other, one_step=one_step, back_to=back_to)
        ),
    )
    question = await interrupt_question(view.cursor, index, old, asking, one_step=one_step)
    await view.show_question(question)


async def _send_answer(
    view: RunView, asked: tuple[Interrupt, ...], value: Json, *, one_step: bool
) -> None:
    if view.is_busy or not view.question:
        return
    view.say("")
    origin, goto = view.cursor.selected, view.question.goto
    async with view.controller.operation(_activity(one_step)):
        try:
            rest = await view.cursor.answer(asked, value, goto)
        except QuestionChanged as changed:
            stop = StopReason("paused", changed.message)
        except Stopped:
            raise
        except UsageError as error:
            if error.traceback or error.code == "past_differs" or not view.question:
                raise
            view.question.form.show_error(error.message)
            return
        else:
            view.close_question()
            await offer_later_turns(view, origin)
            stop = await view.cursor.run(one_step=one_step, answers=rest)
    view.close_question()
    await _report(view, stop, one_step=one_step)


async def _ask_for_input(view: RunView) -> None:
    graph = view.updater.graph
    if graph is None:
        raise UsageError("the graph is not loaded. R loads it")
    asking = QuestionCallbacks(
        lambda value: view.start(partial(_send_input, view, value)), view.close_question
    )
    status = view.cursor.selected.checkpoint.status if view.cursor.selection else None
    await view.show_question(input_question(graph, asking, status))


async def _send_input(view: RunView, value: Json) -> None:
    if view.is_busy or not (question := view.question):
        return
    is_first = not view.cursor.selection
    async with view.controller.operation(Activity.LOADING if is_first else Activity.RUNNING):
        try:
            await view.cursor.start(value)
        except UsageError as error:
            question.form.show_error(error.message)
            return
        view.close_question()
        if is_first:
            return
        stop = await view.cursor.run()
    await _report(view, stop, one_step=False)


async def _send_update(view: RunView, given: dict[str, Json]) -> None:
    if view.is_busy or not (question := view.question):
        return
    origin, values = view.cursor.selected, {k: v for k, v in given.items() if k != AS_NODE}
    try:
        async with view.controller.operation(Activity.LOADING):
            await view.cursor.seek_to_selection()
            await view.controller.update(values, given.get(AS_NODE, ""))
    except Stopped:
        raise
    except UsageError as error:
        question.form.show_error(error.message)
        return
    view.close_question()
    await offer_later_turns(view, origin)
    await run_from_selection(view)


async def _step_at_cursor(view: RunView) -> int:
    """Returns the step of the focused event, or the last at which the focused message is newest."""
    step, _ = await view.pointed_at()
    transcript = view.screen.panes.transcript
    if step is not None and transcript.has_focus:
        later = (each.step - 1 for each in transcript.entries_from_cursor(1) if each.step > step)
        return next(later, view.cursor.selected.step)
    return view.cursor.selected.step if step is None else step


async def _leave(view: RunView, back_to: Selection | None) -> None:
    view.close_question()
    if back_to:
        await view.select(back_to.branch, back_to.step)


async def _agrees_to_branch(view: RunView) -> bool:
    selected = view.cursor.selected
    due = await reruns(view.controller.history, selected.branch, selected.loaded)
    question = f"Continue from step {selected.step}, as a new branch?"
    return bool(await view.dialog(Confirm(question, rerun_lines(due))))


def _ways_on_from_a_hold(view: RunView) -> str:
    held = view.controller.head.checkpoint.held
    if not view.controller.policy.is_dry:
        return "Held. c asks again"
    ways = "Held. D leaves the dry run, and c then asks"
    return f"{ways}. P and c pretend it" if held and held.can_pretend else ways


def _turns_left(view: RunView) -> str:
    left = len(view.cursor.given_turns)
    return f"{plural(left, 'more turn')} to send when this one is done" if left else ""


def _activity(one_step: bool) -> Activity:
    return Activity.STEPPING if one_step else Activity.RUNNING


async def _report(view: RunView, stop: StopReason, *, one_step: bool) -> None:
    if stop.reason == "limit":
        view.say(f"The graph {stop.detail}. c continues")
    elif stop.reason == "misfit":
        view.say(f"Stopped: {stop.detail}. c sends the rest")
    elif stop.reason == "held":
        view.say(_ways_on_from_a_hold(view))
    elif stop.detail:
        view.say(f"Stopped: {stop.detail}" if stop.reason == "breakpoint" else stop.detail)
    elif stop.reason == "static pause":
        view.say("The graph pauses here by itself. c continues, and a updates the state first")
    elif stop.reason == "stopped":
        to_the_tip = "" if view.cursor.is_following else "End selects the last checkpoint, and "
        intents = await view.controller.history.intents(view.controller.branch)
        began = [f"{describe_intent(each)}. " for each in intents if not each.has_result]
        view.say(f"Stopped. {''.join(began[:1])}{to_the_tip}c continues")
    elif await view.cursor.is_given_turn_due():
        view.say("This turn is done. c or s sends the next")
    elif view.screen.opening.turns[1:]:
        view.say(_turns_left(view))
    if view.cursor.is_following and view.cursor.selected.checkpoint.status == "paused":
        await open_question(view, one_step=one_step)
