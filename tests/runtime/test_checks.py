"""A graph that is not sound is refused, with its fault and the fix."""

import pytest
from pydantic import BaseModel

from graphdebug import END, START, GraphError, Run, StateGraph, interrupt
from tests.models.chat import Chat


class State(BaseModel):
    text: str = ""
    count: int = 0


def nothing(state):
    pass


async def later(state):
    pass


def anything(*words):
    pass


def graph(*names, state=State):
    made = StateGraph(state)
    for name in names:
        made.add_node(name, nothing)
    return made.add_edge(START, names[0]) if names else made


def agent(state=Chat, **options):
    return StateGraph(state).add_agent_node("agent", **options).add_edge(START, "agent")


UNSOUND = {
    "has no nodes. Add one with add_node": graph,
    'has no entry. Add one, as in add_edge(START, "a")': lambda: graph().add_node("a", nothing),
    "from pay to 'revew', which is not a node. Did you mean 'review'?": lambda: graph(
        "pay", "review"
    ).add_edge("pay", "revew"),
    "leaves 'ghost', which is not a node. Add it, or use a": lambda: graph("a").add_edge(
        "ghost", "a"
    ),
    "from a to 'ghost'": lambda: graph("a").add_conditional_edges("a", nothing, {1: "ghost"}),
    'no path from START leads to b and c. Add an edge, as in add_edge(..., "b")': lambda: graph(
        "a", "b", "c"
    ).add_edge("b", "c"),
    "no path from START leads to b. Add": lambda: graph("a", "b").add_edge(["a", "b"], "b"),
    "an edge leaves END": lambda: graph("a").add_edge(END, "a"),
    "from a to START": lambda: graph("a").add_edge("a", START),
    "call add_edge once for each target": lambda: graph("a").add_edge("a", ["a", END]),
    "two nodes named a": lambda: graph("a", "a"),
    "'a/b' can't name a node": lambda: graph("a/b"),
    "takes a pydantic model class": lambda: StateGraph(dict),
    "node a must be a function that takes (state)": lambda: graph().add_node("a", lambda: None),
    "the router of a is async": lambda: graph("a").add_conditional_edges("a", later),
    "agent has no conversation": lambda: agent(State),
    "the output of agent is 'txt'": lambda: agent(State, input=nothing, output="txt"),
    'Give one as in Model("name")': lambda: agent(model="gpt-5"),
    "needs_approval names pay, but": lambda: agent(tools=[nothing], needs_approval=["pay"]),
    "two tools named nothing": lambda: agent(tools=[nothing], external_tools=[nothing]),
    "Give a function made with def": lambda: agent(tools=[lambda: 1]),
    "takes *words, which a model can't fill": lambda: agent(tools=[anything]),
}
MISBEHAVING = {
    "State has no key 'txt'. Its keys are text and count": lambda state: {"txt": ""},
    "count: Input should be a valid integer": lambda state: {"count": "many"},
    "it returned a str. Return a dict": lambda state: "done",
}


@pytest.mark.parametrize("message", UNSOUND)
def test_an_unsound_graph_is_refused(message):
    with pytest.raises(GraphError) as raised:
        UNSOUND[message]().compile()
    assert message in str(raised.value)


@pytest.mark.parametrize("message", MISBEHAVING)
def test_a_bad_update_fails_its_node_and_leaves_the_state(message):
    run = Run(graph().add_node("a", MISBEHAVING[message]).add_edge(START, "a"))
    with pytest.raises(GraphError) as raised:
        run.start({"count": 1})
    assert message in str(raised.value) and raised.value.__notes__ == ["in node a"]
    assert run.state == State(count=1)


def test_a_router_that_leads_nowhere_is_told_what_it_may_return():
    routed = graph("a").add_conditional_edges("a", lambda state: "no", {"yes": END})
    with pytest.raises(GraphError, match=r"returned 'no', which leads nowhere\. Return 'yes'"):
        Run(routed).start()


def test_interrupt_needs_a_running_node():
    with pytest.raises(GraphError, match="outside a running node"):
        interrupt("Well?")


def test_the_debugger_checks_a_graph_as_it_loads(project):
    project.write(
        "flow.py",
        """
        from graphdebug import START, StateGraph
        from sample_graphs.approval import State

        graph = StateGraph(State).add_node("review", print).add_edge(START, "revew")
        """,
    )
    assert project.refusal("run", "flow.py").endswith("not a node. Did you mean 'review'?")
