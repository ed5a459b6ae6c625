"""Once its gate is answered with the names of some deeds, `act` does them."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import requests
from pydantic import BaseModel

from graphdebug import END, START, StateGraph, interrupt

ORIGIN = os.environ["OPENAI_BASE_URL"].removesuffix("/v1")
PORT = int(ORIGIN.rpartition(":")[2])


class State(BaseModel):
    deeds: list[str] = []


def with_httpx():
    httpx.post(f"{ORIGIN}/mail?token=hidden", verify=False)


def with_urllib():
    urllib.request.urlopen(f"{ORIGIN}/urllib").close()


def with_requests():
    requests.put(f"{ORIGIN}/requests")


def with_socket():
    with socket.socket() as plain:
        plain.connect(("127.0.0.1", PORT))


def by_name():
    socket.create_connection(("localhost", PORT)).close()


def with_asyncio():
    async def connect():
        _, writer = await asyncio.open_connection("127.0.0.1", PORT)
        writer.close()

    asyncio.run(connect())


def swallowing():
    with contextlib.suppress(Exception):
        with_httpx()


def processes():
    subprocess.run(["echo", "run"], check=True, capture_output=True)
    os.system("true")


def files():
    Path("draft.txt").write_text("Dear Ada")
    os.replace("draft.txt", "sent.txt")
    os.remove("sent.txt")


def threads():
    thread = threading.Thread(target=Path("thread.txt").touch)
    thread.start()
    thread.join()
    with ThreadPoolExecutor() as pool:
        pool.submit(Path("pool.txt").touch).result()


def harmless():
    import platform
    import tempfile

    sys.dont_write_bytecode = False
    sys.path.append(os.getcwd())
    __import__("helper")
    Path(__file__).read_text()
    platform.processor()
    tempfile.gettempdir()
    with open(os.devnull, "w") as nowhere:
        print("Nothing", file=nowhere)


def act(state):
    for deed in state.deeds:
        globals()[deed]()


graph = StateGraph(State)
graph.add_node("prepare", lambda state: Path("prepared.txt").touch())
graph.add_node("gate", lambda state: {"deeds": interrupt("Do what?")}).add_node("act", act)
graph.add_edge(START, "prepare").add_edge("prepare", "gate")
graph.add_conditional_edges("gate", lambda state: bool(state.deeds), {True: "act", False: END})
