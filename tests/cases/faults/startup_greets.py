"""The script greets with one model call, before the agent that asks."""

from pydantic_ai import Agent, DeferredToolRequests

greeter = Agent("openai-chat:gpt-4o-mini")
desk = Agent("openai-chat:gpt-4o-mini", output_type=[str, DeferredToolRequests])


@desk.tool_plain(requires_approval=True)
def pay(amount: int) -> str:
    return f"paid {amount}"


if __name__ == "__main__":
    hello = greeter.run_sync("Greet the customer")
    print(desk.run_sync("Pay 40", message_history=hello.all_messages()).output)
