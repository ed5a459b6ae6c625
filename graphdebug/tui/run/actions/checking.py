"""Runs the finished branches again on today's code."""

import itertools
import textwrap
from dataclasses import replace

from rich.text import Text

from graphdebug.debugger.check import CheckedBranch, Checker, CheckResults
from graphdebug.debugger.reports import check_summary, verdict_line
from graphdebug.debugger.session.controller import Activity
from graphdebug.store.model import Ref
from graphdebug.tui.dialogs import Picker
from graphdebug.tui.navigation import Chosen
from graphdebug.tui.render.values import styled_lines
from graphdebug.tui.run.view import RunView
from graphdebug.tui.widgets.rows import Item

_MARGINS = 18


async def check(view: RunView) -> None:
    controller = view.controller
    await controller.wait_until_idle()
    checker = await Checker.prepare(
        controller.store, [str(controller.ref.run)], controller.listener
    )
    numbers = itertools.count()

    def show_progress(_: CheckedBranch | None = None) -> None:
        view.updater.progress = f"checking: {next(numbers):,} of {len(checker.branches):,}"
        view.updater.repaint()

    async with controller.operation(Activity.CHECKING, on_stop=checker.stop):
        show_progress()
        try:
            policy = controller.policy
            is_live = policy.recordings == "fresh"
            results = await checker.run(show_progress, live=is_live, allowed=policy.allowed)
        finally:
            await view.cursor.read_branches()
    items = _items(results, view.screen.size.width - _MARGINS)
    picker = Picker("Checked", items, above=styled_lines(check_summary(results)), wide=True)
    if not (ref := await view.dialog(picker)):
        return
    if ref.run == controller.ref.run:
        await view.select(ref.branch)
    else:
        view.screen.post_message(Chosen(replace(view.screen.opening.blank(), ref=str(ref))))


def _items(results: CheckResults, width: int) -> list[Item[Ref]]:
    items: list[Item[Ref]] = []
    for each in sorted(results.branches, key=lambda each: each.verdict == "same"):
        title = Text.assemble((f"{each.ref}  ", "bold"), *verdict_line(each))
        title.append(f"  kept as {each.kept}" if each.kept else "", "dim")
        items.append(Item(title, each.kept or each.ref))
        if each.finding:
            lines = textwrap.wrap(each.finding.text, max(width, 20), max_lines=3, placeholder=" …")
            items += [Item(Text(f"     {line}")) for line in lines]
    return items
