"""LLM and agent nodes, with scripted stand-ins."""

import operator
from typing import Annotated

import pytest
from pydantic import BaseModel

from graphdebug import (
    START,
    GraphError,
    Message,
    Model,
    Run,
    StateGraph,
    ToolCall,
    ToolResult,
    interrupt,
)
from graphdebug.core.moves import Continue, Start
from tests.models.chat import HELLO, said
from tests.runtime.driver import Driver


class State(BaseModel):
    messages: Annotated[list[Message], operator.add] = []
    total: int = 0
    reply: str = ""


def add(state, amount: int):
    return ToolResult({"was": state.total}, {"total": state.total + amount})


def calling(name, *amounts):
    """A model that calls the tool once for each amount, and then repeats the results."""

    def reply(messages):
        if results := [message.content for message in messages if message.type == "tool"]:
            return " ".join(results)
        calls = [ToolCall(name=name, args={"amount": amount}) for amount in amounts]
        return Message(type="ai", tool_calls=calls)

    return Model(stand_in=reply)


def agent(model, **options):
    return (
        StateGraph(State).add_agent_node("agent", model=model, **options).add_edge(START, "agent")
    )


def test_an_llm_node_continues_the_conversation_under_its_instructions():
    echo = Model(stand_in=lambda messages: "|".join(message.content for message in messages))
    graph = StateGraph(State).add_llm_node("llm", model=echo, instructions="Be brief")
    run = Run(graph.add_edge(START, "llm")).start(HELLO)

    assert [message.content for message in run.state.messages] == ["Hello", "Be brief|Hello"]


def test_each_model_call_and_tool_call_is_a_step_and_sees_the_one_before():
    driver = Driver(agent(calling("add", 1, 2), tools=[add]))
    driver.move(Start(HELLO))

    assert [capture.state["total"] for capture in driver.values] == [0, 0, 1, 3, 3]
    assert [rest.next_tools for rest in driver.reports] == [(), ("add",), ("add",), (), ()]
    assert driver.state["messages"][-1]["content"] == '{"was":0} {"was":1}'
    assert driver.path == ["agent"]


def test_mappers_keep_an_agent_s_conversation_out_of_the_state():
    seen = []
    for output in ("reply", lambda state, messages: seen.extend(messages)):
        graph = agent(calling("add", 4), tools=[add], input=lambda state: "Add", output=output)
        seen.append(Run(graph).start().state)

    assert seen[0] == State(total=4, reply='{"was":0}') and seen[-1] == State(total=4)
    assert [message.type for message in seen[1:-1]] == ["ai", "tool", "ai"]


def test_each_call_is_approved_on_its_own():
    run = Run(agent(calling("add", 1, 2), tools=[add], needs_approval=["add"])).start(HELLO)
    assert run.interrupts[0].payload["args"] == {"amount": 1}
    run.answer({"approved": False, "note": "Too little"}).answer({"approved": True})

    assert said(run, "tool") == ["The user declined this call. Their note: Too little", '{"was":0}']
    assert run.state.total == 2


def test_only_the_tool_that_asked_runs_again():
    started = []

    async def confirm(amount: int):
        started.append(amount)
        return interrupt("Sure?") if amount > 1 else "fine"

    run = Run(agent(calling("confirm", 1, 2), tools=[confirm])).start(HELLO).answer("sure")
    assert started == [1, 2, 2] and said(run, "ai")[-1] == "fine sure"


def test_a_tool_that_raises_fails_its_step_and_is_not_approved_twice():
    faults = [OSError("no line")]

    def send(amount: int):
        if faults:
            raise faults.pop()
        return "sent"

    driver = Driver(agent(calling("send", 1), tools=[send], needs_approval=[send]), forgetful=True)
    driver.move(Start(HELLO))
    assert str(driver.answer({"approved": True}).failure) == "agent: OSError: no line"
    assert driver.move(Continue()).status == "done"
    first, second = (event for event in driver.events if event.kind == "tool")
    assert (first.error, second.result) == ("OSError: no line", "sent")


def test_the_caller_supplies_an_external_tool_s_result():
    def search(amount: int):
        raise AssertionError("an external tool is never run")

    graph = agent(calling("search", 1), external_tools=[search])
    run = Run(graph).start(HELLO)
    [call] = run.state.messages[-1].tool_calls
    run.start({"messages": [Message(type="tool", tool_call_id=call.id, content="found")]})
    assert said(run, "ai")[-1] == "found"

    with pytest.raises(GraphError, match="to search has no result"):
        Run(graph).start(HELLO).start(HELLO)
