"""Turns Python's audit events into effects. Each reader returns a type and a detail, or None."""

import os
import re
from collections.abc import Callable
from typing import Any

from graphdebug.core.events import EffectType
from graphdebug.core.secrets import public_url
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.kernel import WRITING_FLAGS
from graphdebug.worker.watching.sockets import describe_address

Effect = tuple[EffectType, str]

_REQUEST_LINE = re.compile(rb"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) (\S+) HTTP/1\.[01]\r\n")
_RECIPIENT = re.compile(rb"rcpt TO:<(.*?)>", re.IGNORECASE)


def _file(path: Any, what: str = "") -> Effect | None:
    if isinstance(path, int):
        return None
    if harmless.covers(name := os.fsdecode(path)):
        return None
    return "file", f"{name} ({what})" if what else name


def _process(words: Any) -> Effect:
    if isinstance(words, str | bytes | os.PathLike):
        words = [words]
    return "process", " ".join(map(os.fsdecode, words))


def _connection(address: Any) -> Effect | None:
    return ("connection", describe_address(address)) if address else None


def _http_request(connection: Any, data: Any) -> Effect | None:
    if not (isinstance(data, bytes) and (line := _REQUEST_LINE.match(data))):
        return None
    method, target = (part.decode("latin-1") for part in line.groups())
    if target.startswith("/"):
        scheme = "https" if connection.default_port == 443 else "http"
        port = "" if connection.port == connection.default_port else f":{connection.port}"
        target = f"{scheme}://{connection.host}{port}{target}"
    return "request", f"{method} {public_url(target)}"


def _mail(_: Any, data: Any) -> Effect | None:
    recipient = _RECIPIENT.match(data)
    return ("request", f"mail to {recipient[1].decode('utf-8', 'replace')}") if recipient else None


READERS: dict[str, Callable[..., Effect | None]] = {
    "open": lambda path, _, flags: _file(path) if flags & WRITING_FLAGS else None,
    "os.remove": lambda path, *_: _file(path, "removed"),
    "os.rename": lambda path, target, *_: _file(target, f"moved from {os.fsdecode(path)}"),
    "os.truncate": lambda path, _: _file(path, "truncated"),
    "os.link": lambda _, link, *__: _file(link, "linked"),
    "os.symlink": lambda _, link, *__: _file(link, "linked"),
    "os.mkdir": lambda path, *_: None if os.path.isdir(path) else _file(path, "folder made"),
    "os.rmdir": lambda path, *_: _file(path, "folder removed"),
    "os.chmod": lambda path, *_: _file(path, "permissions changed"),
    "os.chown": lambda path, *_: _file(path, "owner changed"),
    "subprocess.Popen": lambda _, words, *__: _process(words),
    "os.posix_spawn": lambda _, words, *__: _process(words),
    "os.system": _process,
    "os.exec": lambda _, words, *__: _process(words),
    "os.fork": lambda: _process("a fork of this process"),
    "socket.connect": lambda _, address: _connection(address),
    "socket.sendto": lambda _, address: _connection(address),
    "http.client.send": _http_request,
    "smtplib.send": _mail,
}
