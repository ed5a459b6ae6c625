"""Microsoft's Agent Framework: a tool that needs approval, asked for on a pool's thread."""

import asyncio

from agent_framework import Agent, Message, tool
from agent_framework.openai import OpenAIChatCompletionClient


@tool(approval_mode="always_require")
def refund(order: str, cents: int) -> str:
    """Refunds an order."""
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"{order} {cents}\n")
    return f"refunded {order}"


async def main():
    client = OpenAIChatCompletionClient(model="mock-model")
    agent = Agent(client=client, instructions="You handle refunds.", tools=[refund])
    session = agent.create_session()
    for order in ("A1", "B2"):
        result = await agent.run(f"Refund order {order}", session=session)
        while result.user_input_requests:
            decisions = []
            for request in result.user_input_requests:
                print(f"It wants {request.function_call.name}({request.function_call.arguments})")
                answer = await asyncio.to_thread(input, "Approve? (y/n): ")
                decisions.append(request.to_function_approval_response(answer == "y"))
            result = await agent.run(Message("user", decisions), session=session)
        print(result.text)


if __name__ == "__main__":
    asyncio.run(main())
