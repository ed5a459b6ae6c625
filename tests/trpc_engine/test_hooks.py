"""An agent's callbacks, filters, context and config work as under its own Runner."""

import json
from pathlib import Path

import pytest

from tests.support.controllers import output_of, refused

pytestmark = pytest.mark.long

GRAPHS = Path(__file__).parent / "graphs"
HOOKS, WRAPPED = GRAPHS / "hooks.py", GRAPHS / "wrapped.py"


async def turn(controller, text="hi"):
    await controller.start(text)
    await controller.run()
    return controller.head


@pytest.mark.wide
def test_a_replay_in_a_new_process_has_what_the_callback_and_the_nodes_set_up(project):
    words = ("run", f"{HOOKS}:metadata", "--input", "hi", "--answer", '{"status": "ok"}')
    ran = project.report(*words, status=0)
    assert (ran["output"], ran["warnings"]) == ("ok: pretended to pay", [])

    refusal = project.run("replay", "1.1", "--step", ran["step"] - 1, status=2).err
    assert "agent_context had lock, which could not be stored" in refusal

    words = ("run", f"{HOOKS}:metadata", "--input", "no lock", *words[-2:])
    replayed = project.run("replay", "last", "--step", project.report(*words)["step"] - 1, status=0)
    assert "ok: pretended to pay" in replayed.out
    said = " ".join((replayed.out + replayed.err).split())
    assert "before_agent_callback and filters started again" in said


@pytest.mark.wide
@pytest.mark.parametrize(
    ("name", "output", "in_session"),
    [("redact", "[redacted]", "[redacted]"), ("after_text", "blocked by policy", "card 4111")],
)
async def test_the_output_is_what_the_caller_gets(name, output, in_session, open_controller):
    controller = await open_controller(f"{HOOKS}:{name}")
    head = await turn(controller)
    assert (output_of(controller), head.state["last_response"]) == (output, in_session)


@pytest.mark.wide
async def test_a_filter_that_cuts_the_stream_ends_the_turn_and_its_node(open_controller):
    controller = await open_controller(f"{HOOKS}:cut")
    head = await turn(controller, "swear")
    assert (head.checkpoint.status, head.checkpoint.next) == ("done", ())
    assert output_of(controller) is None
    said = [getattr(event, "text", "") for _, event in await controller.history.events(1)]
    assert "say was cancelled" in "".join(said)
    assert "a filter ended this call" in "".join(said)
    await turn(controller)
    assert output_of(controller) == "card 4111"


@pytest.mark.wide
async def test_a_callback_s_exception_is_named(open_controller):
    head = await turn(await open_controller(f"{HOOKS}:after_raises"))
    assert head.checkpoint.failure.message == "RuntimeError: audit log is down"
    with refused("before its graph ran: RuntimeError: audit log is down"):
        await turn(await open_controller(f"{HOOKS}:before_raises"))


@pytest.mark.wide
def test_the_config_is_the_run_config(project):
    words = ("run", f"{HOOKS}:run_config", "--input", "hi", "--config")
    config, context = {"custom_data": {"tenant": "acme"}}, {"metadata": {"plan": "gold"}}
    ran = project.report(*words, json.dumps(config), "--context", json.dumps(context), status=0)
    assert ran["output"] == "acme gold"
    assert "not fit RunConfig: streaming" in project.run(*words, '{"streaming": []}', status=2).err


async def test_a_langgraph_agent_sends_its_instruction_and_runs_a_tool_once(
    open_controller, project
):
    controller = await open_controller(str(WRAPPED))
    head = await turn(controller, {"messages": [{"role": "user", "content": "ask"}]})
    assert "can't continue from a pause" in head.checkpoint.warnings[0].message
    await controller.answer(controller.waiting().id, "fine")
    await controller.run()
    assert output_of(controller) == "It was fine"
    assert (project.folder / "trace").read_text().splitlines() == ["system human", "drop"]
