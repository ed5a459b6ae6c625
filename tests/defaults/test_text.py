"""Text from a graph stays text, in every dialog and in every command's output."""

import pytest
from rich.text import Text

from graphdebug.tui.dialogs import Viewer
from tests.support.screen import using

TITLE = "\x1b]0;RETITLED\x07"
AGENT = f"""
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

agent = Agent(TestModel(custom_output_text={TITLE!r}), name={TITLE!r})


@agent.tool_plain(name={"look" + TITLE!r})
def look() -> str:
    print({TITLE!r})
    open({TITLE!r}, "w").close()
    return {TITLE!r}
"""


@pytest.mark.long
def test_a_tools_name_does_not_retitle_the_terminal(project, terminal):
    project.write("flow.py", AGENT)
    project.run("run", "flow.py", "--input", "hi", status=0)
    terminal.start("open", "last", size=(120, 40))
    terminal.see("done")
    terminal.do("W", "Try which call")
    terminal.type("tool")
    terminal.do("Enter", "anew, as a branch", r"look\x1b]0;RETITLED\x07: ")
    assert "RETITLED" not in terminal.tmux("display-message", "-p", "#{pane_title}")


async def test_text_that_no_widget_has_escaped_is_still_only_text(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    async with using() as user:
        await user.app.push_screen(Viewer("Raw", [Text(f"a{TITLE}\x9b\u202eb")]))
        await user.see("a]0;RETITLEDb")


@pytest.mark.long
@pytest.mark.wide
def test_no_command_prints_a_control_character(project):
    project.write("flow.py", AGENT)
    commands = [
        *("run flow.py --input hi", "replay 1.1 --step 0 --dry-run", "show 1.1", "calls 1.1"),
        *("diff 1.1 1.2", "runs", "map flow.py", "map flow.py --mermaid", "check", "explore 1.1"),
        *("replay 1.1 --step 0 --stub nothing=1", "export 1 -o test_it.py", "share 1 -o bug.db"),
    ]
    results = [project.run(*command.split()) for command in commands]
    said = "".join(each.out + each.err for each in results)
    assert "RETITLED" in said and "\x1b" not in said and "\x07" not in said
    assert "\x1b" not in (project.folder / "test_it.py").read_text()
