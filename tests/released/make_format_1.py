"""Wrote the fixtures in `format_1/scenarios`, once: python -m tests.released.make_format_1

It is kept to show how they were made. It needs the first release, and tmux.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.released.scenarios import (
    FORMAT_1,
    FORMAT_1_SCENARIOS,
    SHOP_TOKEN,
    Scenario,
    play_the_model,
)
from tests.support.commands import Project
from tests.support.mock_openai import MockOpenAI, Refusal
from tests.support.tmux import Terminal


def store(project: Project, name: str, *command) -> dict:
    """Runs a command, and names the branch that it wrote."""
    report = project.report(*command)
    assert "branch" in report, report
    project.run("name", report["branch"], name, status=0)
    return report


def run_scenario(project: Project, name: str, scenario: Scenario) -> None:
    start = ("run", scenario.target, "--input", scenario.input, *scenario.options)
    report = store(project, name, *start, *scenario.answering)
    if report["status"] == "stopped":
        report = project.report("resume", name)
    assert report["status"] == "done", report
    paused = store(project, f"{name}-paused", "replay", name, "--step", 0)
    assert paused["status"] == "paused", paused


def import_threads(project: Project) -> None:
    subprocess.run([sys.executable, "service.py"], cwd=project.folder, check=True)
    for name, thread in [("imported", "finished"), ("imported-paused", "waiting")]:
        store(project, name, "import", "service.py", "--from", "checkpoints.db", "--thread", thread)


def add_other_branches(project: Project, model: MockOpenAI) -> None:
    # The refusal leaves a failed model call and a notice in the second turn.
    store(project, "agent-two-turns", "replay", "agent", "--decision", 1, "--answer", "no")
    model.script(Refusal(429, "Slow down"))
    project.run("resume", "agent-two-turns", "--input", "Try again", "--answer", "yes", status=0)
    reject = '{"decisions": [{"type": "reject", "message": "Too much"}]}'
    store(project, "chat-rejected", "replay", "chat", "--decision", 1, "--answer", reject)

    ledger = FORMAT_1_SCENARIOS["ledger"]
    again = ("replay", "ledger", "--decision", 1)
    store(project, "ledger-edited", *again, "--set", "limit=99", *ledger.answering)
    store(project, "ledger-half-answered", *again, *ledger.answering[:2])
    lock = project.write("locked.txt", "")
    store(project, "ledger-failed", *again, *ledger.answering)
    lock.unlink()
    claims = FORMAT_1_SCENARIOS["claims"]
    store(project, "claims-static-pause", "replay", "claims", "--decision", 1, *claims.answering)
    store(project, "ticket", "run", "shop.py:ticket", "--input", "{}")


def set_breakpoints(project: Project) -> None:
    """Sets one of each kind. They are on a sample, as a file's are kept by its absolute path."""
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(project.folder, Path(folder, "tmux"))
        try:
            terminal.start("bank", size=(140, 45), OPENAI_MODEL="")
            terminal.see("stopped before")
            terminal.do("b", "Set a breakpoint")
            terminal.do("B", "Breakpoints")
            for key, title, subject, listed in [
                ("t", "Stop at the tool", "transferMoney", "at tool transferMoney"),
                ("c", "Stop when", "balance < 600", "when balance < 600"),
                ("k", "Stop when this changes", "messages[0]", "when messages[0] changes"),
            ]:
                terminal.do(key, title)
                terminal.do("End C-u")
                time.sleep(1)  # The screen clears the field later than it takes typed text.
                terminal.type(subject)
                terminal.do("Enter", f"● {listed}")
            terminal.do("End Space", "○ when messages[0] changes")
            terminal.do("Escape", "c continue")
            terminal.do("q", "exit status 0")
        finally:
            terminal.close()
    project.run("rm", "last", "--yes", status=0)


def make(project: Project, model: MockOpenAI) -> None:
    set_breakpoints(project)
    for name, scenario in FORMAT_1_SCENARIOS.items():
        if name == "imported":
            import_threads(project)
        else:
            run_scenario(project, name, scenario)
    add_other_branches(project, model)
    more = {"agent": ["agent-two-turns"], "chat": ["chat-rejected"], "ledger": ["ledger-edited"]}
    for name in (*FORMAT_1_SCENARIOS, "ticket"):
        refs = (name, *more.get(name, ()))
        exported = project.report("export", *refs, "--output", f"test_{name}.py", "--yes")
        assert len(exported.get("tests", ())) == len(refs), exported

    names = [each["name"] for run in project.report("runs") for each in run["branches"]]
    reports = [{"name": name, **project.report("show", name, "--events")} for name in names]
    lines = "".join(json.dumps(report, separators=(",", ":")) + "\n" for report in reports)
    (FORMAT_1 / "reports.jsonl").write_text(lines.replace(f"{project.folder}{os.sep}", ""))
    for file in (project.database, *project.folder.glob("test_*")):
        shutil.copy(file, FORMAT_1)


if __name__ == "__main__":
    if (FORMAT_1 / "runs.db").exists():
        raise SystemExit(f"{FORMAT_1.name} has its fixtures, and they must not change")
    with tempfile.TemporaryDirectory() as name, MockOpenAI() as model:
        play_the_model(model)
        os.environ.update(model.environment, SHOP_TOKEN=SHOP_TOKEN)
        make(Project(shutil.copytree(FORMAT_1, Path(name, "project"))), model)
