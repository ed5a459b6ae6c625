"""Wrote the fixtures in `format_2/scenarios`, once: python -m tests.released.make_format_2

It is kept to show how they were made. It needs graphdebug as it was at commit 2b8e981.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.released.make_format_1 import store
from tests.released.scenarios import CONFIG_TOKEN, FORMAT_2, FORMAT_2_SCENARIOS, play_the_model
from tests.support.commands import Project
from tests.support.mock_openai import MockOpenAI


def make(project: Project) -> None:
    for name, scenario in FORMAT_2_SCENARIOS.items():
        given = ("--input", scenario.input) if scenario.input else ()
        start = ("run", scenario.target, *given, *scenario.options)
        assert store(project, name, *start, *scenario.answering)["status"] == "done"
        assert store(project, f"{name}-paused", "replay", name, "--step", 0)["status"] == "paused"
        if name != "script":  # That release could not export a start-up's model call.
            project.run("export", name, "--dry-run", "--output", f"test_{name}.py", status=0)

    again = ("replay", "langgraph", "--decision", 1, "--answer")
    store(project, "rejected", *again, "reject")
    store(project, "stubbed", *again, "approve", "--stub", "refund=Pretended.")
    project.run("export", "rejected", "stubbed", "--output", "test_others.py", "--yes", status=0)
    project.run("export", "langgraph", "--output", "test_really_pays.py", "--yes", status=0)
    dry = ("--input", "Refund 5", "--answer", "approve", "--dry-run")
    assert store(project, "held", "run", "on_langgraph.py", *dry)["held"]
    subprocess.run([sys.executable, "claims.py"], cwd=project.folder, check=True)
    store(project, "imported", "import", "claims.py", "--from", "service.db", "--thread", "waiting")

    project.run("share", 1, "--output", FORMAT_2 / "shared.db", status=0)
    names = [each["name"] for run in project.report("runs") for each in run["branches"]]
    reports = [{"name": name, **project.report("show", name, "--events")} for name in names]
    lines = "".join(json.dumps(report, separators=(",", ":")) + "\n" for report in reports)
    (FORMAT_2 / "reports.jsonl").write_text(lines.replace(f"{project.folder}{os.sep}", ""))
    for file in (project.database, *project.folder.glob("test_*")):
        shutil.copy(file, FORMAT_2)
    assert CONFIG_TOKEN.encode() not in project.database.read_bytes()


if __name__ == "__main__":
    if (FORMAT_2 / "runs.db").exists():
        raise SystemExit("format 2 has its fixtures, and they must not change")
    with tempfile.TemporaryDirectory() as name, MockOpenAI() as model:
        play_the_model(model)
        os.environ.update(model.environment, OPENAI_AGENTS_DISABLE_TRACING="1")
        make(Project(shutil.copytree(FORMAT_2, Path(name, "project"))))
