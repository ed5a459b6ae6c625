"""Graphs that call a model, as a service would run them. `pay` writes to ledger.txt."""

from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt
from pydantic import BaseModel

model = ChatOpenAI(model="mock-model", max_retries=0)


def write(line: str) -> None:
    with Path(__file__).with_name("ledger.txt").open("a") as ledger:
        ledger.write(f"{line}\n")


@tool
def price(item: str) -> str:
    """Looks an item up."""
    return f"{item} costs {len(item) * 10}"


@tool
def pay(amount: int) -> str:
    """Pays."""
    write(f"paid {amount}")
    return f"paid {amount}"


@tool
def ask_and_pay(amount: int) -> str:
    """Pays, if a person agrees."""
    if interrupt({"amount": amount}) != "yes":
        return "refused"
    write(f"paid {amount}")
    return f"paid {amount}"


@tool("price")
async def async_price(item: str) -> str:
    """Looks an item up."""
    return price.func(item)


def agent_with(*tools):
    review = HumanInTheLoopMiddleware({"pay": True})
    return create_agent(model, tools, system_prompt="Be brief.", middleware=[review])


def one_node(node):
    return StateGraph(MessagesState).add_node("chat", node).add_edge(START, "chat").compile()


agent, async_agent = agent_with(price, pay), agent_with(async_price, pay)
nested = one_node(agent)


async def think(state):
    whole = None
    async for chunk in model.bind_tools([price, ask_and_pay]).astream(state["messages"]):
        whole = whole + chunk if whole else chunk
    return {"messages": [whole]}


by_hand = StateGraph(MessagesState).add_node(think).add_node(ToolNode([price, ask_and_pay]))
by_hand.add_edge(START, "think").add_conditional_edges("think", tools_condition)
by_hand = by_hand.add_edge("tools", "think").compile()


def chat(state):
    return {"messages": [model.invoke(state["messages"])]}


def ask_then_chat(state):
    tone = interrupt("Which tone?")
    return {"messages": [model.invoke([("system", f"Be {tone}."), *state["messages"]])]}


def reword(state):
    return {"messages": [AIMessage(model.invoke(state["messages"]).text.upper())]}


def sort_then_chat(state):
    topic = model.invoke([("system", "Name the topic."), *state["messages"]]).text
    return {"messages": [model.invoke([("system", f"It is about {topic}."), *state["messages"]])]}


class Topic(BaseModel):
    name: str


def structure_then_chat(state):
    model.with_structured_output(Topic).invoke(state["messages"])
    return chat(state)


def sign(state):
    reply = model.invoke(state["messages"])
    reply.content += " Yours, the desk."
    return {"messages": [reply]}


def run_tools(state):
    calls = state["messages"][-1].tool_calls
    return {
        "messages": [
            ToolMessage(f"OK: {pay.invoke(c['args'])}", tool_call_id=c["id"]) for c in calls
        ]
    }


chats, asks, rewords, sorts = map(one_node, (chat, ask_then_chat, reword, sort_then_chat))
structures, signs = map(one_node, (structure_then_chat, sign))
own_tools = (
    StateGraph(MessagesState).add_sequence([chat, run_tools]).add_edge(START, "chat").compile()
)
