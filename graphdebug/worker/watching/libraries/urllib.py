"""Wraps the method through which `urllib.request` sends each HTTP request."""

import functools
import io
from types import ModuleType, SimpleNamespace
from typing import Any

from graphdebug.worker.watching.libraries.unrecorded import BY_URLLIB
from graphdebug.worker.watching.traffic import Tap, Traffic
from graphdebug.worker.watching.wire import HttpRequest, HttpResponse, body_of, headers_of


def watch(library: ModuleType, traffic: Traffic) -> None:
    do_open = library.AbstractHTTPHandler.do_open

    @functools.wraps(do_open)
    def watched(handler: Any, connection_class: Any, sent: Any, **options: Any) -> Any:
        headers = headers_of(sent.header_items())
        request = HttpRequest(sent.get_method(), sent.full_url, headers, body_of(sent.data))
        # A graph's stored runs have these as plain requests. A script's steps need model calls.
        is_plain = not traffic.is_for_script or "accept-encoding" in headers
        exchange = traffic.begin(request, no_model_calls=BY_URLLIB if is_plain else "")
        if changed := exchange.replacement:
            sent.full_url, sent.data = changed.url, changed.body
        if exchange.response:
            return _response(exchange.response, sent.full_url, request.method)
        with exchange.sending():
            response = do_open(handler, connection_class, sent, **options)
        # urllib leaves a body compressed, and a recording never is.
        if response.fp and "content-encoding" not in response.headers:
            decode = _dechunked if response.chunked else bytes
            if tap := exchange.tap(response.status, response.headers.items(), decode):
                response.fp = _TappedFile(response.fp, tap)
                if response.length == 0:
                    tap.end()
        return response

    library.AbstractHTTPHandler.do_open = watched


class _TappedFile:
    """The socket's file. `http.client` closes it as soon as it has read the whole body."""

    def __init__(self, file: Any, tap: Tap) -> None:
        self._file, self._tap = file, tap

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._file, name)
        if not name.startswith("read"):
            return member

        def read(*arguments: Any) -> Any:
            with self._tap.reading():
                got = member(*arguments)
            self._tap.add(bytes(arguments[0][:got]) if isinstance(got, int) else got)
            return got

        return read

    def close(self) -> None:
        self._file.close()
        self._tap.end()


def parse_response(data: bytes, method: str = "GET") -> Any:
    """Returns `http.client`'s response for these bytes."""
    import http.client  # Its import is hooked, so it can't happen while the hooks load.

    socket: Any = SimpleNamespace(makefile=lambda _: io.BytesIO(data))
    response = http.client.HTTPResponse(socket, method=method)
    response.begin()
    return response


def _dechunked(data: bytes) -> bytes:
    import http.client

    try:
        return bytes(
            parse_response(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + data).read()
        )
    except http.client.IncompleteRead as cut:
        return cut.partial


def _response(given: HttpResponse, url: str, method: str) -> Any:
    response = parse_response(given.head() + given.body, method)
    response.url, response.msg = url, response.reason
    return response
