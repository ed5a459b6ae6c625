"""The command that tries every answer, starting at the selected checkpoint."""

from rich.text import Text

from graphdebug.core.text import listing, one_line, plural
from graphdebug.debugger.explore import NOTICE, Exploration, ExploredBranch, Explorer
from graphdebug.debugger.map.diagram import name_of
from graphdebug.debugger.queries.replays import reruns
from graphdebug.debugger.session.controller import Activity
from graphdebug.tui.colours import STATUS_STYLES
from graphdebug.tui.dialogs.confirm import Confirm
from graphdebug.tui.dialogs.picker import Picker
from graphdebug.tui.render.events import rerun_lines
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.menu import Item


async def explore(view: RunView) -> None:
    await view.controller.wait_until_idle()
    cursor, controller, origin = view.cursor, view.controller, view.cursor.selected
    # Nothing follows the end, so exploring from there covers the whole run.
    step = 0 if origin.checkpoint.status == "done" else origin.step
    due = await reruns(
        controller.history, origin.branch, await controller.history.load(origin.branch, step)
    )
    lines = [Text(NOTICE), *rerun_lines([each for each in due if each.effects])]
    if not await view.dialog(Confirm(f"Explore from step {step}?", lines)):
        return

    def show_progress(_: ExploredBranch) -> None:
        found = plural(len(explorer.result.found), "branch", "branches")
        view.updater.progress = f"exploring: {found}, {explorer.answers_left:,} more known"
        view.updater.repaint()

    await view.select(origin.branch, step)
    async with view.controller.operation(Activity.EXPLORING):
        explorer = Explorer(controller, await controller.load(), on_found=show_progress)
        await cursor.seek_to_selection()
        try:
            with cursor.detached():
                result = await explorer.run()
        finally:
            await cursor.read_branches()
        view.updater.untaken = result.nodes_not_reached, result.edges_not_taken
    items = [item for found in result.branches for item in _items(found)]
    picker = Picker("Explored", items, above=_summary(result), wide=True)
    if branch := await view.dialog(picker):
        await view.select(branch)


def _items(found: ExploredBranch) -> list[Item[int]]:
    decisions = one_line(found.label)
    outcome = (found.outcome, STATUS_STYLES[found.tip.checkpoint.status])
    return [
        Item(Text.assemble((f"{found.ref}  {decisions}  ", "bold"), outcome), found.ref.branch),
        Item(Text(f"     {one_line(' → '.join(found.path), 400)}", "dim")),
    ]


def _summary(result: Exploration) -> list[Text]:
    lines = [Text(result.headline, "bold")]
    edges = [f"{name_of(source)} → {name_of(target)}" for source, target in result.edges_not_taken]
    if nodes := result.nodes_not_reached:
        lines.append(Text.assemble(("∅ Not reached: ", "magenta"), listing(map(one_line, nodes))))
    if edges:
        lines.append(Text.assemble(("× Not taken: ", "magenta"), ", ".join(edges)))
    elif result.graph.edges:
        lines[0].append(" Every edge was taken.", "not bold")
    lines += [Text.assemble(("Not complete: ", "yellow"), one_line(r)) for r in result.reasons]
    if result.reasons:
        way_out = "Those are options of graphdebug explore. Here, press E on a paused branch."
        lines.append(Text(way_out, "dim"))
    return lines
