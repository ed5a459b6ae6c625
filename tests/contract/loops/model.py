"""The mock model, which also gives its replies in the Responses API, streamed or not."""

import json

from graphdebug.core.chat import content_text
from tests.support.mock_openai import MockOpenAI, Raw, Refusal, Reply

_USAGE = {
    "input_tokens": 11,
    "output_tokens": 7,
    "total_tokens": 18,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens_details": {"reasoning_tokens": 0},
}


def results_in(request: dict) -> list[str]:
    """Returns what the tools have told the model, in either API."""
    return [
        content_text(item.get("output") or item.get("content"))
        for item in request.get("messages") or request["input"]
        if item.get("role") == "tool" or item.get("type") == "function_call_output"
    ]


def texts_in(request: dict) -> list[str]:
    """Returns what the user and the model have said."""
    items = request.get("messages") or request["input"]
    said = (item.get("content") for item in items if item.get("role") in ("user", "assistant"))
    return [text for text in map(content_text, said) if text]


def repeat_results(request: dict) -> str:
    return f"Done: {' | '.join(results_in(request))}"


class MockModel(MockOpenAI):
    def forget(self) -> None:
        self._scripted.clear()
        self.requests.clear()
        self.bodies.clear()
        self.respond = repeat_results

    def reply_in_other_api(self, request: dict):
        self.requests.append(request)
        asked, answered = (
            [item["call_id"] for item in request["input"] if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        if sorted(asked) != sorted(answered):
            return Refusal(400, f"the calls {asked} have the results {answered}")
        reply = self._scripted.popleft() if self._scripted else self.respond(request)
        if isinstance(reply, Refusal):
            return reply
        response = self._response(Reply(reply) if isinstance(reply, str) else reply, request)
        if request.get("stream"):
            return Raw({**each, "sequence_number": n} for n, each in enumerate(_events(response)))
        return Raw([json.dumps(response).encode()], "application/json")

    def _response(self, reply: Reply, request: dict) -> dict:
        number = next(self.numbers)
        output = [
            {
                "type": "function_call",
                "id": f"fc_{number}_{index}",
                "call_id": f"call_{number}_{index}",
                "name": name,
                "arguments": json.dumps(arguments),
                "status": "completed",
            }
            for index, (name, arguments) in enumerate(reply.calls)
        ]
        for item in output:
            # Arguments that are given as text are a custom tool's input.
            if isinstance(text := json.loads(item["arguments"]), str):
                del item["arguments"], item["status"]
                item.update(type="custom_tool_call", input=text)
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
            output.insert(0, {**message, "status": "completed", "content": content})
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1_700_000_000,
            "model": request["model"],
            "status": "completed",
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": _USAGE,
        }


def _events(response: dict):
    yield {"type": "response.created", "response": {**response, "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        is_text, place = item["type"] == "message", {"output_index": index}
        empty = {**item, "content": []} if is_text else {**item, "arguments": ""}
        yield {"type": "response.output_item.added", "item": empty, **place}
        piece = {"item_id": item["id"], "content_index": 0, "logprobs": [], **place}
        whole = item["content"][0]["text"] if is_text else item["arguments"]
        kind = "output_text" if is_text else "function_call_arguments"
        for delta in (whole[:4], whole[4:]):
            yield {"type": f"response.{kind}.delta", "delta": delta, **piece}
        yield {"type": "response.output_item.done", "item": item, **place}
    yield {"type": "response.completed", "response": response}
