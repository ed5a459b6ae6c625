"""Wraps urllib3's connection pools, through which `requests` and boto3 send."""

import functools
import io
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from graphdebug.worker.watching.libraries.urllib import parse_response
from graphdebug.worker.watching.traffic import Tap, Traffic
from graphdebug.worker.watching.wire import HttpRequest, HttpResponse, body_of, headers_of

_DEFAULT_PORTS = {"http": 80, "https": 443}


def watch(library: ModuleType, traffic: Traffic) -> None:
    urlopen = library.HTTPConnectionPool.urlopen
    tapped_class = type("HTTPResponse", (library.HTTPResponse,), _tapped_methods(library))

    @functools.wraps(urlopen)
    def watched(
        pool: Any,
        method: str,
        url: str,
        body: Any = None,
        headers: Any = None,
        *arguments: Any,
        **options: Any,
    ) -> Any:
        sent_headers = headers_of((pool.headers if headers is None else headers).items())
        request = HttpRequest(method.upper(), _url_in_pool(pool, url), sent_headers, body_of(body))
        exchange = traffic.begin(request)
        preloads = options.get("preload_content", True)
        if exchange.response:
            return _response(library, exchange.response, request.method, url, preloads=preloads)
        if new := exchange.replacement:
            origin = request.url.removesuffix(url)
            url, body, headers = new.url.removeprefix(origin), new.body, dict(new.headers)
        with exchange.sending():
            response = urlopen(pool, method, url, body, headers, *arguments, **options)
        received = headers_of(response.headers.items())
        decompress = functools.partial(_decompressed, library, received)
        tap = exchange.tap(response.status, response.headers.iteritems(), decompress)
        if tap and preloads:
            tap.add(response.data or b"")
            tap.end()
        elif tap:
            # Wrapping its methods would make a cycle, and delay closing a dropped response.
            response.__class__, response.graphdebug_tap = tapped_class, tap
        return response

    library.HTTPConnectionPool.urlopen = watched


def _url_in_pool(pool: Any, url: str) -> str:
    if not url.startswith("/"):
        return url
    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    port = "" if pool.port in (None, _DEFAULT_PORTS.get(pool.scheme)) else f":{pool.port}"
    return f"{pool.scheme}://{host}{port}{url}"


def _response(library: Any, given: HttpResponse, method: str, url: str, *, preloads: bool) -> Any:
    original = parse_response(
        given.head() + given.body, method
    )  # `requests` takes its cookies from that.
    return library.HTTPResponse(
        original,
        given.header_pairs(),
        given.status,
        reason=original.reason,
        preload_content=preloads,
        original_response=original,
        request_method=method,
        request_url=url,
    )


def _decompressed(library: ModuleType, headers: dict[str, str], data: bytes) -> bytes:
    encoding = {"content-encoding": headers.get("content-encoding", "")}
    try:
        return bytes(library.HTTPResponse(io.BytesIO(data), encoding).data or b"")
    except library.exceptions.DecodeError:
        # Whoever read the body had urllib3 decompress it already.
        return data


def _tapped_methods(library: ModuleType) -> dict[str, object]:
    """Returns the methods of a response that copies its body to its `graphdebug_tap`."""
    base = library.HTTPResponse

    def reader(name: str) -> Callable[..., Any]:
        def read(response: Any, amt: int | None = None, *arguments: Any, **options: Any) -> Any:
            tap: Tap = response.graphdebug_tap
            with tap.reading():
                data = getattr(base, name)(response, amt, *arguments, **options)
            tap.add(data or b"")
            if (amt is None and name == "read") or (amt != 0 and not data):
                tap.end()
            return data

        return read

    def read_chunked(response: Any, *arguments: Any, **options: Any) -> Iterator[bytes]:
        tap: Tap = response.graphdebug_tap
        try:
            with tap.reading():
                for part in base.read_chunked(response, *arguments, **options):
                    tap.add(part)
                    yield part
        finally:
            tap.end()

    def stream(response: Any, *arguments: Any, **options: Any) -> Iterator[bytes]:
        # It reads through the methods above, but may stop without a last, empty read.
        yield from base.stream(response, *arguments, **options)
        response.graphdebug_tap.end()

    def close(response: Any) -> None:
        response.graphdebug_tap.end()
        base.close(response)

    return {
        "read": reader("read"),
        "read1": reader("read1"),
        "read_chunked": read_chunked,
        "stream": stream,
        "close": close,
    }
