"""Follows each page of the docs in an empty folder.

A `python` block is run, or saved if its first line names a file. A page may also use a file that
another page has saved, or a sample's, by naming it. In a `console` block each `$` line is run, and
the lines under it must be in its output. It must exit with 0, unless it ends with a comment such as
`# exits 3`. A page whose agents need a key for their refunds gets a mock model.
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
LINKING = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"]
SAVED = re.compile(r"(?ms)^```python\n(# (\S+\.py)\n.*?)^```")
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


def named_files(text):
    """Returns the source of each example file and sample that a page's text names."""
    files = {"support.py": (ROOT / "sample_graphs/support.py").read_text()}
    files |= {name: code for page in PAGES for code, name in SAVED.findall(page.read_text())}
    return {name: code for name, code in files.items() if name in text}


@pytest.fixture
def model(monkeypatch, clean_environment):
    with MockModel() as model:
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        yield model


def script_a_refund(model):
    model.forget()
    model.models.add("gpt-4o-mini")
    model.script(call("refund", order="A1", amount=40))


@pytest.mark.long
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples(page, project, request):
    text = page.read_text()
    model = request.getfixturevalue("model") if "export OPENAI_API_KEY" in text else None
    for name, code in named_files(text).items():
        project.write(name, code)
    for language, block in BLOCK.findall(text):
        if language == "console":
            if model:
                script_a_refund(model)
            follow(block, project.folder)
        elif not re.match(r"# \S+\.py\n", block):
            subprocess.run([sys.executable, "-c", block], cwd=project.folder, check=True)


@pytest.mark.parametrize("page", LINKING, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_command_and_page_is_listed():
    reference, readme = (ROOT / "docs/reference.md").read_text(), PAGES[0].read_text()
    assert [name for name in COMMANDS if f"| `{name} " not in reference] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
