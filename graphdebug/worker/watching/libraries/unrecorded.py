"""Wraps libraries whose calls are not recorded, to tell model calls and traces from writes."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.worker.watching.model_requests import is_model_method
from graphdebug.worker.watching.sections import call_before
from graphdebug.worker.watching.tracing import LANGSMITH, OPENTELEMETRY
from graphdebug.worker.watching.traffic import Traffic
from graphdebug.worker.watching.wire import HttpRequest, body_of, headers_of, whole_url

BY_URLLIB = "it is sent with urllib or http.client"


def watch_http_client(library: ModuleType, traffic: Traffic) -> None:
    """Watches `http.client`. The audit hook reports its requests as effects."""

    def check(
        connection: Any, method: str, url: str, body: Any = None, headers: Any = (), **_: Any
    ) -> None:
        url = whole_url(connection, url)
        request = HttpRequest(method, url, headers_of(dict(headers).items()), body_of(body))
        traffic.warn_if_model_call(request, BY_URLLIB)

    call_before(library.HTTPConnection, "request", check)


def watch_websockets(library: ModuleType, traffic: Traffic) -> None:
    def check(_: Any, request: Any) -> None:
        headers = headers_of(request.headers.raw_items())
        handshake = HttpRequest("GET", f"//{headers.get('host')}{request.path}", headers)
        traffic.warn_if_model_call(handshake, "it uses a WebSocket")

    call_before(getattr(library, "ClientProtocol", None), "send_request", check)


def watch_grpc(library: ModuleType, traffic: Traffic) -> None:
    """Watches the classes that stand for a remote method, in gRPC's sync or async channel."""

    def watching(call: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(call)
        def watched(remote: Any, *arguments: Any, **options: Any) -> Any:
            method = remote._method.decode()
            if is_model_method(method):
                traffic.note_unrecorded(f"gRPC {method}", "it uses gRPC")
            elif not method.startswith("/opentelemetry."):
                traffic.note_unknown(f"gRPC {method}")
            elif not traffic.allow_upload(OPENTELEMETRY):
                return remote._response_deserializer(b"")
            return call(remote, *arguments, **options)

        return watched

    for class_name, kind in vars(library).items():
        if class_name.endswith("MultiCallable"):
            for name in vars(kind).keys() & {"__call__", "with_call", "future"}:
                setattr(kind, name, watching(getattr(kind, name)))


def watch_langsmith(library: ModuleType, traffic: Traffic) -> None:
    """Gives the tracing notice when a trace is queued, since a short run ends before the upload."""
    call_before(library.Client, "create_run", lambda *_, **__: traffic.allow_upload(LANGSMITH))
