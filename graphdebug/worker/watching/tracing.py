"""Recognises uploads to tracing services. They are not effects of the node that they describe."""

import contextlib
import gc
import re
import sys
import threading
from typing import NamedTuple

from graphdebug.worker.watching.wire import HttpRequest, HttpResponse, json_response, ok_response

LANGSMITH = "LangSmith"
OPENTELEMETRY = "an OpenTelemetry collector"

_EMPTY_JSON = json_response({})
_EMPTY_PROTOBUF = ok_response("application/x-protobuf", b"")
_NO_ERRORS = HttpResponse(207, _EMPTY_JSON.headers, b'{"successes": [], "errors": []}')
# Without this flag, LangSmith's client logs that the server needs an update.
_LANGSMITH_INFO = json_response({"instance_flags": {"zstd_compression_enabled": True}})


class TracingService(NamedTuple):
    name: str
    request: str
    """A pattern for the method and path of its uploads."""
    user_agent: str
    """How its client's user agent starts, where the path alone could be another service's."""
    acknowledgement: HttpResponse
    """What its client gets if nothing is uploaded, so that it neither retries nor logs an error."""


_SERVICES = (
    TracingService(LANGSMITH, r"GET .*/info", "langsmith-py", _LANGSMITH_INFO),
    TracingService(
        LANGSMITH,
        r"POST .*/runs(/multipart|/batch)?|PATCH .*/runs/[\w-]+",
        "langsmith-py",
        _EMPTY_JSON,
    ),
    TracingService("OpenAI's traces", r"POST .*/v1/traces/ingest", "", _EMPTY_JSON),
    TracingService("Genkit's telemetry server", r"POST /api/otlp", "", _EMPTY_JSON),
    TracingService("Langfuse", r"POST .*/api/public/ingestion", "", _NO_ERRORS),
    TracingService("Langfuse", r"POST .*/api/public/otel/v1/traces", "", _EMPTY_PROTOBUF),
    TracingService(OPENTELEMETRY, r"POST .*", "OTel-OTLP-Exporter", _EMPTY_PROTOBUF),
    TracingService(OPENTELEMETRY, r"POST .*/v1/traces", "", _EMPTY_PROTOBUF),
)

# The classes that queue traces for a later upload, each with its module and its way to flush.
_QUEUES = (
    ("langsmith.client", "Client", "flush"),
    ("opentelemetry.sdk.trace", "TracerProvider", "force_flush"),
    ("agents.tracing.processors", "BatchTraceProcessor", "force_flush"),
)
_FLUSH_SECONDS = 5

_frozen_queues: list[object] = []


def remember_queues() -> None:
    """Keeps the queues that exist now. Call it before `gc.freeze`, which hides them from `gc`."""
    if flushes := _flushes():
        _frozen_queues.extend(each for each in gc.get_referrers(*flushes) if type(each) in flushes)


def _flushes() -> dict[type, str]:
    """Returns each imported class of queue, with the name of its method that flushes."""
    return {
        kind: method
        for module, name, method in _QUEUES
        if (base := getattr(sys.modules.get(module), name, None))
        for kind in (base, *base.__subclasses__())
    }


def flush_traces() -> None:
    """Flushes the queued traces, so that a change of policy does not apply to earlier steps'."""
    flushes = _flushes()

    def flush() -> None:
        for each in (*_frozen_queues, *gc.get_referrers(*flushes)):
            if type(each) in flushes:
                with contextlib.suppress(Exception):
                    getattr(each, flushes[type(each)])()

    if flushes:
        flusher = threading.Thread(target=flush, daemon=True)
        flusher.start()
        flusher.join(_FLUSH_SECONDS)


def tracing_service(request: HttpRequest) -> TracingService | None:
    """Returns the service that `request` uploads traces to, or None if it is no such upload."""
    line = f"{request.method} {request.path}"
    agent = request.headers.get("user-agent", "")
    for service in _SERVICES:
        if agent.startswith(service.user_agent) and re.fullmatch(service.request, line):
            return service
    return None
