"""Wraps the method through which `urllib.request` sends each HTTP request."""

import functools
import http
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
        exchange = traffic.begin(request, no_model_calls=BY_URLLIB)
        if exchange.response:
            return _response(exchange.response, sent.full_url)
        with exchange.sending():
            response = do_open(handler, connection_class, sent, **options)
        received = headers_of(response.headers.items())
        # urllib leaves a body compressed, and a recording never is.
        if response.fp and "content-encoding" not in received:
            decode = _dechunked if response.chunked else bytes
            if tap := exchange.tap(response.status, received, decode):
                response.fp = _TappedFile(response.fp, tap)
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


def _parsed(head: str, body: bytes) -> Any:
    import http.client  # Its import is hooked, so it can't happen while the hooks load.

    socket: Any = SimpleNamespace(makefile=lambda _: io.BytesIO(f"{head}\r\n\r\n".encode() + body))
    response = http.client.HTTPResponse(socket)
    response.begin()
    return response


def _dechunked(data: bytes) -> bytes:
    import http.client

    try:
        return bytes(_parsed("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked", data).read())
    except http.client.IncompleteRead as cut:
        return cut.partial


def _response(given: HttpResponse, url: str) -> Any:
    headers = {**given.headers, "content-length": len(given.body)}
    lines = [f"HTTP/1.1 {given.status} {http.HTTPStatus(given.status).phrase}"]
    response = _parsed(
        "\r\n".join([*lines, *(f"{k}: {v}" for k, v in headers.items())]), given.body
    )
    response.url, response.msg = url, response.reason
    return response
