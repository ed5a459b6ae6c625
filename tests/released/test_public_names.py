"""Uses each name of `graphdebug` and `graphdebug.testing`, as the first release documented it."""

import operator
import sys
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel

from graphdebug import (
    END,
    START,
    Context,
    GraphError,
    Interrupt,
    Message,
    Model,
    ModelError,
    Run,
    StateGraph,
    ToolCall,
    ToolResult,
    interrupt,
    testing,
)
from graphdebug.testing import ANY, GraphUnderTest
from tests.support.mock_openai import KEY, MODEL, Refusal

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


class State(BaseModel):
    stock: int = 3
    reply: str = ""
    log: Annotated[list[str], operator.add] = []
    messages: Annotated[list[Message], operator.add] = []


class Review(BaseModel):
    status: Literal["approved", "rejected"]


def logs(name):
    return lambda state: {"log": [name]}


def review(state: State) -> dict:
    return {"reply": interrupt({"stock": state.stock}, response_schema=Review).status}


def reviewed():
    graph = StateGraph(State, default_input={"stock": 1}).add_node("review", review)
    graph.add_node("pay", logs("pay")).add_edge(START, "review").add_edge("pay", END)
    routes = {"approved": "pay", "rejected": END}
    return graph.add_conditional_edges("review", lambda state: state.reply, routes).compile()


def test_a_run_asks_and_is_answered():
    run = Run(reviewed()).start({"stock": 5})
    [asked] = run.interrupts
    assert isinstance(asked, Interrupt)
    assert (asked.node, asked.payload, asked.response_schema) == ("review", {"stock": 5}, Review)
    with pytest.raises(GraphError):
        run.answer({"status": "unsure"})
    run.answer({"status": "approved"}, interrupt=asked.id)
    assert (run.state.log, run.interrupts) == (["pay"], [])


async def test_a_run_works_inside_an_event_loop():
    run = Run(reviewed(), max_steps=1)
    await run.astart({})
    with pytest.raises(GraphError):
        await run.aanswer({"status": "approved"}, interrupt=run.interrupts[0].id)
    await run.aresume()
    assert run.state.log == ["pay"]


def test_a_run_resumes_after_the_step_limit():
    run = Run(reviewed(), context=None, max_steps=1).start(input={})
    with pytest.raises(GraphError):
        run.answer(value={"status": "approved"})
    assert run.resume().state.log == ["pay"]


def test_edges_fan_out_join_and_route():
    async def last(state):
        return {"log": ["last"]}

    def by_type(state) -> Literal["last"]:
        return "last"

    graph = StateGraph(State)
    for name in ("first", "left", "right", "join"):
        graph.add_node(name, logs(name))
    graph.add_node("last", last).add_edge(START, "first").add_edge(["left", "right"], "join")
    graph.add_conditional_edges("first", lambda state: ["left", "right"], ["left", "right"])
    graph.add_conditional_edges("join", by_type)
    assert Run(graph).start({}).state.log == ["first", "left", "right", "join", "last"]


def test_an_unsound_graph_is_refused():
    with pytest.raises(GraphError, match="missing"):
        reviewed().add_edge("pay", "missing").compile()


def test_a_node_gets_the_context():
    def look(state, context: Context):
        return {"log": [context.user, context.session, context.data, context.config["tags"]]}

    graph = StateGraph(State).add_node("look", look).add_edge(START, "look")
    context = Context(user="kim", session="s1", data="data", config={"tags": "tag"})
    assert Run(graph, context=context).start({}).state.log == ["kim", "s1", "data", "tag"]


def test_an_agent_has_tools_approvals_and_external_tools():
    def order(state: State, context: Context, count: int) -> ToolResult:
        """Order more items."""
        return ToolResult(f"ordered for {context.user}", update={"stock": state.stock + count})

    def ship(address: str) -> str:
        """Ship the order."""

    def stand_in(messages: list[Message]) -> Message:
        if messages[-1].type == "tool":
            return Message(type="ai", tool_calls=[ToolCall(name="ship", args={"address": "Home"})])
        return Message(type="ai", tool_calls=[ToolCall(id="c1", name="order", args={"count": 2})])

    graph = StateGraph(State).add_edge(START, "buyer")
    graph.add_agent_node(
        "buyer",
        model=Model(stand_in=stand_in),
        instructions="Buy.",
        tools=[order],
        needs_approval=[order],
        external_tools=[ship],
    )
    state = Run(graph).start(HELLO).answer({"approved": True, "note": ""}).state
    human, ordering, result, shipping = state.messages
    assert (state.stock, human.type, human.content) == (5, "human", "Hello")
    assert (result.content, result.tool_call_id) == ("ordered for local", ordering.tool_calls[0].id)
    assert [(call.name, call.args) for call in shipping.tool_calls] == [
        ("ship", {"address": "Home"})
    ]


def test_a_tool_result_and_a_message_have_their_fields():
    result = ToolResult(value="ordered", update={"stock": 1})
    assert (result.value, result.update) == ("ordered", {"stock": 1})
    message = Message(type="tool", content="ordered", tool_call_id="c1")
    assert (message.tool_call_id, message.tool_calls) == ("c1", [])


def test_llm_and_agent_nodes_map_their_input_and_output():
    model = Model(stand_in=lambda messages: messages[-1].content.upper())
    graph = StateGraph(State).add_edge(START, "write").add_edge("write", "repeat")
    graph.add_llm_node("write", model=model, input=lambda state: "hi", output="reply")
    graph.add_agent_node(
        "repeat",
        model=model,
        input=lambda state: [Message(type="human", content=f"{state.reply} again")],
        output=lambda state, new_messages: {"log": [new_messages[-1].content]},
    )
    state = Run(graph).start({}).state
    assert (state.reply, state.log) == ("HI", ["HI AGAIN"])


def test_a_model_has_its_settings_and_its_error(mock_model, monkeypatch):
    for name in mock_model.environment:
        monkeypatch.delenv(name)
    model = Model(
        MODEL, base_url=mock_model.url, api_key=KEY, timeout=60, retries=0, options={"seed": 7}
    )
    graph = StateGraph(State).add_llm_node("talk", model=model, instructions="Be brief.")
    run = Run(graph.add_edge(START, "talk"))
    mock_model.script(Refusal(500, "Down"), "Hi")
    with pytest.raises(ModelError) as raised:
        run.start(HELLO)
    assert isinstance(raised.value, GraphError)
    assert run.resume().state.messages[-1].content == "Hi"
    request = mock_model.requests[-1]
    assert (request["seed"], request["messages"][0]["content"]) == (7, "Be brief.")


DESK = """
from typing import Literal

from pydantic import BaseModel

from graphdebug import START, StateGraph, interrupt


class Desk(BaseModel):
    amount: int = 0
    seen: list = []
    output: str = ""


def look(state, context):
    return {"seen": [context.user, context.session, context.config["configurable"]["plan"]]}


def review(state):
    verdict = interrupt({"amount": state.amount}, response_schema=Literal["pay", "fail"])
    if verdict == "fail":
        raise ValueError("out of paper")
    return {"output": f"paid {state.amount}"}


graph = StateGraph(Desk).add_node("look", look).add_node("review", review)
graph.add_edge(START, "look").add_edge("look", "review")
"""


def test_a_test_by_hand_has_each_move_and_expectation(project):
    project.write("app/desk.py", DESK)
    graph = GraphUnderTest(
        target="desk.py",
        test_file=str(project.folder / "test_desk.py"),
        folder="app",
        python=sys.executable,
        model=MODEL,
        config={"plan": "pro"},
        context={"user": "kim"},
        session="s1",
    )
    with graph.run(input={"amount": 400}, recording="", steps=1) as run:
        assert isinstance(run, testing.Run)
        assert (run.status, run.path, run.output) == ("stopped", ["look"], None)
        run.expect_state({"seen": ["kim", "s1", ANY]})
        run.edit({"amount": 40}, steps=None)
        assert run.expect_question("review", payload={"amount": ANY}) == {"amount": 40}
        with pytest.raises(AssertionError):
            run.expect_done()
        run.answer("pay", steps=None)
        run.expect_path("review")
        run.expect_done({"amount": 40})
        run.expect_no_failure()
        assert (run.state["seen"][-1], run.output) == ("pro", "paid 40")

        run.send({"amount": 1}, steps=None)
        run.expect_question("review")
        run.answer(value="fail")
        with pytest.raises(AssertionError):
            run.expect_no_failure()
        run.expect_failure("review", message="out of paper")
