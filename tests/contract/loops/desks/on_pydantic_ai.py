import desk
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, RunContext, ToolDenied

MODEL = f"openai:{desk.MODEL}"

stock = Agent(MODEL, deps_type=desk.Desk)
support = Agent(
    MODEL, deps_type=desk.Desk, system_prompt="Be kind.", output_type=[str, DeferredToolRequests]
)


@support.instructions
def instructions(context: RunContext[desk.Desk]) -> str:
    return f"Help {context.deps.customer}, who has seen {context.deps.seen}."


@stock.tool
@support.tool
def look_up(context: RunContext[desk.Desk], order: str) -> str:
    """Look an order up."""
    return desk.look_up(context.deps, order)


@support.tool(requires_approval=True)
async def refund(context: RunContext[desk.Desk], order: str, amount: int) -> str:
    """Pay an order back."""
    return desk.refund(context.deps, order, amount)


@support.tool
async def ask_stock(context: RunContext[desk.Desk], input: str) -> str:
    """Ask the stock room."""
    return (await stock.run(input, deps=context.deps)).output


async def run_turns(texts, answers, streams):
    async def read_events(_context, events):
        async for _ in events:
            pass

    options = {"deps": desk.Desk("ada"), "event_stream_handler": read_events if streams else None}
    history, outputs = [], []
    for text in texts:
        result = await support.run(text, message_history=history, **options)
        while isinstance(result.output, DeferredToolRequests):
            results = DeferredToolResults()
            for call in result.output.approvals:
                answer = answers.pop(0)
                verdict = answer["type"] == "approve" or ToolDenied(answer["message"])
                results.approvals[call.tool_call_id] = verdict
            result = await support.run(
                message_history=result.all_messages(), deferred_tool_results=results, **options
            )
        history = result.all_messages()
        outputs.append(result.output)
    return outputs


if __name__ == "__main__":
    desk.play(run_turns)
