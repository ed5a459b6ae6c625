"""Random agents, and the plain Runner's way to play them.

As a script, it reads seeds from stdin, and prints each one's results as a line of JSON.

An agent holds several programs, since a process takes seconds to import tRPC-Agent. The first word
of a turn picks one, and seeds the callbacks and filters for that turn.
"""

import asyncio
import contextvars
import json
import os
import random
import re
import sys
import threading
from typing import Annotated

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph import graph as langgraph
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode
from langgraph.types import RetryPolicy
from trpc_agent_sdk.agents import LangGraphAgent, LlmAgent, langgraph_tool_node
from trpc_agent_sdk.configs import ModelRetryConfig, RunConfig
from trpc_agent_sdk.context import new_agent_context
from trpc_agent_sdk.dsl.graph import (
    END,
    START,
    GraphAgent,
    NodeCallbacks,
    State,
    StateGraph,
    append_list,
    interrupt,
)
from trpc_agent_sdk.events import LongRunningEvent
from trpc_agent_sdk.filter import BaseFilter
from trpc_agent_sdk.models import OpenAIModel
from trpc_agent_sdk.runners import Runner
from trpc_agent_sdk.sessions import InMemorySessionService
from trpc_agent_sdk.tools import FunctionTool
from trpc_agent_sdk.types import Content, FunctionResponse, Part

PROGRAMS = ("a", "b", "c", "d", "e")
SETTINGS = {key: os.environ[f"TRPC_AGENT_{key.upper()}"] for key in ("api_key", "base_url")}
MODEL = os.environ["TRPC_AGENT_MODEL_NAME"]
mode = contextvars.ContextVar("mode", default="unset")


class Notes(State, total=False):
    log: Annotated[list, append_list]


def thread():
    return "main" if threading.current_thread() is threading.main_thread() else "other"


def text(said):
    return Content(role="model", parts=[Part.from_text(text=said)])


def dice(ctx, purpose):
    """Depends only on the turn's message, as a replay must throw the same."""
    said = [event.get_text() for event in ctx.session.events if event.author == "user"]
    return random.Random(f"{ctx.agent.name} {purpose} {said}")


def before(ctx):
    chance = dice(ctx, "before")
    mode.set(chance.choice(["dry", "wet"]))
    ctx.agent_context.with_metadata("seen", [ctx.session.conversation_count])
    ctx.agent_context.set_timeout(chance.randrange(100))
    return text("We are closed.") if ctx.user_content.parts[0].text == "closed" else None


def after(ctx):
    ctx.state["calls"] = [ctx.state.get("calls"), ctx.agent_context.get_metadata("events")]
    return text("Blocked by policy.") if dice(ctx, "after").random() < 0.3 else None


class Guard(BaseFilter):
    async def _before(self, ctx, req, rsp):
        ctx.with_metadata("events", 0)

    async def _after_every_stream(self, ctx, req, rsp):
        ctx.with_metadata("events", ctx.get_metadata("events") + 1)
        delta = rsp.rsp.actions.state_delta
        if rsp.rsp.author.startswith("agent") and "secret" in (delta.get("last_response") or ""):
            delta["last_response"] = "[redacted]"


def stock(item: str) -> dict:
    """Tell how many of an item are in stock."""
    return {"count": len(item), "thread": thread(), "mode": mode.get()}


async def price(item: str, tool_context) -> dict:
    """Tell an item's price."""
    tool_context.agent_context.metadata["seen"].append("price")
    return {"thread": thread(), "tenant": tool_context.run_config.custom_data["tenant"]}


def seen_by(ctx):
    context = ctx.agent_context
    events = [re.sub(r"[\d.]+ ?ms", "", event.get_text()) for event in ctx.session.events]
    state = {key: ctx.state.get(key) for key in ("calls", "n", "temp:n", "user:n", "app:n")}
    message = ctx.user_content.parts[0].text
    own = sum(event.invocation_id == ctx.invocation_id for event in ctx.session.events)
    seen = [thread(), mode.get(), context.metadata, context.timeout, state, message, own, events]
    return json.dumps(seen, sort_keys=True)


def add_step(graph, name, chance, model):
    key = chance.choice(["n", "temp:n", "user:n", "app:n"])

    async def work(state, ctx, async_writer):
        ctx.state[key] = ctx.state.get(key, 0) + 1
        ctx.agent_context.metadata["seen"].append(name)
        await async_writer.write_text(f"{name} works")
        return {"log": [seen_by(ctx)], "last_response": f"{name} {key}"}

    async def tell(state):
        return {"last_response": "a secret"}

    async def gate(state, ctx):
        answer = interrupt({"node": name, "seen": seen_by(ctx), "last": state["last_response"]})
        return {"log": [answer], "user_input": f"{name} was answered"}

    async def amend(callback, state, update, error):
        return {**update, "log": [*update.get("log", []), [callback.node_id, thread()]]}

    def before_tool(ctx, tool, arguments, result):
        return {"skipped": tool.name} if mode.get() == "dry" else None

    callbacks = NodeCallbacks(after_node=[amend]) if chance.random() < 0.3 else None
    tools = [FunctionTool(each) for each in chance.sample([stock, price], chance.randrange(3))]
    instruction = chance.choice(["Be brief.", "Be flaky."])
    match kind := chance.choice([work, work, tell, gate, gate, "llm", "llm", "agent", "agent"]):
        case "llm":
            named = {each.name: each for each in tools}
            graph.add_llm_node(name, model, instruction, tools=named, callbacks=callbacks)
        case "agent":
            inner = LlmAgent(
                name=f"{name}_inner",
                model=model,
                instruction=instruction,
                tools=tools,
                before_tool_callback=before_tool,
            )
            graph.add_agent_node(name, inner, callbacks=callbacks)
        case _:
            graph.add_node(name, kind, callbacks=callbacks)


def graph_agent(chance, **options):
    retries = ModelRetryConfig(backoff={"initial_backoff": 0})
    model = OpenAIModel(model_name=MODEL, model_retry_config=retries, **SETTINGS)

    async def route(state):
        return {}

    graph = StateGraph(Notes).add_node("route", route).add_edge(START, "route")
    firsts = {program: f"{program}0" for program in PROGRAMS}
    for program in PROGRAMS:
        names = [f"{program}{number}" for number in range(chance.randint(2, 5))]
        for name, following in zip(names, [*names[1:], END], strict=True):
            add_step(graph, name, chance, model)
            graph.add_edge(name, following)
    graph.add_conditional_edges("route", lambda state: state["user_input"].split()[0], firsts)
    return GraphAgent(graph=graph.compile(), **options)


def langgraph_agent(chance, **options):
    @tool
    @langgraph_tool_node
    def count(item: str) -> str:
        """Count an item."""
        return json.dumps(stock(item))

    model = ChatOpenAI(model=MODEL, max_retries=0, **SETTINGS).bind_tools([count])

    def ask(state):
        return {"messages": [model.invoke(state["messages"])]}

    async def ask_async(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    def sign(state):
        return {"messages": [AIMessage(f"{thread()} {mode.get()} {len(state['messages'])}")]}

    retry = RetryPolicy(initial_interval=0, jitter=False, retry_on=Exception)
    graph = langgraph.StateGraph(langgraph.MessagesState).add_edge(START, "ask")
    graph.add_node("ask", chance.choice([ask, ask_async]), retry_policy=retry).add_node(sign)
    graph.add_node("tools", ToolNode([count])).add_edge("tools", "ask")
    graph.add_conditional_edges(
        "ask", lambda state: "tools" if state["messages"][-1].tool_calls else "sign"
    )
    saver = InMemorySaver() if int(options["name"][-1]) % 2 else None
    instruction = chance.choice(["Be brief after {calls?}.", "Be flaky."])
    return LangGraphAgent(graph=graph.compile(saver), instruction=instruction, **options)


def build(seed: int):
    """Seeds from 100 give a LangGraphAgent."""
    chance = random.Random(seed)
    agent = (graph_agent if seed < 100 else langgraph_agent)(
        chance, name=f"agent{seed}", before_agent_callback=before, after_agent_callback=after
    )
    agent.filters.insert(chance.randrange(2), Guard())
    return agent


def from_environment():
    return build(int(os.environ["SEED"]))


async def play(seed: int) -> dict:
    chance = random.Random(seed)
    turns = [f"{program} please" for program in chance.sample(PROGRAMS, 5 if seed < 100 else 2)]
    turns.insert(chance.randint(1, len(turns)), "closed")
    config = {"custom_data": {"tenant": f"t{seed}"}, "streaming": chance.random() < 0.5}
    service, where = InMemorySessionService(), {"user_id": "local", "session_id": "one"}
    agent, results = build(seed), []
    runner = Runner(app_name=agent.name, agent=agent, session_service=service)

    async def call(part) -> tuple:
        asked, last = None, ""
        async for event in runner.run_async(
            **where,
            new_message=Content(role="user", parts=[part]),
            run_config=RunConfig(**config),
            agent_context=new_agent_context(metadata={"plan": "gold"}),
        ):
            assert not event.is_error() and "failed" not in event.get_text()[:25], event
            asked = event.function_call if isinstance(event, LongRunningEvent) else asked
            if event.get_text().startswith("Graph execution completed"):
                last = event.actions.state_delta.get("last_response")
            elif event.get_text() and not event.partial:
                last = event.get_text()
        return asked, last

    for turn in turns:
        part, questions = Part.from_text(text=turn), []
        while True:
            # A server gives each request a task, and so a context, of its own.
            asked, last = await asyncio.create_task(call(part))
            if not asked:
                break
            questions.append(asked.args)
            answer = FunctionResponse(id=asked.id, name=asked.name, response={"n": len(questions)})
            part = Part(function_response=answer)
        state = (await service.get_session(app_name=agent.name, **where)).state
        values = graph_values(agent, state)
        # A reply from before a pause is in the graph's state, but in no event of the last call.
        earlier = values.pop("last_response", None)
        output = last or earlier
        results.append({"questions": questions, "output": output, "values": values})
    return {"turns": turns, "config": config, "results": results}


def graph_values(agent, session_state) -> dict:
    if isinstance(agent, LangGraphAgent):
        return {}
    where = {"thread_id": "one", "session_state": session_state}
    saved = agent.graph._compiled_graph.get_state({"configurable": where}).values
    return {
        key: saved.get(key) for key in ("log", "last_response", "node_responses", "step_number")
    }


if __name__ == "__main__":
    for line in sys.stdin:
        print("RESULT", json.dumps(asyncio.run(play(int(line)))), flush=True)
