"""A node's HTTP request that is no model call: looks for its recording, or makes one."""

import base64
import contextlib
import http
import json
from collections.abc import Iterator
from urllib.parse import parse_qsl

from graphdebug.core.events import CallEvent, task_path
from graphdebug.core.limits import MAX_HTTP_BYTES
from graphdebug.core.protocol import CallFinished, CallStarted
from graphdebug.core.secrets import is_distinctive, names_credential
from graphdebug.core.values import Json, digest_of
from graphdebug.engines.base import TaskLocation
from graphdebug.worker.watching.open_calls import open_call
from graphdebug.worker.watching.requests import credentials_in
from graphdebug.worker.watching.sink import CallSink
from graphdebug.worker.watching.wire import HttpRequest, HttpResponse

_DROPPED_HEADERS = (
    *("connection", "content-encoding", "content-length", "date", "keep-alive", "server"),
    *("set-cookie", "transfer-encoding"),
)
_STATUSES = frozenset(http.HTTPStatus)
_HIDDEN = "<hidden>"


class HttpCall:
    max_bytes = MAX_HTTP_BYTES

    def __init__(self, request: HttpRequest, location: TaskLocation, sink: CallSink) -> None:
        self._sink, opened = sink, open_call()
        keys = credentials_in(request)
        query = [
            f"{name}={_HIDDEN if text in keys or names_credential(name) else text}"
            for name, text in request.parameters
        ]
        body = _readable(request.body or b"", request.headers.get("content-type", ""))
        for secret in (*filter(is_distinctive, keys), *_credentials_in(body)):
            sink.conceal(secret)
        form = {key: part for key, part in {"query": query, "body": body}.items() if part}
        self._started = CallStarted(
            location.node,
            location.node,
            f"http:{request.summary}:{digest_of(form)}",
            form,
            "http",
            request.summary,
            task_path(location.parallel),
            is_allowed=bool(opened and opened.may_write),
        )
        self.reply = sink.start_call(self._started)

    @staticmethod
    def can_record(request: HttpRequest) -> bool:
        is_small = request.body is not None and len(request.body) <= MAX_HTTP_BYTES
        return is_small and request.method != "HEAD" and "upgrade" not in request.headers

    def play(self) -> HttpResponse | None:
        """Returns the recorded or stubbed response and reports it, or None if the call is live."""
        started, source, recording = self._started, self.reply.source, self.reply.response
        if source == "live":
            return None
        if source == "stub":
            is_text = isinstance(recording, str)
            headers = {"content-type": "text/plain" if is_text else "application/json"}
            text = recording if is_text else json.dumps(recording)
            recording = {"status": 200, "headers": headers, "text": text}
        self._record(recording)
        status, text = recording["status"], recording.get("text")
        summary = f"{status} {text[:200] if text else ''}".strip()
        self._sink.emit(
            CallEvent(started.node, "http", started.name, source, summary, call=self.reply.id)
        )
        body = base64.b64decode(recording["base64"]) if text is None else text.encode()
        return HttpResponse(status, recording["headers"], body)

    def finish(self, response: HttpResponse, error: BaseException | None) -> None:
        headers, body = response.headers, response.body
        length = "" if "content-encoding" in headers else headers.get("content-length", "")
        is_whole = not (error or (length.isdecimal() and int(length) != len(body)))
        if not (is_whole and response.status in _STATUSES and len(body) <= MAX_HTTP_BYTES):
            self._record(None)
            return
        for secret in _credentials_in(_readable(body, response.content_type)):
            self._sink.conceal(secret)
        kept = {name: text for name, text in headers.items() if name not in _DROPPED_HEADERS}
        recording: dict[str, Json] = {"status": response.status, "headers": kept}
        try:
            recording["text"] = body.decode()
        except UnicodeDecodeError:
            recording["base64"] = base64.b64encode(body).decode()
        self._record(recording)

    def fail(self, error: BaseException) -> None:
        self._record(None)

    def _record(self, recording: Json) -> None:
        self._sink.finish_call(CallFinished(self.reply.id, recording))


def _readable(body: bytes, content_type: str) -> Json:
    text = body.decode("utf-8", "backslashreplace")
    if content_type.startswith("application/x-www-form-urlencoded") and "=" in text:
        pairs = parse_qsl(text, keep_blank_values=True)
        return dict(pairs) if len(dict(pairs)) == len(pairs) else text
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(text, parse_constant=str), dict | list):
            return document
    return text


def _credentials_in(body: Json) -> Iterator[str]:
    """Yields the values that a body's own keys call credentials, as in a login and its reply."""
    for key, value in body.items() if isinstance(body, dict) else ():
        if isinstance(value, dict):
            yield from _credentials_in(value)
        elif isinstance(value, str) and names_credential(key) and is_distinctive(value):
            yield value
