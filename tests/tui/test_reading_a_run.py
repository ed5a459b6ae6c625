"""What `r` and `d` pick, and how a rejection, a map, a long form and the events read."""

import pkgutil
import re

import pytest
from textual.actions import parse

from tests.support.screen import using

AGENTS = {
    "langchain": """
        from langchain.agents import create_agent
        from langchain.agents.middleware import HumanInTheLoopMiddleware, TodoListMiddleware
        from langchain_openai import ChatOpenAI

        middleware = [TodoListMiddleware(), HumanInTheLoopMiddleware({"refund": True})]
        model = ChatOpenAI(model="m")
        agent = create_agent(model, [refund], system_prompt=PLAN, middleware=middleware)
        """,
    "openai_agents": """
        from agents import Agent, function_tool

        tool = function_tool(refund, needs_approval=True)
        agent = Agent(name="desk", instructions=PLAN, tools=[tool], model="m")
        """,
}
REFUND = """
        PLAN = "do: refund(order='A1')"

        def refund(order: str) -> str:
            "Pays an order back."
            with open("ledger.txt", "a") as ledger:
                ledger.write(order)
            return "paid"
        """
DEEP_AGENT = """
    from langgraph.graph import START, MessagesState, StateGraph

    FIRST, LAST = "PatchToolCallsMiddleware.before_agent", "_ParentNotifierMiddleware.after_agent"

    def route(state):
        return "tools" if len(state["messages"]) < 4 else LAST

    graph = StateGraph(MessagesState)
    for name in (FIRST, "model", "tools", LAST):
        graph.add_node(name, lambda state: {"messages": [("ai", "working")]})
    graph.add_edge(START, FIRST).add_edge(FIRST, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", route, ["model", "tools", LAST])
    """
TEAMS = """
    from typing import TypedDict
    from langgraph.graph import START, StateGraph
    from langgraph.types import interrupt

    class State(TypedDict, total=False):
        team: str

    def route(state):
        teams = [f"the team number {n} of the help desk, upstairs" for n in range(1, COUNT + 1)]
        team = interrupt({"question": "Who takes it?", "options": teams})
        if team == teams[0] or team.startswith("the"):
            return {"team": team.lower()}
        return {"team": team.strip()}

    graph = StateGraph(State).add_node(route).add_edge(START, "route")
    """


@pytest.fixture
def three_turns(project, case):
    turns = [word for order in ("A1", "B2", "C3") for word in ("--input", order, "--answer", "yes")]
    project.run("run", case("three_turns.py"), *turns, status=0)


@pytest.mark.parametrize(
    ("found", "decision", "order"), [("settled A1", 1, "A1"), ("B2: yes", 2, "B2")]
)
async def test_r_replays_the_decision_before_a_found_message(three_turns, found, decision, order):
    async with using(ref="last") as user:
        await user.see("settled C3")
        await user.press("slash", *found, "enter")
        await user.do("r", f"Replay decision {decision}", f"pay: {order}")


async def test_r_replays_the_decision_of_the_selected_turn(three_turns):
    async with using(ref="last") as user:
        await user.see("settled C3")
        await user.do("left_curly_bracket", "turn 2")
        await user.do("r", "Replay decision 2", "pay: B2")
        await user.do("escape right_curly_bracket", "turn 3")
        await user.do("r", "Replay decision 3", "pay: C3")


async def test_d_compares_a_second_replay_with_the_original():
    async with using("approval") as user:
        await user.do("c", "nothing chosen yet")
        await user.do("1 enter", "1.1 · done")
        for branch in ("1.2", "1.3"):
            await user.do("r", "Replay decision 1")
            await user.do("2 enter", f"{branch} · done")
        await user.do("d", "Compare 1.1 and 1.3")


@pytest.mark.long
@pytest.mark.usefixtures("scripted")
@pytest.mark.parametrize("framework", AGENTS)
async def test_a_rejected_call_is_shown_as_rejected(project, framework):
    project.write("desk.py", REFUND + AGENTS[framework])
    project.run("run", "desk.py", "--input", "hi", "--answer", "approve", status=0)
    said = project.run("replay", "1.1", "--decision", 1, "--answer", "reject", status=0).out

    assert "failed" not in said
    assert re.findall("May run again: (.*)", said) in (["tools (refund)"], ["refund"])
    async with using(ref="1.2") as user:
        await user.see('→ refund {"order": "A1"}  ⊘ rejected', gone=["✗"])
    async with using(ref="1.1") as user:
        await user.see('→ refund {"order": "A1"}  ✓', gone=["rejected"])


async def test_a_call_that_our_own_runtime_has_declined_is_shown_as_rejected(project):
    project.run("run", "support", "--answer", "false", status=0)
    async with using(ref="last") as user:
        await user.see('"amount": 42.0}  ⊘ rejected', '"1042"}  ✓')


async def test_a_narrow_map_shortens_names_to_show_the_whole_path(project):
    project.write("deep.py", DEEP_AGENT)
    async with using("deep.py", input="go", size=(120, 38)) as user:
        await user.do("c", "done", "✓ Patch…", "✓ model", "✓ tools", "er_agent ƒ", " end ")


async def test_a_long_list_of_options_is_all_in_sight(project):
    project.write("teams.py", TEAMS.replace("COUNT", "9"))
    async with using("teams.py", input="{}", size=(80, 24)) as user:
        options = (f"○ {n} the team number {n} " for n in range(1, 10))
        await user.do("c", "Who takes it?", *options, "nothing chosen yet", gone=["[0]"])


async def test_the_chosen_option_stays_in_sight_when_not_all_fit(project):
    project.write("teams.py", TEAMS.replace("COUNT", "30"))
    async with using("teams.py", input="{}", size=(80, 24)) as user:
        await user.do("c", "○ 1 the team number 1 ")
        await user.do("left left left", "● the team number 30 ")
        await user.do("2", "● 2 the team number 2 ")


async def test_events_show_values_as_the_transcript_does(three_turns):
    async with using(ref="last") as user:
        await user.see("ai: settled C3: yes", "pay: C3, options: [yes, no]", gone=['"content"'])


async def test_each_key_names_a_function_that_exists():
    async with using("approval") as user:
        await user.see("stopped before")
        nodes = user.app.screen.walk_children(with_self=True)
        actions = [parse(each.action) for node in nodes for _, each in node._bindings]
    names = {given[0] for _, action, given in actions if action == "perform"}

    assert {"running.step", "messages.edit_message", "browsing.who_wrote"} <= names
    for name in names:
        assert callable(pkgutil.resolve_name(f"graphdebug.tui.run.actions.{name}"))
