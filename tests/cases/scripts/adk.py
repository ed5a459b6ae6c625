"""Google ADK: a tool that needs confirmation, which the caller asks for inside its loop."""

import asyncio
import os

from google.adk.agents import Agent
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai import types


def refund(order: str, cents: int) -> str:
    """Refunds an order."""
    with open("ledger.txt", "a") as ledger:
        ledger.write(f"{order} {cents}\n")
    return f"refunded {order}"


model = Gemini(model="gemini-mock", base_url=os.environ["GEMINI_URL"])
tools = [FunctionTool(refund, require_confirmation=True)]
agent = Agent(name="desk", model=model, instruction="You handle refunds.", tools=tools)


def confirm(call):
    order = call.args["originalFunctionCall"]["args"]["order"]
    decision = {"confirmed": input(f"Refund {order}? [y/n] ") == "y"}
    response = types.FunctionResponse(id=call.id, name=call.name, response=decision)
    return types.Part(function_response=response)


async def main():
    runner = InMemoryRunner(agent, app_name="shop")
    session = await runner.session_service.create_session(app_name="shop", user_id="ada")
    for order in ("A1", "B2"):
        parts = [types.Part(text=f"Refund order {order}")]
        while parts:
            message, parts = types.Content(role="user", parts=parts), []
            events = runner.run_async(user_id="ada", session_id=session.id, new_message=message)
            async for event in events:
                for part in event.content.parts if event.content else ():
                    if part.text:
                        print(part.text)
                    if part.function_call and part.function_call.name != "refund":
                        parts.append(confirm(part.function_call))


if __name__ == "__main__":
    asyncio.run(main())
