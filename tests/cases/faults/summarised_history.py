"""A history processor summarises once, and a tool then asks."""

from pydantic_ai import Agent, DeferredToolRequests, ModelRequest, UserPromptPart
from pydantic_ai.capabilities import ProcessHistory

small = Agent("openai-chat:small", name="small")


async def squeeze(messages):
    if len(messages) < 5 or "summary" in str(messages[0]):
        return messages
    summary = await small.run(f"shorten {len(messages)}")
    return [
        ModelRequest([UserPromptPart(f"summary {summary.output}\ndo: 0; send()")]),
        *messages[-2:],
    ]


agent = Agent(
    "openai-chat:m", output_type=[str, DeferredToolRequests], capabilities=[ProcessHistory(squeeze)]
)


@agent.tool_plain
def read() -> str:
    return "page"


@agent.tool_plain(requires_approval=True)
def send() -> str:
    return "sent"
