"""Follows each page of the docs in an empty folder.

A `python` block is run, or saved if its first line names a file. In a `console` block each `$`
line is run, and the lines under it must be in its output. It must exit with 0, unless it ends with
a comment such as `# exits 3`. A page whose agent needs a key for its refund gets a mock model.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from graphdebug.cli.parser import COMMANDS
from tests.contract.loops.model import MockModel
from tests.support.mock_openai import call

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^```(python|console)\n(.*?)^```")
VARYING = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d|…")


def follow(transcript, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for entry in re.split(r"(?m)^\$ ", transcript)[1:]:
        command, *expected = entry.splitlines()
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        output, named = done.stdout + done.stderr, re.search(r"# exits (\d+)", command)
        assert done.returncode == (int(named[1]) if named else 0), f"{command}\n{output}"
        for line in expected:
            assert all(part.strip() in output for part in VARYING.split(line)), f"{line}\n{output}"


@pytest.fixture
def refunding_model(monkeypatch, clean_environment):
    with MockModel() as model:
        model.forget()
        model.models.add("gpt-4o-mini")
        model.script(call("refund", order="A1", amount=40))
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        yield


@pytest.mark.long
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples(page, project, request):
    if "export OPENAI_API_KEY" in (text := page.read_text()) and "def refund(" in text:
        request.getfixturevalue("refunding_model")
    for language, text in BLOCK.findall(page.read_text()):
        if language == "console":
            follow(text, project.folder)
        elif named := re.match(r"# (\S+\.py)\n", text):
            project.write(named[1], text)
        else:
            subprocess.run([sys.executable, "-c", text], cwd=project.folder, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_command_and_page_is_listed():
    assert all(f"| `{name} " in (ROOT / "docs/cli.md").read_text() for name in COMMANDS)
    assert all(f"docs/{page.name}" in PAGES[0].read_text() for page in PAGES[1:])
