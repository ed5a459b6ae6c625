"""A conversation is read, sent and stored only where it is new, and still comes out whole."""

import copy
import json
import random

import pytest

from graphdebug.core.conversations import Conversations
from graphdebug.core.values import digest_of, from_bytes, to_bytes
from graphdebug.worker.watching.model_messages import renumbered
from graphdebug.worker.watching.model_requests import model_request
from graphdebug.worker.watching.wire import HttpRequest


@pytest.mark.parametrize("seed", range(10))
def test_any_series_of_requests_arrives_as_it_was_sent(seed):
    chance, sender, receiver = random.Random(seed), Conversations(), Conversations()

    def message():
        extra = {"tool_call_id": f"call_{chance.randrange(4)}", "n": chance.choice([1, 1.0, True])}
        kept = dict(chance.sample(sorted(extra.items()), chance.randrange(3)))
        return {"role": "user", "content": chance.choice("abé"), **kept}

    chats = [[message()] for _ in range(3)]
    for _ in range(60):
        chat = chance.choice(chats)
        start = chance.choice([len(chat), len(chat), chance.randrange(len(chat))])
        chat[start : start + chance.randrange(3)] = [message() for _ in range(chance.randint(1, 2))]
        body = {"model": "m", "messages": copy.deepcopy(chat), "temperature": 0}
        url = "http://127.0.0.1/v1/chat/completions"
        request = model_request(HttpRequest("POST", url, {}, json.dumps(body).encode()))
        form = request.normal_form()
        assert request.fingerprint(form) == digest_of(
            {"api": "chat", **body, "messages": renumbered(chat, {})}
        )
        assert request.shown_messages() == request.api.messages(body)
        line = to_bytes(sender.shorten({"events": [{"request": request.body}]}))
        [event] = receiver.restore(from_bytes(line))["events"]
        assert digest_of(event["request"]) == digest_of(body)


@pytest.mark.parametrize(
    "spelling", [{}, {"indent": 1}, {"separators": ",:", "ensure_ascii": False}]
)
@pytest.mark.parametrize(
    ("path", "key", "rest"),
    [
        ("/v1/chat/completions", "messages", {}),
        ("/v1/responses", "input", {"instructions": "Be brief"}),
        ("/v1/messages", "messages", {"system": 'Say "messages": [{'}),
    ],
)
def test_a_growing_chat_is_read_as_if_each_request_were_the_first(path, key, rest, spelling):
    chat = []
    for turn in [0, 1, 2, 2, 3, 4]:
        chat[turn:] = [{"role": "user", "content": f"é}}] {turn}", "id": f"x{turn % 2}"}]
        body = {"model": "m", "max_tokens": turn // 2, key: chat, **rest}
        sent = json.dumps(body, **spelling).encode()
        request = model_request(HttpRequest("POST", f"http://127.0.0.1{path}", {}, sent))
        form = {"api": request.api.name, **body, key: renumbered(chat, {})}
        assert request.body == body and request.normal_form() == form
        assert request.fingerprint(form) == digest_of(form)
        assert request.shown_messages() == request.api.messages(body)
        for broken in (sent[:-1], sent + b"]", sent[: sent.rindex(b"]")]):
            assert not model_request(HttpRequest("POST", f"http://127.0.0.1{path}", {}, broken))


CHANGED_IN_PLACE = """
from typing import Any, TypedDict

from langchain_core.messages import AIMessage
from langgraph.graph import START, StateGraph

GREETING = AIMessage("Hello")


class State(TypedDict):
    before: Any
    messages: list
    after: Any
    seen: str


def fill(state):
    messages = [GREETING, *(AIMessage(f"{n}", response_metadata={"n": 1}) for n in range(70))]
    return {"before": messages[1], "messages": messages, "after": messages[2:]}


def number(state):
    state["messages"][3].response_metadata["n"] = True


def extra(state):
    state["messages"][40].mood = "calm"


def look(state):
    messages = state["messages"]
    holders = [GREETING, state["before"], *state["after"]]
    are_shared = all(one is other for one, other in zip(messages, holders))
    return {"seen": repr([messages[3].response_metadata, messages[40].mood, are_shared])}


steps = [fill, ("wait", lambda state: None), number, extra, look]
graph = StateGraph(State).add_sequence(steps).add_edge(START, "fill").compile()
"""


async def test_an_early_message_keeps_its_changes_and_its_other_holders(project, open_controller):
    project.write("flow.py", CHANGED_IN_PLACE)
    controller = await open_controller("flow.py")
    await controller.start({})
    for step in (None, 4, 3):
        await controller.seek(1, step)
        await controller.run()
        assert controller.head.state["seen"] == "[{'n': True}, 'calm', True]"


@pytest.mark.long
def test_a_credential_in_an_early_message_is_masked_in_every_later_call(
    project, mock_model, monkeypatch
):
    monkeypatch.setenv("SEARCH_API_KEY", key := "sk-search-7c1e9a4b2d8f6035a1b2")
    flow = """
        import os
        from pydantic import BaseModel
        from openai import OpenAI
        from graphdebug import START, StateGraph

        def talk(state):
            messages = [{"role": "user", "content": os.environ["SEARCH_API_KEY"]}]
            for turn in range(4):
                messages.append({"role": "user", "content": f"turn {turn}"})
                OpenAI().chat.completions.create(model="mock-model", messages=messages)

        graph = StateGraph(type("State", (BaseModel,), {})).add_node("talk", talk)
        graph.add_edge(START, "talk")
    """
    project.write("flow.py", flow)
    project.run("run", "flow.py", "--input", "{}", status=0)
    assert len(mock_model.requests) == 4 and key.encode() not in project.database.read_bytes()
