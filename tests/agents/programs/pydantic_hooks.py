"""A Pydantic AI agent with hooks of each shape. Each notes that it ran."""

from pydantic_ai import Agent, DeferredToolRequests, FunctionToolset, ModelRetry, RunContext
from pydantic_ai.capabilities import Capability, HandleDeferredToolCalls, Hooks
from traced import ran

PLAN = (
    "do: (pay(amount=1), pay(amount=9)); load_capability(id='stamps'); stamp(); open_safe();"
    " unlock(); 'Rude'; pay(amount=50); conclude()"
)
hooks, payments = Hooks(), FunctionToolset()
stamps = Capability(id="stamps", description="Stamps.", defer_loading=True)
safe = Capability(id="safe", description="The safe.", defer_loading=True)


@payments.tool_plain
def pay(amount: int) -> str:
    return ran("pay", f"paid {amount}")


@stamps.tool_plain
def stamp() -> str:
    return ran("stamp", "stamped")


@safe.tool_plain
def unlock() -> str:
    return ran("unlock", "unlocked")


@hooks.on.after_model_request
async def tag(ctx, *, request_context, response):
    response.metadata = {"step": ctx.run_step}
    return ran("tag", response)


@hooks.on.before_tool_execute(tools=["pay"])
def add_fee(ctx, *, call, tool_def, args):
    args["amount"] += 100
    return ran("fee", args)


def settle(ctx, requests):
    is_small = requests.approvals[0].args_as_dict()["amount"] < 10
    return ran("settle", requests.build_results(approve_all=True) if is_small else None)


agent = Agent(
    "openai-chat:m",
    output_type=[str, DeferredToolRequests],
    model_settings=lambda ctx: ran("settings", {"seed": ctx.run_step}),
    toolsets=[
        payments.filtered(lambda ctx, tool: ran("filter", True)).approval_required(
            lambda ctx, tool, args: ran("rule", args["amount"] > 105)
        )
    ],
    capabilities=[hooks, stamps, safe, HandleDeferredToolCalls(settle)],
)


@agent.system_prompt
def plan() -> str:
    return ran("prompt", PLAN)


@agent.tool
def open_safe(ctx: RunContext) -> str:
    return ran("open", str(ctx.load_capability("safe")))


@agent.tool
def conclude(ctx: RunContext) -> str:
    return ran("conclude", f"{ctx.usage.requests} {ctx.messages[-1].metadata}")


@agent.output_validator
def polite(output):
    if ran("polite", output == "Rude"):
        raise ModelRetry("Be polite.")
    return output


if __name__ == "__main__":
    result = agent.run_sync("go")
    while isinstance(result.output, DeferredToolRequests):
        answers = result.output.build_results(approve_all=True)
        result = agent.run_sync(
            message_history=result.all_messages(), deferred_tool_results=answers
        )
    print(result.output)
