"""Agents whose callbacks and filters change what their graph does, or what its caller gets."""

import asyncio
import contextvars
import threading

from trpc_agent_sdk.dsl.graph import END, START, GraphAgent, State, StateGraph, interrupt
from trpc_agent_sdk.filter import BaseFilter
from trpc_agent_sdk.types import Content, Part

is_pretending = contextvars.ContextVar("is_pretending", default=False)


def agent(name, *nodes, outer=None, **callbacks):
    graph, last = StateGraph(State), START
    for node in nodes:
        graph.add_node(node.__name__, node).add_edge(last, last := node.__name__)
    made = GraphAgent(name=name, graph=graph.add_edge(last, END).compile(), **callbacks)
    made.filters[:0] = [outer] if outer else []
    return made


def text(said):
    return Content(parts=[Part.from_text(text=said)])


def dry_run(ctx):
    ctx.agent_context.with_metadata("dry_run", True)
    is_pretending.set(True)


def audit(ctx):
    raise RuntimeError("audit log is down")


async def gate(state, ctx):
    status = interrupt({"options": ["approved", "rejected"]})["status"]
    ctx.agent_context.with_metadata("status", status)
    if state["user_input"] != "no lock":
        ctx.agent_context.with_metadata("lock", threading.Lock())


async def pay(state, ctx):
    known = ctx.agent_context.metadata
    is_dry = known.get("dry_run") and is_pretending.get()
    return {"last_response": f"{known.get('status')}: {'pretended to pay' if is_dry else 'PAID'}"}


async def leak(state):
    return {"last_response": "card 4111"}


async def say(state, async_writer):
    if state["user_input"] == "swear":
        await async_writer.write_text("forbidden")
        try:
            await asyncio.Event().wait()
        finally:
            print("say was cancelled")


async def tenant(state, ctx):
    plan = ctx.agent_context.get_metadata("plan")
    return {"last_response": f"{ctx.run_config.custom_data.get('tenant')} {plan}"}


class Redact(BaseFilter):
    async def _after_every_stream(self, ctx, req, rsp):
        if rsp.rsp.actions.state_delta.get("last_response"):
            rsp.rsp.actions.state_delta["last_response"] = "[redacted]"
            rsp.rsp.content = text("[redacted]")


class Cut(BaseFilter):
    async def _after_every_stream(self, ctx, req, rsp):
        if "forbidden" in rsp.rsp.get_text():
            rsp.is_continue = False


metadata = agent("metadata", gate, pay, before_agent_callback=dry_run)
redact = agent("redact", leak, outer=Redact())
after_text = agent("after_text", leak, after_agent_callback=lambda _: text("blocked by policy"))
after_raises = agent("after_raises", leak, after_agent_callback=audit)
before_raises = agent("before_raises", leak, before_agent_callback=audit)
cut = agent("cut", say, leak, outer=Cut())
run_config = agent("run_config", tenant)
