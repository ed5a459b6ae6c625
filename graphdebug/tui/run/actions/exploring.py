"""Tries the answers, starting at the selected checkpoint."""

from dataclasses import replace

from rich.text import Text

from graphdebug.core.text import one_line, plural
from graphdebug.debugger.explore import (
    Exploration,
    ExploredBranch,
    Explorer,
    ExtraAnswers,
    default_start,
    exploring_notice,
    outcome_groups,
)
from graphdebug.debugger.queries.replays import reruns
from graphdebug.debugger.reports import exploration_summary
from graphdebug.debugger.session.controller import Activity
from graphdebug.tui.colours import STATUS_STYLES
from graphdebug.tui.dialogs import Picker
from graphdebug.tui.render.events import rerun_lines
from graphdebug.tui.render.values import styled_lines
from graphdebug.tui.run.explore_dialog import ExploreDialog, ExploreSettings
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.rows import Item


async def explore(view: RunView) -> None:
    await view.controller.wait_until_idle()
    cursor, controller, origin = view.cursor, view.controller, view.cursor.selected
    history, step = controller.history, origin.step
    if origin.checkpoint.status == "done":  # Nothing follows the end.
        step = await default_start(history, origin.branch)
    due = await reruns(history, origin.branch, await history.load(origin.branch, step))
    lines = [Text(exploring_notice(controller.policy))]
    if not controller.policy.dry_run:
        lines += rerun_lines(due)
    last_time = view.explore_settings or ExploreSettings(
        controller.launch.conditions, controller.options.max_steps
    )
    graph = await history.graph(origin.checkpoint.code)
    dialog = ExploreDialog(f"Explore from step {step}?", lines, last_time, graph)
    agreed = await view.dialog(dialog)
    view.explore_settings = settings = dialog.settings
    if not agreed:
        return

    def show_progress(_: ExploredBranch) -> None:
        found = plural(len(explorer.result.found), "branch", "branches")
        view.updater.progress = f"exploring: {found}, {explorer.answers_left:,} more known"
        view.updater.repaint()
        if explorer.result.advice and len(explorer.result.found) == 1:
            view.say(f"{explorer.result.advice}. x stops this one")

    await view.select(origin.branch, step)
    controller.options = replace(controller.options, max_steps=settings.max_steps)
    async with view.controller.operation(Activity.EXPLORING):
        graph = await controller.load()
        extra_answers = ExtraAnswers(settings.tries, graph)
        await controller.session.expect(settings.conditions)
        explorer = Explorer(controller, graph, settings.limits, extra_answers, show_progress)
        await cursor.seek_to_selection()
        try:
            with cursor.detached():
                result = await explorer.run()
        finally:
            await cursor.read_branches()
        # The map's marks say that nothing leads there, which only a complete search shows.
        missed = result.nodes_not_reached, result.edges_not_taken
        view.updater.untaken = missed if result.complete else ((), ())
    view.say("")
    picker = Picker("Explored", _items(result), above=_summary(result), wide=True)
    if branch := await view.dialog(picker):
        await view.select(branch)


def _items(result: Exploration) -> list[Item[int]]:
    items: list[Item[int]] = []
    has_one_route = len({found.route for found in result.found}) == 1
    for outcome in outcome_groups(result):
        first = outcome.branches[0]
        style = "red" if first.broken else STATUS_STYLES[first.tip.checkpoint.status]
        for found in outcome.branches:
            end = (outcome.text, style) if found is first else (f"ends like {first.ref}", "dim")
            title = (f"{found.ref}  {one_line(found.label)}  ", "bold")
            details = [(f"✗ breaks {each}", "red") for each in found.broken]
            details += [] if has_one_route else [(found.route, "dim")]
            items.append(Item(Text.assemble(title, end), found.ref.branch))
            items += [Item(Text.assemble("     ", each)) for each in details]
    return items


def _summary(result: Exploration) -> list[Text]:
    lines = styled_lines(exploration_summary(result))
    lines += [Text.assemble((one_line(each, 400), "yellow")) for each in result.warnings]
    if result.reasons:
        lines.append(Text("Press E again to set those options.", "dim"))
    return lines
