"""Plays scripts to the office with tRPC-Agent's Runner alone, and prints each one's last reply.

A script is a list: text starts a turn, and an object answers the waiting question.
"""

import asyncio
import json
import sys

from office import root_agent
from trpc_agent_sdk.events import LongRunningEvent
from trpc_agent_sdk.runners import Runner
from trpc_agent_sdk.sessions import InMemorySessionService
from trpc_agent_sdk.types import Content, FunctionResponse, Part


async def play(script: list) -> str:
    service, asked = InMemorySessionService(), None
    runner = Runner(app_name="office", agent=root_agent, session_service=service)
    where = {"user_id": "kim", "session_id": "one"}
    for move in script:
        if isinstance(move, str):
            part = Part.from_text(text=move)
        else:
            answer = FunctionResponse(id=asked.id, name=asked.name, response=move)
            part = Part(function_response=answer)
        async for event in runner.run_async(
            **where, new_message=Content(role="user", parts=[part])
        ):
            if isinstance(event, LongRunningEvent):
                asked = event.function_call
    return (await service.get_session(app_name="office", **where)).state["last_response"]


print(json.dumps(asyncio.run(play(json.loads(sys.argv[1])))))
