"""Decides what happens to each HTTP request: it is a model call, a trace upload or an effect."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

from graphdebug.core.events import NoticeEvent, WarningEvent
from graphdebug.core.secrets import public_url
from graphdebug.core.text import one_line
from graphdebug.worker.watching.calls import ModelCall
from graphdebug.worker.watching.effects import Effects, in_request
from graphdebug.worker.watching.lines import users_line
from graphdebug.worker.watching.lookalikes import looks_like_model_call
from graphdebug.worker.watching.requests import credentials_in, model_request
from graphdebug.worker.watching.sink import CallSink
from graphdebug.worker.watching.tracing import tracing_service
from graphdebug.worker.watching.wire import HttpRequest, HttpResponse


class Tap:
    """Keeps a copy of a response's body as it passes, and reports the call once, at its end."""

    def __init__(self, finish: Callable[[bytes, BaseException | None], None]) -> None:
        self._finish = [finish]
        self._parts: list[bytes] = []

    def add(self, part: bytes) -> None:
        self._parts.append(part)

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
    """One request. A library returns `response` if there is one, and otherwise sends and taps."""

    def __init__(self, call: ModelCall | None = None, response: HttpResponse | None = None) -> None:
        self._call = call
        self.response = response

    @contextlib.contextmanager
    def sending(self) -> Iterator[None]:
        """Marks the block that sends the request and waits for the response's headers."""
        token = in_request.set(True)
        try:
            yield
        except BaseException as error:
            if self._call:
                self._call.fail(error)
            raise
        finally:
            in_request.reset(token)

    def tap(
        self, status: int, headers: Mapping[str, str], decompress: Callable[[bytes], bytes] = bytes
    ) -> Tap | None:
        """Returns the tap for the response's body, or None if the body is not needed."""
        if (call := self._call) is None:
            return None
        return Tap(
            lambda data, error: call.finish(HttpResponse(status, headers, decompress(data)), error)
        )


class Traffic:
    def __init__(self, sink: CallSink, effects: Effects) -> None:
        self._sink, self._effects = sink, effects
        self._reported: dict[tuple[str, ...], object] = {}

    def begin(self, request: HttpRequest) -> Exchange:
        """Reports a request that is about to be sent. Raises Refused if it may not be."""
        # One transport or library may pass a request on to another. The outer one has seen it.
        if in_request.get():
            return Exchange()
        if service := tracing_service(request):
            may_send = self.allow_upload(service.name)
            return Exchange(response=None if may_send else service.acknowledgement)
        if asked := model_request(request):
            call = ModelCall(asked, self._sink, self._effects)
            if not self._effects.locate():
                self._warn_unrecorded(asked.url, "it is made outside any node")
            return Exchange(call, call.play())
        reason = "graphdebug does not know this API"
        if request.headers.get("upgrade", "").lower() == "websocket":
            reason = "it uses a WebSocket"
        elif request.body is None:
            reason = "graphdebug can't read its body"
        self.warn_if_model_call(request, reason)
        self._effects.note("request", request.summary)
        return Exchange()

    def warn_if_model_call(self, request: HttpRequest, reason: str) -> None:
        """Warns about a request that can't be recorded, if it looks like a model call."""
        if not in_request.get() and looks_like_model_call(request):
            for credential in credentials_in(request):
                self._sink.conceal(credential)
            self._warn_unrecorded(public_url(request.url), reason)

    def note_unrecorded(self, target: str, reason: str) -> None:
        """Reports a model call that is not HTTP as an effect. Raises Refused under `--offline`."""
        self._effects.note("request", target)
        self._warn_unrecorded(target, reason)

    def allow_upload(self, service: str) -> bool:
        """Returns True if traces may be sent to `service`. The first time, it tells the user."""
        if self._is_first("tracing", service):
            text = f"tracing is on, so steps are uploaded to {service}, replayed ones too"
            if self._sink.offline:
                text = f"tracing is on, but --offline uploads nothing to {service}"
            self._sink.emit(NoticeEvent("", text))
        return not self._sink.offline

    def _warn_unrecorded(self, target: str, reason: str) -> None:
        location, line = self._effects.locate(), users_line()
        node = location.node if location else ""
        # A URL may hold an id that differs each time, so the calling line is what counts.
        if self._is_first(node, reason, str(line) if line.file else target):
            message = (
                f"{node or 'the program'} seems to call a model ({one_line(target, 160)}), and"
                f" that call is not recorded: {reason}. A replay may pay for it again,"
                " and get another reply"
            )
            self._sink.emit(WarningEvent(node, message, *line))

    def _is_first(self, *key: str) -> bool:
        """Returns True once for each key, even if several threads ask at once."""
        mine = object()
        return self._reported.setdefault(key, mine) is mine
