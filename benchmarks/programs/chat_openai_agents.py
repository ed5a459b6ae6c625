"""A chat in OpenAI Agents, with one turn for each line of turns.txt."""

import asyncio
from pathlib import Path

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI

set_tracing_disabled(True)
agent = Agent("chat", model=OpenAIChatCompletionsModel("pad", AsyncOpenAI()))


async def main():
    history = []
    for text in Path("turns.txt").read_text().splitlines():
        result = await Runner.run(agent, [*history, {"role": "user", "content": text}])
        history = result.to_input_list()
        print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main())
