"""The graphs of on_chat_openai.py that no sample has, on our runtime."""

import asyncio
import os
from pathlib import Path

import openai
from pydantic import BaseModel

from graphdebug import START, StateGraph, interrupt


class State(BaseModel):
    request: str = ""
    action: str = ""
    status: str = ""
    note: str = ""
    left: str = ""
    right: str = ""


def wait_turn(name):
    async def wait(state):
        # The answer says which twin calls first.
        await asyncio.sleep(0 if state.note == name else 0.2)
        return {name: await ask("Name a colour")}

    return wait


async def ask(prompt):
    async with openai.AsyncOpenAI() as client:
        request = {"model": os.environ["OPENAI_MODEL"], "messages": [user(prompt)]}
        completion = await client.chat.completions.create(**request)
    return completion.choices[0].message.content


def user(text):
    return {"role": "user", "content": text}


twins = StateGraph(State)
twins.add_node("gate", lambda state: {"note": interrupt("Who goes first?")})
twins.add_edge(START, "gate")
for side in ("left", "right"):
    twins.add_node(side, wait_turn(side)).add_edge("gate", side)


async def review(state):
    action = await ask("Draft an action")
    Path(state.request).write_text(action)
    return {"status": interrupt(action), "action": action}


eager = StateGraph(State).add_node("review", review).add_edge(START, "review")
