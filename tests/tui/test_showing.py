"""Whatever a graph holds is shown as text."""

import re

import pytest

from tests.support.graphs import chain
from tests.support.screen import using

NASTY = "[/oops] \x1b[2J 你好 🎉"
SHOWN = r"\[/oops\] \\(x1b|u001b)\[2J 你好 🎉"

GRAPH = chain(
    write=f"print({NASTY!r})\nreturn {{'value': {{{NASTY!r}: {NASTY!r} + 'x' * 2**20 + '§'}}}}",
    gate="interrupt(state.value)",
    fail=f"raise ValueError({NASTY!r})",
)


def shows_it(user):
    assert "\x1b" not in user.screen
    return len(re.findall(SHOWN, user.screen))


@pytest.mark.wide
async def test_markup_escapes_and_a_megabyte_show_as_text_everywhere(project):
    project.write("flow.py", GRAPH.replace("node.__name__", "'[b]好' + node.__name__"))
    async with using("flow.py", input=f'{{"log": ["{NASTY[:7]}"]}}') as user:
        await user.do("c", "[b]好gate asks", "PgDn for more")
        assert shows_it(user) >= 4
        await user.type("ok [/oops]")
        await user.do("enter", "failed at [b]好fail", "↳ ok [/oops]")
        assert shows_it(user) >= 5
        await user.do("o", "Locals")
        assert shows_it(user)
        await user.press("escape")
        await user.click("value  {")
        await user.do("v", "y copy")
        assert shows_it(user)
        await user.do("end", "§")
        await user.do("y", "characters to the terminal's clipboard")
        assert user.app.clipboard.count("x") == 2**20
        await user.do("escape r", "Replay decision 1")
        await user.do("n o enter", "1.2 · failed")
        await user.do("d", "part after", "ok [/oops]")
        await user.do("escape H", "Stored runs", "[/oops]")


async def test_a_model_call_opens_as_a_conversation():
    async with using("approval") as user:
        await user.do("s", "stopped before approval_gate")
        await user.click("[stand-in]")
        await user.do("enter", "Conversation", "Reply", "made by rules, not by a model")


async def test_help_lists_the_keys_and_the_glyphs():
    async with using("approval", size=(80, 24)) as user:
        await user.do("?", "Run one step")
        await user.do("end", "◆ interrupt")


@pytest.mark.long
async def test_a_node_is_found_on_a_map_of_300(project):
    project.write("flow.py", chain(**{f"node{n}": "return {}" for n in range(300)}))
    async with using("flow.py", input="{}") as user:
        await user.see("stopped before node0")
        await user.do("f", "Find a node")
        await user.do("2 7 1", gone=["node1  function"])
        await user.do("enter", "○ node271", "○ node272", "node271: function")
