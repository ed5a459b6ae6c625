"""Recognises uploads to tracing services. They are not effects of the node that they describe."""

import re
from typing import NamedTuple

from graphdebug.worker.watching.wire import HttpRequest, HttpResponse

LANGSMITH = "LangSmith"
OPENTELEMETRY = "an OpenTelemetry collector"

_EMPTY_JSON = HttpResponse(200, {"content-type": "application/json"}, b"{}")
_EMPTY_PROTOBUF = HttpResponse(200, {"content-type": "application/x-protobuf"}, b"")
_NO_ERRORS = HttpResponse(207, _EMPTY_JSON.headers, b'{"successes": [], "errors": []}')
# Without this flag, LangSmith's client logs that the server needs an update.
_LANGSMITH_INFO = HttpResponse(
    200, _EMPTY_JSON.headers, b'{"instance_flags": {"zstd_compression_enabled": true}}'
)


class TracingService(NamedTuple):
    name: str
    request: str
    """A pattern for the method and path of its uploads."""
    user_agent: str
    """How its client's user agent starts, where the path alone could be another service's."""
    acknowledgement: HttpResponse
    """What its client gets under `--offline`, so that it neither retries nor logs an error."""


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


def tracing_service(request: HttpRequest) -> TracingService | None:
    """Returns the service that `request` uploads traces to, or None if it is no such upload."""
    line, agent = f"{request.method} {request.path}", request.headers.get("user-agent", "")
    for service in _SERVICES:
        if agent.startswith(service.user_agent) and re.fullmatch(service.request, line):
            return service
    return None
