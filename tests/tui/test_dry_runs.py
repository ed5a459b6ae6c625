"""Asking before an effect, the dry switch and what-ifs, on the `support` sample."""

import pytest

from tests.support.screen import using


@pytest.fixture
def entries(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    return lambda: len((project.folder / "support-ledger.txt").read_text().splitlines())


async def approve_once(user):
    await user.see("stopped before")
    await user.do("c", "nothing chosen yet")
    await user.do("1 enter", "1.1 · done")


@pytest.mark.long
async def test_a_replay_asks_first_and_nothing_is_preselected(entries):
    async with using("support") as user:
        await approve_once(user)
        await user.do("r", "Replay decision 1")
        await user.do("1 enter", "Run the tool refund?", "support-ledger.txt", "amount")
        await user.do("enter escape", "held at refund")
        await user.do("c", "Run the tool refund?")
        await user.do("t", "refund returns")
        await user.type("Pretended")
        await user.do("enter", "1.2 · done", "stub: refund", "[stub]")
    assert entries() == 1


@pytest.mark.long
async def test_a_tool_calls_arguments_are_edited_and_compared(entries):
    async with using("support", size=(140, 45)) as user:
        await approve_once(user)
        await user.do("D", "dry run")
        user.app.screen.panes.checkpoints.focus()
        await user.do("W", "Try which call anew?")
        await user.type("calls refund")
        await user.do("enter", "Try call 3 anew")
        await user.do("a", "Edit the arguments of refund")
        await user.press("end", "backspace", "backspace", "backspace", *"00}")
        await user.do("enter", "dry run · 1.2 · paused", "4200")
        await user.do("1 enter", "held at refund", "file support-ledger.txt")
        await user.do("d", "First call that differs: its reply", "{+4200+}")
    assert entries() == 1
