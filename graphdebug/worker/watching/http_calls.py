"""Records and replays an HTTP request that is no model call."""

import base64
import contextlib
import email.policy
import functools
import http
import json
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from graphdebug.core.boundary import TOO_LARGE, Io, content_json
from graphdebug.core.limits import MAX_IO_BYTES
from graphdebug.core.secrets import is_distinctive, names_credential
from graphdebug.core.values import Json
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.model_requests import credentials_in
from graphdebug.worker.watching.open_calls import pending_here
from graphdebug.worker.watching.wire import HttpRequest, HttpResponse

_DROPPED_HEADERS = (
    *("connection", "content-encoding", "content-length", "date", "keep-alive", "server"),
    *("set-cookie", "transfer-encoding"),
)
# These say how a request travels, who sends it or when, and not what it asks for.
_MEANINGLESS = re.compile(
    r"""host|connection|keep-alive|accept-encoding|content-(length|type|md5)|transfer-encoding|te
    |expect|cookie|date|baggage|b3|trace(parent|state)|newrelic|x-(stainless|b3|datadog)-.*|amz-sdk-.*
    |.*(user-agent|client|telemetry|-trace|(request|correlation|trace|invocation)-?id|idempotency.*
    |-date|timestamp|nonce|signature.*|-sign|sha256|checksum.*|[cx]srf.*|session-?id|-auth)""",
    re.VERBOSE,
)
_STATUSES = frozenset(http.HTTPStatus)
_EMPTY = {"status": 200, "headers": {"content-type": "application/json"}, "text": "{}"}
_HIDDEN = "<hidden>"


class WatchedHttpCall:
    """One request. Either `play` serves it, or `finish` or `fail` records it."""

    max_bytes = MAX_IO_BYTES

    def __init__(self, request: HttpRequest, boundary: Boundary) -> None:
        """Returns once the request is served or may be sent."""
        self._boundary = boundary
        self._is_head = request.method == "HEAD"
        keys = credentials_in(request)
        query = [
            f"{name}={_HIDDEN if text in keys or names_credential(name) else text}"
            for name, text in request.parameters
        ]
        headers = {
            name: text
            for name, text in request.headers.items()
            if not (_MEANINGLESS.fullmatch(name) or names_credential(name) or text == "*/*")
        }
        body = _readable(request.body or b"", request.headers.get("content-type", ""))
        for secret in filter(is_distinctive, keys):
            boundary.sink.conceal(secret)
        boundary.conceal_in({"body": body, "headers": dict(request.headers)})
        form = {key: part for key, part in {"query": query, "body": body}.items() if part}
        form["headers"] = headers
        call = Io("http", request.summary, form, writes=request.writes, empty=_EMPTY)
        self._call = boundary.begin(call)
        if not call.is_served:
            unread = functools.partial(boundary.leave_out, call, "it was not read to its end")
            self._pending = pending_here()
            self._pending.reads[self] = unread

    @staticmethod
    def can_record(request: HttpRequest) -> bool:
        return request.body is not None and "upgrade" not in request.headers

    def play(self) -> HttpResponse | None:
        """Returns the response that was served, or None if the call is live."""
        if not self._call.is_served:
            return None
        recording = self._call.response
        text = recording.get("text")
        cookies = tuple(recording.get("cookies", ()))
        body = base64.b64decode(recording["base64"]) if text is None else text.encode()
        return HttpResponse(recording["status"], recording["headers"], body, cookies)

    def finish(self, response: HttpResponse, error: BaseException | None) -> None:
        """Records the response. `error` is what cut its body short, if anything did."""
        headers, body = response.headers, response.body
        length = "" if "content-encoding" in headers else headers.get("content-length", "")
        self._pending.reads.pop(self, None)
        if isinstance(error, OverflowError) or len(body) > MAX_IO_BYTES:
            self._boundary.leave_out(self._call, TOO_LARGE, is_news=True)
        elif error or (length.isdecimal() and int(length) != len(body) and not self._is_head):
            self._boundary.leave_out(self._call, "it was not read to its end")
        elif response.status not in _STATUSES:
            self._boundary.leave_out(self._call, f"its status is {response.status}")
        else:
            self._boundary.finish(self._call, self._recording_of(response), len(body))

    def fail(self, error: BaseException) -> None:
        self._boundary.leave_out(self._call, f"it failed with {type(error).__name__}")

    def _recording_of(self, response: HttpResponse) -> Json:
        dropped = {*_DROPPED_HEADERS} - ({"content-length"} if self._is_head else set())
        kept = {name: text for name, text in response.headers.items() if name not in dropped}
        body = _readable(response.body, response.content_type)
        self._boundary.conceal_in({"body": body, "headers": kept})
        recording: dict[str, Json] = {"status": response.status, "headers": kept}
        for cookie in response.cookies:
            value = cookie.partition(";")[0].partition("=")[2].strip(' "')
            self._boundary.conceal_in({"credential": value})
            recording.setdefault("cookies", []).append(cookie)
        content = content_json(response.body)
        return recording | ({"text": content} if isinstance(content, str) else content)


def _readable(body: bytes, content_type: str) -> Json:
    """Returns a body as JSON that is easy to read and compare: its fields, its document or text."""
    if content_type.startswith("multipart/"):
        return list(_parts_of(body, content_type)) or content_json(body)
    if len(body) > MAX_IO_BYTES:
        return content_json(body)
    text = body.decode("utf-8", "backslashreplace")
    if content_type.startswith("application/x-www-form-urlencoded") and "=" in text:
        pairs = parse_qsl(text, keep_blank_values=True)
        return dict(pairs) if len(dict(pairs)) == len(pairs) else text
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(text, parse_constant=str), dict | list):
            return document
    return text


def _parts_of(body: bytes, content_type: str) -> Iterator[Json]:
    """Yields an upload's fields and files, without the boundary, which differs each time."""
    if not (boundary := re.search(r'boundary="?([^";]+)', content_type)):
        return
    for part in (b"\r\n" + body).split(b"\r\n--" + boundary[1].encode("latin-1"))[1:-1]:
        head, _, content = part.partition(b"\r\n\r\n")
        message = email.message_from_bytes(head.lstrip(), policy=email.policy.HTTP)
        name = str(message.get_param("name", "", "content-disposition"))
        file = message.get_filename()
        yield {name: content_json(content)} | ({"filename": file} if file else {})
