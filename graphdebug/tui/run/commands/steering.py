"""The commands that leave a pause in other ways than by an answer alone."""

from functools import partial

from rich.text import Text

from graphdebug.core.errors import Stopped, UsageError
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.debugger.session.controller import Activity
from graphdebug.tui.dialogs.picker import Picker
from graphdebug.tui.run.commands.running import answer, offer_later_turns, run_from_selection
from graphdebug.tui.run.questions import AS_NODE, QuestionCallbacks, update_question
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.menu import Item


async def answer_or_update(view: RunView) -> None:
    """Opens the waiting question. A static pause has none, and takes an update."""
    await view.controller.wait_until_idle()
    await (update if view.cursor.selected.checkpoint.static_pause else answer)(view)


async def update(view: RunView) -> None:
    await view.controller.wait_until_idle()
    selected = view.cursor.selected
    graph = await view.controller.history.graph(selected.checkpoint.code)
    asking = QuestionCallbacks(
        lambda value: view.start(partial(_send_update, view, value)), view.close_question
    )
    await view.open_question(update_question(graph, selected.loaded, asking))


async def choose_goto(view: RunView) -> None:
    """Picks a node that the graph also goes to when the open question is answered."""
    question, graph = view.question, view.updater.graph
    if not (question and graph):
        return
    items = [Item(Text(one_line(name)), name) for name in graph.root_names]
    picker = Picker("With the answer, also go to", [*items, Item(Text("no other node", "dim"), "")])
    if (node := await view.dialog(picker)) is not None:
        question.set_goto(node)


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
