import functools
import os
from typing import Annotated

import desk
from trpc_agent_sdk.dsl.graph import END, GraphAgent, State, StateGraph, append_list, interrupt
from trpc_agent_sdk.models import OpenAIModel
from trpc_agent_sdk.tools import FunctionTool


class RunView(State, total=False):
    plan: str
    amount: int
    verdict: str
    highest: Annotated[int, desk.higher]
    tags: Annotated[dict[str, int], desk.merged]
    log: Annotated[list[str], append_list]


def adapt(function, router=False):
    @functools.wraps(function)
    async def node(state):
        return function(state)

    return function if router else node


model = OpenAIModel(
    model_name=os.environ["OPENAI_MODEL"],
    api_key=os.environ["OPENAI_API_KEY"],
    base_url=os.environ["OPENAI_BASE_URL"],
)
graph = StateGraph(RunView)
graph.add_llm_node("clerk", model, "Help.", tools={"look_up": FunctionTool(desk.look_up)})
graph.add_edge("clerk", END)
desk.wire(graph, interrupt, adapt)
root_agent = GraphAgent(name="desk", graph=graph.compile())
