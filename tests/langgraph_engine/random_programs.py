"""Random programs, as the separate parts of one graph, so that they share a process.

The input's `program` picks one. `python random_programs.py` runs them without graphdebug: it reads
a move from each line of stdin, and prints the outcome.
"""

import asyncio
import itertools
import json
import operator
import os
import random
import sys
import threading
from typing import Annotated, Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ToolRetryMiddleware,
    before_model,
    wrap_tool_call,
)
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import CachePolicy, Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel

SEEDS, MODE = json.loads(os.environ["PROGRAMS"])
IS_ASYNC = MODE == "async"
model = ChatOpenAI(model="mock-model", max_retries=0)


class State(MessagesState):
    program: int
    log: Annotated[list, operator.add]
    cart: Any
    carts: Any


class Parcel(BaseModel):
    inside: Any


class Till:
    spent = 0


BOOKS = {"rows": []}


def start_from_scratch():
    Till.spent, BOOKS["rows"] = 0, []
    cache.clear()


def trace(what):
    where = "main" if threading.current_thread() is threading.main_thread() else "other"
    with open(os.environ["TRACE"], "a") as file:
        file.write(f"{what} on {where}\n")


class Meter(BaseCallbackHandler):
    def on_llm_end(self, response, **_):
        trace(f"usage {(response.llm_output or {}).get('token_usage', {}).get('total_tokens')}")

    def on_llm_new_token(self, token, **_):
        trace("token")

    def on_tool_end(self, output, **_):
        trace("tool ended")


def failing_every_other_time(name):
    attempts = 0

    def attempt():
        nonlocal attempts
        trace(name)
        attempts += 1
        if attempts % 2:
            raise ConnectionError("try again")

    return attempt


class Program:
    """Each block adds its nodes to a builder, and returns the names of its first and last."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"p{seed}_{number}" for number in itertools.count())

    def sequence(self, builder, depth=0):
        kinds = [self.ask, self.chat, self.agent, self.flaky, self.cached, self.sends, self.tasks]
        kinds += [self.books, self.shares] * 2
        kinds += [self.parallel, self.subgraph] * (depth < 2)
        chosen = self.random.choices(kinds, k=2 if depth else 4)
        if not depth:
            chosen.insert(self.random.randrange(3), self.ask)
        blocks = [kind(builder, depth) for kind in chosen]
        for (_, last), (first, _) in itertools.pairwise(blocks):
            builder.add_edge(last, first)
        return blocks[0][0], blocks[-1][1]

    def picks_async(self):
        return self.random.random() < 0.6 and IS_ASYNC

    def node(self, builder, work, async_work=None, **options):
        name = next(self.names)

        def run(state):
            trace(name)
            return {"log": [work(name, state)]}

        async def run_async(state):
            trace(name)
            return {"log": [await async_work(name, state) if async_work else work(name, state)]}

        builder.add_node(name, run_async if self.picks_async() else run, **options)
        return name, name

    def ask(self, builder, depth, **options):
        times = self.random.choice([1, 1, 2])
        return self.node(
            builder, lambda name, _: [interrupt([name, n]) for n in range(times)], **options
        )

    def chat(self, builder, depth):
        streams = self.random.random() < 0.3

        def call(name, state):
            prompt = f"{name} {state['log'][-2:]}"
            parts = model.stream(prompt) if streams else [model.invoke(prompt)]
            return "".join(part.text for part in parts)

        async def call_async(name, state):
            prompt = f"{name} {state['log'][-2:]}"
            if streams:
                return "".join([part.text async for part in model.astream(prompt)])
            return (await model.ainvoke(prompt)).text

        return self.node(builder, call, call_async)

    def agent(self, builder, depth):
        name = next(self.names)
        attempt = failing_every_other_time(f"{name} tool")

        def pay(amount: int) -> str:
            attempt()
            Till.spent += amount
            return f"paid {amount}"

        async def pay_async(amount: int) -> str:
            return pay(amount)

        def audit(request, handler):
            trace(f"{name} audit")
            if Till.spent > 5:
                interrupt([name, "over the limit", Till.spent])
            return handler(request)

        async def audit_async(request, handler):
            trace(f"{name} audit")
            if Till.spent > 5:
                interrupt([name, "over the limit", Till.spent])
            return await handler(request)

        form = {"coroutine": pay_async} if self.picks_async() else {"func": pay}
        tool = StructuredTool.from_function(name="pay", description="Pays.", **form)
        optional = [
            HumanInTheLoopMiddleware({"pay": True}),
            wrap_tool_call(audit_async if IS_ASYNC else audit),
            before_model(lambda state, runtime: trace(f"{name} after {Till.spent}"), name="before"),
        ]
        middleware = [ToolRetryMiddleware(initial_delay=0, jitter=False)]
        middleware += self.random.sample(optional, self.random.randint(0, 3))
        agent = create_agent(model, [tool], system_prompt=name, middleware=middleware)

        def given(state):
            return {"messages": [str(state["log"][-1:])]}

        async def call_async(_, state):
            return (await agent.ainvoke(given(state)))["messages"][-1].text

        if self.random.random() < 0.5:
            builder.add_node(name, agent)
            return name, name
        if IS_ASYNC:

            async def node(state):
                return {"log": [await call_async(name, state)]}

            builder.add_node(name, node)
            return name, name
        return self.node(builder, lambda _, state: agent.invoke(given(state))["messages"][-1].text)

    def books(self, builder, depth):
        """Changes globals. If it then asks, it does so again after the answer."""
        amount, asks = self.random.randint(1, 9), self.random.random() < 0.4

        def book(name, _):
            Till.spent += amount
            BOOKS["rows"].append({"at": (name, (amount,)), "last": BOOKS["rows"][-1:]})
            BOOKS["rows"][0]["seen"] = len(BOOKS["rows"])
            answer = interrupt([name]) if asks else None
            return repr([answer, Till.spent, BOOKS["rows"][:2]])

        return self.node(builder, book)

    def shares(self, builder, depth):
        """Puts one list, perhaps a global, into two keys, and changes it a step or two later."""
        wraps = [lambda x: (1, x), lambda x: {"k": x}, lambda x: Parcel(inside=x), lambda x: [x]]
        chosen, is_global = self.random.choices(wraps, k=3), self.random.random() < 0.3
        fill, add = next(self.names), next(self.names)

        def put(state):
            carts = cart = BOOKS["rows"] if is_global else [("a", (1,))]
            for wrap in chosen:
                carts = wrap(carts)
            return {"cart": cart, "carts": carts}

        def change(state):
            state["cart"].append({"added": add})
            return {"log": [repr([state["carts"], len(BOOKS["rows"])])]}

        between, _ = self.random.choice([self.chat, self.chat, self.ask])(builder, depth)
        builder.add_node(fill, put).add_node(add, change)
        builder.add_edge(fill, between).add_edge(between, add)
        return fill, add

    def flaky(self, builder, depth):
        attempt = failing_every_other_time(next(self.names))
        policy = RetryPolicy(initial_interval=0.001, jitter=False)
        return self.node(builder, lambda name, _: attempt() or name, retry_policy=policy)

    def cached(self, builder, depth):
        """A loop whose second round finds the first one's result, with a question between them."""
        policy = CachePolicy(key_func=lambda state: "always the same")
        if self.random.random() < 0.5:
            first, _ = self.ask(builder, depth, cache_policy=policy)
        else:
            first, _ = self.node(builder, lambda _, state: len(state["log"]), cache_policy=policy)
        check, _ = self.node(builder, lambda name, _: interrupt([name]) and name)
        last, _ = self.node(builder, lambda name, _: name)
        builder.add_edge(first, check).add_conditional_edges(
            check, lambda state: first if state["log"].count(check) < 2 else last, [first, last]
        )
        return first, last

    def sends(self, builder, depth):
        first, worker, last = (self.node(builder, lambda _, s: s["log"][-1:])[0] for _ in range(3))
        count = self.random.randint(1, 3)
        builder.add_conditional_edges(
            first, lambda _: [Send(worker, {"log": [n]}) for n in range(count)], [worker]
        )
        builder.add_edge(worker, last)
        return first, last

    def tasks(self, builder, depth):
        @task
        def fetch(name):
            trace(f"{name} task")
            return model.invoke(name).text

        async def work_async(name, _):
            return [await fetch(name), interrupt([name])]

        return self.node(
            builder, lambda name, _: [fetch(name).result(), interrupt([name])], work_async
        )

    def parallel(self, builder, depth):
        first, last = (self.node(builder, lambda name, _: name)[0] for _ in range(2))
        kinds = self.random.choices([self.ask, self.chat, self.flaky], k=2)
        sides = [kind(builder, depth)[0] for kind in kinds]
        for side in sides:
            builder.add_edge(first, side)
        builder.add_edge(sides, last)
        return first, last

    def subgraph(self, builder, depth):
        name, inner = next(self.names), StateGraph(State)
        first, _ = self.sequence(inner, depth + 1)
        builder.add_node(name, inner.add_edge(START, first).compile(cache=cache))
        return name, name


cache = InMemoryCache()


def build():
    async def pick_async(state):
        return {}

    builder = StateGraph(State).add_node("pick", pick_async if IS_ASYNC else lambda state: {})
    firsts = {seed: Program(seed).sequence(builder)[0] for seed in SEEDS}
    builder.add_edge(START, "pick")
    builder.add_conditional_edges("pick", lambda state: state["program"], {**firsts, -1: END})
    return builder.compile(InMemorySaver(), cache=cache).with_config(callbacks=[Meter()])


graph = build()

if __name__ == "__main__":
    threads = itertools.count()
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            given = json.loads(line)
            if "program" in given:
                config = {"configurable": {"thread_id": str(next(threads))}}
                start_from_scratch()
            else:
                given = Command(resume=given)
            if IS_ASYNC:
                state = runner.run(graph.ainvoke(given, config))
            else:
                state = graph.invoke(given, config)
            asked = {each.id: each.value for each in state.get("__interrupt__", ())}
            texts = [message.text for message in state["messages"]]
            print(json.dumps([asked, [state["log"], texts]]), flush=True)
