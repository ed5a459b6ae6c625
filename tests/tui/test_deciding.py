"""Running, answering and replaying."""

import re

import pytest

from tests.support.graphs import chain, leaves_mark, marks, wait_until
from tests.support.processes import is_running
from tests.support.screen import using


@pytest.mark.parametrize("size", [(80, 24), (140, 45)])
async def test_approve_then_replay_as_rejected(project, size):
    async with using("approval", size=size) as user:
        await user.see("stopped before draft_action", "offline stand-in model")
        await user.do("c", "Approval Required", "nothing chosen yet", "suggested_action  ")
        await user.do("enter", "Nothing was sent")
        await user.do("1", '{"status": "approved"}')
        await user.do("enter", "1.1 · done", "Decision: approved")
        await user.do("r", "Replay decision 1", 'was    {"status": "approved"}')
        await user.do("2 enter", "1.2 · done", "Decision: rejected", "1.1 approved done")
        await user.do("d", "part after step 2", "[-approved-]{+rejected+}")
    events = project.report("show", "1.2", "--events")["events"]
    assert [e["node"] for e in events if e["kind"] == "model"] == ["draft_action"]


@pytest.mark.long
async def test_stepping_and_leaving_a_form(project):
    async with using("approval") as user:
        await user.do("s", "stopped before approval_gate", '~  suggested_action  "" → "Back up')
        await user.do("s", "Approval Required", "one step follows")
        await user.do("1 escape", "paused at approval_gate", "a answer", gone=["sends"])
        assert project.report("show", "last")["decisions"] == []
        await user.do("s", "sends")
        await user.do("2 enter", "stopped before finalize_output")
        await user.do("[ [", "step 2 of 4", 'approval_status  ""')
        await user.do("] ]", 'approval_status  "" → "rejected"', gone=["step 2 of 4"])


@pytest.mark.wide
async def test_the_bank_conversation(project):
    async with using("bank") as user:
        await user.do("c", "Confirmation required", "Alice")
        await user.do("1 enter", "1.1 · done", "balance  500")
        await user.do("n", "Next turn")
        await user.type("Transfer $2000 to Bob")
        await user.do("enter", "Confirmation required", "Bob")
        await user.do("2 enter", "1.1 · done", "Declined", "balance is $500.00")
        await user.do("r", "Replay decision 2")
        await user.do("1 enter", "1.2 · done", "insufficient funds")
        await user.do("shift+tab home down down", "step 2 of")
        await user.do("r", "Replay decision 1")
        await user.do("2 enter", "Send the 1 later turn again?")
        await user.do("n", "1.3 · done")
    balances = [project.report("show", f"1.{n}")["state"]["balance"] for n in (1, 2, 3)]
    assert balances == [500, 500, 1000]


@pytest.mark.long
async def test_the_external_tool_conversation():
    async with using("external_tool") as user:
        await user.do("c", "external_search", "nothing typed yet")
        await user.do("space enter", "✗")
        await user.press("backspace")
        await user.type("1234")
        await user.do("enter", "· done", "Hello 1234")
        await user.do("n", "Next turn")
        await user.type("Get my name and say hi")
        await user.do("enter", "nothing typed yet", "paused at")
        await user.type("56789")
        await user.do("enter", "· done", "Hi 56789")


@pytest.mark.long
async def test_the_mouse_and_the_palette():
    async with using("approval") as user:
        await user.see("stopped before")
        await user.click("c continue")
        await user.click("○ 2 rejected")
        await user.see('{"status": "rejected"}')
        await user.click("⏎ send")
        await user.click("1 ✓ draft_action")
        await user.see("step 1 of 5")
        await user.click("draft_action ✦")
        await user.see("finished 1 time", "Source:", "Update", "Input")
        await user.do("escape ctrl+p", "Search for commands")
        await user.type("replay")
        await user.see("Redo the decision at the cursor", gone=["Run one step"])
        await user.do("enter", "Replay decision 1")


@pytest.mark.long
async def test_x_kills_a_runaway_node_and_the_decision_stands(project):
    wait = f"{leaves_mark('ran')}\nwhile not Path('go').exists(): time.sleep(0.01)"
    project.write("flow.py", chain(gate="return {'value': interrupt('ok?')}", wait=wait))
    async with using("flow.py", input="{}") as user:
        await user.do("c", "gate asks")
        await user.type("fine")
        await user.do("enter", "running…", "✓ gate")
        [pid] = wait_until(lambda: marks(project.folder / "ran"))
        await user.do("r", "still running")
        await user.do("x", "stopped before wait")
        assert not is_running(pid)
        project.write("go", "")
        await user.do("c", "An earlier try began it")
        await user.do("y", "· done", 'value  "fine"')


@pytest.mark.long
async def test_an_input_form_and_raw_json(project):
    project.write("flow.py", chain(double="return {'n': state.n * 2}"))
    async with using("flow.py") as user:
        await user.see("Input for flow")
        await user.do("x enter", "✗")
        await user.do("backspace 4", '{"n": 4}')
        await user.do("ctrl+r left 2", '{"n": 42}')
        await user.do("enter", "stopped before double")
        await user.do("c", "42 → 84")


async def test_a_graph_that_needs_no_input_starts_with_enter(project):
    source = chain(one="return {'n': 'done'}")
    project.write("flow.py", re.sub(r"(?s)    n: int.*?= \[\]", "    n: str = ''", source))
    async with using("flow.py") as user:
        await user.see("sends {}")
        await user.do("enter", "stopped before one")


@pytest.mark.long
async def test_the_start_screen_opens_searches_and_deletes(project):
    project.write("flow.py", chain(one="return {}") + "open('imported', 'w')\n")
    project.run("run", "approval", status=3)
    project.run("run", "bank", status=3)
    async with using() as user:
        await user.see("external_tool", "flow.py", "1.1 paused", "2.1 paused")
        assert not (project.folder / "imported").exists()
        await user.do("end delete", "Delete run 1?")
        await user.do("y", "2.1 paused", gone=["1.1 paused"])
        await user.do("/", "Words of a target")
        await user.do("a l i c e enter", "2.1 paused", gone=["flow.py"])
        await user.do("enter", "bank · live · 2.1", "Confirmation required")
        await user.do("escape H", "Stored runs")


async def test_a_graph_that_fails_to_load_leads_back_to_the_start_screen(project):
    project.write("flow.py", "import no_such_module\n" + chain(one="return {}"))
    async with using() as user:
        await user.click("flow.py")
        await user.see("no_such_module", "Traceback")
        await user.do("escape", "Samples")
