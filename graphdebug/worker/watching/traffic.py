"""Decides what happens to each HTTP request: it is a model call, a trace upload or a plain call."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Iterator

from graphdebug.core.events import NoticeEvent, WarningEvent
from graphdebug.core.secrets import public_url
from graphdebug.core.text import one_line
from graphdebug.worker.watching.apis.responses import names_agent
from graphdebug.worker.watching.boundary import Boundary
from graphdebug.worker.watching.callers import users_line
from graphdebug.worker.watching.http_calls import WatchedHttpCall
from graphdebug.worker.watching.kernel import kernel
from graphdebug.worker.watching.mcp import is_mcp_client_running
from graphdebug.worker.watching.model_calls import WatchedModelCall
from graphdebug.worker.watching.model_requests import (
    ModelRequest,
    credentials_in,
    is_surely_model_call,
    json_body,
    looks_like_model_call,
    model_request,
    runs_hosted_tool,
)
from graphdebug.worker.watching.open_calls import open_call
from graphdebug.worker.watching.sections import Section, is_inside
from graphdebug.worker.watching.tracing import tracing_service
from graphdebug.worker.watching.wire import HttpRequest, HttpResponse

_CHAT_PATHS = ("/completions", "/messages", "/responses", "/realtime", "/chat", "Content")


class Tap:
    """Keeps a copy of a response's body as it passes, and reports the call once, at its end."""

    def __init__(self, finish: Callable[[bytes, BaseException | None], None], limit: int) -> None:
        self._finish = [finish]
        """Emptied by the first `end`."""
        self._room = limit
        self._parts: list[bytes] = []

    def add(self, part: bytes) -> None:
        self._room -= len(part)
        if self._room >= 0:
            self._parts.append(part)
        else:
            self.end(OverflowError())

    def end(self, error: BaseException | None = None) -> None:
        """Reports the call. Call it at a close too, since clients stop reading at `[DONE]`."""
        if self._finish:
            self._finish.pop()(b"".join(self._parts), error)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Reports the call as failed if the block raises."""
        try:
            yield
        except Exception as error:
            self.end(error)
            raise


class Exchange:
    """One request. Its adapter returns `response` if that is set.

    Otherwise the adapter sends the request inside `sending`, and copies the body to `tap`.
    """

    def __init__(
        self,
        call: WatchedModelCall | WatchedHttpCall | None = None,
        response: HttpResponse | None = None,
    ) -> None:
        self._call = call
        self.is_upgrade = False
        """True if its socket goes on to carry another protocol, which no adapter understands."""
        self.response = response
        self.replacement = call.replacement if isinstance(call, WatchedModelCall) else None
        """The request to send in place of the program's own. Its URL and body may differ."""

    def waits(self) -> Iterable[float]:
        """Returns the seconds to wait before `response` is given."""
        return self._call.deliver() if isinstance(self._call, WatchedModelCall) else ()

    @contextlib.contextmanager
    def sending(self) -> Iterator[None]:
        """Marks the block that sends the request and waits for the response's headers."""
        try:
            with Section("http", owns_sockets=not self.is_upgrade):
                yield
        except BaseException as error:
            if self._call:
                self._call.fail(error)
            raise

    def tap(
        self,
        status: int,
        pairs: Iterable[tuple[str, str]],
        decompress: Callable[[bytes], bytes] = bytes,
    ) -> Tap | None:
        """Returns the tap for the response's body, or None if the body is not needed."""
        if (call := self._call) is None:
            return None
        headers: dict[str, str] = {}
        cookies = []
        for given_name, text in pairs:
            name = given_name.lower()
            headers[name] = f"{headers[name]}, {text}" if name in headers else text
            if name == "set-cookie":
                cookies.append(text)

        def finish(data: bytes, error: BaseException | None) -> None:
            call.finish(HttpResponse(status, headers, decompress(data), tuple(cookies)), error)

        return Tap(finish, call.max_bytes)


class Traffic:
    """The network libraries' adapters call `begin` for each request, and follow its Exchange."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary, self._sink, self._effects = boundary, boundary.sink, boundary.effects
        self._reported: dict[tuple[str, ...], object] = {}

    @property
    def is_for_script(self) -> bool:
        return self._sink.script is not None

    def begin(self, request: HttpRequest, *, no_model_calls: str = "") -> Exchange:
        """Reports a request that is about to be sent. Raises Refused if it may not be.

        `no_model_calls` is the reason, if the calling library's model calls can't be recorded.
        """
        exchange = self._begin(request, no_model_calls)
        for seconds in exchange.waits():
            time.sleep(seconds)
        return exchange

    async def begin_async(self, request: HttpRequest) -> Exchange:
        exchange = self._begin(request)
        for seconds in exchange.waits():
            await asyncio.sleep(seconds)
        return exchange

    def _begin(self, request: HttpRequest, no_model_calls: str = "") -> Exchange:
        exchange = self._exchange_for(request, no_model_calls)
        exchange.is_upgrade = "upgrade" in request.headers
        return exchange

    def _exchange_for(self, request: HttpRequest, no_model_calls: str) -> Exchange:
        # One transport or library may pass a request on to another. The outer one has seen it.
        if is_inside("http"):
            return Exchange()
        if service := tracing_service(request):
            may_send = self.allow_upload(service.name)
            return Exchange(response=None if may_send else service.acknowledgement)
        if not no_model_calls and (asked := model_request(request)):
            return self._begin_model_call(request, asked)
        reason = no_model_calls or "graphdebug does not know this API"
        if request.headers.get("upgrade", "").lower() == "websocket":
            reason = "it uses a WebSocket"
        elif request.body is None and not no_model_calls:
            reason = "graphdebug can't read its body"
        if is_surely_model_call(request) and self.warn_if_model_call(request, reason):
            self._effects.note("request", request.summary, only_reads=not runs_hosted_tool(request))
            return Exchange()
        if not (self._boundary.location() and WatchedHttpCall.can_record(request)):
            self.warn_if_model_call(request, reason)
        return self._begin_plain(request)

    def warn_if_model_call(self, request: HttpRequest, reason: str) -> bool:
        """Warns and returns True if a request that can't be recorded seems to be a model call."""
        if is_inside("http") or not looks_like_model_call(request):
            return False
        for credential in credentials_in(request):
            self._sink.conceal(credential)
        # The program may have taken that model from its variable already.
        if (
            request.path.endswith(_CHAT_PATHS)
            and json_body(request).get("model") != self._sink.model
        ):
            self._refuse_if_model_is_forced(reason)
        self._warn_unrecorded(public_url(request.url), reason)
        return True

    def note_unrecorded(self, target: str, reason: str) -> None:
        """Reports a model call that is not HTTP as an effect. Raises Refused under `--offline`."""
        self._refuse_if_model_is_forced(reason)
        self._effects.note("request", target, only_reads=True)
        self._warn_unrecorded(target, reason)
        kernel.open_for(open_call())  # The library sends it on threads of its own.

    def note_unknown(self, target: str) -> None:
        """Returns once a request that is not HTTP, and so may write, may be sent."""
        self._effects.note("request", target)

    def allow_upload(self, service: str) -> bool:
        """Returns True if traces may be sent to `service`. The first time, it tells the user."""
        if self._sink.guard.uploads_traces:
            text = f"tracing is on, so steps are uploaded to {service}"
        elif self._sink.offline:
            text = f"tracing is on, but --offline uploads nothing to {service}"
        else:
            text = f"tracing is on, but a re-run uploads nothing to {service} without --yes"
        if self._is_first(text):
            self._sink.emit(NoticeEvent("", text))
        return self._sink.guard.uploads_traces

    def _begin_model_call(self, request: HttpRequest, asked: ModelRequest) -> Exchange:
        if not asked.model and names_agent(asked.body):
            self._refuse_if_model_is_forced("the stored agent has its own")
        call = WatchedModelCall(request, asked, self._sink, self._effects)
        if not self._effects.locate():
            self._warn_unrecorded(asked.url, "it is made outside any node")
        response = call.play()
        if not response and runs_hosted_tool(request):
            detail = f"POST {asked.url}, which lets the provider run a hosted tool"
            try:
                self._effects.note("request", detail)
            except BaseException:
                call.withdraw()
                raise
        return Exchange(call, response)

    def _begin_plain(self, request: HttpRequest) -> Exchange:
        if is_mcp_client_running():
            if self._sink.offline:
                self._effects.note("request", request.summary, only_reads=True)
            return Exchange()
        if not (self._boundary.location() and WatchedHttpCall.can_record(request)):
            self._effects.note("request", request.summary, only_reads=not request.writes)
            return Exchange()
        call = WatchedHttpCall(request, self._boundary)
        return Exchange(call, call.play())

    def _refuse_if_model_is_forced(self, reason: str) -> None:
        if self._sink.model and self._effects.locate():
            self._effects.refuse(
                f"--model can't change this model call, as {reason}."
                " Name the model in your code, and start a run without --model"
            )

    def _warn_unrecorded(self, target: str, reason: str) -> None:
        location = self._effects.locate()
        line = users_line()
        node = location.node if location else ""
        if location and self._sink.is_script_catching_up:
            self._effects.refuse(f"{node} calls a model, and that call is not recorded: {reason}")
        # A URL may hold an id that differs each time, so the calling line is what counts.
        if self._is_first(node, reason, f"{line.file}:{line.number}" if line.file else target):
            message = (
                f"{node or 'the program'} seems to call a model ({one_line(target, 160)}), and"
                f" that call is not recorded: {reason}. A replay may pay for it again,"
                " and get another reply"
            )
            self._sink.emit(WarningEvent(node, message, line.file, line.number))

    def _is_first(self, *key: str) -> bool:
        """Returns True once for each key, even if several threads ask at once."""
        mine = object()
        return self._reported.setdefault(key, mine) is mine
