"""A run waits for an approval, the code stops asking for it, and the user then rejects."""

import pytest

from tests.langgraph_engine.flows import PRELUDE

PAY = '''
ASKS = True

def pay(amount: int) -> str:
    """Pays."""
    open("paid", "w").close()
    return "paid"
'''
NATIVE = """
import operator
from typing import Annotated
from pydantic import BaseModel
from graphdebug import START, Message, Model, StateGraph, ToolCall

class State(BaseModel):
    messages: Annotated[list[Message], operator.add] = []

def reply(messages):
    call = ToolCall(name="pay", args={"amount": 5})
    return "Done" if messages[-1].type == "tool" else Message(type="ai", tool_calls=[call])

graph = StateGraph(State).add_edge(START, "clerk")
graph.add_agent_node(
    "clerk", model=Model(stand_in=reply), tools=[pay], needs_approval=[pay] if ASKS else []
)
"""
MIDDLEWARE = """
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

class Model(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self

call = AIMessage("", tool_calls=[{"id": "1", "name": "pay", "args": {"amount": 5}}])
review = HumanInTheLoopMiddleware(interrupt_on={"pay": True} if ASKS else {})
graph = create_agent(Model(messages=iter([call, "Done"])), [pay], middleware=[review])
"""
ENTRYPOINT = """
paying = task(pay)

@entrypoint()
def graph(given):
    if not ASKS or interrupt("Pay?")["approved"]:
        return paying(5).result()
"""
ASYNC_ENTRYPOINT = """
@task
async def ask():
    return not ASKS or interrupt("Pay?")["approved"]

@task
async def paying():
    return pay(5)

@entrypoint()
async def graph(given):
    if await ask():
        return await paying()
"""
NESTED_TASK = """
paying = task(pay)

@task
def approve():
    if not ASKS or interrupt("Pay?")["approved"]:
        return paying(5).result()

@entrypoint()
def graph(given):
    return approve().result()
"""
SUBGRAPH = """
def approve(state):
    return {"note": "yes" if not ASKS or interrupt("Pay?")["approved"] else ""}

inner = chain(approve=approve, pay=lambda state: {"note": state["note"] and pay(5)})
graph = chain(desk=inner.compile())
"""
TRPC = """
from trpc_agent_sdk.dsl.graph import GraphAgent, State, StateGraph, interrupt

async def approve(state):
    return {"last_response": "yes" if not ASKS or interrupt({"q": "Pay?"})["approved"] else ""}

async def paying(state):
    return {"last_response": state["last_response"] and pay(5)}

builder = StateGraph(State)
builder.add_node("approve", approve)
builder.add_node("paying", paying)
builder.set_entry_point("approve")
builder.add_edge("approve", "paying")
graph = GraphAgent(name="desk", graph=builder.compile())
"""
NO = '{"approved": false}'


def slow(name, source, given, answer=NO):
    return pytest.param(source, given, answer, id=name, marks=pytest.mark.long)


@pytest.mark.sampled("middleware")
@pytest.mark.parametrize(
    ("source", "given", "answer"),
    [
        pytest.param(NATIVE, "hi", NO, id="native"),
        slow("middleware", MIDDLEWARE, "hi", '{"decisions": [{"type": "reject"}]}'),
        slow("entrypoint", PRELUDE + ENTRYPOINT, "{}"),
        slow("async entrypoint", PRELUDE + ASYNC_ENTRYPOINT, "{}"),
        slow("nested task", PRELUDE + NESTED_TASK, "{}"),
        slow("subgraph", PRELUDE + SUBGRAPH, "{}"),
        slow("trpc", TRPC, "hi"),
    ],
)
def test_nothing_is_paid_after_a_rejection(source, given, answer, project):
    project.write("flow.py", PAY + source)
    assert project.report("run", "flow.py:graph", "--input", given)["status"] == "paused"
    project.write("flow.py", PAY.replace("True", "False") + source)

    for _ in range(2):
        result = project.run("resume", "last", "--answer", answer)
        assert result.status in (2, 3) and "No answer was sent" in result.err
        assert not (project.folder / "paid").exists()

    project.run("resume", "last", status=0)
    assert (project.folder / "paid").exists()
