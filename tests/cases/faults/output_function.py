"""An output function writes, and has the model try again. Later in the turn, a tool asks."""

from pydantic_ai import Agent, DeferredToolRequests, ModelRetry, ToolOutput


def submit(amount: int) -> str:
    with open("filings.txt", "a") as file:
        file.write(f"claim for {amount}\n")
    if amount > 100:
        raise ModelRetry("The registry wants a sign-off first.")
    return f"filed {amount}"


PLAN = "do: submit(amount=900); sign_off(); submit(amount=90)"
outputs = [ToolOutput(submit, name="submit"), DeferredToolRequests]
agent = Agent("openai-chat:m", instructions=PLAN, output_type=outputs)


@agent.tool_plain(requires_approval=True)
def sign_off() -> str:
    return "signed"
