import desk
from agents import Agent, RunContextWrapper, Runner, function_tool


@function_tool(failure_error_function=None)
def look_up(context: RunContextWrapper[desk.Desk], order: str) -> str:
    """Look an order up."""
    return desk.look_up(context.context, order)


@function_tool(needs_approval=True, failure_error_function=None)
async def refund(context: RunContextWrapper[desk.Desk], order: str, amount: int) -> str:
    """Pay an order back."""
    return desk.refund(context.context, order, amount)


def instructions(context, agent):
    return f"Help {context.context.customer}, who has seen {context.context.seen}."


stock = Agent(name="stock", model=desk.MODEL, tools=[look_up])
support = Agent(
    name="support",
    model=desk.MODEL,
    instructions=instructions,
    tools=[look_up, refund, stock.as_tool("ask_stock", "Ask the stock room.")],
)


async def run_turns(texts, answers, streams):
    async def run(given, **options):
        if not streams:
            return await Runner.run(support, given, **options)
        result = Runner.run_streamed(support, given, **options)
        async for _ in result.stream_events():
            pass
        return result

    context, history, outputs = desk.Desk("ada"), [], []
    for text in texts:
        result = await run([*history, {"content": text, "role": "user"}], context=context)
        while result.interruptions:
            state = result.to_state()
            for item in result.interruptions:
                if (answer := answers.pop(0))["type"] == "approve":
                    state.approve(item)
                else:
                    state.reject(item, rejection_message=answer.get("message"))
            result = await run(state)
        history = result.to_input_list()
        outputs.append(result.final_output)
    return outputs


if __name__ == "__main__":
    desk.play(run_turns)
