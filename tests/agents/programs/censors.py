"""Chats whose code changes an earlier message in place, once the user says "forget"."""

import asyncio
import json
import os
import sys

if os.environ["FRAMEWORK"] == "pydantic-ai":
    from pydantic_ai import Agent, RunContext
    from pydantic_ai.models.openai import OpenAIChatModel

    agent = Agent(OpenAIChatModel("mock-model"), name="chat")

    @agent.tool
    def forget(ctx: RunContext) -> str:
        ctx.messages[0].parts[0].content += " (forgotten)"
        if os.path.exists("broken"):
            raise OSError("broken")
        return "Forgotten."

    async def turn(history, text):
        return (await agent.run(text, message_history=history)).all_messages()

else:
    from agents import (
        Agent,
        OpenAIChatCompletionsModel,
        Runner,
        function_tool,
        input_guardrail,
        set_tracing_disabled,
    )
    from agents import GuardrailFunctionOutput as Verdict
    from openai import AsyncOpenAI

    set_tracing_disabled(True)

    @input_guardrail(run_in_parallel=False)
    def censor(ctx, agent, items):
        if items[-1]["content"] == "forget":
            items[0]["content"] += " (forgotten)"
            if os.path.exists("broken"):
                raise OSError("broken")
        return Verdict(None, tripwire_triggered=False)

    @function_tool
    def forget() -> str:
        return "Forgotten."

    model = OpenAIChatCompletionsModel("mock-model", AsyncOpenAI())
    agent = Agent("chat", model=model, tools=[forget], input_guardrails=[censor])

    async def turn(history, text):
        result = await Runner.run(agent, [*history, {"role": "user", "content": text}])
        return result.to_input_list()


async def main():
    history = []
    for text in json.loads(sys.argv[1]):
        history = await turn(history, text)


if __name__ == "__main__":
    asyncio.run(main())
