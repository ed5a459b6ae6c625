"""What a script has printed, and its conversation with the models and the person."""

import threading

from graphdebug.core.chat import content_text
from graphdebug.core.limits import MAX_OUTPUT, MAX_PROMPT_TEXT
from graphdebug.core.patch import GrowingText
from graphdebug.core.text import without_colours
from graphdebug.core.values import Json

_PRINTED, _ASKED = "printed", "asked"


class ScriptTranscript:
    def __init__(self) -> None:
        self._printed, self._messages = "", list[Json]()
        self._new: list[str] = []
        """What has been printed since the last message."""
        self._room = MAX_OUTPUT
        self._since_prompt = ""
        self._lock = threading.RLock()

    def restore(self, state: dict[str, Json]) -> None:
        self._printed, self._messages = state.get("printed", ""), list(state.get("messages", ()))

    def state(self) -> dict[str, Json]:
        """Ends a step, and returns the transcript as a state has it."""
        with self._lock:
            self._end_printing()
            self._room = MAX_OUTPUT
            return {"printed": GrowingText(self._printed), "messages": list(self._messages)}

    def print(self, text: str, *, is_repeat: bool) -> None:
        """Takes in output. A repeat, from catching up, counts only for the next question."""
        with self._lock:
            self._since_prompt = (self._since_prompt + text)[-2 * MAX_PROMPT_TEXT :]
            if not is_repeat and self._room > 0:
                self._new.append(text[: self._room])
                self._room -= len(text)

    def question(self, argument: str) -> dict[str, Json]:
        """Returns a prompt and the text before it. `argument` is the end of what was printed."""
        with self._lock:
            text, self._since_prompt = without_colours(self._since_prompt), ""
        own = without_colours(argument).lstrip("\n")
        before = text.removesuffix(own)
        printed, end, start = before.rpartition("\n")
        printed = (printed + end)[-MAX_PROMPT_TEXT:]
        return {"printed": printed, "prompt": start + own}

    def add_prompt(self, prompt: str) -> None:
        with self._lock:
            self._end_printing(without=prompt)
            if prompt.strip():
                self._messages.append(_message("system", prompt, _ASKED))

    def add_answer(self, text: str) -> None:
        self._add([_message("human", text)])

    def add_request(self, messages: list[Json]) -> None:
        """Adds a model request's new messages, which are those after its last reply."""
        replies = [index for index, each in enumerate(messages) if each["type"] == "ai"]
        if replies and any(each["type"] == "ai" for each in reversed(self._messages)):
            messages = messages[replies[-1] + 1 :]
        self._add([each for each in messages if not self._has(each)])

    def add_reply(self, reply: Json) -> None:
        self._add([reply])

    def _has(self, message: Json) -> bool:
        """Returns True for a system prompt that is shown already, or what was just typed."""
        text = content_text(message["content"]).strip()
        earlier = (each for each in reversed(self._messages) if each["type"] == message["type"])
        if message["type"] == "system":
            return any(content_text(each["content"]).strip() == text for each in earlier)
        last = next(earlier, None) if message["type"] == "human" else None
        return bool(last and content_text(last["content"]).strip() == text)

    def _add(self, messages: list[Json]) -> None:
        with self._lock:
            self._end_printing()
            self._messages += messages

    def _end_printing(self, without: str = "") -> None:
        """Makes a message of the output since the last message, `without` a prompt at its end."""
        text, self._new = "".join(self._new), []
        self._printed += text
        shown = without_colours(text).removesuffix(without)
        last = self._messages[-1:]
        # Most scripts print the reply that is just above.
        if shown.strip() not in ("", *(content_text(each["content"]).strip() for each in last)):
            self._messages.append(_message("system", shown.strip("\n"), _PRINTED))


def _message(speaker: str, text: str, name: str = "") -> Json:
    return {"type": speaker, "content": text, "tool_calls": []} | ({"name": name} if name else {})
