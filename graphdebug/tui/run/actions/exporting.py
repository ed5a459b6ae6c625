"""Writes the finished branches as tests."""

import os
import re
from pathlib import Path

from rich.text import Text

from graphdebug.core.text import listing, one_line
from graphdebug.debugger.export import Exporter
from graphdebug.debugger.reports import export_summary, export_warnings
from graphdebug.debugger.session.controller import Activity
from graphdebug.store.model import Ref
from graphdebug.tui.dialogs import Confirm, Prompt, Viewer
from graphdebug.tui.render.values import styled_lines
from graphdebug.tui.run.view import RunView


async def export(view: RunView) -> None:
    await view.controller.wait_until_idle()
    run, store = view.cursor.selected.ref.run, view.controller.store
    stem = re.sub(r"\W", "_", Path(view.controller.launch.target.split(":")[0]).stem or "graph")
    suggested = os.path.join("tests" if os.path.isdir("tests") else "", f"test_{stem}.py")
    hint = f"One test for each finished branch of run {run}. Each is run again first, dry."

    prepared: dict[str, Exporter] = {}

    async def prepare(name: str) -> None:
        file = Path(os.path.expanduser(name))
        prepared[name] = await Exporter.prepare(store, [str(run)], file, overwrite=True)

    if (name := await view.dialog(Prompt("Write tests to", hint, suggested, prepare))) is None:
        return
    exporter, lines = prepared[name], []
    if os.path.exists(os.path.expanduser(name)):
        lines.append(Text(one_line(f"{name} exists, and will be replaced."), "bold yellow"))
    if allowed := view.controller.policy.allowed:
        text = f"With --allow, {listing(allowed)} will really write: now, and in each test run."
        lines.append(Text(one_line(text, 600), "bold yellow"))
    if lines and not await view.dialog(Confirm("Export?", lines)):
        return
    await exporter.require_trust(view.controller.listener)

    def show_progress(ref: Ref) -> None:
        view.updater.progress = f"exporting {ref}"
        view.updater.repaint()

    async with view.controller.operation(Activity.EXPORTING, on_stop=exporter.stop):
        exported = await exporter.run(show_progress, allowed)
    warnings = [Text(one_line(each, 600), "yellow") for each in export_warnings(exported)]
    await view.dialog(Viewer("Exported", warnings + styled_lines(export_summary(exported))))
