"""A GraphAgent that uses what lies outside its graph: the session, callbacks and other agents.

The first word of a turn picks the route. `report` replies with all that the turn left behind.
"""

import json
import os
import re
from typing import Annotated

from trpc_agent_sdk.agents import LlmAgent
from trpc_agent_sdk.dsl.graph import (
    END,
    START,
    GraphAgent,
    State,
    StateGraph,
    StateMapper,
    append_list,
    interrupt,
)
from trpc_agent_sdk.models import OpenAIModel
from trpc_agent_sdk.tools import FunctionTool, LongRunningFunctionTool
from trpc_agent_sdk.types import Content, Part


class Office(State, total=False):
    route: str
    log: Annotated[list[str], append_list]


async def intake(state, ctx):
    ctx.state["visits"] = ctx.state.get("visits", 0) + 1
    return {"route": state["user_input"].split()[0], "log": ["intake"]}


async def gate(state, ctx):
    answer = interrupt({"visits": ctx.state["visits"]})
    ctx.state["signer"] = answer["who"]
    return {"log": [f"signed by {answer['who']}"], "user_input": "Tell them"}


async def inner_work(state):
    return {"last_response": "inner work is done"}


async def report(state, ctx):
    events = [(event.author, event.get_text()) for event in ctx.session.events]
    seen = {
        "state": {key: state.get(key) for key in ("log", "node_responses", "step_number")},
        "messages": len(state["messages"]),
        "session": {key: ctx.state.get(key) for key in ("visits", "signer", "ended")},
        "user": ctx.user_id,
        "events": [(author, re.sub(r"[\d.]+ ?ms", "", text)) for author, text in events],
    }
    return {"last_response": json.dumps(seen)}


async def stock(item: str) -> dict:
    """Tell how many of an item are in stock."""
    return {"count": 7}


async def order(item: str) -> dict:
    """Order an item, once a human agrees."""
    return {"status": "pending", "item": item}


async def before(ctx):
    text = ctx.user_content.parts[0].text
    print("a call begins")
    if text == "draft carelessly":
        ctx.state["begun"] = True
    if text == "closed":
        return Content(role="model", parts=[Part.from_text(text="We are closed.")])
    return None


async def after(ctx):
    ctx.state["ended"] = ctx.state.get("ended", 0) + 1


model = OpenAIModel(
    model_name=os.environ["TRPC_AGENT_MODEL_NAME"],
    api_key=os.environ["TRPC_AGENT_API_KEY"],
    base_url=os.environ["TRPC_AGENT_BASE_URL"],
)
teller = LlmAgent(name="teller", model=model, instruction="Tell.", tools=[FunctionTool(stock)])
buyer = LlmAgent(
    name="buyer", model=model, instruction="Buy.", tools=[LongRunningFunctionTool(order)]
)
inner = StateGraph(State).add_node("inner_work", inner_work)
inner.add_edge(START, "inner_work").add_edge("inner_work", END)

graph = StateGraph(Office)
for node in (intake, gate, report):
    graph.add_node(node.__name__, node)
graph.add_llm_node("draft", model, "Draft.")
graph.add_agent_node("tell", teller)
graph.add_agent_node("buy", buyer, input_mapper=StateMapper.pick("user_input"))
graph.add_agent_node("nest", GraphAgent(name="inner", graph=inner.compile()))
graph.add_edge(START, "intake")
routes = {name: name for name in ("draft", "buy", "nest", "report")}
graph.add_conditional_edges("intake", lambda state: state["route"], routes)
for source, target in [("draft", "gate"), ("nest", "gate"), ("gate", "tell")]:
    graph.add_edge(source, target)
graph.add_edge("tell", "report").add_edge("buy", "report").add_edge("report", END)

root_agent = GraphAgent(
    name="office", graph=graph.compile(), before_agent_callback=before, after_agent_callback=after
)
