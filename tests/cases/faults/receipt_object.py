"""A tool returns an ordinary object, which `tool_use_behavior` reads."""

from agents import Agent, Runner, ToolsToFinalOutputResult, function_tool


class Receipt:
    def __init__(self, price):
        self.price = price

    def __str__(self):
        return f"receipt for {self.price}"


@function_tool(needs_approval=True)
def book():
    return Receipt(40)


def stop_at_receipt(context, results):
    for each in results:
        if isinstance(each.output, Receipt):
            return ToolsToFinalOutputResult(True, f"booked at {each.output.price}")
    return ToolsToFinalOutputResult(False)


agent = Agent(
    name="desk",
    model="m",
    instructions="do: book()",
    tools=[book],
    tool_use_behavior=stop_at_receipt,
)

if __name__ == "__main__":
    result = Runner.run_sync(agent, "go")
    state = result.to_state()
    state.approve(result.interruptions[0])
    print(Runner.run_sync(agent, state).final_output)
