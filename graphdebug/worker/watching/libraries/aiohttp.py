"""Adds a middleware to each request of an aiohttp session, after the program's own."""

import contextvars
import functools
from collections.abc import Awaitable, Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from graphdebug.worker.watching.traffic import Tap, Traffic
from graphdebug.worker.watching.wire import MAX_UPLOAD, HttpRequest, HttpResponse, headers_of

_MIN_BUFFER = 2**16


def watch(library: ModuleType, traffic: Traffic) -> None:
    send = library.ClientSession._request

    async def middleware(request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        body = None if request.body else b""
        if _can_be_read_again(library, request.body):
            body = await request.body.as_bytes()
        headers = headers_of(request.headers.items())
        sent = HttpRequest(request.method, str(request.url), headers, body)
        exchange = await traffic.begin_async(sent)
        if exchange.response:
            return await _response(library, request, exchange.response)
        if new := exchange.replacement:
            request.url = type(request.url)(new.url, encoded=True)
            await request.update_body(new.body)
        with exchange.sending():
            response = await handler(request)
        if tap := exchange.tap(response.status, response.headers.items()):
            _attach(library, response.content, tap)
        return response

    @functools.wraps(send)
    async def watched(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        if hasattr(library, "ClientMiddlewareType"):
            given = options.get("middlewares")
            own = session._middlewares if given is None else given
            options["middlewares"] = (*(own or ()), middleware)
            return await send(session, method, str_or_url, **options)
        request = HttpRequest(method.upper(), str(str_or_url))
        traffic.warn_if_model_call(request, "that needs aiohttp 3.12 or later")
        return await send(session, method, str_or_url, **options)

    library.ClientSession._request = watched


def _can_be_read_again(library: ModuleType, payload: Any) -> bool:
    if isinstance(payload, library.MultipartWriter):
        return all(_can_be_read_again(library, part[0]) for part in payload)
    is_file = isinstance(payload, library.payload.IOBasePayload) and payload.size is not None
    return isinstance(payload, library.BytesPayload) or (is_file and payload.size <= MAX_UPLOAD)


def _attach(library: ModuleType, reader: Any, tap: Tap) -> None:
    """Copies to `tap` what `reader` has received so far, and whatever it receives later."""
    for part in getattr(reader, "_buffer", ()):
        tap.add(part)
    if reader.is_eof() or reader.exception():
        tap.end(reader.exception())
        return
    # The event loop feeds the reader, outside the context that says which node is running.
    context = contextvars.copy_context()
    base = type(reader)

    def feed_data(self: Any, data: bytes, *arguments: Any) -> Any:
        tap.add(data)
        return base.feed_data(self, data, *arguments)

    def feed_eof(self: Any) -> None:
        context.run(tap.end)
        base.feed_eof(self)

    def set_exception(self: Any, error: BaseException, *arguments: Any) -> None:
        # This exact class means that the client itself has closed the response.
        context.run(tap.end, None if type(error) is library.ClientConnectionError else error)
        base.set_exception(self, error, *arguments)

    # The reader has slots, so only a class of its own can change its methods.
    methods = {"feed_data": feed_data, "feed_eof": feed_eof, "set_exception": set_exception}
    reader.__class__ = type(base.__name__, (base,), {"__slots__": (), **methods})


async def _response(library: ModuleType, request: Any, given: HttpResponse) -> Any:
    """Has aiohttp build the response itself, from a connection that exists only in memory."""
    protocol = library.client_proto.ResponseHandler(request.loop)
    protocol.connection_made(_NullTransport())
    size = max(len(given.body), _MIN_BUFFER)
    protocol.set_response_params(read_bufsize=size, skip_payload=request.method == "HEAD")
    connector = SimpleNamespace(force_close=False, _release=lambda *_, **__: None)
    key = request.connection_key
    connection = library.connector.Connection(connector, key, protocol, request.loop)
    response = await request.send(connection)
    protocol.data_received(given.head() + given.body)
    await response.start(connection)
    return response


class _NullTransport:
    """An asyncio transport that is always open, and discards what is written to it."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_, **__: None
