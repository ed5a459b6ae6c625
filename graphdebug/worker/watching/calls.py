"""One model call: looks for its recording, and reports it as an event when it has ended."""

import http
import time

from graphdebug.core.completions import error_in
from graphdebug.core.events import ModelEvent, NoticeEvent
from graphdebug.core.protocol import CallFinished, CallStarted
from graphdebug.core.secrets import without_key
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.worker.watching.apis import ParsedReply
from graphdebug.worker.watching.apis.bedrock import tokens_in_headers
from graphdebug.worker.watching.bodies import (
    from_recording,
    in_form_asked,
    objects_in,
    to_recording,
)
from graphdebug.worker.watching.effects import Effects
from graphdebug.worker.watching.lines import users_line
from graphdebug.worker.watching.requests import ModelRequest, fingerprint_of
from graphdebug.worker.watching.sink import CallSink
from graphdebug.worker.watching.wire import HttpResponse

# What parsing a body of an unexpected shape raises. That must never reach the graph.
_PARSE_ERRORS = (LookupError, TypeError, AttributeError, ValueError)
_REASONS = {status.value: status.phrase for status in http.HTTPStatus}


class ModelCall:
    def __init__(self, request: ModelRequest, sink: CallSink, effects: Effects) -> None:
        """Looks for a recording. Raises Refused if there is none and the call may not be sent."""
        self._request, self._sink = request, sink
        self._line = users_line()
        self._recording: Json = None
        self._started_call: CallStarted | None = None
        self._occurrence = 0
        for key in request.keys:
            sink.conceal(key)
        location = effects.locate()
        self._node = location.node if location else ""
        if location:
            form = request.normal_form()
            self._started_call = CallStarted(self._node, location.slot, fingerprint_of(form), form)
            reply = sink.start_call(self._started_call)
            self._occurrence, self._recording = reply.occurrence, reply.response
            if reply.refusal:
                effects.refuse(reply.refusal)
        elif sink.offline:
            effects.refuse("--offline refused a model call outside any node. Move it into one")
        if request.retry:
            text = f"retry {request.retry} of the call to {request.model or request.url}"
            sink.emit(NoticeEvent(self._node, text))
        self._started = time.perf_counter()

    def play(self) -> HttpResponse | None:
        """Returns the recorded response and reports the call, or returns None if it is live."""
        if self._recording is None:
            return None
        response = from_recording(self._recording)
        self._report(self._read(response), self._recording)
        if self._request.takes_either_form:
            return in_form_asked(response, self._request.body)
        return response

    def finish(self, response: HttpResponse, error: BaseException | None) -> None:
        """Reports a live call. `error` is what cut its response short, if anything did."""
        if (status := response.status) >= 300:
            said = next(filter(None, map(error_in, objects_in(response))), "")
            said = said or response.body.decode("utf-8", "replace") or _REASONS.get(status, "")
            self._report(ParsedReply(fault=f"HTTP {status}: {said}"), None)
            return
        parsed = self._read(response)
        if error:
            parsed = parsed._replace(fault=f"the reply was cut off: {_cause_of(error)}")
        self._report(parsed, None if parsed.fault else to_recording(response))

    def fail(self, error: BaseException) -> None:
        """Reports a call that got no response."""
        self._report(ParsedReply(fault=_cause_of(error)), None)

    def _read(self, response: HttpResponse) -> ParsedReply:
        try:
            parsed = self._request.api.read(objects_in(response))
            return parsed._replace(tokens=parsed.tokens or tokens_in_headers(response.headers))
        except _PARSE_ERRORS:
            return ParsedReply(
                fault=f"the reply is not in the form of the {self._request.api.name} API"
            )

    def _report(self, parsed: ParsedReply, recording: Json) -> None:
        request = self._request
        try:
            messages = request.api.messages(request.body)
        except _PARSE_ERRORS:
            messages = []
        fault = parsed.fault
        for key in request.keys:
            fault = without_key(fault, key)
        if call := self._started_call:
            finished = CallFinished(call.slot, call.fingerprint, self._occurrence, recording)
            self._sink.finish_call(finished)
        event = ModelEvent(
            self._node,
            model=request.model,
            origin="live" if self._recording is None else "recorded",
            request=request.body,
            messages=messages,
            reply=parsed.reply,
            tokens=parsed.tokens,
            ms=round((time.perf_counter() - self._started) * 1000, 1),
            url=request.url,
            error=one_line(" ".join(fault.split()), 1_000) if fault else None,
            file=self._line.file,
            line=self._line.number,
        )
        self._sink.emit(event)


def _cause_of(error: BaseException) -> str:
    name = type(error).__name__
    if "Timeout" in name:
        return f"it timed out ({name})"
    if not isinstance(error, Exception):
        return "it was cancelled"
    return f"{name}: {error}" if str(error) else name
