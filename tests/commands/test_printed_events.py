"""`show --events --json` prints a conversation once, and loses nothing."""

import json

import pytest

from tests.contract.loops.model import MockModel

pytestmark = pytest.mark.long

# Its system prompt changes at each call, and with a WINDOW it drops the oldest messages.
CHAT = """
import os

from openai import OpenAI
from pydantic import BaseModel

from graphdebug import END, START, StateGraph

client, window = OpenAI(), int(os.environ["WINDOW"])


class State(BaseModel):
    calls: int
    messages: list[dict] = []


def chat(state):
    said = [*state.messages, {"role": "user", "content": "Go on."}]
    system = {"role": "system", "content": f"{state.calls} calls are left."}
    reply = client.chat.completions.create(model="mock-model", messages=[system, *said[-window:]])
    said.append({"role": "assistant", "content": reply.choices[0].message.content})
    return {"messages": said, "calls": state.calls - 1}


graph = StateGraph(State).add_node("chat", chat).add_edge(START, "chat")
graph.add_conditional_edges("chat", lambda state: "chat" if state.calls else END)
"""


def expanded(events, index, *path):
    items = events[index]
    for key in path:
        items = items[key]
    return [
        each
        for item in items
        for each in (
            expanded(events, item["$repeats"], *path)[item["start"] :][: item["count"]]
            if "$repeats" in item
            else [item]
        )
    ]


@pytest.mark.parametrize("window", [1_000, 31])
def test_events_grow_in_proportion_to_the_calls(window, project, monkeypatch, clean_environment):
    project.write("flow.py", CHAT)
    sizes = []
    with MockModel() as model:
        model.forget()
        model.respond = lambda request: f"{len(model.requests)}: {'words ' * 80}"
        for name, value in {**model.environment, "WINDOW": str(window)}.items():
            monkeypatch.setenv(name, value)
        for calls in (20, 100):
            model.requests.clear()
            report = project.report(
                "run", "flow.py", "--input", json.dumps({"calls": calls}), status=0
            )
            shown = project.run("show", "last", "--events", "--json")
            sizes.append(len(shown.out))
    assert sizes[1] < 6 * sizes[0]

    events = shown.json["events"]
    calls = [index for index, each in enumerate(events) if each["kind"] == "model"]
    sent = [each["messages"] for each in model.requests]
    assert [expanded(events, index, "request", "messages") for index in calls] == sent
    texts = [each["content"] for each in expanded(events, calls[-1], "messages")]
    assert texts == [each["content"] for each in sent[-1]]
    assert expanded(events, len(events) - 1, "update", "messages") == report["state"]["messages"]
    whole = project.report("calls", "last", events[calls[-1]]["number"])
    assert whole["request"]["messages"] == sent[-1]
