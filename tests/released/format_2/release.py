"""tRPC-Agent."""

from trpc_agent_sdk.dsl.graph import END, START, GraphAgent, State, StateGraph, interrupt


async def gate(state: State) -> dict:
    return {"last_response": f"{state['user_input']}: {interrupt({'ask': 'Go?'})['status']}"}


graph = StateGraph(State).add_node("gate", gate).add_edge(START, "gate").add_edge("gate", END)
root_agent = GraphAgent(name="release", graph=graph.compile())
