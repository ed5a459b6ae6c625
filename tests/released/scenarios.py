"""The runs in each format's `scenarios`, and the mock model that they talk to.

Each scenario has a finished branch with its name, a paused one named `NAME-paused`, and an
exported `test_NAME.py`. `make_format_N.py` wrote them with that format's release.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.support.mock_openai import MODEL, MockOpenAI, Raw, call

FORMAT_1 = Path(__file__).with_name("format_1") / "scenarios"
FORMAT_2 = Path(__file__).with_name("format_2") / "scenarios"
OTHER_MODEL = "other-model"
CONFIG_TOKEN = "tok-5d1c9e7b3a2f4c60"
CONFIG_KEY = "key-6e2a8c4f0b1d7395aa17"
SHOP_TOKEN = "shop-8b2e6f4a1d9c7e35"


@dataclass(frozen=True)
class Scenario:
    target: str
    input: str
    answers: tuple[str, ...]
    options: tuple[str, ...] = ()
    calls: tuple[int, int] = (0, 0)
    """The number of model calls before the first question, and after it."""
    repeated: tuple[str, ...] = ()
    """Options that every command needs, because the first release did not store their values."""

    @property
    def answering(self) -> list[str]:
        answers = [word for answer in self.answers for word in ("--answer", answer)]
        return [*answers, *self.repeated]


def _refund(target: str, *options: str) -> Scenario:
    approve = '{"decisions": [{"type": "approve"}]}'
    return Scenario(f"support.py:{target}", "Refund 5", (approve,), options, (1, 1))


FORMAT_1_SCENARIOS = {
    "agent": Scenario("shop.py:agent", "Refund 5", ("yes",), (), (1, 1)),
    "agent_model": Scenario(
        "shop.py:agent", "Refund 5", ("yes",), ("--model", OTHER_MODEL), (1, 1)
    ),
    "ledger": Scenario("ledger.py", "{}", ('{"approved": true}', "Kim", "7")),
    "claims": Scenario("claims.py:graph", "{}", ("pay", "pay")),
    "functional": Scenario("claims.py:functional", '{"amount": 4}', ("pay",)),
    "chat": _refund("chat"),
    "chat_model": _refund("chat", "--model", OTHER_MODEL),
    # The graph names its own model, so --model had no effect on its requests.
    "own_model": _refund("own_model", "--model", OTHER_MODEL),
    "responses": _refund("responses"),
    "sync_middleware": _refund("sync_middleware"),
    "async_tool": _refund("async_tool"),
    "both_forms": _refund("both_forms"),
    "config_token": Scenario(
        "credentials.py:from_config",
        "{}",
        ("yes",),
        ("--config", json.dumps({"auth_token": CONFIG_TOKEN}), "--context", '{"user": "kim"}'),
    ),
    "config_key": Scenario(
        "credentials.py:from_config",
        "{}",
        ("yes",),
        ("--context", '{"user": "kim"}'),
        repeated=("--config", json.dumps({"api_key": CONFIG_KEY})),
    ),
    "written_key": Scenario("credentials.py:from_source", "{}", ("yes",)),
    "masked_token": Scenario("credentials.py:from_environment", "{}", ("yes",)),
    "trpc": Scenario(
        "newsroom.py", "Comets", ('{"status": "go"}',), ("--context", '{"user": "kim"}'), (1, 1)
    ),
    "imported": Scenario("service.py", "", ("yes",)),
}

FORMAT_2_SCENARIOS = {
    "langgraph": Scenario("on_langgraph.py", "Refund 5", ("approve",), ("--stream",), (1, 1)),
    "script": Scenario("on_langgraph.py", "", ("approve",), ("--main",), (1, 1)),
    "claims": Scenario(
        "claims.py",
        "{}",
        ("approve", "reject"),
        ("--rewind", "claims.BUDGET", "--config", json.dumps({"auth_token": CONFIG_TOKEN})),
    ),
    "trpc": Scenario("on_trpc.py", "Refund 5", ('{"status": "go"}',)),
    **{
        name: Scenario(f"on_{name}.py", "Refund 5", ("approve",), (), (1, 1))
        for name in ("openai_agents", "pydantic_ai", "genkit")
    },
}


def play_the_model(mock: MockOpenAI) -> None:
    """Makes the mock call `refund` when it has tools, and then repeat the tool's result."""

    def chat(request: dict):
        last = request["messages"][-1]
        if request.get("tools") and last["role"] == "user":
            return call("refund", amount=5)
        return f"Done: {last['content']}" if last["role"] == "tool" else "Noted."

    def responses(request: dict) -> Raw:
        mock.requests.append(request)
        return _streamed_response(request["input"][-1].get("output"))

    mock.models.add(OTHER_MODEL)
    mock.respond, mock.reply_in_other_api = chat, responses


def _streamed_response(tool_result: str | None) -> Raw:
    """A reply of the Responses API: the call of `refund`, or text once that has its result."""
    if tool_result is None:
        text = '{"amount": 5}'
        empty = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "refund"}
        empty["arguments"] = ""
        item, delta = {**empty, "arguments": text}, "response.function_call_arguments.delta"
    else:
        text = f"Done: {tool_result}"
        empty = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
        item = {**empty, "content": [{"type": "output_text", "text": text, "annotations": []}]}
        delta = "response.output_text.delta"
    started = {"id": f"resp_{item['id']}", "object": "response", "created_at": 1, "model": MODEL}
    usage = {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18}
    ended = {**started, "status": "completed", "output": [item], "usage": usage}
    place = {"output_index": 0, "content_index": 0, "item_id": item["id"]}
    return Raw(
        [
            {"type": "response.created", "response": {**started, "output": []}},
            {"type": "response.output_item.added", "output_index": 0, "item": empty},
            {"type": delta, **place, "delta": text},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": ended},
        ]
    )
