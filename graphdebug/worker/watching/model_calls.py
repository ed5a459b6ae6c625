"""Serves or records one model call, and reports it as an event when it has ended."""

import http
import sys
import time
from collections.abc import Iterator

from graphdebug.core.calls import CHAT_APIS
from graphdebug.core.completions import error_in
from graphdebug.core.events import ModelEvent, NoticeEvent, task_path
from graphdebug.core.protocol import CallFinished, CallReply, CallStarted
from graphdebug.core.secrets import without_key
from graphdebug.core.text import one_line
from graphdebug.core.values import Json
from graphdebug.engines.base import TaskLocation
from graphdebug.worker.watching.apis import ParsedReply
from graphdebug.worker.watching.apis.bedrock import tokens_in_headers
from graphdebug.worker.watching.callers import users_line
from graphdebug.worker.watching.effects import Effects
from graphdebug.worker.watching.model_edits import changed_request, response_with
from graphdebug.worker.watching.model_recordings import (
    documents_in,
    from_recording,
    in_form_asked,
    to_recording,
)
from graphdebug.worker.watching.model_requests import ModelRequest, model_request
from graphdebug.worker.watching.open_calls import open_call
from graphdebug.worker.watching.sink import CallSink, ScriptCall
from graphdebug.worker.watching.wire import HttpRequest, HttpResponse

# What parsing a body of an unexpected shape raises. That must never reach the graph.
_PARSE_ERRORS = (LookupError, TypeError, AttributeError, ValueError)
_REASONS = {status.value: status.phrase for status in http.HTTPStatus}


class WatchedModelCall:
    """One model call. Either `play` and `deliver` serve it, or `finish` or `fail` records it."""

    max_bytes = sys.maxsize

    def __init__(
        self, sent: HttpRequest, request: ModelRequest, sink: CallSink, effects: Effects
    ) -> None:
        """Asks how to serve the call. Raises Refused if it has no reply, and may not be sent."""
        self.replacement: HttpRequest | None = None
        """What to send instead of `sent`, if the user has changed the request."""
        self._request, self._sink = request, sink
        self._line = users_line()
        self._recording: Json = None
        self._reply = CallReply("")
        self._in_script: ScriptCall | None = None
        """Set in a whole script, where the call starts a step."""
        self._played: HttpResponse | None = None
        for key in request.keys:
            sink.conceal(key)
        location = effects.locate()
        self._node = location.node if location else ""
        if location:
            self._ask(location)
            if self._reply.refusal:
                effects.refuse(self._reply.refusal, self._reply.code)
            self._follow_reply(sent, effects)
        elif sink.records_lines:
            effects.refuse(
                "lines pay for nothing, and a model call outside any node has no recording."
                " Move it into one, or run the file with --main"
            )
        elif sink.offline:
            effects.refuse("--offline refused a model call outside any node. Move it into one")
        if request.retry:
            text = f"retry {request.retry} of the call to {request.model or request.url}"
            sink.emit(NoticeEvent(self._node, text))
        self._started = time.perf_counter()

    def play(self) -> HttpResponse | None:
        """Returns the recorded response, or None if the call is live. `deliver` must follow."""
        if self._in_script and self._in_script.failure:
            return _failing_again(self._in_script.failure)
        if self._recording is None:
            return None
        response = self._played = from_recording(self._recording)
        if self._request.takes_either_form:
            return in_form_asked(response, self._request.body)
        return response

    def deliver(self) -> Iterator[float]:
        """Yields the seconds that a recorded response must still wait, and then reports it."""
        if not self._played:
            return
        if self._in_script:
            yield from self._in_script.waits_for(self._recording)
        if self._in_script and not self._reply.id:
            self._in_script.end_as_past()
        else:
            kept = self._reply.response if self._reply.source == "thread" else self._recording
            self._report(self._read(self._played), kept)

    def finish(self, response: HttpResponse, error: BaseException | None) -> None:
        """Reports a live call. `error` is what cut its response short, if anything did."""
        if (status := response.status) >= 300:
            said = next(filter(None, map(error_in, documents_in(response))), "")
            said = said or response.body.decode("utf-8", "replace") or _REASONS.get(status, "")
            self._report(ParsedReply(fault=f"HTTP {status}: {said}"), None, response)
            return
        parsed = self._read(response)
        if error:
            parsed = parsed._replace(fault=f"the reply was cut off: {_cause_of(error)}")
        self._report(parsed, None if parsed.fault else to_recording(response))

    def fail(self, error: BaseException) -> None:
        """Reports a call that got no response."""
        self._report(ParsedReply(fault=_cause_of(error)), None)

    def withdraw(self) -> None:
        """Tells the debugger that the call was never sent."""
        self._sink.finish_call(CallFinished(self._reply.id, None))

    def _ask(self, location: TaskLocation) -> None:
        form = self._request.normal_form()
        task = task_path(location.parallel)
        fingerprint = self._request.fingerprint(form)
        started = CallStarted(self._node, location.slot, fingerprint, form, task=task)
        if script := self._sink.script:
            self._in_script = script.begin_call(fingerprint, self._messages)
            started.is_catching_up = self._in_script.is_past
            started.may_be_early = self._in_script.may_be_early
        if not (self._in_script and self._in_script.failure):
            self._reply = self._sink.start_call(started)

    def _messages(self) -> list[Json]:
        try:
            return self._request.shown_messages()
        except _PARSE_ERRORS:
            return []

    def _follow_reply(self, sent: HttpRequest, effects: Effects) -> None:
        """Applies the debugger's reply: a changed request, and a recording or an edited reply."""
        reply = self._reply
        api = self._request.api.name
        if api not in CHAT_APIS and (reply.source == "stub" or "system" in reply.changes):
            effects.refuse(f"a call in the {api} API can't be edited. Replay it without that")
        if reply.changes:
            is_signed = sent.headers.get("authorization", "").startswith("AWS4-")
            if is_signed and reply.source == "live":
                effects.refuse(
                    "graphdebug can't change a request that AWS credentials have signed."
                    " Change the model or the prompt in your code"
                )
            self.replacement = changed_request(sent, self._request, reply.changes)
            self._request = model_request(self.replacement) or self._request
        self._recording = reply.response
        if reply.source in ("stub", "thread"):
            self._recording = to_recording(response_with(reply.response, self._request))
        if reply.source == "thread" and (opened := open_call()):
            opened.call.expect_reply(reply.response["message"])

    def _read(self, response: HttpResponse) -> ParsedReply:
        try:
            parsed = self._request.api.read(documents_in(response))
            return parsed._replace(tokens=parsed.tokens or tokens_in_headers(response.headers))
        except _PARSE_ERRORS:
            return ParsedReply(
                fault=f"the reply is not in the form of the {self._request.api.name} API"
            )

    def _report(
        self, parsed: ParsedReply, recording: Json, refusal: HttpResponse | None = None
    ) -> None:
        request = self._request
        if self._in_script:
            recording = self._in_script.in_order(recording)
        fault = parsed.fault
        for key in request.keys:
            fault = without_key(fault, key)
        if self._reply.id:
            self._sink.finish_call(CallFinished(self._reply.id, recording))
        event = ModelEvent(
            self._node,
            model=request.model,
            origin=self._reply.source,
            request=request.body,
            messages=self._messages(),
            reply=parsed.reply,
            tokens=parsed.tokens,
            ms=round((time.perf_counter() - self._started) * 1000, 1),
            url=request.url,
            error=one_line(" ".join(fault.split()), 1_000) if fault else None,
            file=self._line.file,
            line=self._line.number,
            edited=tuple(self._reply.changes),
            approximate=self._reply.is_approximate,
            call=self._reply.id,
        )
        self._sink.emit(event)
        if self._in_script:
            self._in_script.end(parsed.reply, _stored_failure(fault, refusal) if fault else None)


def _stored_failure(fault: str, refusal: HttpResponse | None) -> Json:
    """Returns how a script's call has failed, so that catching up can fail it in the same way."""
    if refusal is None:
        return {"cause": fault}
    body = refusal.body.decode("utf-8", "replace")
    return {"status": refusal.status, "content_type": refusal.content_type, "body": body}


def _failing_again(failure: Json) -> HttpResponse:
    if "cause" in failure:
        raise ConnectionError(failure["cause"])
    headers = {"content-type": failure["content_type"]}
    return HttpResponse(failure["status"], headers, failure["body"].encode())


def _cause_of(error: BaseException) -> str:
    name = type(error).__name__
    if "Timeout" in name:
        return f"it timed out ({name})"
    if not isinstance(error, Exception):
        return "it was cancelled"
    return f"{name}: {error}" if str(error) else name
