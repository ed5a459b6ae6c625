"""LangGraph graphs on ChatOpenAI."""

import asyncio
import os
from pathlib import Path
from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt


class State(TypedDict, total=False):
    request: str
    action: str
    status: str
    note: str
    summary: str
    output: str
    left: str
    right: str


def model():
    return ChatOpenAI(model=os.environ["OPENAI_MODEL"], stream_usage=True)


def draft_action(state):
    return {"action": model().invoke(state["request"]).content}


async def summarize(state):
    pieces = [piece.content async for piece in model().astream(f"Sum up: {state['note']}")]
    return {"summary": "|".join(pieces)}


approval = StateGraph(State)
approval.add_node(draft_action)
approval.add_node("gate", lambda state: {"note": "", **interrupt(state["action"])})
approval.add_node("approval_summary_agent_node", summarize)
approval.add_node("finish", lambda s: {"output": f"{s['action']} {s['status']} {s.get('summary')}"})
approval.add_edge(START, "draft_action")
approval.add_edge("draft_action", "gate")
approval.add_conditional_edges(
    "gate", lambda s: s["status"], {"approved": "approval_summary_agent_node", "rejected": "finish"}
)
approval.add_edge("approval_summary_agent_node", "finish")
approval.add_edge("finish", END)
approval = approval.compile()


def twin(name):
    async def ask(state):
        # The answer says which twin calls first.
        await asyncio.sleep(0 if state["note"] == name else 0.2)
        return {name: (await model().ainvoke("Name a colour")).content}

    return ask


twins = StateGraph(State)
twins.add_node("gate", lambda state: {"note": interrupt("Who goes first?")})
twins.add_edge(START, "gate")
for side in ("left", "right"):
    twins.add_node(side, twin(side))
    twins.add_edge("gate", side)
twins = twins.compile()


async def sent_twin(state):
    return await twin(state["request"])(state)


sent_twins = StateGraph(State).add_node("twin", sent_twin)
sent_twins.add_node("gate", lambda state: {"note": interrupt("Who goes first?")})
sent_twins.add_edge(START, "gate").add_conditional_edges(
    "gate", lambda state: [Send("twin", state | {"request": side}) for side in ("left", "right")]
)
sent_twins = sent_twins.compile()


async def review(state):
    action = await model().ainvoke("Draft an action")
    Path(state["request"]).write_text(action.content)
    return {"status": interrupt(action.content), "action": action.content}


eager = StateGraph(State).add_node(review).add_edge(START, "review").compile()
