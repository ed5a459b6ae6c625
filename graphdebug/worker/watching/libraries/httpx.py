"""Wraps the transports of httpx or httpx2, through which most model clients send."""

import functools
from collections.abc import AsyncIterator, Callable, Iterator
from types import ModuleType
from typing import Any

from graphdebug.worker.watching.traffic import Exchange, Tap, Traffic
from graphdebug.worker.watching.wire import MAX_UPLOAD, HttpRequest, HttpResponse, headers_of


def watch(library: ModuleType, traffic: Traffic) -> None:
    """Wraps the library's own transports, and any defined later, such as one on aiohttp."""
    transports = _Transports(library, traffic)
    transports.wrap(library.HTTPTransport)
    transports.wrap(library.AsyncHTTPTransport)
    transports.wrap_subclasses_of(library.BaseTransport)
    transports.wrap_subclasses_of(library.AsyncBaseTransport)


class _Transports:
    def __init__(self, library: ModuleType, traffic: Traffic) -> None:
        self._library, self._traffic = library, traffic
        bases = (_TappedStream, library.SyncByteStream, library.AsyncByteStream)
        self._tapped_stream = type("TappedStream", bases, {})

    def wrap_subclasses_of(self, base: Any) -> None:
        def on_subclass(kind: Any, /, **keywords: Any) -> None:
            super(base, kind).__init_subclass__(**keywords)
            self.wrap(kind)

        base.__init_subclass__ = classmethod(on_subclass)

    def wrap(self, kind: Any) -> None:
        if "handle_request" in vars(kind):
            kind.handle_request = self._watching(kind.handle_request)
        if "handle_async_request" in vars(kind):
            kind.handle_async_request = self._watching_async(kind.handle_async_request)

    def _watching(self, send: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(send)
        def handle(transport: Any, request: Any) -> Any:
            exchange = self._traffic.begin(self._described(request))
            if exchange.response:
                return self._response(exchange.response)
            with exchange.sending():
                return self._tapped(send(transport, self._to_send(request, exchange)), exchange)

        return handle

    def _watching_async(self, send: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(send)
        async def handle(transport: Any, request: Any) -> Any:
            exchange = await self._traffic.begin_async(self._described(request))
            if exchange.response:
                return self._response(exchange.response)
            with exchange.sending():
                return self._tapped(
                    await send(transport, self._to_send(request, exchange)), exchange
                )

        return handle

    def _described(self, request: Any) -> HttpRequest:
        try:
            body = request.content
        except self._library.RequestNotRead:
            body = self._read_again(request.stream)
        headers = headers_of(request.headers.items())
        return HttpRequest(request.method, str(request.url), headers, body)

    def _read_again(self, stream: Any) -> bytes | None:
        """Returns the body of a redirect or an upload, which httpx can read more than once."""
        files = [each.file for each in getattr(stream, "fields", ()) if hasattr(each, "file")]
        can_rewind = all(
            isinstance(f, str | bytes) or getattr(f, "seekable", bool)() for f in files
        )
        if isinstance(stream, self._library.ByteStream):
            return b"".join(stream)
        size = stream.get_content_length() if hasattr(stream, "fields") and can_rewind else None
        return b"".join(stream) if size and size <= MAX_UPLOAD else None

    def _to_send(self, request: Any, exchange: Exchange) -> Any:
        """Returns `request`, or its replacement if the user has changed a model call."""
        if (new := exchange.replacement) is None:
            return request
        options = {"headers": new.headers, "content": new.body, "extensions": request.extensions}
        return self._library.Request(new.method, new.url, **options)

    def _response(self, given: HttpResponse) -> Any:
        stream = self._library.ByteStream(given.body)
        return self._library.Response(given.status, headers=given.header_pairs(), stream=stream)

    def _tapped(self, response: Any, exchange: Exchange) -> Any:
        status, headers = response.status_code, response.headers

        def decompress(data: bytes) -> bytes:
            try:
                return bytes(self._library.Response(status, headers=headers, content=data).content)
            except self._library.DecodingError:
                return data

        is_read = response.is_closed
        tap = exchange.tap(status, headers.multi_items(), bytes if is_read else decompress)
        if tap and is_read:
            tap.add(response.content)
            tap.end()
        elif tap:
            response.stream = self._tapped_stream(response.stream, tap)
        return response


class _TappedStream:
    """A response's body, which is copied to a tap as the program reads it."""

    def __init__(self, stream: Any, tap: Tap) -> None:
        self._stream, self._tap = stream, tap

    def __iter__(self) -> Iterator[bytes]:
        with self._tap.reading():
            for part in self._stream:
                self._tap.add(part)
                yield part
        self._tap.end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._tap.reading():
            async for part in self._stream:
                self._tap.add(part)
                yield part
        self._tap.end()

    def close(self) -> None:
        self._tap.end()
        self._stream.close()

    async def aclose(self) -> None:
        self._tap.end()
        await self._stream.aclose()
