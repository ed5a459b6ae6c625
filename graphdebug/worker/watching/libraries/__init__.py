"""Adapters that show `Traffic` what each network library sends."""

from types import ModuleType

from graphdebug.worker.watching.libraries import aiohttp, httpx, unrecorded, urllib, urllib3
from graphdebug.worker.watching.traffic import Traffic

_ADAPTERS = {
    "httpx": httpx.watch,
    "httpx2": httpx.watch,
    "aiohttp": aiohttp.watch,
    "urllib": urllib.watch,
    "urllib3": urllib3.watch,
    "http": unrecorded.watch_http_client,
    "websockets": unrecorded.watch_websockets,
    "grpc": unrecorded.watch_grpc,
    "langsmith": unrecorded.watch_langsmith,
}


def watch_library(traffic: Traffic, name: str, module: ModuleType) -> None:
    """Wraps the module called `name` with the adapter for its package."""
    _ADAPTERS[name.partition(".")[0]](module, traffic)
