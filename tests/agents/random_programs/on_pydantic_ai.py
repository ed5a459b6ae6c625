import json
from dataclasses import dataclass, replace

import world
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRequest,
    ModelRetry,
    RunContext,
    TextOutput,
    UserPromptPart,
)
from pydantic_ai.capabilities import AbstractCapability, Hooks, ProcessHistory
from world import Desk, Receipt, act

MODEL = f"openai-chat:{world.MODEL}"
doorman, clerk = Agent(MODEL, name="doorman"), Agent(MODEL, name="clerk", deps_type=Desk)
hooks = Hooks()


@dataclass
class Watcher(AbstractCapability):
    """Each run gets its own, which counts that run's tools."""

    tools: int = 0

    async def for_run(self, ctx):
        return Watcher()

    async def before_run(self, ctx):
        verdict = await doorman.run("Screen this.", usage=ctx.usage)
        act("guardrail", ctx.deps, verdict.output)

    async def before_model_request(self, ctx, request_context):
        seed = act("before_model", ctx.deps, (self.tools, ctx.usage.requests))
        request_context.model_settings = {"seed": seed}
        return request_context

    async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
        self.tools += 1
        result = await handler({"item": act("before_tool", ctx.deps, args)})
        return f"{result} {act('after_tool', ctx.deps, getattr(result, 'lines', result))}"


@hooks.on.before_run
def start(ctx):
    act("start", ctx.deps)


def annotate(ctx: RunContext[Desk], messages):
    note = UserPromptPart(f"Go {act('history', ctx.deps)}")
    return [ModelRequest([note]), *messages[1:]] if len(messages) > 1 else messages


def finish(ctx: RunContext[Desk], text: str) -> str:
    return f"{text} {act('output', ctx.deps)}"


agent = Agent(
    MODEL,
    name="desk",
    deps_type=Desk,
    retries=9,
    output_type=[TextOutput(finish), DeferredToolRequests],
    capabilities=[Watcher(), hooks, ProcessHistory(annotate)],
)


@agent.instructions
def instructions(ctx: RunContext[Desk]) -> str:
    return f"{act('instructions', ctx.deps)} {world.view(ctx.deps)}"


def vet(ctx, item: int):
    if act("validator", ctx.deps) % 5 == 0:
        raise ModelRetry(f"Not {item}.")
    if not ctx.tool_call_approved and act("rule", ctx.deps) % 2 == 0:
        raise ApprovalRequired


def describe(ctx, definition):
    return replace(definition, description=f"Shelf {act('prepare', ctx.deps)}")


@agent.tool(args_validator=vet)
async def buy(ctx: RunContext[Desk], item: int):
    return Receipt(f"bought {act('buy', ctx.deps, item)}")


@agent.tool(requires_approval=True)
def pay(ctx: RunContext[Desk], item: int) -> str:
    return f"paid {act('pay', ctx.deps, item)}"


@agent.tool(prepare=describe)
def look(ctx: RunContext[Desk], item: int) -> str:
    ctx.enqueue(f"Mind shelf {item}.")
    return f"saw {act('look', ctx.deps, item)}"


@agent.tool
async def delegate(ctx: RunContext[Desk], item: int = 0) -> str:
    return (await clerk.run(f"Screen {item}.", deps=ctx.deps, usage=ctx.usage)).output


@clerk.instructions
def brief(ctx: RunContext[Desk]) -> str:
    return str(act("handoff", ctx.deps))


if __name__ == "__main__":
    desk, answers = Desk(), world.answers()
    result = agent.run_sync("Go", deps=desk)
    while isinstance(waiting := result.output, DeferredToolRequests):
        verdicts = {call.tool_call_id: next(answers) for call in waiting.approvals}
        result = agent.run_sync(
            message_history=result.all_messages(),
            deferred_tool_results=DeferredToolResults(approvals=verdicts),
            deps=desk,
        )
    print(json.dumps(result.output))
