"""The model of the scripts in cases/scripts: it asks to refund an order, and then reports."""

import itertools
import json
import re

from tests.support.mock_openai import MockOpenAI, Raw, call

CENTS = 4000


def _decide(texts):
    """`texts` has each message's role and text. It returns an order to refund, or a report."""
    role, last = texts[-1]
    if role == "user" and (found := re.search(r"Refund order (\w+)", last)):
        return found[1], ""
    result = next(text for role, text in reversed(texts) if role == "tool")
    return "", f"Done: {result}"


class Desk(MockOpenAI):
    """Speaks Gemini's API too."""

    def __init__(self):
        super().__init__()
        self.respond = self._respond

    @property
    def environment(self):
        return super().environment | {"GEMINI_URL": self.origin + "/v1/", "GOOGLE_API_KEY": "dummy"}

    def restart(self):
        """Returns the requests so far, byte for byte, and gives out the same ids again."""
        bodies, self.bodies, self.numbers = self.bodies, [], itertools.count(1)
        return bodies

    def _respond(self, request):
        order, text = _decide([(m["role"], str(m.get("content"))) for m in request["messages"]])
        return call("refund", order=order, cents=CENTS) if order else text

    def reply_in_other_api(self, request):
        self.requests.append(request)
        texts = [
            ("tool", json.dumps(part["functionResponse"]["response"]))
            if "functionResponse" in part
            else (content["role"], part.get("text", ""))
            for content in request["contents"]
            for part in content["parts"]
        ]
        order, text = _decide(texts)
        asked = {"functionCall": {"name": "refund", "args": {"order": order, "cents": CENTS}}}
        content = {"role": "model", "parts": [asked if order else {"text": text}]}
        reply = {"candidates": [{"content": content, "finishReason": "STOP"}]}
        return Raw([json.dumps(reply).encode()], "application/json")
