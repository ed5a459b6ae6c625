"""Reading, searching and steering a conversation on the screen."""

import asyncio
import random

import pytest
from textual import events

from graphdebug.tui.models.conversation import Entry
from graphdebug.tui.render.transcript import entry_lines
from tests.conversations.chats import GRAPHS, NATIVE_ORDER, SUPPORT_AGENT, store_chat
from tests.conversations.support_agent import TURNS
from tests.support.screen import PATIENCE, using

SIZES = [(80, 24), (140, 45)]
NO_CHOICE = "nothing chosen yet"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def burst(user, *keys):
    for key in keys:
        user.app.post_message(events.Key(key, key if len(key) == 1 else None))


@pytest.mark.parametrize("speaker", ["ai", "human", "tool"])
@pytest.mark.parametrize("frame", ["{}", "**{}**", "# {}", "| {} |", "```\n{}\n```"])
def test_markup_links_and_escapes_stay_text(speaker, frame):
    said = "[red]a[/oops] [b](http://b.invalid) <i>c</i> &#27; [@click=app.quit]d[/] \x1b[2J\u202e"
    lines = entry_lines(Entry({"type": speaker, "content": frame.format(said)}, 0, 0), [], None)
    assert any(said[:-5] + r"\x1b[2J\u202e" in line.plain for line in lines)
    assert not any("link" in str(span.style) for line in lines for span in line.spans)


def test_markdown_and_json_are_rendered():
    def shown(speaker, text):
        entry = Entry({"type": speaker, "content": text}, 0, 0)
        return [line.plain.strip() for line in entry_lines(entry, [], None)]

    text = "# Plan\n- **one** `2*3*4`\n| a | bb |\n|-|-|\n| ccc | d |"
    assert shown("ai", text) == ["ai  Plan", "• one 2*3*4", "a   │ bb", "ccc │ d"]
    assert shown("tool", '{"total": 42, "unit": "cent"}')[1:] == ["total: 42", "unit: cent"]


@pytest.mark.long
async def test_the_transcript_opens_at_the_newest_message_and_all_is_searched():
    async with using(f"{GRAPHS}:many", input="80", size=(80, 24)) as user:
        await user.do("c", "Go?", "message 79", gone=["message 1 "])
        await user.press("escape", "slash", *"message 2", "enter")
        await user.see("message 29", "match 11 of 11")
        await user.do("n", "message 2 ", "match 1 of 11")
        await user.do("escape p", "show State")
        await user.press(*"state", "enter", "slash", *"message 33", "enter")
        await user.see('content  "message 33"', "match 1 of 1")
        await user.do("v", "messages[34].content")
        await user.press("slash", *"33", "enter")
        await user.see("33: match 1 of 1")


@pytest.mark.long
async def test_what_explains_a_tool_bug_shows_and_a_message_is_added_and_deleted():
    async with using(f"{GRAPHS}:fields", input="hi", size=(80, 24)) as user:
        await user.do("c", "Go?", "eur   ✗ failed", "ARTIFACT", "BROKEN", "THOUGHT", "length")
        await user.do("escape i", "Append a message")
        await user.press(*"more", "enter")
        await user.see("1.2 · paused", "✎ edited human  more", "Go?")
        await user.do("escape delete", "Delete messages[5]")
        await user.do("y", "1.3 · paused", gone=["human  more"])


@pytest.mark.wide
async def test_a_pause_is_left_by_an_update_a_goto_or_a_new_input():
    async with using(f"{GRAPHS}:after", input="hi") as user:
        await user.do("c", "a updates the state")
        await user.do("a", "Update the state")
        await user.press("down", *"ok", "enter")
        await user.see("1.1 · done", "published, 2 messages")
    async with using(NATIVE_ORDER, input='{"price": 20}') as user:
        await user.do("c", "Ship?")
        await user.do("escape n", "in place of an answer")
        await user.press(*"99", "enter")
        await user.see("Ship?")
        await user.press("ctrl+g", *"audit", "enter")
        await user.see("also goes to audit")
        await user.press(*"yes", "enter")
        await user.see("2.1 · done", "check yes at 99", '"audit"')


@pytest.mark.wide
async def test_a_wrong_argument_is_traced_corrected_and_replayed(project):
    await store_chat(project.database, SUPPORT_AGENT, TURNS)
    async with using(ref="last", size=SIZES[0]) as user:
        await user.see("Cancel my account", "✗ failed", NO_CHOICE)
        await user.do("escape F", "first appear")
        await user.press(*"4200", "enter")
        await user.see("step 108 turn 12 billing› get_order")
        await user.do("enter", "╭ billing", "total: 4200")
        await user.do("e", "Edit the state at step 108")
        await user.press(*'{"total": 42}', "enter")
        await user.see("Send the 18 later turns again?")
        await user.do("y", "1.2 · paused", "turn 30", NO_CHOICE)
        await user.do("escape d", "part after step 108")
        await user.press("slash", *"dollars", "enter")
        await user.see("args.dollars", "1.1  4200", "1.2  42 ")


@pytest.mark.long
async def test_fast_typing_goes_to_the_field_that_opens_and_one_screen_closes():
    async with using("bank") as user:
        await user.see("Transcript")
        burst(user, "N", *"quick", "enter", "enter", "enter")
        await user.see("1.1 quick", gone=["Commands take the name", "Message from"])
        burst(user, "N")
        user.app.post_message(events.Paste("pasted"))
        burst(user, *"xq", "enter", "question_mark", "q", "q", "q")
        await user.see("1.1 pastedxq", gone=["Keys"])
        await user.do("c", NO_CHOICE)
        await user.do("escape m", "Reply")
        assert user.app.is_running


@pytest.mark.long
@pytest.mark.parametrize("waits_for_the_form", [True, False])
async def test_the_input_form_starts_at_its_required_field(tmp_path, waits_for_the_form):
    (tmp_path / "doc.py").write_text(
        "from pydantic import BaseModel\nfrom graphdebug import START, StateGraph\n"
        "class Doc(BaseModel):\n    published: bool = False\n    topic: str\n"
        "graph = StateGraph(Doc).add_node('plan', lambda s: {}).add_edge(START, 'plan')"
    )
    async with using("doc.py", size=(80, 24)) as user:
        await user.see("Input for" if waits_for_the_form else "doc.py")
        burst(user, *"cats")
        await user.see('{"topic": "cats"}')
        await user.do("enter", 'topic  "cats"')


async def test_the_theme_is_remembered():
    async with using() as user:
        user.app.theme = "textual-light"
        await user.see("bank")
    async with using() as user:
        assert user.app.theme == "textual-light"


_KEYS = [
    *"scxarRdnNebBEfFpgmivyzouSjk123 ",
    *["enter", "escape", "tab", "up", "down", "slash", "delete", "backspace", "pageup", "home"] * 2,
    *["left_square_bracket", "left_curly_bracket", "full_stop", "question_mark", "ctrl+g", "end"],
]


@pytest.mark.wide
@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
async def test_bursts_of_random_keys_never_break_the_screen(seed):
    chance = random.Random(seed)
    async with using(["bank", "approval"][seed // 2 % 2], size=SIZES[seed % 2]) as user:
        await user.see("stopped before")
        for _ in range(25):
            burst(
                user,
                *(
                    key
                    for key in chance.choices(_KEYS, k=6)
                    for _ in range(chance.choice([1, 1, 3]))
                ),
            )
            burst(user, *["escape"] * chance.randrange(2))
            await asyncio.sleep(0.1)
            await user.see("1.")
        async with asyncio.timeout(PATIENCE):
            while user.app.return_code is None:
                burst(user, "escape", "q")
                await asyncio.sleep(0.15)
    assert (user.app.return_code, user.app.crash) == (0, None)


_FORMS = """
import datetime
from typing import Literal
from pydantic import BaseModel, Field
from graphdebug import START, StateGraph, interrupt

class State(BaseModel):
    tone: str = ""

class Delivery(BaseModel):
    day: datetime.date = Field(description="when it comes")
    tags: list[Literal["red", "green"]]

def review(state):
    interrupt({
        "action_requests": [{"name": "refund", "args": {"order": "A", "dollars": 4200}}],
        "review_configs": [{"action_name": "refund", "allowed_decisions": ["approve", "edit"]}],
    })

def pick(state):
    return {"tone": interrupt("Which tone?\\n- **formal**: for clients\\n- **casual**: for pals")}

def deliver(state):
    interrupt("When?", response_schema=Delivery)

graph = StateGraph(State).add_node("review", review).add_node("pick", pick)
graph.add_node("deliver", deliver).add_edge(START, "review")
graph.add_edge("review", "pick").add_edge("pick", "deliver")
"""


@pytest.mark.long
async def test_forms_show_what_they_take_and_no_digit_strays(tmp_path):
    (tmp_path / "forms.py").write_text(_FORMS)
    async with using("forms.py", input="{}", size=(80, 24)) as user:
        await user.do("c", NO_CHOICE)
        assert user.screen.count("4200") == 1
        await user.do("2 up 1", '"type": "approve"', gone=["42001"])
        await user.do("enter", "1 formal", "2 casual")
        await user.do("2 enter", 'a date like "2000-01-01"', 'any of "red", "green"')


@pytest.mark.long
async def test_totals_beside_the_end_of_the_map_name_their_node(project):
    await store_chat(project.database, SUPPORT_AGENT, TURNS[:12])
    async with using(ref="last", size=(140, 45)) as user:
        await user.see("turn 12")
        await user.press("F", *"4200", "enter")
        await user.see("step 108")
        await user.do("enter", "total: 4200", "end  tools 11×")
