"""LlmAgents with tools, sub-agents, callbacks and filters, which all use the session.

Each tool and hook adds a line to the file `trace`. As a script, it plays turns in the plain Runner.
"""

import asyncio
import json
import logging
import os
import sys
from pathlib import Path

from pydantic import BaseModel
from trpc_agent_sdk.agents import LlmAgent
from trpc_agent_sdk.context import InvocationContext, get_invocation_ctx
from trpc_agent_sdk.events import LongRunningEvent
from trpc_agent_sdk.filter import BaseFilter
from trpc_agent_sdk.models import LlmResponse, OpenAIModel
from trpc_agent_sdk.runners import Runner
from trpc_agent_sdk.sessions import InMemorySessionService
from trpc_agent_sdk.tools import AgentTool, FunctionTool, LongRunningFunctionTool
from trpc_agent_sdk.types import Content, FunctionResponse, Part

trace = logging.Logger("trace")  # A log is no write.
trace.addHandler(logging.FileHandler("trace"))


def count(context: InvocationContext, name: str) -> None:
    trace.info(name)
    context.state[name] = context.state.get(name, 0) + 1


async def look_up(order: str, tool_context: InvocationContext) -> dict:
    """Look an order up."""
    count(tool_context, "look_up")
    if order == "none":
        raise LookupError("no such order")
    state, metadata = tool_context.state, tool_context.agent_context.metadata
    state["seen"] = [*state.get("seen", ()), order]
    state["temp:last"], state["user:last"] = order, order
    metadata["looked"] = metadata.get("looked", 0) + 1
    return {"plan": state.get("plan"), "call": tool_context.function_call_id, **metadata}


def pay(amount: int, tool_context: InvocationContext) -> str:
    """Pay."""
    count(tool_context, "pay")
    with Path("ledger").open("a") as ledger:
        ledger.write(f"{amount}\n")
    # The session service loses this, unless the same call of the Runner has set the key.
    tool_context.state.get("seen", []).append("paid")
    return f"paid {amount} on {tool_context.state.get('plan')}"


def close(tool_context: InvocationContext) -> str:
    """End the turn with no more words."""
    count(tool_context, "close")
    tool_context.actions.skip_summarization = True
    return "closed"


async def ask(amount: int, tool_context: InvocationContext) -> dict:
    """Ask a person."""
    count(tool_context, "ask")
    return {"status": "pending", "amount": amount}


def before_agent(context):
    count(context, "before_agent")


async def after_agent(context):
    count(context, "after_agent")


def before_model(context, request):
    count(context, "before_model")
    if request.contents[-1].parts[-1].text == "Swear":
        return LlmResponse(content=Content(role="model", parts=[Part(text="I won't.")]))
    request.append_instructions([f"Request {context.state['before_model']}."])
    return None


def after_model(context, response):
    count(context, "after_model")
    for part in response.content.parts if response.content else ():
        part.text = part.text and part.text.replace("secret", "***")


def before_tool(context, tool, arguments, _):
    count(context, "before_tool")
    if "order" in arguments:
        arguments["order"] = arguments["order"].strip()
    return {"refused": "too much"} if arguments.get("amount", 0) > 100 else None


def after_tool(context, tool, arguments, result):
    count(context, "after_tool")
    return {**result, "for": arguments["order"]} if tool.name == "look_up" else None


def instruct(context) -> str:
    trace.info("instruct")
    return STATE


class Slow(BaseFilter):
    """Lets a later call of a tool overtake an earlier one."""

    async def _before(self, context, request, result):
        count(get_invocation_ctx(), "filter_before")
        await asyncio.sleep(0.05 * (request["order"] == " A1"))

    async def _after(self, context, request, result):
        count(get_invocation_ctx(), "filter_after")


class Verdict(BaseModel):
    paid: int


STATE = "Plan {plan?}, seen {seen?}, last {temp:last?} {user:last?}, billing said {billed?}."
CALLBACKS = {
    f"{each.__name__}_callback": each
    for each in (before_agent, after_agent, before_model, after_model, before_tool, after_tool)
}
model = OpenAIModel(
    model_name=os.environ["OPENAI_MODEL"],
    api_key=os.environ["OPENAI_API_KEY"],
    base_url=os.environ["OPENAI_BASE_URL"],
)


def team(filters=(), **options) -> LlmAgent:
    def agent(name, *tools, **more):
        own = [FunctionTool(look_up, filters=list(filters)), LongRunningFunctionTool(ask)]
        settings = {"instruction": STATE, **options, **more}
        return LlmAgent(name=name, model=model, tools=[*own, *tools], **settings)

    billing = agent("billing", FunctionTool(pay), output_key="billed")
    tools = FunctionTool(pay), FunctionTool(close), AgentTool(agent("stock"))
    return agent("desk", *tools, sub_agents=[billing])


bare = team()
hooked = team([Slow()], instruction=instruct, **CALLBACKS)
parallel = team(parallel_tool_calls=True)
overtaking = team([Slow()], parallel_tool_calls=True, **CALLBACKS)
typed = team(output_schema=Verdict)


async def play(agent, texts, answers):
    """Returns each turn's last text, with the session's state after it."""
    service, ids = InMemorySessionService(), {"user_id": "kim", "session_id": "one"}
    await service.create_session(app_name="shop", state={"plan": "pro"}, **ids)
    runner, ends = Runner(app_name="shop", agent=agent, session_service=service), []
    for text in texts:
        parts = [Part(text=text)]
        while parts:
            message, parts, said = Content(role="user", parts=parts), [], ""
            async for event in runner.run_async(new_message=message, **ids):
                if isinstance(event, LongRunningEvent):
                    call, answer = event.function_call, answers.pop(0)
                    response = FunctionResponse(id=call.id, name=call.name, response=answer)
                    parts.append(Part(function_response=response))
                elif not event.partial:
                    said = event.get_text() or said
        ends.append([said, (await service.get_session(app_name="shop", **ids)).state])
    return ends


if __name__ == "__main__":
    name, texts, answers = sys.argv[1], *map(json.loads, sys.argv[2:])
    print(json.dumps(asyncio.run(play(globals()[name], texts, answers))))
