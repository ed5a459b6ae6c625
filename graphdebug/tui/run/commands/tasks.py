"""The commands for parallel work: following one task, and picking one of several questions."""

from rich.text import Text

from graphdebug.core.errors import UsageError
from graphdebug.core.text import brief
from graphdebug.debugger.queries.tasks import NO_TASKS
from graphdebug.tui.dialogs.picker import Picker
from graphdebug.tui.dialogs.tasks import TaskPicker
from graphdebug.tui.run.commands.running import ask
from graphdebug.tui.run.questions import names_of
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.menu import Item


async def pick_task(view: RunView) -> None:
    selected, focus = view.cursor.selected, view.updater.focus
    tip = view.cursor.branches[selected.branch].tip
    whole = await focus.read(view.controller.history, selected.branch, tip)
    runs = [run for run in whole if run.steps[0] <= selected.step]
    if not runs:
        later = whole and f"the first task starts at step {whole[0].steps[0]}. Select a later step"
        raise UsageError(later or NO_TASKS)
    shown = runs if selected.step == tip else [run.until(selected.step) for run in runs]
    odd = (index for index, run in enumerate(shown) if run.needs_a_look)
    start = runs.index(focus.run) if focus.run in runs else next(odd, 0)
    if (index := await view.dialog(TaskPicker(shown, start))) is None:
        return
    focus.pick(runs[index])
    if shown[index].status == "asks" and selected.checkpoint.interrupts:
        view.close_question()
        await ask(view)
    else:
        await view.select(selected.branch, shown[index].steps[-1])


async def show_all_tasks(view: RunView) -> None:
    view.updater.focus.pick(None)
    view.updater.repaint()


async def pick_question(view: RunView) -> None:
    question, waiting = view.question, view.cursor.selected.checkpoint.interrupts
    items = [
        Item(Text.assemble((f"{name}  ", "bold"), brief(each.payload)), index)
        for index, (name, each) in enumerate(zip(names_of(waiting), waiting, strict=True))
    ]
    index = await view.dialog(Picker("Waiting questions", items, wide=True))
    if question and index is not None:
        question.switch(index)
