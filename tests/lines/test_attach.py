"""`--attach` lets an IDE's debugger stop in a node."""

import contextlib
import json
import re
import socket

import pytest

from tests.lines.dap import Client

pytestmark = pytest.mark.long

FLOW = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    n: int

def double(state):
    doubled = state["n"] * 2
    return {"n": doubled}

async def pay(state):
    amount = state["n"] + 1
    with open("ledger", "a") as ledger:
        ledger.write(f"{amount}\\n")
    return {"n": amount}

graph = StateGraph(State).add_sequence([double, pay]).add_edge(START, "double").compile()
"""


def debugged(project, *words):
    """Runs a command with breakpoints in both nodes, and returns the stops and the report."""
    with project.start(*words, "--attach", 0, "--json") as process:
        try:
            said = next(line for line in process.stderr if "waiting for a debugger" in line)
            port = int(re.search(r"127\.0\.0\.1:(\d+)", said)[1])
            with contextlib.closing(Client(port)) as client:
                client.attach(project.folder / "flow.py", [9, 15])
                stops = [client.next_stop(), client.next_stop()]
                out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 0 and "a debugger has attached" in err
    return stops, json.loads(out)


def test_it_stops_in_a_sync_and_an_async_node_live_and_dry(project):
    project.write("flow.py", FLOW)
    for words in (("run", "flow.py", "--input", '{"n": 20}'), ("replay", "1", "--step", 0)):
        [(first, sync), (second, awaited)], report = debugged(project, *words)
        assert (first, sync["doubled"], second, awaited["amount"]) == ("double", "40", "pay", "41")
        assert (report["state"], report["live"]) == ({"n": 41}, words[0] == "run")
        assert (project.folder / "ledger").read_text() == "41\n"


def test_a_port_that_is_taken_or_wrong_is_refused(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = project.refusal("run", "approval", "--attach", taken.getsockname()[1])
    assert "Address already in use. Give --attach another" in refusal
    assert "takes a port" in project.refusal("run", "approval", "--attach", "0.0.0.0:5678")
