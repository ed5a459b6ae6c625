"""A chat in Pydantic AI, with one turn for each line of turns.txt."""

import asyncio
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

agent = Agent(OpenAIChatModel("pad"), name="chat")


async def main():
    history = []
    for text in Path("turns.txt").read_text().splitlines():
        result = await agent.run(text, message_history=history)
        history = result.all_messages()
        print(result.output)


if __name__ == "__main__":
    asyncio.run(main())
