"""A graph that sends the requests in its input, each with the library that it names."""

import os
import urllib.request
from json import dumps
from pathlib import Path

import aiohttp
import httpx
import requests
import urllib3
from pydantic import BaseModel

from graphdebug import START, StateGraph, interrupt


class Call(BaseModel):
    way: str
    body: dict
    path: str = "/v1/chat/completions"
    headers: dict = {}


class State(BaseModel):
    calls: list[Call] = []
    responses: list[str] = []


async def with_aiohttp(url, data, headers):
    async with aiohttp.ClientSession(headers=headers) as session:
        return await (await session.post(url, data=data)).read()


async def with_aiohttp_lines(url, data, headers):
    async with aiohttp.request("POST", url, data=data, headers=headers) as response:
        lines = []
        async for line in response.content:
            Path("received").touch()
            lines.append(line.strip())
            if b"[DONE]" in line:
                break
        return b"".join(lines)


async def with_requests(url, data, headers):
    return requests.post(url, data, headers=headers).content


async def with_requests_lines(url, data, headers):
    with requests.post(url, data, headers=headers, stream=True) as response:
        lines = []
        for line in response.iter_lines():
            Path("received").touch()
            lines.append(line)
            if b"[DONE]" in line:
                break
        return b"".join(lines)


async def with_urllib3(url, data, headers):
    return urllib3.PoolManager().request("POST", url, body=data, headers=headers).data


async def with_httpx(url, data, headers):
    return httpx.post(url, content=data, headers=headers, verify=False).content


async def with_urllib(url, data, headers):
    with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as response:
        return response.read()


async def send(state):
    origin, responses = os.environ["OPENAI_BASE_URL"].removesuffix("/v1"), []
    for call in state.calls:
        headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        # A credential is put together here, so that neither the input nor the source holds it.
        headers |= {name: text.replace("@", "-") for name, text in call.headers.items()}
        url, data = origin + call.path.replace("@", "-"), dumps(call.body).encode()
        try:
            body = await globals()[f"with_{call.way}"](url, data, headers)
        except (aiohttp.ClientPayloadError, requests.RequestException) as error:
            body = type(error).__name__.encode()
        responses.append(body.decode("latin-1"))
    return {"responses": responses}


def gate(state):
    interrupt("Send?")


graph = StateGraph(State).add_node("gate", gate).add_node("send", send)
graph.add_edge(START, "gate").add_edge("gate", "send")
