"""A long branch opens at its latest messages, before its earlier steps are read."""

import asyncio

import pytest

from graphdebug.store.store import Store
from graphdebug.tui.models.conversation import Conversation
from tests.conversations.chats import GRAPHS, SUPPORT_AGENT, store_chat
from tests.conversations.support_agent import TURNS
from tests.conversations.test_screen import burst, in_an_empty_folder  # noqa: F401
from tests.support.screen import using

pytestmark = pytest.mark.long


async def test_it_scrolls_at_once_and_a_search_waits_for_the_rest(project, monkeypatch):
    await store_chat(project.database, f"{GRAPHS}:echoes", [f"say {n}." for n in range(300)])
    may_read, read = asyncio.Event(), Conversation.read

    async def read_late(*arguments):
        await may_read.wait()
        await read(*arguments)

    monkeypatch.setattr(Conversation, "read", read_late)
    async with using(ref="last") as user:
        await user.see("say 299.", "reading earlier steps… · from step 599")
        await user.do("up up", "reading earlier steps… · from step 597")
        may_read.set()
        await user.see("598 of 600 · from step 597", "turn 300")

    may_read.clear()
    async with using(ref="last") as user:
        await user.see("reading earlier steps…")
        burst(user, "slash", *"7.", "enter", "n", "g")
        await asyncio.sleep(0.2)
        may_read.set()
        await user.see("step 14 of 599", "15 of 15 · from step 14")


@pytest.mark.wide
async def test_the_latest_messages_are_those_of_the_whole_transcript(project):
    def facts(entries):
        return [(e.message, e.step, e.agent and e.agent.scope, e.call) for e in entries]

    await store_chat(project.database, SUPPORT_AGENT, [*TURNS, *TURNS])
    async with await Store.open(project.database) as store:
        history, whole = store.history(1), Conversation()
        await whole.read(history, 1, await history.tip(1))
        assert len(whole.steps) > 520
        for step in whole.steps[501:]:
            end = await Conversation.ending_at(history, step.checkpoint)
            assert end.length > 20
            assert facts(end.entries) == facts(step.entries[: step.length][-end.length :])
