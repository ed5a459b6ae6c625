"""A graph that sends the requests in its input, once its gate is answered."""

import importlib.util
import os
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel

from graphdebug import START, StateGraph, interrupt

# As libraries do, before they import what is optional.
assert importlib.util.find_spec("httpx")


class Call(BaseModel):
    body: dict
    path: str = "/chat/completions"
    library: str = "httpx"
    how: str = "sync"
    key: str = ""


class State(BaseModel):
    calls: list[Call] = []
    change: dict = {}
    """What the answer changes in each request."""
    responses: list[str] = []


def options(call, change):
    key = call.key or os.environ["OPENAI_API_KEY"]
    return {
        "url": os.environ["OPENAI_BASE_URL"] + call.path,
        "json": call.body | change,
        "headers": {"authorization": f"Bearer {key}"},
    }


async def send_one(call, change):
    library, given = importlib.import_module(call.library), options(call, change)

    class ScreenListener(library.BaseTransport):
        def handle_request(self, request):
            return library.HTTPTransport(verify=False).handle_request(request)

    if call.how == "async":
        async with library.AsyncClient(verify=False) as client:
            return (await client.post(**given)).text
    with library.Client(
        verify=False, transport=ScreenListener() if call.how == "relay" else None
    ) as client:
        if call.how == "thread":
            with ThreadPoolExecutor() as pool:
                return pool.submit(client.post, **given).result().text
        try:
            return client.post(**given).text
        except library.TransportError as error:
            return type(error).__name__


async def send(state):
    responses = [await send_one(call, state.change) for call in state.calls]
    if any("Unusable" in response for response in responses):
        raise ValueError("a bad reply")
    return {"responses": responses}


graph = StateGraph(State)
graph.add_node("gate", lambda state: {"change": interrupt("Change what?")}).add_node("send", send)
graph.add_edge(START, "gate").add_edge("gate", "send")
