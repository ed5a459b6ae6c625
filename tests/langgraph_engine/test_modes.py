"""A graph is called as its program calls it: by invoke, or by ainvoke."""

import pytest

from tests.langgraph_engine.flows import answer, notices_about, write_flow
from tests.support.graphs import chain

long = pytest.mark.long

AGENTS = """
    from langchain.agents import create_agent
    from langchain.agents.middleware import (
        HumanInTheLoopMiddleware, ToolRetryMiddleware,
        before_model, wrap_model_call, wrap_tool_call,
    )
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tools import BaseTool, tool

    @tool
    def refund(amount: int) -> str:
        "Refunds."
        return f"refunded {amount}"

    @tool("refund")
    async def async_refund(amount: int) -> str:
        "Refunds."
        return f"refunded {amount}"

    class SyncRefund(BaseTool):
        name: str = "refund"
        description: str = "Refunds."

        def _run(self, amount: int) -> str:
            return f"refunded {amount}"

        async def _arun(self, amount: int) -> str:
            raise NotImplementedError("refund does not support async")

    class AsyncRefund(SyncRefund):
        def _run(self, amount: int) -> str:
            raise NotImplementedError

        async def _arun(self, amount: int) -> str:
            return f"refunded {amount}"

    @wrap_tool_call
    def audit(request, handler):
        return handler(request)

    async def passes_on(request, handler):
        return await handler(request)

    async def idle(state, runtime=None):
        return {}

    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            reply = AIMessage("", tool_calls=[{"name": "refund", "id": "c", "args": {"amount": 5}}])
            if messages[-1].type == "tool":
                reply = AIMessage(f"Result: {messages[-1].text}")
            return ChatResult(generations=[ChatGeneration(message=reply)])

    def agent(tool, *more):
        review = HumanInTheLoopMiddleware({"refund": True})
        return create_agent(Scripted(), [tool], middleware=[review, *more])

    retry = ToolRetryMiddleware(max_retries=1, initial_delay=0)
"""
GO = {"messages": ["go"]}
APPROVE = {"decisions": [{"type": "approve"}]}
MODES = {
    "agent(refund, retry, audit)": "sync",
    "agent(SyncRefund())": "sync",
    "agent(AsyncRefund())": "async",
    "agent(async_refund)": "async",
    "agent(refund, retry, wrap_tool_call(passes_on))": "async",
    "agent(refund, wrap_model_call(passes_on))": "async",
    "agent(refund, before_model(idle))": "async",
    "chain(MessagesState, inner=agent(async_refund)).compile()": "async",
    "chain(MessagesState, a=RunnableLambda(dict) | idle, b=agent(refund)).compile()": "async",
}
ON_MAIN_THREAD = """
    import sqlite3
    from langchain_core.tools import tool
    from langgraph.prebuilt import ToolNode

    database = sqlite3.connect(":memory:")

    @tool
    def nothing() -> str:
        "Does nothing."

    def read(state):
        return {"log": [str(database.execute("select 1").fetchone())]}

    graph = chain(gate=gate, read=read).add_node("tools", ToolNode([nothing]))
"""


@pytest.mark.sampled("agent(SyncRefund", "agent(async_refund")
@pytest.mark.parametrize(
    "graph", [pytest.param(each, marks=[long] if n else []) for n, each in enumerate(MODES)]
)
async def test_it_is_async_only_if_a_part_has_no_sync_form(run_flow, graph):
    controller = await run_flow(f"{AGENTS}    graph = {graph}", GO)
    state = await answer(controller, APPROVE)
    assert state["messages"][-1]["content"] == "Result: refunded 5"
    assert controller.launch.mode == MODES[graph]
    assert await notices_about(controller, "form") == []


@long
async def test_a_sync_node_runs_on_the_thread_that_imported_it(run_flow):
    assert await answer(await run_flow(ON_MAIN_THREAD), "yes") == {"log": ["yes", "(1,)"]}


@pytest.mark.wide
def test_the_run_remembers_its_mode_and_a_failure_names_the_other(project):
    write_flow(project, ON_MAIN_THREAD)
    project.write("langgraph.json", '{"graphs": {"agent": "./flow.py:graph"}}')
    assert project.run("run", ".", "--input", "{}", status=3).out.startswith(". · async ·")
    failed = project.run("resume", "last", "--answer", "yes", status=1)
    assert "This run is async. If your program calls invoke, give --sync" in failed.err
    assert project.report("resume", "last", "--sync", status=0)["state"]["log"] == ["yes", "(1,)"]
    assert project.run("show", "last").out.splitlines()[0].endswith(" · live · sync")
    assert "not allowed with" in project.run("resume", "last", "--sync", "--async", status=2).err


@long
async def test_a_new_run_keeps_its_mode_and_names_the_part_that_does_not_fit(run_flow):
    controller = await run_flow(f"{AGENTS}    graph = agent(refund, audit)", GO, mode="async")
    [notice] = await notices_about(controller, "form")
    assert notice.startswith("the middleware audit has no async form")
    await answer(controller, APPROVE)
    assert controller.head.checkpoint.failure.message.endswith("give --sync")


@long
async def test_an_async_node_in_a_sync_run_names_the_flag(run_flow):
    controller = await run_flow("async def a(state): pass\ngraph = chain(a=a)", mode="sync")
    assert controller.head.checkpoint.failure.message.endswith("give --async")


@pytest.mark.parametrize(("mode", "is_main"), [("auto", True), ("async", False)])
async def test_our_runtime_runs_as_start_or_as_astart(project, open_controller, mode, is_main):
    body = "import threading as t\nreturn {'value': t.current_thread() is t.main_thread()}"
    project.write("flow.py", chain(look=body))
    controller = await open_controller("flow.py", mode=mode)
    await controller.start({})
    await controller.run()
    assert controller.head.state["value"] is is_main
