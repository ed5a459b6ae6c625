"""Counts each send through Python's `socket` as a write, unless an adapter has understood it."""

import functools
import os
import socket
from collections.abc import Callable
from types import ModuleType
from typing import Any

from graphdebug.engines.support.imports import when_imported
from graphdebug.worker.watching import harmless
from graphdebug.worker.watching.kernel import kernel
from graphdebug.worker.watching.sections import open_section

passing: set[int] = set()
"""The descriptors of the sockets whose sends are no effect of their own."""


def watch_sockets(on_send: Callable[[socket.socket], None]) -> None:
    """Has `on_send` called before each send that is outside a section, on any other socket."""

    def guard(kind: type, *names: str) -> None:
        for name in names:
            setattr(kind, name, guarded(getattr(kind, name)))

    def guarded(send: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(send)
        def send_guarded(sender: socket.socket, *arguments: Any, **options: Any) -> Any:
            if sender.fileno() not in passing and not open_section():
                on_send(sender)
            return send(sender, *arguments, **options)

        return send_guarded

    def guard_tls(ssl: ModuleType) -> None:
        guard(ssl.SSLSocket, "send", "write")

    guard(socket.socket, "send", "sendall", "sendmsg", "sendfile")
    when_imported("ssl", guard_tls)
    make_pair, accept, look_up = socket.socketpair, socket.socket.accept, socket.getaddrinfo

    @functools.wraps(make_pair)
    def pair_understood(*arguments: Any, **options: Any) -> Any:
        pair = make_pair(*arguments, **options)  # As for an event loop's wake-up.
        for each in pair:
            understand(each)
        return pair

    @functools.wraps(accept)
    def accept_understood(server: socket.socket) -> Any:
        accepted = accept(server)  # What goes out on it is a reply.
        understand(accepted[0])
        return accepted

    @functools.wraps(look_up)
    def look_up_passing(*arguments: Any, **options: Any) -> Any:
        with kernel.passing_thread():
            return look_up(*arguments, **options)

    vars(socket).update(socketpair=pair_understood, getaddrinfo=look_up_passing)
    socket.socket.accept = accept_understood  # type: ignore[method-assign, assignment]


def understand(connection: socket.socket) -> None:
    """Lets all sends on a socket pass, in Python and in the kernel."""
    passing.add(connection.fileno())
    harmless.add_socket(connection.fileno())


def describe_address(address: Any) -> str:
    return f"{address[0]}:{address[1]}" if isinstance(address, tuple) else os.fsdecode(address)
