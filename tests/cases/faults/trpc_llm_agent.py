"""tRPC-Agent's usual way to ask: an LlmAgent with a long-running tool."""

import os

from trpc_agent_sdk.agents import LlmAgent
from trpc_agent_sdk.models import OpenAIModel
from trpc_agent_sdk.tools import LongRunningFunctionTool


async def pay(amount: int) -> dict:
    """Ask for a payment."""
    return {"status": "waiting"}


model = OpenAIModel(
    model_name=os.environ["OPENAI_MODEL"],
    api_key=os.environ["OPENAI_API_KEY"],
    base_url=os.environ["OPENAI_BASE_URL"],
)
root_agent = LlmAgent(name="desk", model=model, tools=[LongRunningFunctionTool(pay)])
