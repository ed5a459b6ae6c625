"""An HTTP request and its response, whichever library sends them."""

import http
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from graphdebug.core.secrets import public_url
from graphdebug.core.values import Json

MAX_UPLOAD = 64 * 2**20
"""A larger upload is not read a second time, and so is not recorded."""


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: str
    """The whole URL, which may hold credentials."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """By their names in lower case."""
    body: bytes | None = None
    """None if it can't be read without using it up, as with a file or a generator."""

    @property
    def host(self) -> str:
        return self._parts.hostname or ""

    @property
    def path(self) -> str:
        return unquote(self._parts.path)

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self._parts.query))

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """The whole query, with its empty and its repeated parameters."""
        return parse_qsl(self._parts.query, keep_blank_values=True)

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "HEAD")

    @property
    def summary(self) -> str:
        """The method and the URL, without credentials."""
        return f"{self.method} {public_url(self.url)}"

    @cached_property
    def _parts(self) -> SplitResult:
        try:
            return urlsplit(self.url)
        except ValueError:
            # The library itself will say what is wrong with the URL.
            return urlsplit("")


@dataclass(frozen=True, slots=True)
class HttpResponse:
    status: int
    headers: Mapping[str, str]
    """By their names in lower case."""
    body: bytes
    """Not compressed, whatever the headers say."""
    cookies: tuple[str, ...] = ()
    """Each `Set-Cookie` header, as those can't be joined into one."""

    def header_pairs(self) -> list[tuple[str, str]]:
        """Returns the headers to give a library, with a length and with each cookie apart."""
        headers = {"content-length": str(len(self.body)), **self.headers}
        return [*headers.items(), *(("set-cookie", each) for each in self.cookies)]

    def head(self) -> bytes:
        """Returns the status line and the headers, as a server sends them."""
        lines = [f"HTTP/1.1 {self.status} {http.HTTPStatus(self.status).phrase}"]
        lines += [f"{name}: {text}" for name, text in self.header_pairs()]
        return "\r\n".join([*lines, "", ""]).encode()

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")


def ok_response(content_type: str, body: bytes) -> HttpResponse:
    return HttpResponse(200, {"content-type": content_type}, body)


def json_response(document: Json) -> HttpResponse:
    return ok_response("application/json", json.dumps(document).encode())


def whole_url(connection: Any, target: str) -> str:
    """Returns the URL of a request that an `http.client` connection sends for `target`."""
    if not target.startswith("/"):
        return target
    scheme = "https" if connection.default_port == 443 else "http"
    port = "" if connection.port == connection.default_port else f":{connection.port}"
    return f"{scheme}://{connection.host}{port}{target}"


def headers_of(pairs: Iterable[tuple[object, object]]) -> dict[str, str]:
    """Returns a library's headers as text, with their names in lower case."""
    return {_text(name).lower(): _text(value) for name, value in pairs}


def body_of(content: object) -> bytes | None:
    """Returns a request's content as bytes, or None if it is a stream."""
    if isinstance(content, str):
        return content.encode("utf-8", "replace")
    if isinstance(content, bytes | bytearray):
        return bytes(content)
    return b"" if content is None else None


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
