"""How soon the TUI draws, and how soon it follows a key while it is busy."""

import contextlib
import json
import random
import statistics
import sys
import threading
import time
from collections.abc import Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from benchmarks import loops
from benchmarks.figures import Figure, medians
from benchmarks.terminal import Terminal, running

_TOKENS_A_SECOND = 2_000
_EVENTS = 100_000
_NODES = 300

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static


class Empty(App):
    def compose(self):
        yield Static("first frame")


Empty().run()
"""
_TALKER = f"""
from pydantic import BaseModel

from graphdebug import END, START, StateGraph, interrupt


class State(BaseModel):
    reply: str = ""


def talk(state):
    for line in range({_EVENTS // 20}):
        print("line", line)


graph = StateGraph(State, default_input={{}})
last = START
for number in range(20):
    graph.add_node(f"talk{{number}}", talk).add_edge(last, last := f"talk{{number}}")
graph.add_llm_node("stream", input=lambda state: "Talk", output="reply")
graph.add_edge(last, "stream").add_edge("stream", END)
"""
_LARGE = f"""
from pydantic import BaseModel

from graphdebug import END, START, StateGraph


class State(BaseModel):
    n: int = 0


graph = StateGraph(State, default_input={{}})
names = [*(f"node{{number}}" for number in range({_NODES})), END]
graph.add_edge(START, "node0")
for number, name in enumerate(names[:-1]):
    graph.add_node(name, lambda state: None)
    targets = names[number + 1 : number + (2 if number % 3 else 4)]
    graph.add_conditional_edges(name, lambda state: None, {{each: each for each in targets}})
"""


def measure() -> list[Figure]:
    return [*_first_frames(), _key_while_streaming(), _key_while_drawing()]


def _first_frames() -> list[Figure]:
    with loops.project(_EMPTY_APP) as folder:
        start, run, ready, empty = medians(
            partial(_first_frame, loops.COMMAND, folder, "Samples"),
            partial(_first_frame, [*loops.COMMAND, "approval"], folder, "loading"),
            partial(_first_frame, [*loops.COMMAND, "approval"], folder, "stopped before"),
            partial(_first_frame, [sys.executable, "flow.py"], folder, "first frame"),
            rounds=15,
        )
    return [
        Figure("First frame of the start screen", start, empty, "ms", 1.5),
        Figure("First frame of a run: its heading and keys", run, empty, "ms", 1.5),
        Figure("The same run with its panes filled, ready to step", ready, empty, "ms", 2.2),
    ]


def _first_frame(command: list[str], folder: Path, text: str) -> float:
    with running(command, folder) as terminal:
        return terminal.time("", text)


def _key_while_streaming() -> Figure:
    command = [*loops.COMMAND, "flow.py", "--model", "talker"]
    with (
        loops.project(_TALKER) as folder,
        _streaming_model() as url,
        running(command, folder, OPENAI_BASE_URL=url, OPENAI_API_KEY="none") as terminal,
    ):
        terminal.time("", "stopped before talk0")
        terminal.time("s" * 20, "stopped before stream")
        idle = statistics.median(_key_delay(terminal) for _ in range(30))
        terminal.time("c", "▌")
        busy = statistics.median(_key_delay(terminal) for _ in range(30))
        if "▌".encode() not in terminal.idle(1):
            raise AssertionError("the stream ended too soon")
    work = f"A key while {_TOKENS_A_SECOND:,} tokens a second stream into {_EVENTS:,} events"
    return Figure(work, busy, idle, "ms", 3)


def _key_while_drawing() -> Figure:
    with loops.project(_LARGE) as folder, running([*loops.COMMAND, "flow.py"], folder) as terminal:
        terminal.time("", "drawing edges")
        busy = statistics.median(_key_delay(terminal) for _ in range(3))
        terminal.time("", "node0: function")
        idle = statistics.median(_key_delay(terminal) for _ in range(15))
    return Figure(f"A key while a map of {_NODES} nodes is drawn", busy, idle, "ms", 3)


def _key_delay(terminal: Terminal) -> float:
    """Tab goes to the state, whose own keys then show. Shift-Tab comes back."""
    terminal.idle(random.uniform(0.1, 0.15))
    delay = terminal.time("\t", "who wrote")
    terminal.time("\x1b[Z", "quit")
    return delay


@contextlib.contextmanager
def _streaming_model() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), _EndlessReply) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"


class _EndlessReply(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.send_response_only(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        started, sent = time.perf_counter(), 0
        with contextlib.suppress(OSError):
            while True:
                while sent < (time.perf_counter() - started) * _TOKENS_A_SECOND:
                    choice = {"index": 0, "delta": {"content": f" w{sent}"}}
                    self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
                    sent += 1
                time.sleep(0.002)
