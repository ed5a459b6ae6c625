"""tRPC-Agent: a model call on each side of the question, and a value in the session."""

import os

from trpc_agent_sdk.dsl.graph import END, START, GraphAgent, State, StateGraph, interrupt
from trpc_agent_sdk.models import OpenAIModel


async def intake(state: State, ctx) -> dict:
    ctx.state["desk"] = "science"
    return {}


async def gate(state: State, ctx) -> dict:
    answer = interrupt({"draft": state["last_response"]})
    return {"user_input": f"{answer['status']} by {ctx.user_id} for {ctx.state['desk']}"}


model = OpenAIModel(
    model_name=os.environ["OPENAI_MODEL"],
    api_key=os.environ["OPENAI_API_KEY"],
    base_url=os.environ["OPENAI_BASE_URL"],
)
graph = StateGraph(State).add_node("intake", intake).add_node("gate", gate)
graph.add_llm_node("draft", model, "Draft.")
graph.add_llm_node("polish", model, "Polish.")
graph.add_edge(START, "intake").add_edge("intake", "draft").add_edge("draft", "gate")
graph.add_edge("gate", "polish").add_edge("polish", END)
root_agent = GraphAgent(name="newsroom", graph=graph.compile())
