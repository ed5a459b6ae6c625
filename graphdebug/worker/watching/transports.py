"""Wraps the transports of httpx or httpx2, through which nearly every model client sends."""

import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Iterator
from types import ModuleType
from typing import Any

from graphdebug.core.secrets import public_url
from graphdebug.worker.watching.calls import ModelCall
from graphdebug.worker.watching.effects import Effects, in_request
from graphdebug.worker.watching.requests import model_request
from graphdebug.worker.watching.sink import CallSink


class Transports:
    def __init__(self, library: ModuleType, sink: CallSink, effects: Effects) -> None:
        self._library, self._sink, self._effects = library, sink, effects
        bases = (_Tap, library.SyncByteStream, library.AsyncByteStream)
        self._tap = type("TappedStream", bases, {})

    def wrap_all(self) -> None:
        """Wraps the library's own transports, and any defined later, such as one on aiohttp."""
        self._wrap(self._library.HTTPTransport)
        self._wrap(self._library.AsyncHTTPTransport)
        for base in (self._library.BaseTransport, self._library.AsyncBaseTransport):
            self._wrap_subclasses_of(base)

    def _wrap_subclasses_of(self, base: Any) -> None:
        def on_subclass(kind: Any, /, **keywords: Any) -> None:
            super(base, kind).__init_subclass__(**keywords)
            self._wrap(kind)

        base.__init_subclass__ = classmethod(on_subclass)

    def _wrap(self, kind: Any) -> None:
        if "handle_request" in vars(kind):
            kind.handle_request = self._watching(kind.handle_request)
        if "handle_async_request" in vars(kind):
            kind.handle_async_request = self._watching_async(kind.handle_async_request)

    def _watching(self, send: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(send)
        def handle(transport: Any, request: Any) -> Any:
            call = self._begin(request)
            if response := self._recorded_response(call):
                return response
            with _sending(call):
                return self._tapped(send(transport, request), call)

        return handle

    def _watching_async(self, send: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(send)
        async def handle(transport: Any, request: Any) -> Any:
            call = self._begin(request)
            if response := self._recorded_response(call):
                return response
            with _sending(call):
                return self._tapped(await send(transport, request), call)

        return handle

    def _begin(self, request: Any) -> ModelCall | None:
        # One transport may pass a request on to another. The outer one has seen it.
        if in_request.get():
            return None
        if asked := model_request(request):
            return ModelCall(asked, self._sink, self._effects)
        self._effects.note("request", f"{request.method} {public_url(str(request.url))}")
        return None

    def _recorded_response(self, call: ModelCall | None) -> Any:
        if not (call and (recorded := call.play())):
            return None
        headers = {"content-type": recorded.content_type}
        return self._library.Response(
            200, headers=headers, stream=self._library.ByteStream(recorded.data)
        )

    def _tapped(self, response: Any, call: ModelCall | None) -> Any:
        if call is None:
            return response
        status, headers = response.status_code, response.headers

        def finish(data: bytes, error: BaseException | None) -> None:
            # The library undoes whatever compression it asked for.
            with contextlib.suppress(self._library.DecodingError):
                data = self._library.Response(status, headers=headers, content=data).content
            call.finish(status, headers.get("content-type", ""), data, error)

        if response.is_closed:
            call.finish(status, headers.get("content-type", ""), response.content, None)
        else:
            response.stream = self._tap(response.stream, finish)
        return response


@contextlib.contextmanager
def _sending(call: ModelCall | None) -> Iterator[None]:
    token = in_request.set(True)
    try:
        yield
    except BaseException as error:
        if call:
            call.fail(error)
        raise
    finally:
        in_request.reset(token)


class _Tap:
    """Passes a body on as it arrives, and keeps a copy.

    It reports at the close as well as at the end, since clients stop reading at `[DONE]`.
    """

    def __init__(self, stream: Any, finish: Callable[[bytes, BaseException | None], None]) -> None:
        self._stream = stream
        self._finish = [finish]
        self._parts: list[bytes] = []

    def __iter__(self) -> Iterator[bytes]:
        with self._reading():
            for part in self._stream:
                self._parts.append(part)
                yield part

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._reading():
            async for part in self._stream:
                self._parts.append(part)
                yield part

    def close(self) -> None:
        self._report(None)
        self._stream.close()

    async def aclose(self) -> None:
        self._report(None)
        await self._stream.aclose()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._report(error)
            raise
        self._report(None)

    def _report(self, error: BaseException | None) -> None:
        if self._finish:
            self._finish.pop()(b"".join(self._parts), error)
